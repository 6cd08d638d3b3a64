"""Reading and writing by index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx._core import flat, memory, tape
from npx._core.arguments import NUMBERS, holds_arrays
from npx._core.array import (
    Array,
    expose,
    ndarray,
    new,
    own,
    read,
    scalar,
    settled,
    table,
    view,
)
from npx._core.assign import as_value, assign, check_writeable, links_of_write, note_write
from npx._core.device import CPU, Device, mixed
from npx._core.forward import gave_an_npx_array
from npx._core.memory import Host
from npx._core.saving import restore, save
from npx._core.tape import Compact, Entry, Link, Write, open_recordings
from npx._core.temporaries import is_dying_operand, references
from npx._core.views import viewed
from npx._kernels import settings
from npx._kernels.cpu import gathering
from npx._kernels.cuda import runtime
from npx._kernels.stand_ins import stand_in

Key = tuple[Any, ...]

INTEGERS = frozenset({int} | {numpy.dtype(code).type for code in numpy.typecodes["AllInteger"]})
_BASIC = INTEGERS | {slice, type(None), type(...)}
_SLICES = frozenset({slice})
_OBJECT = numpy.dtype(object)


def getitem(self: ndarray, key: Any) -> Any:
    data = self._content
    if type(data) is Host:
        if type(key) is tuple:
            for part in key:
                if type(part) not in _BASIC:
                    return _get_by_arrays(self, key)
        elif type(key) not in _BASIC:
            return _get_by_arrays(self, key)
        flat.calls_left -= 1
        if not flat.calls_left:
            flat.compile_paths()
        value = data[key]
        if type(value) is not Host:
            if open_recordings and (link := tape.link(self)) is not None:
                value = own(numpy.asarray(value), scalar)
                value._entry = Element(value._content, link[0] if link[1] is None else link, None, (), key)
            return value
        if not data.dtype.hasobject and type(self) is ndarray:
            x = new(ndarray)
            x._content = value
            x._base = self if self._base is None else self._base
            x._storage = x._entry = None
            return x
    return _get(self, key)


def setitem(self: ndarray, key: Any, value: Any) -> None:
    count = references(value)
    data = self._content
    if type(data) is Host and type(self) is ndarray:
        owner = self if self._base is None else self._base
        if owner._entry is None and (owner._storage is None or not owner._storage.readers):
            for part in key if type(key) is tuple else (key,):
                if type(part) not in _BASIC:
                    break
            else:
                if type(value) in NUMBERS:
                    if data.size < settings.large or _is_element(key, data.ndim):
                        data[key] = value
                        return
                elif type(value) is ndarray and not open_recordings and not data.dtype.hasobject:
                    source = value._content
                    if type(source) is Host and source.size < settings.large:
                        data[key] = source
                        return
        if data.size >= settings.large and data.dtype.kind in "biufc" and _only_slices(key):
            assign(view(self, data[key]), value, [value] if is_dying_operand(count) else ())
            return
        if owner._entry is None and not open_recordings and _set_by_arrays(self, key, value):
            return
        # A recorded scalar goes into an array with no readers, leaves or exports.
        if type(value) is scalar and owner is self and self._storage is None and _is_element(key, data.ndim):
            source, link = value._content, tape.link(value)
            if link is not None and type(source) is Host and source.dtype is data.dtype:
                data[key] = source
                self._entry = Write(self, None, (link,), key)
                return
    _set(self, key, value, is_dying_operand(count))


def _only_slices(key: Any) -> bool:
    return type(key) is slice or (type(key) is tuple and set(map(type, key)) == _SLICES)


def _host_key(key: Any) -> Key | None:
    """NumPy's key, if this one has npx arrays, which all have axes and lie on the CPU, and else only basic parts."""
    parts, found = [], False
    for part in key if type(key) is tuple else (key,):
        if type(part) is ndarray and part._content.shape:
            part, found = read(part), True
            if type(part) is not Host:
                return None
        elif type(part) not in _BASIC:
            return None
        parts.append(part)
    return tuple(parts) if found else None


def _get_by_arrays(x: ndarray, key: Any) -> Any:
    raw = None if open_recordings or x._content.dtype.hasobject else _host_key(key)
    return _get(x, key) if raw is None else own(gathering.gather(x._content, raw))


def _set_by_arrays(x: ndarray, key: Any, value: Any) -> bool:
    """For an array on the CPU that has no history. Says whether it wrote."""
    if (type(value) is ndarray or type(value) is float or type(value) is int) and x._content.dtype.kind in "biufc":
        raw = _host_key(key)
        if raw is not None:
            source = read(value) if type(value) is ndarray else as_value(value, x._content.dtype, CPU)
            if type(source) is Host and source.dtype is x._content.dtype:
                gathering.scatter(settled(x), raw, source)
                return True
    return False


