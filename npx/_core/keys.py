"""What stands between the brackets: telling its kinds apart, and converting it for NumPy and for the tape."""

from __future__ import annotations

from typing import Any

import numpy

from npx._core.arguments import holds_arrays
from npx._core.array import (
    Array,
    ndarray,
    read,
    scalar,
    table,
)
from npx._core.device import CPU, Device, mixed
from npx._core.forward import gave_an_npx_array
from npx._core.memory import Host
from npx._core.saving import save

Key = tuple[Any, ...]

INTEGERS = frozenset({int} | {numpy.dtype(code).type for code in numpy.typecodes["AllInteger"]})
BASIC = INTEGERS | {slice, type(None), type(...)}
_SLICES = frozenset({slice})


def only_slices(key: Any) -> bool:
    return type(key) is slice or (type(key) is tuple and set(map(type, key)) == _SLICES)


def is_element(key: Any, ndim: int) -> bool:
    if type(key) is not tuple:
        return ndim == 1 and type(key) in INTEGERS
    return len(key) == ndim and INTEGERS.issuperset(map(type, key))


def names_fields(key: Any) -> bool:
    return isinstance(key, str) or (isinstance(key, list) and bool(key) and isinstance(key[0], str))


def normal_key(key: Any, device: Device) -> tuple[Key, bool]:
    """The key as a tuple whose index arrays are npx arrays on `device` or NumPy's, and whether it has any."""
    parts, advanced = [], False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) not in BASIC:
            if isinstance(part, list | tuple) and holds_arrays(part):
                part = table.array(part)
            if isinstance(part, ndarray) and type(part) is not Host:
                if isinstance(part, Array) and part.device is not device and part.ndim:
                    raise mixed("indexing", device, part.device)
                if not part.ndim and isinstance(part, Array):
                    part = part.asnumpy()[()] if type(part) is scalar else part.asnumpy()
            elif type(part) is not Host and not isinstance(part, bool | numpy.bool):
                part = part.__index__() if hasattr(part, "__index__") else _index_array(part)
            advanced = advanced or type(part) not in BASIC
        parts.append(part)
    return tuple(parts), advanced


def _index_array(part: Any) -> numpy.ndarray:
    try:
        array = numpy.asarray(part)
    except ValueError as error:
        if not gave_an_npx_array(error):
            raise
        array = table.asarray(part, device=CPU).asnumpy()
    if not array.size:
        return array.astype(numpy.intp)
    if array.dtype.kind not in "biu":
        numpy.empty(1)[part,]  # NumPy's IndexError
    return array


def host_key(key: Any) -> Key | None:
    """NumPy's key, if this one has npx arrays, which all have axes and lie on the CPU, and else only basic parts."""
    parts, found = [], False
    for part in key if type(key) is tuple else (key,):
        if type(part) is ndarray and part._content.shape:
            part, found = read(part), True
            if type(part) is not Host:
                return None
        elif type(part) not in BASIC:
            return None
        parts.append(part)
    return tuple(parts) if found else None


def raw_key(key: Key) -> Key:
    return tuple([read(part) if isinstance(part, Array) else part for part in key])


def kept_key(key: Key) -> list[Any]:
    """The key as it is now. NumPy's index arrays stay NumPy's, which serve any device."""
    return [part.copy() if type(part) is Host else _fixed(part) if type(part) is slice else save(part) for part in key]


def _fixed(part: slice) -> slice:
    """A bound may be a 0-d array, which can change."""
    return slice(*(None if bound is None else bound.__index__() for bound in (part.start, part.stop, part.step)))


def may_repeat(key: Key) -> bool:
    return any(isinstance(part, ndarray) and part.ndim and part.dtype.kind != "b" for part in key)
