"""Values that are computed one way, often to get NumPy's rounding, and differentiated another."""

from __future__ import annotations

from typing import Any

from npx import np
from npx._core import tape
from npx._core.array import Array
from npx._core.rules import rule


def is_tracked(x: Any) -> bool:
    return isinstance(x, Array) and tape.link(x) is not None


@rule(lambda g: g, None)
def with_value(smooth: Any, exact: Any) -> Any:
    """For two ways to compute one thing: the value of `exact` with the derivatives of `smooth`."""
    return exact


@rule(lambda g: g, lambda g, slope: g * slope)
def _affine(value: Any, x: Any, slope: Any) -> Any:
    return value


def varying_with(value: Any, x: Any, slope: Any) -> Any:
    """`value`, known to change by `slope` for each unit of `x`. Both broadcast to its shape."""
    if not is_tracked(x):
        return value
    return _affine(value, x, np.asarray(slope, device=x.device))
