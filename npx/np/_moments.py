"""Averages, variances and correlations."""

from __future__ import annotations

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from npx import np
from npx._core import faults
from npx._core.arguments import ArrayLike, Operand, Out
from npx._core.array import Array
from npx._core.device import CPU
from npx._core.elementwise import Step, conjugated
from npx._core.routine import composite
from npx._core.rules import rule
from npx._kernels.space import Shape
from npx.np._axes import axes_of
from npx.np._members import bind

_NO_FREEDOM = "Degrees of freedom <= 0 for slice"


def warn_if_any(condition: Any, message: str) -> None:
    """A GPU is not made to wait for the sake of a warning."""
    if (not isinstance(condition, Array) or condition.device is CPU) and np.any(condition):
        faults.warn(message)


def divided(total: Any, count: Any) -> Any:
    """In the dtype of `total`, by way of one that holds any count."""
    return (total / count).astype(total.dtype, copy=False)


def _squared_difference(x: Any, y: Any) -> Any:
    difference = x - y
    difference *= difference
    return difference


# One step, so that neither the tape nor an operand in exposed memory makes anything store the difference.
_squared_gap = Step(
    _squared_difference,
    {"iuf": _squared_difference},
    partials=[lambda x, y: 2 * (x - y), lambda x, y: 2 * (y - x)],
    faults=True,
    spreads=(0, 1),
    name="square",
)


def squared_distance(a: Any, centre: Any) -> Any:
    """To be summed at once."""
    if a.dtype.kind != "c" and not np.iscomplexobj(centre):
        return _squared_gap(a, centre, hold=True)
    return _squared_gap(a.real, centre.real, hold=True) + _squared_gap(a.imag, centre.imag, hold=True)


def chosen_ddof(ddof: Any, correction: Any) -> Any:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return ddof if correction is None else correction


def _at_least_zero(freedom: Any) -> Any:
    return np.maximum(freedom, 0) if isinstance(freedom, Array) else numpy.maximum(freedom, 0)


def _variance(a: Any, axis: Any, dtype: Any, ddof: Any, keepdims: bool, where: Any, mean: Any) -> Any:
    if dtype is not None and numpy.dtype(dtype).kind not in "biufc":
        return NotImplemented
    dtype = float if dtype is None and a.dtype.kind in "biu" else dtype
    axes = axes_of(axis if axis is None or isinstance(axis, tuple) else (axis,), a.ndim)
    if where is True:
        count = kept_count = numpy.intp(math.prod(a.shape[axis] for axis in axes))
    else:
        kept_count = np.sum(np.broadcast_to(where, a.shape), axes, numpy.intp, keepdims=True)
        count = kept_count if keepdims else np.squeeze(kept_count, axes)
    freedom = count - ddof
    warn_if_any(freedom <= 0, _NO_FREEDOM)
    if mean is None:
        mean = divided(np.sum(a, axes, dtype, keepdims=True, where=where), kept_count)
    total = np.sum(squared_distance(a, mean), axes, dtype, keepdims=keepdims, where=where)
    return divided(total, _at_least_zero(freedom))


@composite(numpy.var, reach=12)
def var(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand = None,
    correction: Any = None,
) -> Any:
    return _variance(a, axis, dtype, chosen_ddof(ddof, correction), keepdims, where, mean)


def root(variance: Any) -> Any:
    return variance if variance is NotImplemented else np.sqrt(variance).astype(variance.dtype, copy=False)


@composite(numpy.std, reach=12)
def std(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand = None,
    correction: Any = None,
) -> Any:
    return root(_variance(a, axis, dtype, chosen_ddof(ddof, correction), keepdims, where, mean))


# Not `method=True`, whose shortcut calls NumPy's methods: they do not take `correction`.
bind(var=var, std=std)