def _is_element(key: Any, ndim: int) -> bool:
    if type(key) is not tuple:
        return ndim == 1 and type(key) in INTEGERS
    return len(key) == ndim and INTEGERS.issuperset(map(type, key))


def normal_key(key: Any, device: Device) -> tuple[Key, bool]:
    """The key as a tuple whose index arrays are npx arrays on `device` or NumPy's, and whether it has any."""
    parts, advanced = [], False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) not in _BASIC:
            if isinstance(part, list | tuple) and holds_arrays(part):
                part = table.array(part)
            if isinstance(part, ndarray) and type(part) is not Host:
                if isinstance(part, Array) and part.device is not device and part.ndim:
                    raise mixed("indexing", device, part.device)
                if not part.ndim and isinstance(part, Array):
                    part = part.asnumpy()[()] if type(part) is scalar else part.asnumpy()
            elif type(part) is not Host and not isinstance(part, bool | numpy.bool):
                part = part.__index__() if hasattr(part, "__index__") else _index_array(part)
            advanced = advanced or type(part) not in _BASIC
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


def _raw(key: Key) -> Key:
    return tuple([read(part) if isinstance(part, Array) else part for part in key])


def _kept(key: Key) -> list[Any]:
    """The key as it is now. NumPy's index arrays stay NumPy's, which serve any device."""
    return [part.copy() if type(part) is Host else _fixed(part) if type(part) is slice else save(part) for part in key]


def _fixed(part: slice) -> slice:
    """A bound may be a 0-d array, which can change."""
    return slice(*(None if bound is None else bound.__index__() for bound in (part.start, part.stop, part.step)))


def _names_fields(key: Any) -> bool:
    return isinstance(key, str) or (isinstance(key, list) and bool(key) and isinstance(key[0], str))


def _field(x: ndarray, key: Any) -> ndarray:
    window = read(x)[key] if x.device is CPU else stand_in(x)[key]
    # A record scalar writes into its array behind the barrier's back.
    expose(x, None)
    return view(x, window)


def _get(x: ndarray, key: Any) -> Any:
    if _names_fields(key):
        return _field(x, key)
    device = x.device
    key, advanced = normal_key(key, device)
    if advanced:
        return _gather(x, key)
    if _is_element(key, x.ndim):
        if device is CPU:
            value = read(x)[key]
            return value if x.dtype == _OBJECT else getitem(x, key)
        element = table.copy(viewed(x, lambda model: model[*key, ...]))
        element.__class__ = scalar
        return element
    return viewed(x, lambda model: model[key])


def _gather(x: ndarray, key: Key) -> Any:
    buffer, link = read(x), tape.link(x)
    if type(buffer) is Host:
        value = gathering.gather(buffer, _raw(key))
        if type(value) is not Host or (x.dtype == _OBJECT and not any(map(numpy.ndim, key))):
            if link is None:
                return value
            made = own(numpy.asarray(value), scalar)
        else:
            made = own(value)
    else:
        value = _cuda().getitem(buffer, _raw(key))
        made = own(value, ndarray if value.ndim or ... in map(_dots, key) else scalar)
    if link is not None:
        made._entry = _Gathered(made._content, (link,), _kept(key))
    return made


def _dots(part: Any) -> Any:
    return part if part is ... else None


def _cuda() -> Any:
    from npx._kernels.cuda import indexing

    return indexing


class Element(Compact):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        key = self.saved

        def add(shadow: ndarray) -> None:
            shadow[key] += g

        return (add,)


class _Gathered(Entry):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        key = tuple(map(restore, self.saved))
        return (lambda shadow: add_at(shadow, key, g),)


def _set(x: ndarray, key: Any, value: Any, dying: bool) -> None:
    if _names_fields(key):
        x, key = _field(x, key), ...
    buffer, device = check_writeable(x), x.device
    key, advanced = normal_key(key, device)
    if buffer.dtype.kind not in "biufc":
        _set_other(x, key, value)
    elif advanced:
        _scatter(x, key, value)
    elif not _is_element(key, buffer.ndim):
        assign(viewed(x, lambda model: model[key]), value, [value] if dying else ())
    elif device is not CPU or not (type(value) in NUMBERS or type(value) is scalar):
        if numpy.ndim(value):
            stand_in_value = numpy.zeros(numpy.shape(value))
            numpy.empty(1)[0] = stand_in_value  # NumPy's error, for all but what it takes as one element
        elif isinstance(value, Host) and type(value) is not Host:
            box = numpy.empty(1, buffer.dtype)
            box[0] = value  # a masked value becomes NaN, with NumPy's warning, or raises
            value = box[0]
        assign(viewed(x, lambda model: model[*key, ...]), value)
    else:
        if type(value) is scalar and value.device is not CPU:
            raise mixed("assignment", CPU, value.device)
        links = links_of_write(x, (value,))
        storage = tape.owner_of(x)._storage
        if storage is not None and storage.readers:
            settled(view(x, buffer[*key, ...]))
        buffer[key] = read(value)[()] if type(value) is scalar else value
        note_write(x, links, key)


