"""Distinct values, and operations on sets of them."""

from __future__ import annotations

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.routine import ONE_PASS, composite, primitive
from npx._core.rules import kernel, rule
from npx._core.views import miniature
from npx.np._sorting import places_on_gpu, unsorted


@rule(lambda g, a: unsorted(g, a, 0))
def _sorted_by(a: Any, order: Any) -> Any:
    """`sort(a)`, with its gradient at ties even if `order` is not stable."""
    return a[order]


def _run_starts(ordered: Any, equal_nan: bool) -> Any:
    """Which sorted elements, or rows, differ from the one before."""
    starts, before, after = np.ones(len(ordered), bool), ordered[:-1], ordered[1:]
    if ordered.ndim > 1:
        starts[1:] = np.any(before != after, axis=1)
    elif equal_nan and ordered.dtype.kind in "fc":
        starts[1:] = (before != after) & (before == before)  # only NaN follows a NaN
    else:
        starts[1:] = before != after
    return starts


@kernel
def _run_numbers(xp: Any, starts: Any, order: Any) -> Any:
    numbers = xp.empty(order.shape, numpy.intp)
    numbers[order] = xp.cumsum(starts) - 1
    return numbers


@kernel
def _run_lengths(xp: Any, starts: Any) -> Any:
    bounds = xp.flatnonzero(xp.concatenate([starts, xp.ones(1, bool)]))
    return bounds[1:] - bounds[:-1]


@composite(numpy.unique)
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    axis = None if axis is None else normalize_axis_index(axis, ar.ndim)
    if axis is None or ar.ndim == 1:
        axis, items = None, ar.ravel()
        order = np.argsort(items, stable=bool(return_index)) if return_index or return_inverse else None
        ordered = np.sort(items) if order is None else _sorted_by(items, order)
    else:
        moved = np.moveaxis(ar, axis, 0)
        items = moved.reshape(len(moved), math.prod(moved.shape[1:]))
        order = np.lexsort(items.T[::-1]) if items.size else np.arange(len(items))
        ordered = items[order]
    starts = _run_starts(ordered, equal_nan)
    values = ordered[starts]
    results = [values if axis is None else np.moveaxis(values.reshape(len(values), *moved.shape[1:]), 0, axis)]
    if order is not None and return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = _run_numbers(starts, order)
        results.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        results.append(_run_lengths(starts))
    return tuple(results) if len(results) > 1 else results[0]


def _named_like(function: Any, *fields: Any) -> Any:
    """NumPy's named tuple for the results of `function`, whose class is not public."""
    return function(numpy.empty(0))._make(fields)


@composite(numpy.unique_all)
def unique_all(x: ArrayLike) -> Any:
    return _named_like(numpy.unique_all, *unique(x, True, True, True, equal_nan=False))


@composite(numpy.unique_counts)
def unique_counts(x: ArrayLike) -> Any:
    return _named_like(numpy.unique_counts, *unique(x, return_counts=True, equal_nan=False))


@composite(numpy.unique_inverse)
def unique_inverse(x: ArrayLike) -> Any:
    return _named_like(numpy.unique_inverse, *unique(x, return_inverse=True, equal_nan=False))


@composite(numpy.unique_values)
def unique_values(x: ArrayLike) -> Any:
    return unique(x, equal_nan=False)


def _members_on_gpu(xp: Any, element: Any, tests: Any) -> Any:
    dtype = numpy.result_type(element.dtype, tests.dtype)
    if {element.dtype.kind, tests.dtype.kind} == {"i", "u"} and dtype.kind == "f":
        # float64 would merge large integers. Those with the top bit set cannot match across the two kinds.
        tests = tests[tests.astype("int64") >= 0]
        dtype = numpy.dtype("int64")
    if not tests.size or not element.size:
        return xp.zeros(element.shape, bool)
    element, tests = element.astype(dtype, copy=False), xp.sort(tests.astype(dtype, copy=False))
    return tests[xp.minimum(places_on_gpu(xp, tests, element, "left"), tests.size - 1)] == element


@kernel
def _isin(xp: Any, element: Any, tests: Any, *, assume_unique: bool, invert: bool, kind: Any) -> Any:
    if xp is numpy:
        return numpy.isin(element, tests, assume_unique, invert, kind=kind)
    numpy.isin(miniature(element), miniature(tests), kind=kind)
    found = _members_on_gpu(xp, element.ravel(), tests.ravel()).reshape(element.shape)
    return ~found if invert else found


@primitive(numpy.isin, reach=ONE_PASS, constant="booleans")
def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    return np.asarray(_isin(element, test_elements, assume_unique=assume_unique, invert=invert, kind=kind))


def _as_set(ar: Any, assume_unique: bool) -> Any:
    return ar.ravel() if assume_unique else unique(ar)


@composite(numpy.intersect1d)
def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False) -> Any:
    if not return_indices:
        merged = np.sort(np.concatenate([_as_set(ar1, assume_unique), _as_set(ar2, assume_unique)]))
        return merged[:-1][merged[:-1] == merged[1:]]
    (left, left_places), (right, right_places) = (
        (ar.ravel(), np.arange(ar.size)) if assume_unique else unique(ar, return_index=True) for ar in (ar1, ar2)
    )
    both = np.concatenate([left, right])
    order = np.argsort(both, stable=True)
    merged, places = both[order], np.concatenate([left_places, right_places])[order]
    paired = merged[:-1] == merged[1:]
    return merged[:-1][paired], places[:-1][paired], places[1:][paired]


@composite(numpy.union1d)
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Any:
    return unique(np.concatenate([ar1, ar2], axis=None))


@composite(numpy.setdiff1d)
def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    values = _as_set(ar1, assume_unique)
    return values[isin(values, _as_set(ar2, assume_unique), assume_unique=True, invert=True)]


@composite(numpy.setxor1d)
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    merged = np.sort(np.concatenate([_as_set(ar1, assume_unique), _as_set(ar2, assume_unique)]))
    alone = _run_starts(merged, equal_nan=False)
    return merged[alone & np.concatenate([alone[1:], alone[:1]])]
