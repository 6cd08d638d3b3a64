"""Views on any device. NumPy works out every layout, so a GPU view has exactly NumPy's strides."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from npx._core.array import ndarray, read, scalar, table, view
from npx._core.forward import rebuilt
from npx._core.memory import Host
from npx._kernels.cuda import runtime
from npx._kernels.space import Shape, memory_order
from npx._kernels.stand_ins import layout_flags, stand_in


def flags_of(x: ndarray) -> Any:
    """NumPy's flags for the layout of `x`, which is not evaluated."""
    return x._content.flags if type(x._content) is Host else layout_flags(x.shape, x.strides, x.itemsize)


def hollow(x: ndarray) -> numpy.ndarray:
    """A host array with the shape and dtype of `x`, for routines that look at nothing else."""
    return Host(x.shape, x.dtype, numpy.zeros(1, x.dtype), 0, (0,) * x.ndim) if x.size else Host(x.shape, x.dtype)


def miniature(x: Any, fill: int = 0) -> numpy.ndarray:
    """At most one element, with the axes and dtype of `x`. On it NumPy checks arguments and finds result types."""
    return numpy.full([min(length, 1) for length in x.shape], fill, x.dtype)


def axis_order(x: Any, order: Any) -> Shape:
    """The axes of a copy of `x` made with NumPy's `order=`, outermost first."""
    letter = "K" if order is None else order.upper() if isinstance(order, str) else None
    if letter not in ("C", "F", "A", "K"):
        numpy.empty_like(0, order=order)  # NumPy's error
    axes = tuple(range(x.ndim))
    if letter == "C" or x.ndim < 2:
        return axes
    flags = flags_of(x)
    if letter == "F" or (flags.f_contiguous and not flags.c_contiguous):
        return axes[::-1]
    return axes if letter == "A" or flags.c_contiguous else memory_order(x.strides)


def viewed(x: ndarray, function: Callable[[numpy.ndarray], Any]) -> Any:
    """Apply a NumPy function that makes a view, or a list or tuple of views, and reads no element."""
    if type(x) is scalar:
        x = table.array(x)
    buffer = read(x)
    model = buffer if type(buffer) is Host else stand_in(buffer)
    return _views(function(model), x, model)


def _views(window: Any, x: ndarray, model: numpy.ndarray) -> Any:
    if isinstance(window, list | tuple):
        return rebuilt(window, [_views(each, x, model) for each in window])
    if window is model:
        return x
    if type(x._content) is not Host:
        window = runtime.window_like(x._content, model, window)
    return view(x, window)
