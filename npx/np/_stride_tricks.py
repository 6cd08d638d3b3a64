"""Broadcasting, and views with strides of the caller's choosing."""

from __future__ import annotations

import operator
from typing import Any

import numpy
from numpy.lib import stride_tricks

from npx import np
from npx._core import tape
from npx._core.arguments import ArrayLike
from npx._core.array import export, foreign, ndarray, read, view
from npx._core.device import CPU
from npx._core.memory import Host
from npx._core.routine import by_hand, composite, forwarded, viewing
from npx._core.views import viewed
from npx._kernels.buffers import address, extent, is_dense
from npx._kernels.space import Shape, dense_strides
from npx.np._axes import shape_of

broadcast_shapes = forwarded(numpy.broadcast_shapes, gpu="host", constant="gives a shape")
sliding_window_view = viewing(stride_tricks.sliding_window_view)


@composite(numpy.broadcast_arrays)
def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> Any:
    whole = numpy.broadcast_to(False, numpy.broadcast_shapes(*(x.shape for x in args)))
    return tuple(viewed(x, lambda model: numpy.broadcast_arrays(model, whole)[0]) for x in args)


def _in_its_storage(x: Any) -> ndarray:
    """The npx array of `x`. That of a NumPy array is a view of all the memory behind it."""
    if not isinstance(x, Host):
        return np.asarray(x)
    root = x
    while isinstance(root.base, Host):
        root = root.base
    return view(foreign(numpy.asarray(root)), numpy.asarray(x))


def _layout(x: ndarray, shape: Any, strides: Any) -> tuple[Shape, Shape]:
    shape = x.shape if shape is None else shape_of(tuple(shape))
    if strides is None:
        strides = dense_strides(shape, range(len(shape)), x.itemsize) if x.flags.c_contiguous else x.strides
    if len(strides := tuple(map(operator.index, strides))) != len(shape):
        raise ValueError(f"as_strided: shape {shape} needs one stride for each axis, not {strides}")
    return shape, strides


def _check_inside(x: ndarray, shape: Shape, strides: Shape) -> None:
    whole = read(tape.owner_of(x))
    first, last = extent(whole.shape, whole.strides, whole.itemsize)
    start = address(read(x)) - address(whole) - first
    low, high = extent(shape, strides, x.itemsize)
    # An empty view has no place of its own to count from.
    if 0 not in shape and (not x.size or start + low < 0 or start + high > last - first):
        raise ValueError(
            f"as_strided: shape {shape} with strides {strides} spans bytes {start + low} to {start + high} of a "
            f"storage that has {last - first if x.size else 0}; strides count bytes, and the window must lie inside"
        )


@by_hand(stride_tricks.as_strided, "view")
def as_strided(x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True) -> Any:
    given, x = x, _in_its_storage(x)
    shape, strides = _layout(x, shape, strides)
    _check_inside(x, shape, strides)
    if subok and isinstance(given, Host) and type(given) is not Host:
        return stride_tricks.as_strided(given, shape, strides, subok, writeable)
    owner = tape.owner_of(x)
    splits = any(stride % max(x.itemsize, 1) for n, stride in zip(shape, strides) if n > 1)
    if x.dtype.hasobject or owner.dtype.hasobject:
        # Any other bytes would be followed as pointers.
        if splits or owner.dtype != x.dtype or not is_dense(owner.shape, owner.strides, owner.itemsize):
            raise ValueError("as_strided: a window on objects must step by whole elements of a contiguous array")
    elif splits:
        if x.device is not CPU or owner._entry is not None:
            raise ValueError(
                f"as_strided: strides {strides} split the {x.itemsize}-byte elements of a GPU or tracked array; "
                "strides count bytes, so multiply them by x.itemsize"
            )
        return foreign(stride_tricks.as_strided(export(x), shape, strides, writeable=writeable))
    return viewed(x, lambda model: stride_tricks.as_strided(model, shape, strides, writeable=writeable))
