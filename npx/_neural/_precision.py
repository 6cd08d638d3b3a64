"""The dtypes in which the operators compute, and the way back to that of their input."""

from __future__ import annotations

from typing import Any

import numpy


def accumulator(dtype: Any) -> numpy.dtype:
    """The dtype in which to compute on `dtype`: a sum in half precision would overflow."""
    return numpy.promote_types(dtype, numpy.float32)


def widened(x: Any) -> Any:
    """float16 as float32; any other array, or None, as it is."""
    return x.astype(numpy.float32) if x is not None and x.dtype == numpy.float16 else x


def narrowed(x: Any, dtype: Any) -> Any:
    """A result in the dtype of the input."""
    return x if x.dtype == dtype else x.astype(dtype)
