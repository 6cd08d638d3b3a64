"""Adding and removing elements."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.array import Array, ndarray
from npx._core.routine import ONE_PASS, composite
from npx.np._axes import at_axis, flat_or_along, sliced
from npx.np._creation import counting
from npx.np._index_arrays import as_indices


def _order(arr: ndarray) -> str:
    return "F" if arr.flags.fnc else "C"


def _with_length(arr: ndarray, axis: int, length: int) -> ndarray:
    return np.empty((*arr.shape[:axis], length, *arr.shape[axis + 1 :]), arr.dtype, _order(arr))


def _spliced(arr: ndarray, axis: int, start: int, stop: int, gap: int) -> ndarray:
    """A copy with `gap` unset places instead of those from `start` to `stop`."""
    made = _with_length(arr, axis, arr.shape[axis] - (stop - start) + gap)
    made[sliced(axis, start)] = arr[sliced(axis, start)]
    made[sliced(axis, start + gap, None)] = arr[sliced(axis, stop, None)]
    return made


def _from_front(index: int, axis: int, length: int, past_the_end: bool) -> int:
    if not -length <= index < length + past_the_end:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index + length if index < 0 else index


def _positions(obj: Any, arr: ndarray) -> ndarray:
    positions = np.asarray(obj, device=None if isinstance(obj, Array) else arr.device)
    return positions if positions.size or isinstance(obj, ndarray) else positions.astype(numpy.intp)


@composite(numpy.delete, reach=2 * ONE_PASS)
def delete(arr: ArrayLike, obj: Any, axis: Any = None) -> Any:
    arr, axis = flat_or_along(arr, axis)
    length = arr.shape[axis]
    if isinstance(obj, slice):
        gone = range(length)[obj]
        if not gone or abs(gone.step) == 1:
            start = min(gone[0], gone[-1]) if gone else 0
            return _spliced(arr, axis, start, start + len(gone), 0)
    else:
        obj = obj if type(obj) is int else _positions(obj, arr)
        if type(obj) is int or (obj.size == 1 and obj.dtype.kind in "iu"):
            start = _from_front(obj if type(obj) is int else obj.item(), axis, length, False)
            return _spliced(arr, axis, start, start + 1, 0)
        if obj.dtype == bool and obj.shape != (length,):
            raise ValueError(
                f"boolean array argument obj to delete must be one dimensional and match the axis length of {length}"
            )
    keep = np.ones(length, bool)
    keep[obj] = False
    kept = arr[at_axis(axis, keep)]
    return np.asarray(kept, order=_order(arr)) if isinstance(obj, slice) else kept


@composite(numpy.insert, reach=2 * ONE_PASS)
def insert(arr: ArrayLike, obj: Any, values: Any, axis: Any = None) -> Any:
    arr, axis = flat_or_along(arr, axis)
    length = arr.shape[axis]
    places = np.arange(*obj.indices(length)) if isinstance(obj, slice) else _positions(obj, arr)
    if places.dtype == bool:
        if places.ndim != 1:
            raise ValueError("boolean array argument obj to insert must be one dimensional")
        places = np.flatnonzero(places)
    if places.ndim > 1:
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    if places.size == 1:
        start = _from_front(places.item(), axis, length, True)
        values = np.array(values, arr.dtype, copy=None, ndmin=arr.ndim)
        values = values if places.ndim else np.moveaxis(values, 0, axis)
        made = _spliced(arr, axis, start, start, values.shape[axis])
        made[sliced(axis, start, start + values.shape[axis])] = values
        return made
    if places.dtype.kind not in "iu":
        raise IndexError(f"insert: the places must be integers, not {places.dtype}")
    places = as_indices(places, "insert")
    places = np.where(places < 0, places + length, places)
    # Each new element is moved on by those that are inserted before it.
    places[np.argsort(places, kind="stable")] += counting(len(places))
    made = _with_length(arr, axis, length + len(places))
    old = np.ones(made.shape[axis], bool)
    old[places] = False
    made[at_axis(axis, places)] = values
    made[at_axis(axis, old)] = arr
    return made


@composite(numpy.append, reach=2 * ONE_PASS)
def append(arr: ArrayLike, values: ArrayLike, axis: Any = None) -> Any:
    return NotImplemented if values is None else np.concatenate((arr, values), axis)


@composite(numpy.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Any:
    array, trim = np.asarray(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim, argname="axis")
    filt = array if type(filt) is numpy.ndarray else filt
    if not axes:
        return filt
    filled, key = array != 0, [slice(None)] * array.ndim
    for k in axes:
        used = filled.any(tuple(other for other in range(array.ndim) if other != k))
        if used.any():
            start, stop = int(used.argmax()), len(used) - int(used[::-1].argmax())
            key[k] = slice(start if "f" in trim else None, stop if "b" in trim else None)
        else:
            key[k] = slice(0)
    return filt[key[0] if array.ndim == 1 else tuple(key)]
