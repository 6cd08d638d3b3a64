"""Ranges, medians and quantiles, with or without NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from npx import np
from npx._core import faults
from npx._core.arguments import ArrayLike, Out, Survey, as_array
from npx._core.array import Array, asnumpy
from npx._core.routine import ONE_PASS, composite
from npx._kernels.space import Shape
from npx.np._moments import aligned_weights
from npx.np._ranks import METHODS, Place
from npx.np._selection import ranked
from npx.np._surrogates import varying_with

# NumPy's function, which serves small calls, scrambles the input then. The bodies here leave it alone.
_IS_NUMPY_2_3 = numpy.__version__.startswith("2.3.")
_OVERWRITES = {"a": lambda named: named.get("overwrite_input")}


@composite(numpy.ptp, reach=4 * ONE_PASS)
def ptp(a: ArrayLike, axis: Any = None, out: Out = None, keepdims: bool = False) -> Any:
    return np.subtract(np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims))


def _as_rows(a: Any, axes: Shape | None) -> Any:
    """A matrix with a row for each element of the result."""
    if axes is None:
        return a.reshape(1, -1)
    last = tuple(range(-len(axes), 0))
    return np.moveaxis(a, sorted(axes), last).reshape(-1, math.prod(a.shape[axis] for axis in axes))


def _shaped(table: Any, leading: Shape, a: Any, axes: Shape | None, keepdims: bool) -> Any:
    """The result, from a table with a column for each row of `_as_rows`."""
    gone = range(a.ndim) if axes is None else axes
    kept = tuple(1 if axis in gone else n for axis, n in enumerate(a.shape) if keepdims or axis not in gone)
    result = table.reshape(leading + kept)
    return result.copy() if result.ndim or keepdims else result[()]


def _of_nothing(function: Any, a: Any, *args: Any, **options: Any) -> Any:
    """NumPy's result, warnings or error for an empty array."""
    value = function(numpy.empty(a.shape, a.dtype), *args, **options)
    return np.array(value) if value.ndim else np.array(value)[()]


class _Sample:
    """Rows of values to pick from by rank. NaN sorts last, so skipping it only shortens a row."""

    def __init__(self, rows: Any, skips_nan: bool) -> None:
        self.rows, self.inexact = rows, rows.dtype.kind in "fc"
        self.lengths: list[int] = [rows.shape[1]]
        """The distinct numbers of values in a row."""
        self.groups: Any = None
        """For each row, which of `lengths` it has; None if there is but one."""
        self.last: Any = None
        """After `pick`, each row's last value, unless NaN is skipped or impossible."""
        self.skips_nan = skips_nan and self.inexact
        if self.skips_nan:
            lengths, groups, counts = np.unique(np.count_nonzero(rows == rows, 1), False, True, True)
            self.lengths, self.groups = lengths.tolist(), groups if len(lengths) > 1 else None
            for _ in range(0 if self.lengths[0] else int(counts[0])):
                faults.warn("All-NaN slice encountered")

    def table(self, columns: list[Any]) -> Any:
        """From a host vector for each of `lengths`, a table that broadcasts against the picked values."""
        table = np.array(numpy.stack(columns, axis=1))
        return table if self.groups is None else table[:, self.groups]

    def pick(self, ranks: list[numpy.ndarray]) -> Any:
        """A table of each row's values at the ranks given for its length."""
        if self.groups is not None:
            return np.sort(self.rows)[np.arange(len(self.rows)), self.table(ranks)]
        if self.skips_nan or not self.inexact:
            return ranked(self.rows, ranks=ranks[0])
        values = ranked(self.rows, ranks=numpy.append(ranks[0], self.lengths[0] - 1))
        self.last = values[-1]
        return values[:-1]

    def spoiled(self, table: Any) -> Any:
        """NaN in place of the results of each row that has one and does not skip it."""
        return table if self.last is None else np.where(np.isnan(self.last), self.last, table)


