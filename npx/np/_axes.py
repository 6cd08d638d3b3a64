"""Reading `axis=` and `shape=` arguments, and the keys and views that single out one axis."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from npx import np
from npx._core.array import ndarray
from npx._kernels.space import Shape


def shape_of(shape: Any) -> Shape:
    """A `shape=` argument as a tuple."""
    lengths = shape if hasattr(shape, "__len__") and numpy.ndim(shape) else (shape,)
    lengths = tuple(map(operator.index, lengths))
    if any(n < 0 for n in lengths):
        raise ValueError("negative dimensions are not allowed")
    return lengths


def axes_of(axis: Any, ndim: int) -> Shape:
    """The axes that a reduction's `axis=` names, in order."""
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple):
        axis = operator.index(axis)
        if not ndim and axis in (0, -1):
            return ()
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def with_kept_axes(reduced: Any, axes: Shape, keepdims: bool) -> Any:
    """A reduction's result or its gradient, made to broadcast against the operand."""
    return reduced if keepdims or not reduced.ndim else np.expand_dims(reduced, axes)


def flat_or_along(a: ndarray, axis: Any) -> tuple[ndarray, int]:
    """The array, flattened if `axis` is None, and the axis counted from the front."""
    return (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))


def with_axis(a: ndarray, axis: Any) -> tuple[ndarray, int]:
    """As `flat_or_along`, for the routines in which NumPy takes an array with no axes for a vector."""
    if axis is None or not a.ndim:
        a = a if a.ndim == 1 else a.ravel()
    return a, normalize_axis_index(0 if axis is None else axis, a.ndim)


def at_axis(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that applies `part` to one axis, counted from the front."""
    return (slice(None),) * axis + (part,)


def sliced(axis: int, *bounds: int | None) -> tuple[slice, ...]:
    """The key of `slice(*bounds)` on one axis."""
    return at_axis(axis, slice(*bounds))


def along(vector: ndarray, axis: int, ndim: int) -> ndarray:
    """A view of `vector` that broadcasts along one of `ndim` axes."""
    return vector.reshape((1,) * axis + (vector.size,) + (1,) * (ndim - axis - 1))


def with_safe_offset(function: Callable[..., Any]) -> Callable[..., Any]:
    """For NumPy's diagonals. It negates an offset as a C int, and for the least of those views stray memory."""
    function = function._implementation  # type: ignore[attr-defined]

    def safe(x: Any) -> Any:
        return x + 1 if hasattr(x, "__index__") and not getattr(x, "ndim", 0) and x == -(2**31) else x

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args[:1], *map(safe, args[1:]), **{name: safe(x) for name, x in kwargs.items()})

    return call
