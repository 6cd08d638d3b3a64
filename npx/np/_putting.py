"""Writing into an array by index or by condition."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core import tape
from npx._core.arguments import NUMBERS, ArrayLike, Operand, Target
from npx._core.array import ndarray
from npx._core.assign import check_writeable
from npx._core.routine import ONE_PASS, composite
from npx.np._index_arrays import any_outside, as_indices, bounded, cast, check_square, mode_named
from npx.np._taking import check_flat, key_along
from npx.np._tiling import cycled


def _write_flat(a: ndarray, indices: ndarray, values: Any) -> None:
    """`a.flat[indices] = values`, in any layout."""
    if a.ndim == 1 or a.flags.c_contiguous:
        a.reshape(-1)[indices] = values
        return
    indices = np.where(indices < 0, indices + a.size, indices)
    if any_outside(indices, a.size):
        raise IndexError(f"an index is out of bounds for axis 0 with size {a.size}")
    a[np.unravel_index(indices, a.shape)] = values


def _write_where(a: ndarray, mask: ndarray, values: Any) -> None:
    if tape.owner_of(a)._entry is None or tape.link(a) is not None:
        a[...] = np.where(mask, values, a)
    else:
        # An unrecorded write cuts the gradient of all that it touches, so it must leave the rest alone.
        mask = np.broadcast_to(mask, a.shape)
        a[mask] = np.broadcast_to(values, a.shape)[mask]


@composite(numpy.put)
def put(a: Target, ind: Any, v: Any, mode: Any = "raise") -> None:
    check_writeable(a)
    indices, mode = as_indices(ind, "put", "safe").ravel(), mode_named(mode)
    if indices.size and not a.size:
        raise IndexError("cannot replace elements of an empty array")
    values = cast(v, a.dtype, "unsafe", "put")
    if values.size:
        _write_flat(a, bounded(indices, a.size, mode), cycled(values, indices.size))


@composite(numpy.put_along_axis)
def put_along_axis(arr: Target, indices: ArrayLike, values: Any, axis: Any) -> None:
    if axis is None:
        check_flat(indices)
        _write_flat(arr, key_along((arr.size,), indices, 0)[0], values)
    else:
        arr[key_along(arr.shape, indices, normalize_axis_index(axis, arr.ndim))] = values


def _mask_for(a: ndarray, mask: ndarray, name: str) -> ndarray:
    check_writeable(a)
    if mask.size != a.size:
        raise ValueError(f"{name}: mask and data must be the same size")
    mask = mask.astype(bool, copy=False)
    return mask if mask.shape == a.shape else mask.reshape(a.shape)


@composite(numpy.putmask)
def putmask(a: Target, /, mask: ArrayLike, values: Any) -> None:
    mask, values = _mask_for(a, mask, "putmask"), cast(values, a.dtype, "safe", "putmask")
    if values.size:
        _write_where(a, mask, cycled(values, a.size).reshape(() if values.size == 1 else a.shape))


@composite(numpy.place)
def place(arr: Target, mask: ArrayLike, vals: Any) -> None:
    mask, values = _mask_for(arr, mask, "place"), cast(vals, arr.dtype, "safe", "place")
    if values.size == 1:
        _write_where(arr, mask, values.reshape(()))
    elif count := int(np.count_nonzero(mask)):
        if not values.size:
            raise ValueError("Cannot insert from an empty array!")
        arr[mask] = cycled(values, count)


@composite(numpy.copyto, reach=ONE_PASS, falls_back='`casting="same_value"`')
def copyto(dst: Target, src: Operand, casting: Any = "same_kind", where: Any = True) -> Any:
    if type(src) in NUMBERS:
        box = numpy.empty((), dst.dtype)
        numpy.copyto(box, src, casting)
        src = box[()]
    elif src is None or casting == "same_value":
        return NotImplemented
    else:
        numpy.copyto(numpy.empty(0, dst.dtype), numpy.empty(0, src.dtype), casting)  # NumPy's error or warning
    if where is True:
        dst[...] = src.real if src.dtype.kind == "c" and dst.dtype.kind in "iuf" else src
        return None
    mask = cast(where, bool, "safe", "copyto")
    if numpy.broadcast_shapes(mask.shape, dst.shape) != dst.shape:
        raise ValueError(f"could not broadcast where mask from shape {mask.shape} into shape {dst.shape}")
    if src.dtype != dst.dtype:
        # Elements that are masked out must not fault in the cast.
        src = np.where(mask, src, src.dtype.type(0)).astype(dst.dtype)
    while src.ndim > dst.ndim and len(src) == 1:
        src = src[0]
    _write_where(dst, mask, src)
    return None


@composite(numpy.fill_diagonal, reach=1 << 16)
def fill_diagonal(a: Target, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2:
        check_square(a)
    width = a.shape[-1]
    end = a.size if wrap or a.ndim > 2 else min(a.size, width * width)
    put(a, np.arange(0, end, sum(width**k for k in range(a.ndim))), val)
