"""Joining arrays."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core import memory
from npx._core.arguments import Arrays, Out, as_arrays
from npx._core.array import own, read
from npx._core.device import CPU, default
from npx._core.routine import composite, primitive
from npx._core.rules import rule
from npx._kernels import settings, space
from npx._kernels.space import Shape
from npx.np._axes import at_axis, sliced

_REACH = 24


def _are_small(arrays: Any) -> bool:
    return arrays[0].device is CPU and max(x.size for x in arrays) < settings.large


def _spans(shapes: list[Shape], axis: int) -> list[tuple[slice, ...]]:
    ends = list(accumulate(shape[axis] for shape in shapes))
    return [sliced(axis, start, end) for start, end in zip([0, *ends], ends)]


def _pull_pieces(g: Any, arrays_shape: list[Shape], axis: int, needs: list[bool]) -> Any:
    return [g[span] if need else None for span, need in zip(_spans(arrays_shape, axis), needs)]


@rule(joint=_pull_pieces)
def _concatenate(*arrays: Any, axis: int, dtype: numpy.dtype) -> Any:
    if _are_small(arrays):
        return own(numpy.concatenate([read(x) for x in arrays], axis, dtype=dtype, casting="unsafe"))
    shape = list(arrays[0].shape)
    shape[axis] = sum(x.shape[axis] for x in arrays)
    order = space.result_order(tuple(shape), [space.broadcast_strides(x.shape, x.strides, x.shape) for x in arrays])
    strides = space.dense_strides(tuple(shape), order, dtype.itemsize)
    joined = own(memory.empty(tuple(shape), dtype, strides, arrays[0].device))
    for x, span in zip(arrays, _spans([x.shape for x in arrays], axis)):
        joined[span] = x
    return joined


@primitive(numpy.concatenate, reach=_REACH)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Out = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    given, arrays = arrays, as_arrays(arrays, default.get()[0], "concatenate")
    if axis is None:
        if dtype is None and arrays and all(x.dtype.kind in "biufc" for x in arrays):
            # A Python number takes the arrays' precision.
            weak = [type(item) in (int, float, complex) for item in given]
            common = numpy.result_type(*(item if w else x.dtype for item, x, w in zip(given, arrays, weak)))
            arrays = [x.astype(common) if w else x for x, w in zip(arrays, weak)]
        arrays, axis = [x.ravel() for x in arrays], 0
    if arrays and arrays[0].ndim:
        axis = normalize_axis_index(axis, arrays[0].ndim)
    # NumPy checks the shapes and casts, and finds the dtype, on arrays with nothing along the axis.
    kinds = dict.fromkeys((tuple(n * (k != axis) for k, n in enumerate(x.shape)), x.dtype) for x in arrays)
    dtype = numpy.concatenate([numpy.empty(*kind) for kind in kinds], axis, dtype=dtype, casting=casting).dtype
    return _concatenate(*arrays, axis=axis, dtype=dtype) if dtype.kind in "biufc" else NotImplemented


concat = concatenate


@rule(joint=lambda g, needs: [g[k] if need else None for k, need in enumerate(needs)])
def stacked(*rows: Any, dtype: Any) -> Any:
    """Arrays of one shape along a new first axis, in C order."""
    if _are_small(rows):
        return own(numpy.array([read(x) for x in rows], dtype))
    dtype = numpy.result_type(*{x.dtype for x in rows}) if dtype is None else dtype
    joined = np.empty((len(rows), *rows[0].shape), dtype, device=rows[0].device)
    for k, x in enumerate(rows):
        joined[k] = x
    return joined


@composite(numpy.stack, reach=_REACH)
def stack(arrays: Arrays, axis: int = 0, out: Out = None, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if not arrays:
        raise ValueError("need at least one array to stack")
    if len({x.shape for x in arrays}) > 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, arrays[0].ndim + 1)
    key = at_axis(axis, None)
    return concatenate([x[key] for x in arrays], axis, dtype=dtype, casting=casting)


@composite(numpy.vstack, reach=_REACH)
def vstack(tup: Arrays, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return concatenate([np.atleast_2d(x) for x in tup], dtype=dtype, casting=casting)


@composite(numpy.hstack, reach=_REACH)
def hstack(tup: Arrays, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    arrays = [np.atleast_1d(x) for x in tup]
    return concatenate(arrays, 0 if arrays and arrays[0].ndim == 1 else 1, dtype=dtype, casting=casting)


@composite(numpy.dstack, reach=_REACH)
def dstack(tup: Arrays) -> Any:
    return concatenate([np.atleast_3d(x) for x in tup], 2)


@composite(numpy.column_stack, reach=_REACH)
def column_stack(tup: Arrays) -> Any:
    return concatenate([x if x.ndim > 1 else x.reshape(x.size, 1) for x in tup], 1)
