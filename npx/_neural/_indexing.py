"""Operators that read or write at indices."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened
from npx.np._axes import along


def pick(data: Any, index: Any, axis: int | None = -1, mode: str = "clip", keepdims: bool = False) -> Any:
    """One element along `axis` for each position on the other axes. `axis=None` flattens `data` first.

    `index` has the shape of `data` with that axis removed, or of size 1. With `mode="clip"` an index out of range goes
    to the nearest end, so -1 means 0; with `"wrap"` it is taken modulo the size.
    """
    check = Checks("pick", data, index)
    x, at = check.array(data, "data"), check.indices(index, "index")
    check.option(mode, "mode", ("clip", "wrap"))
    if axis is None:
        x, axis = x.reshape(-1), 0
    axis = check.axis(axis, x.ndim)
    kept, size = x.shape[:axis] + (1,) + x.shape[axis + 1 :], x.shape[axis]
    if at.shape != kept:
        check.shape(at, "index", x.shape[:axis] + x.shape[axis + 1 :], "that of data without axis")
    if at.size and not size:
        raise check.error("data", f"has shape {x.shape}", f"something to pick along axis {axis}", IndexError)
    at = at.reshape(kept)
    picked = np.take_along_axis(x, np.clip(at, 0, size - 1) if mode == "clip" else at % size, axis)
    return picked if keepdims else picked.squeeze(axis)


def one_hot(data: Any, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = "float32") -> Any:
    """Adds a last axis of size `depth` that holds `on_value` at each index and `off_value` elsewhere.

    A negative or too large index gives a row of `off_value`.
    """
    check = Checks("one_hot", data)
    at, depth, dtype = check.indices(data, "data"), check.integer(depth, "depth", 0), check.dtype(dtype)
    check.number(on_value, "on_value")
    check.number(off_value, "off_value")
    hit = at[..., None] == np.arange(depth, device=at.device)
    return np.where(hit, dtype.type(on_value), dtype.type(off_value))


def _coordinates(check: Checks, at: ndarray, argument: str, shape: tuple[int, ...], negative: bool) -> tuple[Any, ...]:
    """The rows of `at`, as an index into the leading axes of `shape`."""
    if not at.ndim or not 1 <= len(at) <= len(shape):
        raise check.error(argument, f"has shape {at.shape}", f"a first axis of 1 to {len(shape)} coordinates")
    rows = tuple(at[axis, ...] for axis in range(len(at)))
    for axis, (row, size) in enumerate(zip(rows, shape)):
        check.within(row, f"{argument}, for axis {axis},", -size if negative else 0, size - 1, IndexError)
    return rows


def gather_nd(data: Any, indices: Any) -> Any:
    """`data[tuple(indices)]`: the coordinates run along the first axis of `indices`."""
    check = Checks("gather_nd", data, indices)
    x, at = check.array(data, "data"), check.indices(indices, "indices")
    # With one more axis, a single position is still an array index, which copies.
    return x[tuple(row[None] for row in _coordinates(check, at, "indices", x.shape, True))][0, ...]


def scatter_nd(data: Any, indices: Any, shape: Any) -> Any:
    """Zeros of `shape`, with `out[tuple(indices)] = data`. Of several writes to one place, any one may stay."""
    check = Checks("scatter_nd", data, indices)
    x, at = check.array(data, "data"), check.indices(indices, "indices")
    sizes = check.integers(shape, "shape", numpy.size(shape), 0)
    rows = _coordinates(check, at, "indices", sizes, True)
    check.shape(x, "data", at.shape[1:] + sizes[len(at) :], "a value for each position")
    out = np.zeros(sizes, x.dtype, device=x.device)
    out[rows] = x
    return out


def _fitting(check: Checks, value: Any, argument: str, dtype: numpy.dtype) -> ndarray:
    """Values to be stored as `dtype`, which must not drop their fractions or imaginary parts."""
    x = check.array(value, argument)
    if not numpy.can_cast(x.dtype, dtype, "same_kind") and not (x.dtype.kind == "i" and dtype.kind == "u"):
        raise check.error(argument, f"has dtype {x.dtype}", f"values that can be stored as {dtype}", TypeError)
    return narrowed(x, dtype)


def _update(name: str, a: Any, ind: Any, val: Any) -> tuple[ndarray, tuple[Any, ...], ndarray]:
    check = Checks(name, a, ind, val)
    x, at = check.array(a, "a"), np.atleast_2d(check.indices(ind, "ind", ndim=(0, 1, 2)))
    values = _fitting(check, val, "val", x.dtype)
    rows = _coordinates(check, at, "ind", x.shape, False)
    check.broadcasts(values, "val", at.shape[1:] + x.shape[len(at) :])
    return x, rows, values


def index_add(a: Any, ind: Any, val: Any) -> Any:
    """A copy of `a` with `val` added at `a[tuple(ind)]`. Repeated positions accumulate.

    `ind` is `(M, K)`: `K` positions in the first `M` axes; 1-D means `M = 1`. `val` broadcasts to `(K, *a.shape[M:])`.
    A negative or too large index raises `IndexError`.
    """
    x, rows, values = _update("index_add", a, ind, val)
    out = widened(x).copy()
    np.add.at(out, rows, widened(values))
    return narrowed(out, x.dtype)


def index_update(a: Any, ind: Any, val: Any) -> Any:
    """As `index_add`, but `val` replaces what was there. Of several writes to one place, any one may stay."""
    x, rows, values = _update("index_update", a, ind, val)
    out = x.copy()
    out[rows] = values
    return out


def index_copy(old_tensor: Any, index_vector: Any, new_tensor: Any) -> Any:
    """A copy of `old_tensor` in which row `index_vector[i]` is `new_tensor[i]`."""
    check = Checks("index_copy", old_tensor, index_vector, new_tensor)
    x = check.array(old_tensor, "old_tensor")
    check.at_least(x, "old_tensor", 1)
    at = check.indices(index_vector, "index_vector", ndim=1, below=len(x))
    values = _fitting(check, new_tensor, "new_tensor", x.dtype)
    check.shape(values, "new_tensor", at.shape + x.shape[1:], "a row for each index")
    out = x.copy()
    out[at] = values
    return out


def index_array(data: Any, axes: Any = None) -> Any:
    """Each element's int64 coordinates, or only those on `axes`, along a new last axis."""
    check = Checks("index_array", data)
    x = check.array(data, "data")
    chosen = check.axes(axes, x.ndim)
    out = np.empty((*x.shape, len(chosen)), numpy.int64, device=x.device)
    for k, axis in enumerate(chosen):
        out[..., k] = along(np.arange(x.shape[axis], device=x.device), axis, x.ndim)
    return out


