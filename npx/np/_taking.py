"""Picking elements by index or by condition."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core.advanced_indexing import add_at
from npx._core.arguments import ArrayLike, Out, as_array, as_operand
from npx._core.array import ndarray, own, read
from npx._core.device import CPU, default
from npx._core.routine import ONE_PASS, composite, primitive
from npx._core.rules import rule
from npx._kernels.cpu import gathering
from npx.np._axes import along, at_axis, with_axis
from npx.np._creation import counting
from npx.np._index_arrays import any_outside, as_indices, bounded, mode_named


def _pull_taken(g: Any, indices: Any, a_shape: tuple[int, ...], axis: int, mode: str) -> Any:
    key = at_axis(axis, bounded(indices, a_shape[axis], mode))
    return lambda shadow: add_at(shadow, key, g)


@rule(_pull_taken, None)
def _take_on_host(xp: Any, a: Any, indices: Any, *, axis: int, mode: str) -> Any:
    rows = gathering.take_rows(a, indices) if axis == 0 and mode == "raise" else None
    return a.take(indices, axis, mode=mode) if rows is None else rows


@primitive(numpy.take, reach=8, method=True)
def take(a: ArrayLike, indices: Any, axis: Any = None, out: Out = None, mode: Any = "raise") -> Any:
    a, axis = with_axis(a, axis)
    indices, mode = as_indices(indices, "take"), mode_named(mode)
    if a.device is CPU:
        return _take_on_host(a, indices, axis=axis, mode=mode)
    # With an axis, even a single index stays on the device and gives a copy.
    taken = np.ascontiguousarray(a[at_axis(axis, np.atleast_1d(bounded(indices, a.shape[axis], mode)))])
    return taken if indices.ndim else taken[at_axis(axis, 0)]


def key_along(shape: tuple[int, ...], indices: ndarray, axis: int) -> tuple[ndarray, ...]:
    """The key that pairs each slice along `axis` with the same slice of `indices`."""
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != len(shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(indices if k == axis else along(counting(n), k, len(shape)) for k, n in enumerate(shape))


def check_flat(indices: ndarray) -> None:
    if indices.ndim != 1:
        raise ValueError("when axis=None, `indices` must have a single dimension.")


@composite(numpy.take_along_axis, reach=ONE_PASS)
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: Any = -1) -> Any:
    if axis is None:
        check_flat(indices)
        arr, axis = arr.ravel(), 0
    return arr[key_along(arr.shape, indices, normalize_axis_index(axis, arr.ndim))]


@composite(numpy.compress)
def compress(condition: ArrayLike, a: ArrayLike, axis: Any = None, out: Out = None) -> Any:
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, np.flatnonzero(condition), axis)


@composite(numpy.extract)
def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    return take(arr, np.flatnonzero(condition))


def _of_one_dtype(choices: Any, name: str) -> list[ndarray]:
    """Python's numbers take the precision of the arrays among them."""
    operands = [as_operand(x, default.get()[0], name) for x in choices]
    dtype = numpy.result_type(*(getattr(x, "dtype", x) for x in operands))
    return [np.asarray(x).astype(dtype, copy=False) for x in operands]


def _pull_chosen(g: Any, index: Any, mode: str, needs: list[bool]) -> Any:
    index = bounded(index, len(needs) - 1, mode)
    return [None, *(np.where(index == k, g, 0) if need else None for k, need in enumerate(needs[1:]))]


@rule(joint=_pull_chosen)
def _choose(index: Any, *choices: Any, mode: str) -> Any:
    if index.device is CPU:
        chosen = own(numpy.asarray(read(index).choose([read(x) for x in choices], mode=mode)))
    else:
        if mode == "raise" and all(x.size for x in choices) and any_outside(index, len(choices)):
            raise ValueError("invalid entry in choice array")
        index = bounded(index, len(choices), mode)
        chosen = choices[0]
        for k, choice in enumerate(choices):
            chosen = np.where(index == k, choice, chosen)
        chosen = np.asarray(chosen, order="C")
    return chosen


@primitive(numpy.choose)
def choose(a: Any, choices: Any, out: Out = None, mode: Any = "raise") -> Any:
    if not len(choices):
        raise ValueError("0-length sequence.")
    choices = _of_one_dtype(choices, "choose")
    if choices[0].dtype.kind not in "biufc":
        return NotImplemented
    chosen = _choose(as_indices(np.asarray(a), "choose", "safe"), *choices, mode=mode_named(mode))
    return chosen if chosen.ndim else chosen[()]


@composite(numpy.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    *choices, chosen = _of_one_dtype([*choicelist, default], "select")
    if chosen.dtype.kind not in "biufc":
        return NotImplemented
    for k in reversed(range(len(choices))):
        condition = as_array(condlist[k], chosen.device, "select")
        if condition.dtype != bool:
            raise TypeError(f"invalid entry {k} in condlist: should be boolean ndarray")
        chosen = np.where(condition, choices[k], chosen)
    return np.asarray(chosen, order="C")
