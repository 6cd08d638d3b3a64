"""Making index arrays."""

from __future__ import annotations

import operator
from math import prod
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, as_array
from npx._core.array import Array, ndarray
from npx._core.device import default
from npx._core.routine import ONE_PASS, by_hand, composite, primitive
from npx._core.rules import kernel
from npx._core.views import hollow
from npx._kernels.cpu import masks
from npx.np._axes import along, shape_of
from npx.np._creation import counting

_INDICES = "gives indices"


def cast(given: Any, dtype: Any, casting: Any, name: str) -> ndarray:
    """An argument as NumPy's C routines take it: an array must obey `casting`, and anything else is converted."""
    if isinstance(given, ndarray):
        if not numpy.can_cast(given.dtype, dtype, casting):
            raise TypeError(
                f"Cannot cast array data from {given.dtype!r} to {numpy.dtype(dtype)!r} "
                f"according to the rule '{casting}'"
            )
        given = as_array(given, default.get()[0], name)
    return np.asarray(given, dtype)


def as_indices(given: Any, name: str, casting: str = "same_kind") -> ndarray:
    """As in `a[indices]`, NumPy's own arrays serve any device."""
    foreign = isinstance(given, numpy.ndarray)
    return cast(np.asarray(given, device=default.get()[0]) if foreign else given, numpy.intp, casting, name)


def mode_named(mode: Any) -> str:
    """NumPy also takes None, bytes and numbers for "raise", "wrap" and "clip"."""
    if mode in ("raise", "wrap", "clip"):
        return mode
    try:
        return ("wrap", "clip")[numpy.arange(2).take(2, mode=mode)]
    except IndexError:
        return "raise"


def bounded(indices: ndarray, length: int, mode: str) -> ndarray:
    """Indices wrapped or clipped to an axis. With "raise", and on an empty axis, they are left to be refused."""
    if mode == "raise" or not length:
        return indices
    return np.asarray(indices % length if mode == "wrap" else np.clip(indices, 0, length - 1))


def any_outside(indices: ndarray, length: int) -> bool:
    return bool(indices.size) and bool((indices.min() < 0) | (indices.max() >= length))


@kernel
def _nonzero(xp: Any, a: Any) -> Any:
    return masks.nonzero(a) if xp is numpy else xp.nonzero(a)


@primitive(numpy.nonzero, reach=8, constant=_INDICES, method=True)
def nonzero(a: ArrayLike) -> Any:
    return _nonzero(a) if a.ndim else numpy.nonzero(hollow(a))  # NumPy's error


@composite(numpy.flatnonzero, reach=8, constant=_INDICES)
def flatnonzero(a: ArrayLike) -> Any:
    return nonzero(a.ravel())[0]


@composite(numpy.argwhere, constant=_INDICES)
def argwhere(a: ArrayLike) -> Any:
    if a.ndim < 2:
        return flatnonzero(a)[:, None][:, : a.ndim]
    return np.stack(nonzero(a)).T


@composite(numpy.indices, reach=ONE_PASS, constant=_INDICES)
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    shape = shape_of(tuple(dimensions))
    axes = tuple(along(counting(n, dtype), k, len(shape)) for k, n in enumerate(shape))
    if sparse:
        return axes
    grid = np.empty((len(shape), *shape), dtype)
    for k, axis in enumerate(axes):
        grid[k] = axis
    return grid


@composite(numpy.ix_)
def ix_(*args: Any) -> Any:
    axes = []
    for k, given in enumerate(args):
        vector = as_array(given, default.get()[0], "ix_")
        if vector.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        if not vector.size and not isinstance(given, ndarray):
            vector = vector.astype(numpy.intp)
        axes.append(along(flatnonzero(vector) if vector.dtype == bool else vector, k, len(args)))
    return tuple(axes)


