"""Differences, numerical derivatives and integrals."""

from __future__ import annotations

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from npx import np
from npx._core import tape
from npx._core.arguments import ArrayLike, Operand
from npx._core.routine import ONE_PASS, composite
from npx.np._axes import along, sliced
from npx.np._surrogates import with_value


@composite(numpy.diff, reach=ONE_PASS)
def diff(a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None) -> Any:
    if n == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    if not a.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not None or append is not None:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        pieces = [x if x.ndim else np.broadcast_to(x, edge) for x in (prepend, a, append) if x is not None]
        a = np.concatenate(pieces, axis)
    subtract = np.not_equal if a.dtype.kind == "b" else np.subtract
    for _ in range(n):
        a = subtract(a[sliced(axis, 1, None)], a[sliced(axis, -1)])
    return a


@composite(numpy.ediff1d, reach=ONE_PASS)
def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Any:
    flat = ary.ravel()
    for name, x in (("to_begin", to_begin), ("to_end", to_end)):
        if x is not None and not numpy.can_cast(x.dtype, flat.dtype, "same_kind"):
            raise TypeError(f"dtype of `{name}` must be compatible with input `ary` under the `same_kind` rule.")
    pieces = [x.ravel() for x in (to_begin, flat[1:] - flat[:-1], to_end) if x is not None]
    return np.concatenate(pieces, dtype=flat.dtype) if len(pieces) > 1 else pieces[0]


def _spacings(given: tuple[Any, ...], lengths: list[int]) -> list[Any]:
    """For each axis, one step, or the steps between its coordinates."""
    if not given or (len(given) == 1 and not np.ndim(given[0])):
        return list(given or [1.0]) * len(lengths)
    if len(given) != len(lengths):
        raise TypeError("invalid number of arguments")
    spacings = []
    for x, length in zip(given, lengths):
        if np.ndim(x):
            if x.ndim != 1:
                raise ValueError("distances must be either scalars or 1d")
            if len(x) != length:
                raise ValueError("when 1d, distances must match the length of the corresponding dimension")
            x = diff(x.astype(float) if x.dtype.kind in "iu" else x)
        spacings.append(x)
    return spacings


def _even_slopes(f: Any, h: Any, edge_order: int) -> tuple[Any, Any, Any]:
    """At the first point, between, and at the last, along the first axis."""
    inner = (f[2:] - f[:-2]) / (2.0 * h)
    if edge_order == 1:
        return (f[1] - f[0]) / h, inner, (f[-1] - f[-2]) / h
    first = -1.5 / h * f[0] + 2.0 / h * f[1] + -0.5 / h * f[2]
    return first, inner, 0.5 / h * f[-3] + -2.0 / h * f[-2] + 1.5 / h * f[-1]


def _uneven_slopes(f: Any, steps: Any, edge_order: int) -> tuple[Any, Any, Any]:
    """Those of the parabola through three neighbours, which are `p` and `q` apart."""
    steps = along(steps, 0, f.ndim)
    p, q = steps[:-1], steps[1:]
    inner = -q / (p * (p + q)) * f[:-2] + (q - p) / (p * q) * f[1:-1] + p / (q * (p + q)) * f[2:]
    if edge_order == 1:
        return (f[1] - f[0]) / steps[0], inner, (f[-1] - f[-2]) / steps[-1]
    p, q = steps[0], steps[1]
    first = -(2.0 * p + q) / (p * (p + q)) * f[0] + (p + q) / (p * q) * f[1] + -p / (q * (p + q)) * f[2]
    p, q = steps[-2], steps[-1]
    last = q / (p * (p + q)) * f[-3] + -(q + p) / (p * q) * f[-2] + (2.0 * q + p) / (q * (p + q)) * f[-1]
    return first, inner, last


def _slopes(f: Any, h: Any, edge_order: int) -> tuple[Any, ...]:
    if not np.ndim(h):
        return _even_slopes(f, h, edge_order)
    if not np.all(h == h[0]):
        return _uneven_slopes(f, h, edge_order)
    if tape.link(h) is None:
        return _even_slopes(f, h[0], edge_order)
    # NumPy's values for equal steps come from the first alone, but each coordinate has a derivative of its own.
    return tuple(map(with_value, _uneven_slopes(f, h, edge_order), _even_slopes(f, h[0], edge_order)))


@composite(numpy.gradient, reach=3)
def gradient(f: ArrayLike, *varargs: Operand, axis: Any = None, edge_order: int = 1) -> Any:
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    spacings = _spacings(varargs, [f.shape[k] for k in axes])
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    f = f.astype(float) if f.dtype.kind in "iu" else f
    results = []
    for k, h in zip(axes, spacings):
        if f.shape[k] < edge_order + 1:
            raise ValueError(
                "Shape of array too small to calculate a numerical gradient, "
                "at least (edge_order + 1) elements are required."
            )
        results.append(np.empty_like(f))
        out = np.moveaxis(results[-1], k, 0)
        out[0], out[1:-1], out[-1] = _slopes(np.moveaxis(f, k, 0), h, edge_order)
    return results[0] if len(results) == 1 else tuple(results)


@composite(numpy.trapezoid, reach=8)
def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: Operand = 1.0, axis: int = -1) -> Any:
    if not -y.ndim <= axis < y.ndim:
        raise IndexError(f"trapezoid: axis {axis} is out of bounds for an array of dimension {y.ndim}")
    k = axis % y.ndim
    if x is not None:
        dx = along(diff(x), k, y.ndim) if x.ndim == 1 else diff(x, axis=axis)
    return np.sum(dx * (y[sliced(k, 1, None)] + y[sliced(k, -1)]) / 2.0, axis)


@composite(numpy.unwrap, reach=8)
def unwrap(p: ArrayLike, discont: Operand = None, axis: int = -1, *, period: Operand = 2 * math.pi) -> Any:
    jumps = diff(p, axis=axis)
    dtype = np.result_type(jumps, period)
    whole = dtype.kind in "iu"
    half = period // 2 if whole else period / 2
    wrapped = (jumps + half) % period - half
    if not (whole and period % 2):  # a jump of exactly half a period keeps its sign
        wrapped = np.where((wrapped == -half) & (jumps > 0), half, wrapped)
    corrections = np.where(abs(jumps) < (period / 2 if discont is None else discont), 0, wrapped - jumps)
    rest = sliced(axis % p.ndim, 1, None)
    unwrapped = p.astype(dtype)
    unwrapped[rest] = p[rest] + np.cumsum(corrections, axis)
    return unwrapped