def aligned_weights(weights: Any, a: Any, axes: Shape | None) -> Any:
    """Weights for all of `a` or for `axes` in the order given, made to broadcast against `a`."""
    if weights.shape == a.shape:
        return weights
    if axes is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple(a.shape[axis] for axis in axes):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    padded = weights.reshape(weights.shape + (1,) * (a.ndim - len(axes)))
    return np.moveaxis(padded, tuple(range(len(axes))), axes)


@composite(numpy.average, reach=12)
def average(
    a: ArrayLike, axis: Any = None, weights: ArrayLike = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    axes = None if axis is None else normalize_axis_tuple(axis, a.ndim, "axis")
    if weights is None:
        mean = np.mean(a, axes, keepdims=keepdims)
        total = mean.dtype.type(a.size / mean.size)
    else:
        weights = aligned_weights(weights, a, axes)
        dtype = numpy.result_type(a.dtype, weights.dtype, *[float] * (a.dtype.kind in "biu"))
        total = np.sum(weights, axes, dtype, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.sum(a.astype(dtype, copy=False) * weights.astype(dtype, copy=False), axes, keepdims=keepdims) / total
    if not returned:
        return mean
    return mean, total if total.shape == mean.shape else np.broadcast_to(total, mean.shape).copy()


def _sample_weights(weights: Any, name: str, samples: int) -> Any:
    weights = weights.astype(float, copy=False)
    if name == "fweights" and np.any(weights != np.rint(weights)):
        raise TypeError("fweights must be integer")
    if weights.ndim > 1:
        raise RuntimeError(f"cannot handle multidimensional {name}")
    if weights.shape[0] != samples:
        raise RuntimeError(f"incompatible numbers of samples and {name}")
    if np.any(weights < 0):
        raise ValueError(f"{name} cannot be negative")
    return weights


def _variables(m: Any, y: Any, rowvar: bool, dtype: Any) -> Any:
    """A matrix with a row for each variable."""
    for name, x in {"m": m, "y": y}.items():
        if x is not None and x.ndim > 2:
            raise ValueError(f"{name} has more than 2 dimensions")
    if dtype is None:
        dtype = numpy.result_type(m.dtype, float if y is None else y.dtype, float)
    rows = np.atleast_2d(m.astype(dtype, copy=False))
    rows = rows if rowvar or m.ndim == 1 else rows.T
    if y is None or not len(rows):
        return rows
    more = np.atleast_2d(y.astype(dtype, copy=False))
    return np.concatenate([rows, more if rowvar or len(more) == 1 else more.T])


@composite(numpy.cov)
def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias if ddof is None else ddof)
    rows = _variables(m, y, rowvar, dtype)
    if rows.dtype.kind not in "fc":
        return NotImplemented
    if not len(rows):
        return np.zeros((0, 0))
    samples = rows.shape[1]
    weights = None if fweights is None else _sample_weights(fweights, "fweights", samples)
    if aweights is not None:
        aweights = _sample_weights(aweights, "aweights", samples)
        weights = aweights if weights is None else weights * aweights
    centred = (rows - average(rows, 1, weights, keepdims=True)).astype(rows.dtype, copy=False)
    total = numpy.float64(samples) if weights is None else np.sum(weights)
    freedom = total - (ddof if aweights is None or not ddof else ddof * np.sum(weights * aweights) / total)
    warn_if_any(freedom <= 0, _NO_FREEDOM)
    products = centred @ conjugated(centred if weights is None else centred * weights).T
    return np.squeeze(np.asarray((products * (1 / _at_least_zero(freedom))).astype(products.dtype, copy=False)))


@rule(lambda g: g)
def _within_unit_range(c: Any) -> Any:
    """Only rounding takes a correlation past 1, so clipping it does not change the gradient."""
    if c.dtype.kind != "c":
        return np.clip(c, -1, 1)
    clipped = c.copy()
    clipped.real, clipped.imag = np.clip(c.real, -1, 1), np.clip(c.imag, -1, 1)
    return clipped


@composite(numpy.corrcoef)
def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    deviations = np.sqrt(np.diagonal(c).real)
    return _within_unit_range(c / deviations[:, None] / deviations)
