"""Comparing whole arrays, and testing what kind of number each element is."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand, Out
from npx._core.array import asnumpy
from npx._core.routine import ONE_PASS, composite


@composite(numpy.isclose, reach=3, constant="booleans")
def isclose(a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False) -> Any:
    if a is None or b is None:
        return NotImplemented
    if not all(np.isfinite(x).all() if isinstance(x, np.ndarray) else numpy.isfinite(x) for x in (rtol, atol)):
        numpy.isclose(0, 0, asnumpy(rtol), asnumpy(atol))  # for its warning
    b = b.astype(np.result_type(b, 1.0), copy=False) if hasattr(b, "dtype") else b * 1.0
    with numpy.errstate(invalid="ignore"):
        close = np.less_equal(abs(a - b), atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
        return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@composite(numpy.allclose, reach=8, constant="booleans")
def allclose(a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False) -> Any:
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


def _as_arrays(*values: Any) -> list[Any] | None:
    """None for what makes no array, such as a ragged list: that equals nothing."""
    try:
        return [x if isinstance(x, np.ndarray) and type(x) is not numpy.ndarray else np.asarray(x) for x in values]
    except ValueError:
        return None


@composite(numpy.array_equal, reach=4 * ONE_PASS, constant="booleans")
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    pair = _as_arrays(a1, a2)
    if pair is None or pair[0].shape != pair[1].shape:
        return False
    a, b = pair
    if not {a.dtype.kind, b.dtype.kind} <= set("biufc"):
        return NotImplemented
    return bool(np.all((a == b) | (np.isnan(a) & np.isnan(b)) if equal_nan else a == b))


@composite(numpy.array_equiv, reach=4 * ONE_PASS, constant="booleans")
def array_equiv(a1: Any, a2: Any) -> Any:
    pair = _as_arrays(a1, a2)
    if pair is None or any(m != n and 1 not in (m, n) for m, n in zip(pair[0].shape[::-1], pair[1].shape[::-1])):
        return False
    return bool(np.all(pair[0] == pair[1]))


def _is_infinite(x: Any, infinity: float) -> Any:
    if x.dtype.kind == "c":
        raise TypeError(f"This operation is not supported for {x.dtype} values because it would be ambiguous.")
    return x == infinity


@composite(numpy.isposinf, constant="booleans")
def isposinf(x: ArrayLike, out: Out = None) -> Any:
    return _is_infinite(x, numpy.inf)


@composite(numpy.isneginf, constant="booleans")
def isneginf(x: ArrayLike, out: Out = None) -> Any:
    return _is_infinite(x, -numpy.inf)


@composite(numpy.iscomplex, constant="booleans")
def iscomplex(x: ArrayLike) -> Any:
    return x.imag != 0 if x.dtype.kind == "c" else np.zeros(x.shape, bool)[()]


@composite(numpy.isreal, constant="booleans")
def isreal(x: Operand) -> Any:
    return x.imag == 0
