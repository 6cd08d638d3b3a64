"""Running sums and products, and the scan with any ufunc that they are cases of."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core.arguments import ArrayLike, Out
from npx._core.array import own, read
from npx._core.device import CPU
from npx._core.elementwise import chain, conjugated
from npx._core.routine import composite, primitive
from npx._core.rules import kernel, names_of, rule
from npx._core.ufunc import ufunc
from npx._kernels.cpu import scans
from npx.np._axes import sliced, with_axis

_ASSOCIATIVE = frozenset(
    "add multiply maximum minimum fmax fmin logaddexp logaddexp2 hypot gcd "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor".split()
)


def is_associative(function: ufunc) -> bool:
    return function.__name__ in _ASSOCIATIVE


def _scan_by_pairs(function: ufunc, rows: Any) -> None:
    """In place along the first axis, in linear work and a logarithmic number of steps."""
    if len(rows) > 1:
        pairs = function(rows[:-1:2], rows[1::2])
        _scan_by_pairs(function, pairs)
        rows[1::2] = pairs
        rows[2::2] = function(rows[1:-1:2], rows[2::2])


@kernel
def _cupy_scan(xp: Any, a: Any, *, name: str, axis: int, dtype: numpy.dtype) -> Any:
    return getattr(xp, name)(a, axis=axis, dtype=dtype)


def _scan_on_gpu(function: ufunc, a: Any, axis: int, dtype: numpy.dtype) -> Any:
    name = {"add": "cumsum", "multiply": "cumprod"}.get(function.__name__)
    if name and a.size and dtype.kind != "b":
        made = _cupy_scan(a, name=name, axis=axis, dtype=dtype)
        if made.flags.c_contiguous and a.flags.c_contiguous:
            return made
        out = np.empty_like(a, dtype)
        out[...] = made
        return out
    out = a.astype(dtype)
    rows = np.moveaxis(out, axis, 0)
    if function is np.subtract:
        rows[1:] = -rows[1:]
        return _scan_on_gpu(np.add, out, axis, dtype)
    if is_associative(function) or (dtype.kind == "b" and function in (np.equal, np.not_equal)):
        _scan_by_pairs(function, rows)
    else:
        for k in range(1, len(rows)):
            rows[k : k + 1] = function(rows[k - 1 : k], rows[k : k + 1])
    return out


def _scan(a: Any, *, function: ufunc, axis: int, dtype: numpy.dtype) -> Any:
    if a.device is CPU:
        return own(scans.accumulate(function._numpy, read(a), axis, dtype))
    return _scan_on_gpu(function, a, axis, dtype)


def _recurrence(factors: Any, terms: Any) -> Any:
    """`s[k] = terms[k] + factors[k - 1] * s[k - 1]` along the first axis, by pairs, so nothing is divided."""
    if len(terms) < 2:
        return terms
    within, between = factors[::2], factors[1::2]
    odd = _recurrence(chain(within[1:], between[: len(within) - 1]), terms[1::2] + chain(terms[:-1:2], within))
    s = np.empty(terms.shape, odd.dtype, device=odd.device)
    s[:1], s[1::2], s[2::2] = terms[:1], odd, terms[2::2] + chain(odd[: len(between)], between)
    return s


def _slopes(function: ufunc, x: Any, y: Any, out: Any) -> list[Any]:
    """The factors that take the gradient of `out = function(x, y)` to those of `x` and `y`."""
    known = {"x": x, "y": y, "out": out, "g": np.ones((), out.dtype, device=out.device)}
    slopes = []
    for partial in function._step.partials:  # type: ignore[union-attr]
        if callable(partial):
            slopes.append(conjugated(partial(*[known[name] for name in names_of(partial)])))
        else:
            slopes.append(known["g"] * (partial or 0))
    return [np.broadcast_to(slope, out.shape) for slope in slopes]


def _pull_scan(g: Any, a: Any, out: Any, function: ufunc, axis: int) -> Any:
    if not a.size:
        return g
    g, a, out = (np.moveaxis(x, axis, 0) for x in (np.broadcast_to(g, out.shape), a.astype(out.dtype, copy=False), out))
    carried, entering = _slopes(function, out[:-1], a[1:], out[1:])
    total = _recurrence(carried[::-1], g[::-1])[::-1]
    return np.moveaxis(np.concatenate([total[:1], chain(total[1:], entering)]), 0, axis)


def _pull_running_sum(g: Any, axis: int) -> Any:
    backwards = sliced(axis, None, None, -1)
    return np.cumsum(g[backwards], axis)[backwards]


_running_sum, _running = rule(_pull_running_sum)(_scan), rule(_pull_scan)(_scan)


def scanned(function: ufunc, a: Any, axis: Any, dtype: Any) -> Any:
    """`function.accumulate` for a ufunc that is one `Step`, or `NotImplemented` for a dtype without kernels."""
    dtype = function._numpy.accumulate(numpy.empty((0,) * a.ndim, a.dtype), axis, dtype).dtype
    if dtype.kind not in "biufc":
        return NotImplemented
    axis = normalize_axis_index(axis[0] if isinstance(axis, tuple) else axis or 0, a.ndim)
    return (_running_sum if function is np.add else _running)(a, function=function, axis=axis, dtype=dtype)


def cumulative(function: ufunc, a: Any, axis: Any, dtype: Any) -> Any:
    return scanned(function, *with_axis(a, axis), dtype)


@primitive(numpy.cumsum, method=True)
def cumsum(a: ArrayLike, axis: Any = None, dtype: Any = None, out: Out = None) -> Any:
    return cumulative(np.add, a, axis, dtype)


@primitive(numpy.cumprod, method=True)
def cumprod(a: ArrayLike, axis: Any = None, dtype: Any = None, out: Out = None) -> Any:
    return cumulative(np.multiply, a, axis, dtype)


def _from_identity(function: ufunc, x: Any, axis: Any, dtype: Any, include_initial: bool) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    running = cumulative(function, x, axis, dtype)
    if not include_initial or running is NotImplemented:
        return running
    shape = list(running.shape)
    shape[axis or 0] = 1
    return np.concatenate([np.full_like(running, function.identity, shape=shape), running], axis or 0)


@composite(numpy.cumulative_sum)
def cumulative_sum(
    x: ArrayLike, /, *, axis: Any = None, dtype: Any = None, out: Out = None, include_initial: bool = False
) -> Any:
    return _from_identity(np.add, x, axis, dtype, include_initial)


@composite(numpy.cumulative_prod)
def cumulative_prod(
    x: ArrayLike, /, *, axis: Any = None, dtype: Any = None, out: Out = None, include_initial: bool = False
) -> Any:
    return _from_identity(np.multiply, x, axis, dtype, include_initial)
