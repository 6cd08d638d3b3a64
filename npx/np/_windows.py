"""Window functions, and the Bessel function that Kaiser's needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand
from npx._core.array import Array
from npx._core.routine import composite


def _tapered(M: Any, shape: Callable[[Any], Any]) -> Any:
    """`shape` is the window as a function on [-1, 1]."""
    count = M if isinstance(M, numpy.longdouble) else M.astype(float) if isinstance(M, Array) else numpy.float64(M)
    if count <= 1:
        return np.ones(int(count == 1), count.dtype)
    return shape(np.arange(1 - count, count, 2) / (count - 1))


@composite(numpy.bartlett)
def bartlett(M: Any) -> Any:
    return _tapered(M, lambda t: 1 - abs(t))


@composite(numpy.blackman)
def blackman(M: Any) -> Any:
    return _tapered(M, lambda t: 0.42 + 0.5 * np.cos(math.pi * t) + 0.08 * np.cos(2 * math.pi * t))


@composite(numpy.hamming)
def hamming(M: Any) -> Any:
    return _tapered(M, lambda t: 0.54 + 0.46 * np.cos(math.pi * t))


@composite(numpy.hanning)
def hanning(M: Any) -> Any:
    return _tapered(M, lambda t: 0.5 + 0.5 * np.cos(math.pi * t))


@composite(numpy.kaiser)
def kaiser(M: Any, beta: Operand) -> Any:
    beta = np.asarray(beta) * numpy.float64(1)
    return _tapered(M, lambda t: i0(beta * np.sqrt(1 - t * t)) / i0(beta))


@composite(numpy.i0)
def i0(x: ArrayLike) -> Any:
    from npx.np import _special

    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    dtype = x.dtype if x.dtype.kind == "f" else numpy.dtype(float)
    return np.asarray(_special.i0(x.astype(dtype, copy=False))).astype(dtype, copy=False)