def _set_other(x: ndarray, key: Key, value: Any) -> None:
    """An array of objects stores an npx array as it is, history included. Other dtypes take its values."""
    as_it_is = x.dtype == _OBJECT and (_is_element(key, x.ndim) or type(value) is scalar)
    if as_it_is:
        boxed = numpy.empty((), object)
        boxed[()] = value
        value = value if _is_element(key, x.ndim) else boxed
    elif isinstance(value, Array):
        tape.refuse_escape(value, f"writing into an array of {x.dtype}")
        value = value.asnumpy()
    settled(x)[_raw(key)] = value


def _scatter(x: ndarray, key: Key, value: Any) -> None:
    if isinstance(value, numpy.generic):  # with an index array, NumPy casts its own scalars unchecked
        value = numpy.asarray(value)
    value = as_value(value, x.dtype, x.device)
    links = links_of_write(x, (value,))
    if links and links[0] and x.device is CPU and _may_repeat(key) and not _are_in_order(*_raw((*key, value))):
        value = _staying(x, key, value)
        links = links_of_write(x, (value,))
    kept = _kept(key) if links is not None or tape.owner_of(x)._entry is not None else []
    shape = value.shape
    source, raw = _source(value, x), _raw(key)
    buffer = settled(x)
    (gathering.scatter if type(buffer) is Host else _cuda().setitem)(buffer, raw, source)

    def adjoint(g: ndarray, links: Sequence[Link | None]) -> Sequence[Any]:
        key = tuple(map(restore, kept))
        passed = None
        if any(links):
            passed = g[key]
            if passed.ndim:
                passed = table.where(_winners(g, key, passed.shape), passed, 0) if _may_repeat(key) else passed
            passed = passed.reshape((1,) * (len(shape) - passed.ndim) + passed.shape)
        g[key] = 0
        return (passed,)

    note_write(x, links, adjoint)


def _are_in_order(*parts: Any) -> bool:
    return all(part.flags.c_contiguous for part in parts if type(part) is Host)


def _staying(x: ndarray, key: Key, value: ndarray) -> Any:
    """For each place in `x[key]`, the element of `value` that NumPy leaves there.

    It writes in the order of the operands' memory, so that decides between the values of a repeated index.
    """
    source = numpy.asarray(read(value), x.dtype)
    turned: Any = (*(slice(None, None, -1 if stride < 0 else 1) for stride in source.strides), ...)
    numbers = numpy.empty_like(source, numpy.intp)[turned]
    numbers[...] = numpy.arange(source.size).reshape(source.shape)
    probe = numpy.empty_like(read(x), numpy.intp)
    probe[_raw(key)] = numbers
    return value.ravel()[probe[_raw(key)]]


def _source(value: Any, x: ndarray) -> Any:
    """The buffer of a value from `as_value`, for a kernel that writes `x`."""
    if x.device is CPU:
        return value if type(value) is Host else read(value)
    if type(value) is Host:
        return runtime.upload(value, x.device.device_id)
    return read(table.astype(value, x.dtype, copy=False))


def _may_repeat(key: Key) -> bool:
    return any(isinstance(part, ndarray) and part.ndim and part.dtype.kind != "b" for part in key)


def _winners(g: ndarray, key: Key, shape: tuple[int, ...]) -> ndarray:
    """Which of the values written at `key` stayed there: of a repeated index, the last."""
    numbers = table.arange(numpy.prod(shape, dtype=int), device=g.device).reshape(shape)
    probe = own(memory.empty(g.shape, numbers.dtype, None, g.device))
    probe[key] = numbers
    return probe[key] == numbers


def add_at(x: ndarray, key: Any, value: Any) -> None:
    """`numpy.add.at`, on any device and on the tape."""
    check_writeable(x)
    key, advanced = normal_key(key, x.device)
    if not advanced or not _may_repeat(key):
        x[key] += value
        return
    value = as_value(value, x.dtype, x.device, "add.at")
    links = links_of_write(x, (value,))
    kept = _kept(key) if links is not None and any(links) else []
    source, raw = _source(value, x), _raw(key)
    buffer = settled(x)
    (gathering.scatter_add if type(buffer) is Host else _cuda().add_at)(buffer, raw, source)
    if links is None:
        if tape.owner_of(x)._entry is not None:
            kept = _kept(key)
            note_write(x, None, _clearing(kept))
    else:
        note_write(x, links, lambda g, links: (g[tuple(map(restore, kept))] if any(links) else None,))


def _clearing(kept: list[Any]) -> Callable[[ndarray, Any], tuple[()]]:
    def adjoint(g: ndarray, links: Any) -> tuple[()]:
        g[tuple(map(restore, kept))] = 0
        return ()

    return adjoint