def _middle(sample: _Sample) -> Any:
    halves = [numpy.array([max(n - 1, 0) // 2, n // 2]) for n in sample.lengths]
    if all(n % 2 for n in sample.lengths):
        return sample.spoiled(np.mean(sample.pick([ranks[:1] for ranks in halves]), 0))
    pairs = sample.pick(halves)
    if sample.groups is None:
        return sample.spoiled(np.mean(pairs, 0))
    odd = sample.table([ranks[:1] == ranks[1:] for ranks in halves])[0]
    return np.where(odd, pairs[0], np.mean(np.where(odd, 0, pairs), 0))


def _median_of(function: Any, skips_nan: bool) -> Any:
    @composite(function, writes=_OVERWRITES)
    def middle(
        a: ArrayLike, axis: Any = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
    ) -> Any:
        if not a.size:
            return _of_nothing(function, a, axis, keepdims=keepdims)
        axes = None if axis is None else normalize_axis_tuple(axis, a.ndim)
        return _shaped(_middle(_Sample(_as_rows(a, axes), skips_nan)), (), a, axes, keepdims)

    return middle


median, nanmedian = _median_of(numpy.median, False), _median_of(numpy.nanmedian, True)


def _interpolated(sample: _Sample, places: list[Place], q: Any, scale: int, weak: bool) -> Any:
    """The step is taken from the nearer end, so that the result is exact at both and never leaves them."""
    fractions = [place.fraction for place in places if place.fraction is not None]
    if not fractions:
        return sample.pick([place.low for place in places])
    low, high = np.split(sample.pick([numpy.concatenate([place.low, place.high]) for place in places]), 2)
    dtype = numpy.result_type(low.dtype, 1.0) if weak else fractions[0].dtype
    steps = sample.table([numpy.where(t >= 0.5, t - 1, t).astype(dtype) for t in fractions])
    if isinstance(q, Array) and places[-1].slope:
        slopes = sample.table([numpy.array([place.slope / scale]) for place in places])
        steps = varying_with(steps, q.reshape(-1, 1), slopes)
    return np.where(sample.table([t >= 0.5 for t in fractions]), high, low) + (high - low) * steps


def _counts_below(ascending: Any, levels: numpy.ndarray) -> Any:
    """A table of how many values in each row are less than each level."""
    if len(ascending) == 1:
        return np.searchsorted(ascending[0], np.array(levels))[:, None]
    distinct, inverse = numpy.unique(levels, return_inverse=True)
    height, width = len(ascending), distinct.size + 1
    cells = np.searchsorted(np.array(distinct), ascending, "right") + width * np.arange(height)[:, None]
    return np.cumsum(np.bincount(cells.ravel(), minlength=height * width).reshape(height, width), 1).T[inverse]


def _weighted(sample: _Sample, weights: Any, levels: numpy.ndarray) -> Any:
    """The first value at which the share of the weight so far is positive and reaches the level."""
    lines, order = np.arange(len(sample.rows)), np.argsort(sample.rows)
    ordered, weights = (x[lines[:, None], order] for x in (sample.rows, weights))
    if sample.skips_nan:
        weights = np.where(np.isnan(ordered), 0, weights)
    elif sample.inexact:
        sample.last = ordered[:, -1]
    lengths = sample.table([numpy.array([n]) for n in sample.lengths])
    running = np.cumsum(weights, 1, float)
    totals = np.where(lengths.T > 0, running[:, -1:], 1)
    if not np.all(np.isfinite(totals) & (totals > 0)):
        raise ValueError("Weights included NaN, inf or were all zero.")
    shares = (running / totals).astype(levels.dtype if levels.dtype.kind == "f" else float, copy=False)
    ranks = _counts_below(np.where(shares == 0, -1, shares), levels)
    return ordered[lines, np.minimum(ranks, np.maximum(lengths - 1, 0))]


def _checked_weights(weights: Any, a: Any, axes: Shape | None, method: str) -> Any:
    if method != "inverted_cdf":
        raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method}.")
    # The result is a step function of the weights.
    weights = aligned_weights(weights.detach(), a, axes)
    if np.any(weights < 0):
        raise ValueError("Weights must be non-negative.")
    return _as_rows(np.broadcast_to(weights, a.shape), axes)


def _levels(q: Any, scale: int, dtype: numpy.dtype) -> numpy.ndarray:
    """The quantiles on the host, from 0 to 1, for an array of `dtype`."""
    if _IS_NUMPY_2_3 and dtype.kind == "f":  # it works in the array's precision if it can
        if scale == 1:
            levels = numpy.asarray(q, dtype) if isinstance(q, int | float) else asnumpy(q)
        else:
            levels = numpy.asarray((q if isinstance(q, int | float) else asnumpy(q)) / dtype.type(scale))
    else:
        levels = asnumpy(q) if scale == 1 else numpy.asarray(asnumpy(q) / scale)
    if not numpy.all((levels >= 0) & (levels <= 1)):
        raise ValueError(f"{'Quantiles' if scale == 1 else 'Percentiles'} must be in the range [0, {scale}]")
    if levels.ndim > 2:
        raise ValueError("q must be a scalar or 1d")
    return levels


def _quantile_of(function: Callable[..., Any], scale: int, skips_nan: bool) -> Any:
    @composite(function, writes=_OVERWRITES)
    def quantile(
        a: ArrayLike,
        q: Any,
        axis: Any = None,
        out: Out = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: ArrayLike = None,
    ) -> Any:
        if a.dtype.kind == "c":
            raise TypeError("a must be an array of real numbers")
        weak = type(q) in (int, float)
        if Survey([q]).arrays:
            q = as_array(q, a.device, function.__name__)
        levels = _levels(q, scale, a.dtype)
        if levels.dtype.kind not in "biuf":
            return NotImplemented
        if not a.size:
            options = {"method": method, "keepdims": keepdims, "weights": None if weights is None else asnumpy(weights)}
            return _of_nothing(function, a, q if weak else asnumpy(q), axis, **options)
        if method not in METHODS:
            raise ValueError(f"{method!r} is not a valid method. Use one of: {', '.join(METHODS)}")
        axes = None if axis is None else normalize_axis_tuple(axis, a.ndim)
        weights = None if weights is None else _checked_weights(weights, a, axes, method)
        sample = _Sample(_as_rows(a, axes), skips_nan)
        if weights is not None:
            table = _weighted(sample, weights, levels.ravel())
        elif sample.lengths == [0]:
            table = sample.pick([numpy.zeros(levels.size, numpy.intp)])
        else:
            places = [METHODS[method](max(n, 1), levels.ravel()) for n in sample.lengths]
            table = _interpolated(sample, places, q, scale, weak and not _IS_NUMPY_2_3)
        return _shaped(sample.spoiled(table), levels.shape, a, axes, keepdims)

    return quantile


quantile, nanquantile = _quantile_of(numpy.quantile, 1, False), _quantile_of(numpy.nanquantile, 1, True)
percentile, nanpercentile = _quantile_of(numpy.percentile, 100, False), _quantile_of(numpy.nanpercentile, 100, True)
