"""`x[key]` and `x[key] = value`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from npx._core import flat, tape
from npx._core.advanced_indexing import gather, scatter
from npx._core.arguments import NUMBERS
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
from npx._core.device import CPU, mixed
from npx._core.keys import (
    BASIC,
    Key,
    host_key,
    is_element,
    names_fields,
    normal_key,
    only_slices,
    raw_key,
)
from npx._core.memory import Host
from npx._core.tape import Compact, Link, Write, open_recordings
from npx._core.temporaries import is_dying_operand, references
from npx._core.views import viewed
from npx._kernels import settings
from npx._kernels.cpu import gathering
from npx._kernels.stand_ins import stand_in

_OBJECT = numpy.dtype(object)


def getitem(self: ndarray, key: Any) -> Any:
    data = self._content
    if type(data) is Host:
        if type(key) is tuple:
            for part in key:
                if type(part) not in BASIC:
                    return _get_by_arrays(self, key)
        elif type(key) not in BASIC:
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
                if type(part) not in BASIC:
                    break
            else:
                if type(value) in NUMBERS:
                    if data.size < settings.large or is_element(key, data.ndim):
                        data[key] = value
                        return
                elif type(value) is ndarray and not open_recordings and not data.dtype.hasobject:
                    source = value._content
                    if type(source) is Host and source.size < settings.large:
                        data[key] = source
                        return
        if data.size >= settings.large and data.dtype.kind in "biufc" and only_slices(key):
            assign(view(self, data[key]), value, [value] if is_dying_operand(count) else ())
            return
        if owner._entry is None and not open_recordings and _set_by_arrays(self, key, value):
            return
        # A recorded scalar goes into an array with no readers, leaves or exports.
        if type(value) is scalar and owner is self and self._storage is None and is_element(key, data.ndim):
            source, link = value._content, tape.link(value)
            if link is not None and type(source) is Host and source.dtype is data.dtype:
                data[key] = source
                self._entry = Write(self, None, (link,), key)
                return
    _set(self, key, value, is_dying_operand(count))


def _get_by_arrays(x: ndarray, key: Any) -> Any:
    raw = None if open_recordings or x._content.dtype.hasobject else host_key(key)
    return _get(x, key) if raw is None else own(gathering.gather(x._content, raw))


def _set_by_arrays(x: ndarray, key: Any, value: Any) -> bool:
    """For an array on the CPU that has no history. Says whether it wrote."""
    if (type(value) is ndarray or type(value) is float or type(value) is int) and x._content.dtype.kind in "biufc":
        raw = host_key(key)
        if raw is not None:
            source = read(value) if type(value) is ndarray else as_value(value, x._content.dtype, CPU)
            if type(source) is Host and source.dtype is x._content.dtype:
                gathering.scatter(settled(x), raw, source)
                return True
    return False


def _field(x: ndarray, key: Any) -> ndarray:
    window = read(x)[key] if x.device is CPU else stand_in(x)[key]
    # A record scalar writes into its array behind the barrier's back.
    expose(x, None)
    return view(x, window)


def _get(x: ndarray, key: Any) -> Any:
    if names_fields(key):
        return _field(x, key)
    device = x.device
    key, advanced = normal_key(key, device)
    if advanced:
        return gather(x, key)
    if is_element(key, x.ndim):
        if device is CPU:
            value = read(x)[key]
            return value if x.dtype == _OBJECT else getitem(x, key)
        element = table.copy(viewed(x, lambda model: model[*key, ...]))
        element.__class__ = scalar
        return element
    return viewed(x, lambda model: model[key])


class Element(Compact):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        key = self.saved

        def add(shadow: ndarray) -> None:
            shadow[key] += g

        return (add,)


def _set(x: ndarray, key: Any, value: Any, dying: bool) -> None:
    if names_fields(key):
        x, key = _field(x, key), ...
    buffer, device = check_writeable(x), x.device
    key, advanced = normal_key(key, device)
    if buffer.dtype.kind not in "biufc":
        _set_other(x, key, value)
    elif advanced:
        scatter(x, key, value)
    elif not is_element(key, buffer.ndim):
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
    as_it_is = x.dtype == _OBJECT and (is_element(key, x.ndim) or type(value) is scalar)
    if as_it_is:
        boxed = numpy.empty((), object)
        boxed[()] = value
        value = value if is_element(key, x.ndim) else boxed
    elif isinstance(value, Array):
        tape.refuse_escape(value, f"writing into an array of {x.dtype}")
        value = value.asnumpy()
    settled(x)[raw_key(key)] = value
