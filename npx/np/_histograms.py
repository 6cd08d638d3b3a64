"""Counting and weighing values by bin."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

from npx import np
from npx._core import faults, forward
from npx._core.advanced_indexing import add_at
from npx._core.arguments import ArrayLike, as_array
from npx._core.array import Array, ndarray, read
from npx._core.device import CPU, default
from npx._core.routine import ANY_SIZE, composite, primitive
from npx._core.rules import rule
from npx._core.views import miniature
from npx._kernels.cpu import counting
from npx.np._axes import along
from npx.np._host import host_copies
from npx.np._surrogates import varying_with


@rule(None, lambda g, x: g[x.astype(numpy.intp, copy=False)])
def _bincount(xp: Any, x: Any, weights: Any, *, minlength: int) -> Any:
    if xp is numpy:
        return counting.bincount(x, weights, minlength)
    numpy.bincount(miniature(x), None if weights is None else miniature(weights))
    weights = None if weights is None else weights.astype(float, copy=False)
    return xp.bincount(x.astype(numpy.intp, copy=False), weights, minlength)


def _bincount_on_host(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    return counting.bincount(x, weights, minlength)


@primitive(numpy.bincount, reach=ANY_SIZE, on_host=_bincount_on_host)
def bincount(x: Any, /, weights: ArrayLike = None, minlength: int = 0) -> Any:
    empty_list = isinstance(x, list | tuple) and not x
    x = np.zeros(0, numpy.intp) if empty_list else as_array(x, default.get()[0], "bincount")
    return _bincount(x, weights, minlength=operator.index(minlength))


def _even_edges(a: Any, limits: Any, compute: Any) -> Any:
    """Evenly spaced edges that follow their limits, and those limits on the host.

    `compute(sample, limits)` is NumPy's, and needs only the extremes of `a` for its sample.
    """
    if limits is None and a.size:
        ends = np.min(a), np.max(a)
        sample = numpy.array(host_copies(ends))
    else:
        ends, sample = (0, 1) if limits is None else tuple(limits), numpy.empty(0, a.dtype)
    edges = np.asarray(compute(sample, host_copies(limits)))
    progress = numpy.linspace(0, 1, edges.size)
    return varying_with(varying_with(edges, ends[0], 1 - progress), ends[1], progress), host_copies(ends)


def _given_edges(bins: Any, a: Any, name: str) -> Any:
    edges = as_array(bins, a.device, "histogram")
    if edges.ndim != 1:
        raise ValueError(f"`{name}` must be 1d, when an array")
    if np.any(edges[:-1] > edges[1:]):
        raise ValueError(f"`{name}` must increase monotonically, when an array")
    return edges


def _is_sequence(value: Any) -> bool:
    return value.ndim > 0 if hasattr(value, "ndim") else hasattr(value, "__len__") and not isinstance(value, str)


def _estimated_count(a: Any, estimator: str, limits: Any, weights: Any) -> int:
    arguments = estimator, host_copies(limits), None if weights is None else miniature(weights)
    if weights is not None:
        numpy.histogram_bin_edges(miniature(a), *arguments)  # no estimator takes weights: NumPy's error
    if a.device is CPU:
        return numpy.histogram_bin_edges(read(a), *arguments).size - 1
    name = f"histogram(bins={estimator!r})"
    return forward.through_host(numpy.histogram_bin_edges, (a, *arguments), {}, CPU, warn_as=name).size - 1


def _flat_sample(a: Any, weights: Any) -> tuple[Any, Any]:
    if a.dtype == bool:
        faults.warn(f"Converting input from bool to {numpy.uint8} for compatibility.")
        a = a.astype(numpy.uint8)
    if weights is not None and weights.shape != a.shape:
        raise ValueError("weights should have the same shape as a.")
    return a.ravel(), None if weights is None else weights.ravel()


def _edges(a: Any, bins: Any, limits: Any, weights: Any) -> tuple[Any, Any]:
    """The edges, and their limits on the host if they are evenly spaced."""
    if _is_sequence(bins):
        return _given_edges(bins, a, "bins"), None
    count = _estimated_count(a, bins, limits, weights) if isinstance(bins, str) else host_copies(bins)
    return _even_edges(a, limits, lambda sample, limits: numpy.histogram_bin_edges(sample, count, limits))


@composite(numpy.histogram_bin_edges, falls_back="a named estimator of `bins`")
def histogram_bin_edges(a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None) -> Any:
    a, weights = _flat_sample(a, weights)
    return _edges(a, bins, range, weights)[0]


def _slots(a: Any, edges: Any) -> Any:
    """Bins count from 1. Slot 0 is below them, and the last is above them or NaN."""
    return np.searchsorted(edges, a, "right") - (a == edges[-1])


def _pull_weights(g: Any, a: Any, edges: Any) -> Any:
    outside = np.zeros(1, g.dtype, device=g.device)
    return np.concatenate([outside, g, outside])[_slots(a, edges)]


@rule(None, None, _pull_weights)
def _totals_on_cpu(xp: Any, a: Any, edges: Any, weights: Any, *, limits: Any) -> Any:
    return counting.histogram(a, edges, limits, weights)


def _totals_on_gpu(a: Any, edges: Any, weights: Any) -> Any:
    if weights is None:
        return bincount(_slots(a, edges), minlength=edges.size + 1)[1:-1].copy()
    wide = numpy.promote_types(weights.dtype, float) if weights.dtype.kind in "fc" else weights.dtype
    totals = np.zeros(edges.size + 1, wide)
    add_at(totals, _slots(a, edges), weights)
    return totals[1:-1].astype(weights.dtype)


def _widths(edges: Any) -> Any:
    return edges[1:] - edges[:-1]


@composite(numpy.histogram, falls_back="a named estimator of `bins`")
def histogram(
    a: ArrayLike, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike = None
) -> Any:
    a, weights = _flat_sample(a, weights)
    edges, limits = _edges(a, bins, range, weights)
    totals = _totals_on_cpu(a, edges, weights, limits=limits) if a.device is CPU else _totals_on_gpu(a, edges, weights)
    return totals / _widths(edges).astype(float) / np.sum(totals) if density else totals, edges


def _columns(sample: Any) -> list[ndarray]:
    """A matrix has a row for each point; any other sequence has an item for each coordinate."""
    points = as_array(sample, default.get()[0], "histogramdd")
    if points.ndim > 2:
        raise ValueError(f"sample must have 1 or 2 dimensions, not {points.ndim}")
    return list(points.T if isinstance(sample, Array | numpy.ndarray) and points.ndim == 2 else np.atleast_2d(points))


def _edges_of_axis(column: Any, bins: Any, limits: Any, name: str) -> Any:
    if _is_sequence(bins):
        return _given_edges(bins, column, name)
    count = host_copies(bins)
    if count < 1:
        raise ValueError(f"`{name}` must be positive, when an integer")
    if not hasattr(count, "__index__"):
        raise TypeError(f"`{name}` must be an integer, when a scalar")
    return _even_edges(column, limits, lambda sample, limits: numpy.histogramdd(sample, count, [limits])[1][0])[0]


@composite(numpy.histogramdd)
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike = None
) -> Any:
    columns = _columns(sample)
    bins = bins if _is_sequence(bins) else [bins] * len(columns)
    limits = [None] * len(columns) if range is None else range
    if len(bins) != len(columns):
        raise ValueError("The dimension of bins must be equal to the dimension of the sample x.")
    if len(limits) != len(columns):
        raise ValueError("range argument must have one entry per dimension")
    edges = [_edges_of_axis(column, bins[k], limits[k], f"bins[{k}]") for k, column in enumerate(columns)]
    shape = [each.size + 1 for each in edges]
    if math.prod(shape) > numpy.iinfo(numpy.intp).max:
        raise ValueError(f"a histogram with {math.prod(shape)} cells is too large; use fewer bins or dimensions")
    cells: Any = 0
    for column, each, length in zip(columns, edges, shape):
        cells = cells * length + _slots(column, each)
    totals = bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float, copy=False)
    totals = totals[(slice(1, -1),) * len(shape)]
    if not density:
        return totals, edges
    whole = np.sum(totals)
    for axis, each in enumerate(edges):
        totals = totals / along(_widths(each), axis, len(shape))
    return totals / whole, edges


@composite(numpy.histogram2d)
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> Any:
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    shared = _is_sequence(bins) and len(bins) not in (1, 2)
    totals, edges = histogramdd([x, y], [bins, bins] if shared else bins, range, density, weights)
    return totals, *edges
