"""Reductions and scans that skip NaN."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand, Out
from npx._core.routine import composite
from npx.np._axes import axes_of
from npx.np._moments import chosen_ddof, divided, root, squared_distance, warn_if_any
from npx.np._reductions import reduced
from npx.np._scans import cumulative


def _filled(a: Any, value: float) -> Any:
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def _accumulating(function: Any, name: str, neutral: int) -> Any:
    @composite(function, reach=12)
    def accumulate(
        a: ArrayLike,
        axis: Any = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Any:
        start = {} if initial is None else {"initial": initial}
        return getattr(np, name)(_filled(a, neutral), axis, dtype, keepdims=keepdims, where=where, **start)

    return accumulate


nansum, nanprod = _accumulating(numpy.nansum, "sum", 0), _accumulating(numpy.nanprod, "prod", 1)


def _extreme(function: Any, name: str) -> Any:
    @composite(function, reach=12)
    def extreme(
        a: ArrayLike,
        axis: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Any:
        found = reduced(getattr(np, name), a, axis, None, keepdims, initial, where)
        warn_if_any(found != found, "All-NaN slice encountered")
        return found

    return extreme


nanmax, nanmin = _extreme(numpy.nanmax, "fmax"), _extreme(numpy.nanmin, "fmin")


def _position(function: Any, name: str, worst: float) -> Any:
    @composite(function, reach=12, constant="indices")
    def position(a: ArrayLike, axis: Any = None, out: Out = None, *, keepdims: bool = False) -> Any:
        if a.dtype.kind in "fc" and a.size and np.any(np.all(np.isnan(a), axis)):
            raise ValueError("All-NaN slice encountered")
        return getattr(np, name)(_filled(a, worst), axis, keepdims=keepdims)

    return position


nanargmax, nanargmin = _position(numpy.nanargmax, "argmax", -numpy.inf), _position(numpy.nanargmin, "argmin", numpy.inf)


def _mean_and_count(a: Any, axis: Any, dtype: Any, keepdims: bool, where: Any) -> tuple[Any, Any]:
    count = np.sum(a == a, axis, numpy.intp, keepdims=keepdims, where=where)
    return _quietly_divided(np.sum(_filled(a, 0), axis, dtype, keepdims=keepdims, where=where), count), count


def _quietly_divided(total: Any, count: Any) -> Any:
    with numpy.errstate(divide="ignore", invalid="ignore"):
        return divided(total, count)


def _check_inexact(dtype: Any) -> None:
    if dtype is not None and numpy.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")


@composite(numpy.nanmean, reach=12)
def nanmean(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Any:
    if a.dtype.kind not in "fc":
        return np.mean(a, axis, dtype, keepdims=keepdims, where=where)
    _check_inexact(dtype)
    mean, count = _mean_and_count(a, axis, dtype, keepdims, where)
    warn_if_any(count == 0, "Mean of empty slice")
    return mean


def _variance(a: Any, axis: Any, dtype: Any, ddof: Any, keepdims: bool, where: Any, mean: Any) -> Any:
    if a.dtype.kind not in "fc":
        return np.var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean)
    _check_inexact(dtype)
    axes = axes_of(axis, a.ndim)
    if mean is None:
        mean, count = _mean_and_count(a, axes, dtype, True, where)
    else:
        count = np.sum(a == a, axes, numpy.intp, keepdims=True, where=where)
    freedom = (count if keepdims else np.squeeze(count, axes)) - ddof
    total = np.sum(
        np.where(np.isnan(a), 0, squared_distance(a, mean).astype(numpy.finfo(a.dtype).dtype, copy=False)),
        axes,
        dtype,
        keepdims=keepdims,
        where=where,
    )
    warn_if_any(freedom <= 0, "Degrees of freedom <= 0 for slice.")
    return _quietly_divided(total, np.where(freedom > 0, freedom, numpy.nan))


def _spread(function: Any, finish: Any) -> Any:
    @composite(function, reach=12)
    def spread(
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
        return finish(_variance(a, axis, dtype, chosen_ddof(ddof, correction), keepdims, where, mean))

    return spread


nanvar, nanstd = _spread(numpy.nanvar, lambda variance: variance), _spread(numpy.nanstd, root)


@composite(numpy.nancumsum)
def nancumsum(a: ArrayLike, axis: Any = None, dtype: Any = None, out: Out = None) -> Any:
    return cumulative(np.add, _filled(a, 0), axis, dtype)


@composite(numpy.nancumprod)
def nancumprod(a: ArrayLike, axis: Any = None, dtype: Any = None, out: Out = None) -> Any:
    return cumulative(np.multiply, _filled(a, 1), axis, dtype)
