"""What the `npx.image` operators share."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed


def images(name: str, data: Any) -> tuple[Checks, ndarray]:
    check = Checks(f"image.{name}", data)
    return check, check.real(data, "data", ndim=(3, 4))


def in_floats(x: Any) -> Any:
    return narrowed(x, accumulator(x.dtype))


def restored(x: Any, dtype: numpy.dtype) -> Any:
    """Floats in the dtype that the image came in."""
    if dtype.kind == "f":
        return narrowed(x, dtype)
    low, high = (0, 1) if dtype.kind == "b" else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)
    # The largest 64-bit integers round up, as floats, to a value that they cannot hold.
    ceiling = high if float(high) == high else math.nextafter(high, 0)
    return np.clip(np.rint(x), low, ceiling).astype(dtype)


def uniform(low: float, high: float) -> float:
    return float(np.random.uniform(low, high))
