"""Resolves an advanced index by NumPy's rules, to a strided window and a byte offset for each index."""

from __future__ import annotations

import operator
from math import prod
from typing import Any, NamedTuple, NoReturn

import numpy

from npx._kernels import space
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import launch, runtime
from npx._kernels.formula import BOOL, Value, select
from npx._kernels.program import Fold, Operation, Program
from npx._kernels.space import Shape
from npx._kernels.stand_ins import stand_in

INDEX = numpy.dtype("int64")


def _advance(offset: Value, index: Value, length: Value, stride: Value) -> Value:
    return offset + select(index < 0, index + length, index) * stride


_ADVANCE = Operation("advance", (INDEX,) * 4, INDEX, _advance)
_OUTSIDE = Operation("outside", (INDEX, INDEX), BOOL, lambda i, n: (i < -n) | (i >= n))
_ANY = Fold(Operation("any", (BOOL, BOOL), BOOL, operator.or_), False, numpy.logical_or)


class Axis(NamedTuple):
    """An axis of the buffer, and the integers that pick from it."""

    index: Buffer
    length: int
    stride: int
    trusted: bool = False
    """Whether the integers come from a mask, and so are in range and name no element twice."""


class Parsed(NamedTuple):
    key: tuple[Any, ...]
    rest: Buffer
    """The buffer with the key's slices and integers applied, and the axes of its arrays whole."""
    arrays: list[tuple[Buffer, int]]
    """Each index array or mask, and its first axis in `rest`."""
    adjacent: bool
    """Whether the arrays and integers stand side by side, so that their axes stay where they are."""


class Selection(NamedTuple):
    """The selected element at a position lies `offsets` bytes after the element of `origins` there."""

    origins: Buffer
    offsets: Buffer
    order: Shape
    """The memory order that NumPy gives the result."""
    distinct: bool
    """Whether it is known that no element is selected twice."""


def is_host(array: Any) -> bool:
    return isinstance(array, numpy.ndarray)


def refuse(buffer: Buffer, key: tuple[Any, ...]) -> NoReturn:
    """Have NumPy raise its own error for a bad key."""
    numpy.broadcast_to(numpy.empty((), "V0"), buffer.shape)[on_host(key)]  # a valid key reads no bytes
    raise IndexError(f"the index is not valid for an array of shape {buffer.shape}")


