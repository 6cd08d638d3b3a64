"""Assembling an array from blocks or ranges, and taking a stack apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy

from npx import np
from npx._core import faults
from npx._core.arguments import ArrayLike, as_array, as_operand
from npx._core.array import ndarray
from npx._core.device import default
from npx._core.routine import composite
from npx._kernels.space import Shape
from npx.np._grids import Subscripted, range_of

_MOST_AXES = 64

Placed = list[tuple[ndarray, Shape]]
"""Blocks, each with where it starts along the last axes."""


def _each_block(tree: Any, function: Any) -> Any:
    return [_each_block(item, function) for item in tree] if isinstance(tree, list) else function(tree)


def _blocks(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list):
        for item in tree:
            yield from _blocks(item)
    else:
        yield tree


def _depth(tree: Any) -> int:
    return 1 + _depth(tree[0]) if isinstance(tree, list) and tree else 0


def _laid_out(tree: Any, ndim: int, axis: int) -> tuple[Shape, Placed]:
    """The shape of the whole, whose parts follow each other along `axis`."""
    if not isinstance(tree, list):
        return (1,) * (ndim - tree.ndim) + tree.shape, [(tree, ())]
    parts = [_laid_out(item, ndim, axis + 1) for item in tree]
    across = {(shape[:axis], shape[axis + 1 :]) for shape, _ in parts}
    if len(across) > 1:
        raise ValueError(
            f"block: arrays joined along axis {axis} must match along the others, "
            f"but their shapes are {[shape for shape, _ in parts]}"
        )
    length, placed = 0, []
    for shape, inner in parts:
        placed += [(x, (length, *corner)) for x, corner in inner]
        length += shape[axis]
    before, after = across.pop()
    return (*before, length, *after), placed


@composite(numpy.block)
def block(arrays: Any) -> Any:
    depth = _depth(arrays)
    # NumPy checks the nesting, on blocks that always fit.
    numpy.block(_each_block(arrays, lambda x: x if isinstance(x, tuple) else numpy.empty((0,) * depth)))
    tree = _each_block(arrays, lambda x: as_array(x, default.get()[0], "block"))
    blocks = list(_blocks(tree))
    ndim = max(depth, *(x.ndim for x in blocks))
    shape, placed = _laid_out(tree, ndim, ndim - depth)
    flags = [x.flags for x in blocks]
    order = "F" if all(f.f_contiguous for f in flags) and not all(f.c_contiguous for f in flags) else "C"
    whole = np.empty(shape, numpy.result_type(*{x.dtype for x in blocks}), order)
    for x, corner in placed:
        lengths = ((1,) * depth + x.shape)[x.ndim :]
        whole[..., *(slice(start, start + n) for start, n in zip(corner, lengths))] = x
    return whole


@composite(numpy.unstack)
def unstack(x: ArrayLike, /, *, axis: int = 0) -> Any:
    if not x.ndim:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(np.moveaxis(x, axis, 0))


def row_stack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    """A deprecated name of `vstack`."""
    faults.warn("`row_stack` alias is deprecated. Use `np.vstack` directly.", DeprecationWarning)
    return np.vstack(tup, dtype=dtype, casting=casting)


if hasattr(numpy, "row_stack"):  # NumPy has announced its removal
    row_stack = composite(numpy.row_stack)(row_stack)


def _directed(directive: str, ndmin: int, place: int) -> tuple[int, int, int]:
    try:
        fields = directive.split(",")
        axis, *rest = map(int, fields if len(fields) == 3 else fields[:2])
    except ValueError:
        raise ValueError(f"unknown special directive {directive!r}") from None
    if rest and rest[0] > _MOST_AXES:
        raise ValueError(f"the directive {directive!r} asks for {rest[0]} axes; an array has at most {_MOST_AXES}")
    if abs(axis) > _MOST_AXES:
        raise numpy.exceptions.AxisError(f"the directive {directive!r} names axis {axis}, which no array has")
    return axis, rest[0] if rest else ndmin, rest[1] if len(rest) == 2 else place


def _range_piece(part: slice, ndmin: int, place: int) -> ndarray:
    start, stop, step, counts = range_of(part)
    points = np.linspace(start, stop, int(step)) if counts else np.arange(start, stop, step)
    return points[(None,) * (ndmin - 1)].swapaxes(-1, place) if ndmin > 1 else points


def _array_piece(x: ndarray, ndmin: int, place: int) -> ndarray:
    """With `ndmin` axes at least, its own starting at `place`."""
    extra = max(ndmin - x.ndim, 0)
    before = place + extra + 1 if place < 0 else place
    before = 0 if not extra else max(before + ndmin, 0) if before < 0 else before  # as a slice's bound wraps
    if before > extra:
        raise ValueError(f"the {x.ndim} axes of an array cannot start at axis {place} of {ndmin}")
    return x[(None,) * before + (...,) + (None,) * (extra - before)]


def _joined(key: Any, axis: int, ndmin: int, place: int) -> Any:
    parts = list(key) if isinstance(key, tuple) else [key]
    if parts and isinstance(parts[0], str):
        if parts[0] in ("r", "c") or not isinstance(key, tuple):
            return NotImplemented  # these ask for a matrix
        axis, ndmin, place = _directed(parts.pop(0), ndmin, place)
    if any(isinstance(part, str) for part in parts):
        raise ValueError("special directives must be the first entry.")
    operands = [
        _range_piece(part, ndmin, place) if isinstance(part, slice) else as_operand(part, default.get()[0], "r_")
        for part in parts
    ]
    dtype = numpy.result_type(*(getattr(x, "dtype", x) for x in operands))
    return np.concatenate([_array_piece(np.asarray(x, dtype), ndmin, place) for x in operands], axis)


r_ = Subscripted("r_", lambda key: _joined(key, axis=0, ndmin=1, place=-1))
c_ = Subscripted("c_", lambda key: _joined(key, axis=-1, ndmin=2, place=0))
