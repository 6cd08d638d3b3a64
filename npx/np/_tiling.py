"""Repeating an array or its elements."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy

from npx import np
from npx._core.advanced_indexing import add_at
from npx._core.arguments import ArrayLike
from npx._core.array import asnumpy, ndarray
from npx._core.routine import ONE_PASS, composite, primitive
from npx._core.rules import rule
from npx._kernels.space import Shape
from npx.np._axes import at_axis, shape_of, with_axis
from npx.np._creation import counting
from npx.np._index_arrays import as_indices

_MOST_ELEMENTS = numpy.iinfo(numpy.intp).max


def _check_total(total: float) -> None:
    """NumPy's total wraps, and it then writes beyond the end of its result."""
    if total >= _MOST_ELEMENTS:
        raise ValueError("the repetitions come to more elements than an array can have")


def _tile_on_host(A: Any, reps: Any) -> Any:
    counts = numpy.ravel(reps).tolist()
    if all(type(n) is int for n in counts):
        _check_total(numpy.size(A) * prod(counts))
    return numpy.tile(A, reps)


def _repeat_on_host(a: Any, repeats: Any, axis: Any = None) -> Any:
    if type(repeats) is not int or repeats >> 24:
        counts = numpy.asarray(repeats)
        if counts.dtype.kind in "iuf" and counts.size and counts.max() >= 1 << 24:
            _check_total(counts.mean(dtype=float) * numpy.size(a))
    return a.repeat(repeats, axis) if type(a) is numpy.ndarray else numpy.repeat(a, repeats, axis)


def _pull_tiled(g: Any, a_shape: Shape, reps: Shape) -> Any:
    interleaved = [n for pair in zip(reps, a_shape) for n in pair]
    return np.sum(np.reshape(g, interleaved), tuple(range(0, len(interleaved), 2)))


@rule(_pull_tiled)
def _tile(xp: Any, a: Any, *, reps: Shape) -> Any:
    return xp.tile(a, reps)


@primitive(numpy.tile, reach=ONE_PASS, on_host=_tile_on_host)
def tile(A: ArrayLike, reps: Any) -> Any:
    reps = shape_of(asnumpy(reps).tolist())
    _check_total(A.size * prod(reps))
    if len(reps) > A.ndim:
        A = A[(None,) * (len(reps) - A.ndim)]
    if all(n == 1 for n in reps):
        return np.copy(A)
    return _tile(A, reps=(1,) * (A.ndim - len(reps)) + reps)


@rule(lambda g, a_shape, count, axis: g.reshape(*a_shape[: axis + 1], count, *a_shape[axis + 1 :]).sum(axis + 1))
def _repeat_evenly(xp: Any, a: Any, *, count: int, axis: int) -> Any:
    return xp.repeat(a, count, axis)


def _pull_repeated(g: Any, counts: Any, axis: int) -> Any:
    key = at_axis(axis, _repeat(counting(len(counts)), counts, axis=0))
    return lambda shadow: add_at(shadow, key, g)


@rule(_pull_repeated, None)
def _repeat(xp: Any, a: Any, counts: Any, *, axis: int) -> Any:
    if xp is numpy:
        _check_total(counts.sum(dtype=float))
        return a.repeat(counts, axis)
    # CuPy's own takes its counts from the host, and launches a kernel for each.
    if counts.min() < 0:
        raise ValueError("repeats may not contain negative values.")
    ends = xp.cumsum(counts)
    return xp.take(a, xp.searchsorted(ends, xp.arange(int(ends[-1])), side="right"), axis=axis)


@primitive(numpy.repeat, reach=ONE_PASS, method=True, on_host=_repeat_on_host)
def repeat(a: ArrayLike, repeats: Any, axis: Any = None) -> Any:
    a, axis = with_axis(a, axis)
    if type(repeats) is not int:
        counts = as_indices(repeats, "repeat", "safe")
        if counts.ndim > 1:
            raise ValueError("object too deep for desired array")
        if counts.size != 1 and counts.size != a.shape[axis]:
            raise ValueError(f"operands could not be broadcast together with shape ({a.shape[axis]},) {counts.shape}")
        if counts.size > 1:
            return _repeat(a, counts, axis=axis)
        repeats = counts.item() if counts.size else 0
    if repeats < 0 and a.shape[axis]:
        raise ValueError("negative dimensions are not allowed")
    _check_total(repeats * a.shape[axis])
    return _repeat_evenly(a, count=max(repeats, 0), axis=axis)


@composite(numpy.resize, reach=ONE_PASS)
def resize(a: ArrayLike, new_shape: Any) -> Any:
    shape = asnumpy(new_shape).reshape(-1).tolist()
    if any(n < 0 for n in shape):
        raise ValueError("all elements of `new_shape` must be non-negative")
    size = prod(shape)
    if not size or not a.size:
        return np.zeros(shape, a.dtype)
    return tile(a.ravel()[:size], -(-size // a.size))[:size].reshape(shape)


def cycled(values: ndarray, count: int) -> ndarray:
    """What broadcasts to `count` elements: the values, repeated or cut short."""
    flat = values.ravel()
    return flat if flat.size == 1 else flat[:count] if flat.size >= count else resize(flat, count)