def _integers(given: Any, name: str) -> ndarray:
    x = as_array(given, default.get()[0], name)
    if x.dtype.kind not in "biu":
        raise TypeError(
            "only int indices permitted"
            if x.size or isinstance(given, ndarray)
            else "indices must be integral: the provided empty sequence was inferred as float. "
            "Wrap it with 'np.array(indices, dtype=np.intp)'"
        )
    return x.astype(numpy.intp, copy=False)


def _innermost_first(ndim: int, order: Any) -> range:
    return range(ndim) if order in ("F", "f") else range(ndim)[::-1]


@composite(numpy.unravel_index, constant=_INDICES)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> Any:
    rest, shape = _integers(indices, "unravel_index"), shape_of(shape)
    if prod(shape) and any_outside(rest, prod(shape)):
        worst = rest.min() if rest.min() < 0 else rest.max()
        raise ValueError(f"index {worst} is out of bounds for array with size {prod(shape)}")
    numpy.unravel_index(numpy.zeros(min(rest.size, 1) if rest.ndim else (), int), shape, order)  # NumPy's errors
    coordinates = {}
    for axis in _innermost_first(len(shape), order):
        length = max(shape[axis], 1)
        outer = rest // length
        coordinates[axis], rest = rest - outer * length, outer
    return tuple(coordinates[axis] for axis in range(len(shape)))


@composite(numpy.ravel_multi_index, constant=_INDICES)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    coordinates, dims = [_integers(x, "ravel_multi_index") for x in multi_index], shape_of(dims)
    count = min(prod(numpy.broadcast_shapes(*(x.shape for x in coordinates))), 1)
    numpy.ravel_multi_index([numpy.zeros(count, int)] * len(coordinates), dims, mode, order)  # NumPy's errors
    modes = mode if isinstance(mode, list | tuple) else [mode] * len(dims)
    flat, stride = numpy.intp(0), 1
    for axis in _innermost_first(len(dims), order):
        how = mode_named(modes[axis])
        if count and how == "raise" and any_outside(coordinates[axis], dims[axis]):
            raise ValueError("invalid entry in coordinates array")
        flat = flat + bounded(coordinates[axis], dims[axis], how) * stride
        stride *= dims[axis]
    return np.ascontiguousarray(flat) if isinstance(flat, Array) and flat.ndim else flat


@composite(numpy.diag_indices, constant=_INDICES)
def diag_indices(n: int, ndim: int = 2) -> Any:
    return (np.arange(n),) * operator.index(ndim)


def check_square(a: ndarray) -> None:
    if len(set(a.shape)) > 1:
        raise ValueError("All dimensions of input must be of equal length")


@composite(numpy.diag_indices_from, constant=_INDICES)
def diag_indices_from(arr: ArrayLike) -> Any:
    if arr.ndim < 2:
        raise ValueError("input array must be at least 2-d")
    check_square(arr)
    return diag_indices(len(arr), arr.ndim)


@by_hand(numpy.mask_indices, "composite", constant=_INDICES)
def mask_indices(n: int, mask_func: Any, k: Any = 0) -> Any:
    return nonzero(mask_func(np.ones((n, n), int), k))


@composite(numpy.tril_indices, constant=_INDICES)
def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    return tuple(map(np.ascontiguousarray, nonzero(np.tri(n, m, k, bool))))


@composite(numpy.triu_indices, constant=_INDICES)
def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    return tuple(map(np.ascontiguousarray, nonzero(~np.tri(n, m, k - 1, bool))))


def _matrix_shape(arr: ndarray) -> tuple[int, ...]:
    if arr.ndim != 2:
        raise ValueError("input array must be 2-d")
    return arr.shape


@composite(numpy.tril_indices_from, constant=_INDICES)
def tril_indices_from(arr: ArrayLike, k: int = 0) -> Any:
    rows, columns = _matrix_shape(arr)
    return tril_indices(rows, k, columns)


@composite(numpy.triu_indices_from, constant=_INDICES)
def triu_indices_from(arr: ArrayLike, k: int = 0) -> Any:
    rows, columns = _matrix_shape(arr)
    return triu_indices(rows, k, columns)
