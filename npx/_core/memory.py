"""Making and viewing raw buffers on whichever device they belong to."""

from __future__ import annotations

import numpy

from npx._core.device import CPU, Device, device_of
from npx._kernels import buffers, recycling
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import runtime
from npx._kernels.space import Shape

Host = numpy.ndarray

# Native byte order only: a swapped dtype is not equal to these, and so goes to NumPy.
CPU_DTYPES = frozenset(map(numpy.dtype, "?bhilqBHILQfdFD"))
NUMERIC_DTYPES = CPU_DTYPES | {numpy.dtype("float16")}


def empty(shape: Shape, dtype: numpy.dtype, strides: Shape | None, device: Device) -> Buffer:
    if device is CPU:
        return Host(shape, dtype) if strides is None else buffers.host_empty(shape, dtype, strides)
    return runtime.empty(shape, dtype, strides, device.device_id)


def window(buffer: Buffer, offset: int, shape: Shape, strides: Shape, dtype: numpy.dtype) -> Buffer:
    make = buffers.host_window if type(buffer) is Host else runtime.window
    return make(buffer, offset, shape, strides, dtype)


def moved(buffer: Buffer, device: Device) -> Buffer:
    """A copy on `device`, in the same memory order."""
    if device is CPU:
        return buffer.copy("K") if type(buffer) is Host else runtime.download(buffer)
    if type(buffer) is Host:
        return runtime.upload(buffer, device.device_id)
    return runtime.transfer(buffer, device.device_id)


def copied(buffer: Buffer) -> Buffer:
    try:
        return moved(buffer, device_of(buffer))
    except MemoryError:
        recycling.forget()
    return moved(buffer, device_of(buffer))


def is_writeable(buffer: Buffer) -> bool:
    """CuPy has no read-only flag, so on a GPU the views that are refused are those that repeat elements."""
    if type(buffer) is Host:
        return buffer.flags.writeable
    return not buffers.overlaps_itself(buffer.shape, buffer.strides, buffer.itemsize)
