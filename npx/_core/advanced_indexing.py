"""Reading and writing by masks and index arrays, on any device and on the tape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx._core import memory, tape
from npx._core.array import (
    ndarray,
    own,
    read,
    scalar,
    settled,
    table,
)
from npx._core.assign import as_value, check_writeable, links_of_write, note_write
from npx._core.device import CPU
from npx._core.keys import (
    Key,
    kept_key,
    may_repeat,
    normal_key,
    raw_key,
)
from npx._core.memory import Host
from npx._core.saving import restore
from npx._core.tape import Entry, Link
from npx._kernels.cpu import gathering
from npx._kernels.cuda import runtime


def gather(x: ndarray, key: Key) -> Any:
    buffer, link = read(x), tape.link(x)
    if type(buffer) is Host:
        value = gathering.gather(buffer, raw_key(key))
        if type(value) is not Host or (x.dtype == object and not any(map(numpy.ndim, key))):
            if link is None:
                return value
            made = own(numpy.asarray(value), scalar)
        else:
            made = own(value)
    else:
        value = _cuda().getitem(buffer, raw_key(key))
        made = own(value, ndarray if value.ndim or ... in map(_dots, key) else scalar)
    if link is not None:
        made._entry = _Gathered(made._content, (link,), kept_key(key))
    return made


def _dots(part: Any) -> Any:
    return part if part is ... else None


def _cuda() -> Any:
    from npx._kernels.cuda import indexing

    return indexing


class _Gathered(Entry):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        key = tuple(map(restore, self.saved))
        return (lambda shadow: add_at(shadow, key, g),)


def scatter(x: ndarray, key: Key, value: Any) -> None:
    if isinstance(value, numpy.generic):  # with an index array, NumPy casts its own scalars unchecked
        value = numpy.asarray(value)
    value = as_value(value, x.dtype, x.device)
    links = links_of_write(x, (value,))
    if links and links[0] and x.device is CPU and may_repeat(key) and not _are_in_order(*raw_key((*key, value))):
        value = _staying(x, key, value)
        links = links_of_write(x, (value,))
    kept = kept_key(key) if links is not None or tape.owner_of(x)._entry is not None else []
    shape = value.shape
    source, raw = _source(value, x), raw_key(key)
    buffer = settled(x)
    (gathering.scatter if type(buffer) is Host else _cuda().setitem)(buffer, raw, source)

    def adjoint(g: ndarray, links: Sequence[Link | None]) -> Sequence[Any]:
        key = tuple(map(restore, kept))
        passed = None
        if any(links):
            passed = g[key]
            if passed.ndim:
                passed = table.where(_winners(g, key, passed.shape), passed, 0) if may_repeat(key) else passed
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
    probe[raw_key(key)] = numbers
    return value.ravel()[probe[raw_key(key)]]


def _source(value: Any, x: ndarray) -> Any:
    """The buffer of a value from `as_value`, for a kernel that writes `x`."""
    if x.device is CPU:
        return value if type(value) is Host else read(value)
    if type(value) is Host:
        return runtime.upload(value, x.device.device_id)
    return read(table.astype(value, x.dtype, copy=False))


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
    if not advanced or not may_repeat(key):
        x[key] += value
        return
    value = as_value(value, x.dtype, x.device, "add.at")
    links = links_of_write(x, (value,))
    kept = kept_key(key) if links is not None and any(links) else []
    source, raw = _source(value, x), raw_key(key)
    buffer = settled(x)
    (gathering.scatter_add if type(buffer) is Host else _cuda().add_at)(buffer, raw, source)
    if links is None:
        if tape.owner_of(x)._entry is not None:
            kept = kept_key(key)
            note_write(x, None, _clearing(kept))
    else:
        note_write(x, links, lambda g, links: (g[tuple(map(restore, kept))] if any(links) else None,))


def _clearing(kept: list[Any]) -> Callable[[ndarray, Any], tuple[()]]:
    def adjoint(g: ndarray, links: Any) -> tuple[()]:
        g[tuple(map(restore, kept))] = 0
        return ()

    return adjoint