def nonzero(x: Any) -> Any:
    """The coordinates of the nonzero elements as one int64 array `(count, ndim)`, like `np.argwhere`."""
    return np.argwhere(Checks("nonzero", x).array(x, "x")).astype(numpy.int64, copy=False)


def count_sketch(data: Any, h: Any, s: Any, out_dim: int) -> Any:
    """Adds `s[i] * data[..., i]` into column `h[i]` of `out_dim`. `h` and `s` are `(n,)` or `(1, n)`."""
    check = Checks("count_sketch", data, h, s)
    x, out_dim = check.floating(data, "data"), check.integer(out_dim, "out_dim", 1)
    check.at_least(x, "data", 1)
    size, rows = x.shape[-1], math.prod(x.shape[:-1])
    columns, signs = check.indices(h, "h", below=out_dim), check.floating(s, "s", dtype=x.dtype)
    for argument, value in (("h", columns), ("s", signs)):
        if value.shape != (1, size):
            check.shape(value, argument, (size,), "one for each column of data")
    terms = widened(x).reshape(rows, size) * widened(signs)
    out = np.zeros((rows, out_dim), terms.dtype, device=x.device)
    np.add.at(out.T, columns.reshape(size), terms.T)
    return narrowed(out.reshape(*x.shape[:-1], out_dim), x.dtype)
