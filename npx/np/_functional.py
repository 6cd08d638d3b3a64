"""Routines that call the caller's function.

That function may use tracked values of its own, so none of these takes the shortcut to NumPy.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core.arguments import NUMBERS, ArrayLike, Survey
from npx._core.array import Array, asnumpy, ndarray, own, scalar
from npx._core.device import CPU, default
from npx._core.routine import by_hand, composite
from npx._core.tape import open_recordings
from npx._kernels.space import Shape


def positions(shape: Shape) -> Iterator[Shape]:
    """Every index, in C order."""
    return itertools.product(*map(range, shape))


def store_result(results: ndarray, index: Shape, value: Any) -> None:
    """Write what a function returned: an array, a number, a list, or any other object."""
    if isinstance(value, Array) or type(value) in NUMBERS:
        results[index] = value
    else:
        results[*index, ...] = np.asarray(value, device=results.device) if results.dtype.kind in "biufc" else value


@composite(numpy.apply_along_axis, shortcut=False)
def apply_along_axis(func1d: Any, axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> Any:
    axis = normalize_axis_index(axis, arr.ndim)
    lines = arr.transpose([*range(axis), *range(axis + 1, arr.ndim), axis])
    outer = lines.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    indices = positions(outer)
    start = next(indices)
    first = np.asanyarray(func1d(lines[start], *args, **kwargs))
    if not isinstance(first, Array):
        return NotImplemented  # NumPy keeps the subclass, and a mask with it
    results = np.zeros(outer + first.shape, first.dtype, device=first.device)
    results[*start, ...] = first
    for index in indices:
        store_result(results, index, func1d(lines[index], *args, **kwargs))
    return results.transpose([*range(axis), *range(len(outer), results.ndim), *range(axis, len(outer))])


@composite(numpy.apply_over_axes, shortcut=False)
def apply_over_axes(func: Any, a: ArrayLike, axes: Any) -> Any:
    for axis in asnumpy(axes).reshape(-1).tolist():
        axis = axis + a.ndim if axis < 0 else axis
        result = func(a, axis)
        result = result if result.ndim == a.ndim else np.expand_dims(result, axis)
        if result.ndim != a.ndim:
            raise ValueError("function is not returning an array of the correct shape")
        a = result
    return a


def _is_one_condition(condlist: Any, x: ndarray) -> bool:
    if isinstance(condlist, scalar) or numpy.isscalar(condlist):
        return True
    return bool(x.ndim) and (isinstance(condlist[0], scalar) or not isinstance(condlist[0], list | ndarray))


@composite(numpy.piecewise, shortcut=False)
def piecewise(x: ArrayLike, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    if _is_one_condition(condlist, x):
        condlist = [condlist]
    conditions = np.asarray(condlist, bool)
    masks = list(conditions)
    if len(funclist) == len(masks) + 1:
        masks.append(~conditions.any(axis=0))
    elif len(funclist) != len(masks):
        n = len(masks)
        raise ValueError(f"with {n} condition(s), either {n} or {n + 1} functions are expected")
    made = np.zeros_like(x)
    for mask, piece in zip(masks, funclist):
        if not callable(piece):
            made[mask] = piece
        elif (inside := x[mask]).size:
            made[mask] = piece(inside, *args, **kw)
    return made


@by_hand(numpy.fromfunction, "composite")
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any) -> Any:
    with default.get()[0] if like is None else Survey([like]).device():
        return function(*np.indices(shape, dtype), **kwargs)


def _collected(items: Any, dtype: Any, count: int) -> numpy.ndarray:
    made = numpy.fromiter(items, dtype, count)
    # NumPy 2.3 leaves a table that it has grown flagged as being in Fortran order too.
    return made.copy() if made.ndim > 1 and made.flags.f_contiguous else made


@by_hand(numpy.fromiter, "composite")
def fromiter(iter: Any, dtype: Any, count: int = -1, *, device: Any = None, like: Any = None) -> Any:
    if device is None:
        device = Survey([iter if like is None and isinstance(iter, Array) else like]).device()
    kind = numpy.dtype(dtype)
    if kind.base.kind not in "biufc" or (device is CPU and not open_recordings):
        return own(_collected(iter, dtype, count))
    items = list(itertools.islice(iter, count if count >= 0 else None))
    found = Survey(items)
    if found.on_cpu() and not found.tracked():
        return np.asarray(own(_collected(items, dtype, count)), device=device)
    if len(items) < count:
        raise ValueError(f"iterator too short: Expected {count} but iterator had only {len(items)} items.")
    made = np.array(items, kind.base)
    if made.shape[1:] != kind.shape:
        raise ValueError(f"fromiter: the items have shape {made.shape[1:]}, but the dtype asks for {kind.shape}")
    return made
