"""The routines of `np.emath`, which go over to complex numbers where a real result does not exist."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.routine import composite


def _complex_if(x: Any, outside: Callable[[Any], Any]) -> Any:
    if x.dtype.kind == "c" or not np.any(outside(x)):
        return x
    return x.astype(numpy.complex64 if x.dtype.char in "fbhBH" else numpy.complex128)


def _is_negative(x: Any) -> Any:
    return x < 0


def _exceeds_one(x: Any) -> Any:
    return abs(x) > 1


def _extended(name: str, outside: Callable[[Any], Any]) -> Callable[..., Any]:
    @composite(getattr(numpy.emath, name))
    def extended(x: ArrayLike) -> Any:
        return getattr(np, name)(_complex_if(x, outside))

    return extended


sqrt, log, log2, log10 = (_extended(name, _is_negative) for name in ("sqrt", "log", "log2", "log10"))
arccos, arcsin, arctanh = (_extended(name, _exceeds_one) for name in ("arccos", "arcsin", "arctanh"))


@composite(numpy.emath.logn)
def logn(n: ArrayLike, x: ArrayLike) -> Any:
    return log(x) / log(n)


@composite(numpy.emath.power)
def power(x: ArrayLike, p: ArrayLike) -> Any:
    return np.power(_complex_if(x, _is_negative), p * 1.0 if p.dtype.kind == "i" and np.any(p < 0) else p)