def on_host(key: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(runtime.download(x) if isinstance(x, runtime.cupy().ndarray) else x for x in key)


def _item(item: Any) -> Any:
    """A slice, None, Ellipsis, int or array."""
    if isinstance(item, runtime.cupy().ndarray):
        return runtime.download(item) if item.dtype == BOOL and not item.ndim else item
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    array = numpy.asarray(item)
    if not array.size and not is_host(item):
        return array.astype(INDEX)
    return int(array) if array.dtype.kind in "iu" and not array.ndim else array


def _is_array(item: Any) -> bool:
    return hasattr(item, "dtype")


def _span(item: Any) -> int:
    """The number of the buffer's axes that an item of a key stands for."""
    if _is_array(item) and item.dtype == BOOL:
        return item.ndim
    return 0 if item is None or item is Ellipsis else 1


def _fits(array: Buffer, shape: Shape) -> bool:
    """NumPy lets an empty axis of a mask stand for any length."""
    return array.dtype != BOOL or all(n in (0, m) for n, m in zip(array.shape, shape))


def parse(buffer: Buffer, key: tuple[Any, ...]) -> Parsed:
    items = [_item(item) for item in key]
    spare = buffer.ndim - sum(map(_span, items))
    if spare < 0 or any(_is_array(item) and item.dtype.kind not in "biu" for item in items):
        refuse(buffer, key)
    basic: list[Any] = []
    arrays, axis = [], 0
    for item in items:
        if _is_array(item):
            arrays.append((item, axis))
            # A lone boolean indexes a new axis.
            basic += [slice(None)] * _span(item) or [None]
            axis += _span(item) or 1
        else:
            basic.append(item)
            axis += spare if item is Ellipsis else not isinstance(item, int)
    if not any(item is Ellipsis for item in items):
        basic.append(Ellipsis)
    model = stand_in(buffer)
    try:
        rest = runtime.window_like(buffer, model, model[tuple(basic)])
    except IndexError:
        rest = None
    if rest is None or not all(_fits(array, rest.shape[axis:]) for array, axis in arrays):
        refuse(buffer, key)
    places = [k for k, item in enumerate(items) if _is_array(item) or isinstance(item, int)]
    return Parsed(key, rest, arrays, not places or places[-1] - places[0] < len(places))


def resolve(buffer: Buffer, parsed: Parsed) -> Selection:
    """Waits for the device only to count a mask that is there, or to check indices that are there."""
    key, rest, arrays, adjacent = parsed
    axes: dict[int, Axis] = {}
    for array, first in arrays:
        is_mask = array.dtype == BOOL
        for k, index in enumerate(_nonzero(array) if is_mask else [array], first):
            axes[k] = Axis(index, rest.shape[k], rest.strides[k], is_mask)
    try:
        block = numpy.broadcast_shapes(*(axis.index.shape for axis in axes.values()))
    except ValueError:
        block = None
    # As in NumPy, arrays that broadcast to nothing are not checked.
    if block is None or _any_outside([x for x in axes.values() if 0 not in block or not x.index.ndim]):
        refuse(buffer, key)
    offsets = _offsets(list(axes.values()), block, buffer.data.device_id)
    distinct = offsets.size < 2 or all(axis.trusted for axis in axes.values())

    kept = [k for k in range(rest.ndim) if k not in axes]
    at = min(axes, default=0) if adjacent else 0
    sizes, steps = tuple(rest.shape[k] for k in kept), tuple(rest.strides[k] for k in kept)
    shape, strides = sizes[:at] + block + sizes[at:], steps[:at] + (0,) * len(block) + steps[at:]
    index_strides = [space.broadcast_strides(x.index.shape, x.index.strides, block) for x in axes.values()]
    # NumPy follows the layout of the index arrays only when each index selects a single element.
    order = [at + k for k in space.result_order(block, index_strides if prod(sizes) == 1 else [])]
    order += [k if k < at else k + len(block) for k in space.memory_order(steps)]
    origins = runtime.window(rest, 0, shape, strides, rest.dtype)
    return Selection(origins, offsets.reshape(block + (1,) * (len(kept) - at)), tuple(order), distinct)


def _nonzero(mask: Buffer) -> tuple[Buffer, ...]:
    if is_host(mask):
        return numpy.atleast_1d(mask).nonzero()
    with runtime.on(mask.data.device_id):
        return runtime.allocating(mask.data.device_id, mask.nonzero)


def _any_outside(axes: list[Axis]) -> bool:
    flags = []
    for index, length, _, trusted in axes:
        if trusted:
            continue
        if is_host(index):
            index = index.astype(INDEX, copy=False)
            if index.min() < -length or index.max() >= length:
                return True
        else:
            program = Program((index.dtype, INDEX), ((_OUTSIDE, (0, 1)),), (2,))
            inputs, order = [index, numpy.array(length, INDEX)], space.memory_order(index.strides)
            flags.append(launch.reduce(program, inputs, [], index.shape, order, order, _ANY))
    return any(runtime.download(flag).item() for flag in flags)


def _offsets(axes: list[Axis], block: Shape, device_id: int) -> Buffer:
    """Byte offsets, in C order."""
    offsets = numpy.zeros((), INDEX)
    for index, length, stride, _ in axes:
        if is_host(index):
            index = index.astype(INDEX, copy=False)
            offsets = offsets + numpy.where(index < 0, index + length, index) * stride
    offsets = numpy.asarray(offsets, order="C")
    on_device = [axis for axis in axes if not is_host(axis.index)]
    if offsets.ndim or not on_device:
        offsets = runtime.upload(offsets, device_id)
    total = runtime.empty(block, INDEX, None, device_id) if on_device else offsets
    for index, length, stride, _ in on_device:
        program = Program((INDEX, index.dtype, INDEX, INDEX), ((_ADVANCE, (0, 1, 2, 3)),), (4,))
        inputs = [offsets, index, numpy.array(length, INDEX), numpy.array(stride, INDEX)]
        launch.run(program, inputs, [total], block, tuple(range(len(block))))
        offsets = total
    return total
