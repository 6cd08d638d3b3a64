"""Elementwise routines that are not ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand
from npx._core.array import scalar
from npx._core.elementwise import Step
from npx._core.routine import composite, primitive
from npx._kernels.cpu import vector_math
from npx._kernels.formula import Value, libm, select


@composite(numpy.angle)
def angle(z: ArrayLike, deg: bool = False) -> Any:
    radians = np.arctan2(z.imag, z.real) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / math.pi) if deg else radians


def _finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    limits = numpy.finfo(x.dtype)
    values = (nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf)
    cleaned = x
    for value, found in zip(values, (np.isnan(x), x == numpy.inf, x == -numpy.inf)):
        if hasattr(value, "dtype") or isinstance(value, complex):
            value = np.broadcast_to(np.asarray(value).astype(x.dtype, casting="same_kind"), x.shape)
        cleaned = np.where(found, value, cleaned)
    return cleaned


@composite(numpy.nan_to_num, reach=8, writes={"x": lambda named: not named.get("copy", True)})
def nan_to_num(
    x: ArrayLike, copy: bool | None = True, nan: Operand = 0.0, posinf: Operand = None, neginf: Operand = None
) -> Any:
    copy = copy or type(x) is scalar
    if x.dtype.kind == "f" and copy:
        x = _finite(x, nan, posinf, neginf)
    else:
        x = np.array(x) if copy else x
        for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,) if x.dtype.kind == "f" else ():
            part[...] = _finite(part, nan, posinf, neginf)
    return x if x.ndim else x[()]


@composite(numpy.real_if_close)
def real_if_close(a: ArrayLike, tol: Any = 100) -> Any:
    if a.dtype.kind != "c":
        return a
    return a.real if np.all(abs(a.imag) < (numpy.finfo(a.dtype).eps * tol if tol > 1 else tol)) else a


def _sinc_slope(x: Any, order: int) -> Any:
    """A derivative of `sin(t) / t` at `t = pi x`. Near 0, where the closed form cancels, by Taylor's series."""
    t = math.pi * x
    near = abs(t) < 1
    small, far = np.where(near, t, 0), np.where(near, 1, t)
    series: Any = 0.0
    for power in reversed(range(order % 2, 20, 2)):  # 1 / 20! is below the rounding of float64
        series = series * (small * small) + (-1) ** ((power + order) // 2) / (
            math.factorial(power) * (power + order + 1)
        )
    sine, cosine = np.sin(far), np.cos(far)
    closed = sine / far
    for k in range(1, order + 1):
        closed = ((sine, cosine, -sine, -cosine)[k % 4] - k * closed) / far
    return math.pi**order * np.where(near, series * small if order % 2 else series, closed)


def _sinc_with(sin: Any) -> Any:
    def formula(x: Value) -> Value:
        t = math.pi * x
        return select(t == 0, 1, sin(t) / t)

    return formula


_real_sinc = Step(
    numpy.sinc,
    own={"f": _sinc_with(vector_math.sin)},
    cuda={"f": _sinc_with(libm("sin"))},
    partials=[lambda x: _sinc_slope(x, 1)],
    faults=True,
)


@primitive(numpy.sinc)
def sinc(x: ArrayLike) -> Any:
    if x.dtype.kind == "c":
        return _sinc_slope(x, 0)
    return _real_sinc(x.astype(np.result_type(x, 1.0), copy=False))
