"""Native views of NumPy arrays."""

from __future__ import annotations

from npx._core.compiled.objects import (
    ADJUST,
    CLEAR_ERROR,
    DECLINED,
    ELLIPSIS,
    FLAGS,
    INT,
    LENGTH,
    MAX_NDIM,
    NDIM,
    NONE,
    POINTER,
    SHAPE,
    SLICE,
    STRIDES,
    TUPLE,
    TWIN,
    TYPE,
    UNPACK,
    UNUSUAL,
    VALUE,
    buffer_of,
    call,
    dtype_number,
    items_of,
    ndim_of,
    owner_of,
    size_of,
    whole_number,
)
from npx._core.compiled.reductions import folded_axes
from npx._core.compiled.spares import new_view, wrapped
from npx._kernels.cpu.words import Word, invoke, shared, stack


def is_ordinary(buffer: Word) -> Word:
    """Whether `new_view` can take it."""
    return dtype_number(buffer) >= 0 and ndim_of(buffer) <= MAX_NDIM and not buffer[FLAGS] & UNUSUAL


def position(part: Word, length: Word) -> Word:
    """Where a whole number points on an axis, or a negative number if it is for NumPy to say."""
    box = stack(1)
    if not whole_number(part, box):
        return -1
    return box[0] + length if box[0] < 0 else box[0] if box[0] < length else -1


def slice_into(bounds: Word, part: Word, length: Word) -> Word:
    """Put a slice's start, stop and step into `bounds` and give its length, or -1 if it is for NumPy to say."""
    env = shared()
    bounds[0] = 0
    bounds[1] = length
    bounds[2] = 1
    for k in range(3):
        if part[VALUE + k] != env[NONE] and not whole_number(part[VALUE + k], bounds + 8 * k):
            return -1
    if bounds[2] == 1:
        for k in range(2):
            bounds[k] = max(bounds[k] + length, 0) if bounds[k] < 0 else min(bounds[k], length)
        length = max(bounds[1] - bounds[0], 0)
    elif invoke(env[UNPACK], part, bounds, bounds + 8, bounds + 16) & INT:
        invoke(env[CLEAR_ERROR])
        return -1
    else:
        length = invoke(env[ADJUST], length, bounds, bounds + 8, bounds[2])
    if not length:
        bounds[0] = 0
        bounds[2] = 1
    return length


def sliced(buffer: Word, key: Word) -> Word:
    """The view, with at least one axis, that a basic index picks; or `DECLINED`."""
    env = shared()
    shape = stack(4 * MAX_NDIM + 3)
    strides = shape + 16 * MAX_NDIM
    bounds = shape + 32 * MAX_NDIM
    several = key[TYPE] == env[TUPLE]
    count = key[LENGTH] if several else 1
    ndim = buffer[NDIM] & INT
    if count > MAX_NDIM or not is_ordinary(buffer) or not size_of(buffer):
        return DECLINED
    unnamed = ndim
    dots = 0
    for k in range(count):
        part = items_of(key)[k] if several else key
        dots += part == env[ELLIPSIS]
        unnamed -= part != env[NONE] and part != env[ELLIPSIS]
    if unnamed < 0 or dots > 1:
        return DECLINED
    address = buffer[POINTER]
    axis = 0
    kept = 0
    for k in range(count + 1 - dots):
        part = env[ELLIPSIS] if k == count else items_of(key)[k] if several else key
        if part[TYPE] == env[SLICE]:
            shape[kept] = slice_into(bounds, part, buffer[SHAPE][axis])
            if shape[kept] < 0:
                return DECLINED
            address += bounds[0] * buffer[STRIDES][axis]
            strides[kept] = bounds[2] * buffer[STRIDES][axis]
            kept += 1
            axis += 1
        elif part == env[ELLIPSIS]:
            for _ in range(unnamed):
                shape[kept] = buffer[SHAPE][axis]
                strides[kept] = buffer[STRIDES][axis]
                kept += 1
                axis += 1
        elif part == env[NONE]:
            shape[kept] = 1
            strides[kept] = 0
            kept += 1
        else:
            index = position(part, buffer[SHAPE][axis])
            if index < 0:
                return DECLINED
            address += index * buffer[STRIDES][axis]
            axis += 1
    return new_view(buffer, address, kept, shape, strides) if kept and kept <= MAX_NDIM else DECLINED


def transposed(method: Word, self: Word) -> Word:
    """The getter of `T`."""
    shape = stack(2 * MAX_NDIM)
    buffer = buffer_of(self)
    if not (buffer and ndim_of(buffer) and is_ordinary(buffer)):
        shape[0] = self
        return call(method[TWIN], shape, 1)
    ndim = ndim_of(buffer)
    for axis in range(ndim):
        shape[axis] = buffer[SHAPE][ndim - 1 - axis]
        shape[MAX_NDIM + axis] = buffer[STRIDES][ndim - 1 - axis]
    return wrapped(new_view(buffer, buffer[POINTER], ndim, shape, shape + 8 * MAX_NDIM), owner_of(self))


def flipped(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    strides = stack(MAX_NDIM)
    x = args[0]
    if count > 2 or kwargs[LENGTH] or not (ndim_of(x) and is_ordinary(x) and size_of(x)):
        return DECLINED
    axes = folded_axes(args[1] if count == 2 else shared()[NONE], ndim_of(x))
    address = x[POINTER]
    for axis in range(ndim_of(x)):
        strides[axis] = x[STRIDES][axis]
        if axes >> axis & 1:
            address += strides[axis] * (x[SHAPE][axis] - 1)
            strides[axis] = -strides[axis]
    return new_view(x, address, ndim_of(x), x[SHAPE], strides) if axes else DECLINED
