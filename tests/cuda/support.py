"""Runs small programs on the GPU, from NumPy arrays."""

import operator
from functools import cache

import numpy
from numpy.lib.array_utils import byte_bounds

from npx._kernels import space
from npx._kernels.cuda import launch, runtime
from npx._kernels.program import Fold, Operation
from npx._kernels.stand_ins import stand_in
from tests.kernels.support import BOOL


def mirror(array, device_id=0):
    """A device array with the very strides of `array`, and its distance from a 16-byte boundary."""
    if not array.size:
        return runtime.upload(array, device_id)
    low, high = byte_bounds(array)
    lead = low % 16
    data = numpy.zeros(lead + high - low, "uint8")
    offset = lead + array.ctypes.data - low
    numpy.ndarray(array.shape, array.dtype, data, offset, array.strides)[...] = array
    return runtime.window(runtime.upload(data, device_id), offset, array.shape, array.strides, array.dtype)


def operands(inputs):
    return [mirror(x) if x.ndim else x for x in inputs]


def run(program, *inputs):
    """The outputs, and the faults, of which a GPU reports none."""
    shape = numpy.broadcast_shapes(*(x.shape for x in inputs))
    outputs = [runtime.empty(shape, program.dtype_of(value), None, 0) for value in program.outputs]
    launch.run(program, operands(inputs), outputs, shape, tuple(range(len(shape))))
    return [runtime.download(x) for x in outputs], []


@cache
def summing(dtype):
    operation = Operation("add", (dtype, dtype), dtype, operator.or_ if dtype == BOOL else operator.add)
    return Fold(operation, 0, numpy.add)


def reduce(program, inputs, axes, fold, outputs=()):
    """The fold over `axes` in C order, shaped as NumPy's."""
    shape = numpy.broadcast_shapes(*(x.shape for x in inputs))
    order = tuple(range(len(shape)))
    folded = runtime.download(launch.reduce(program, operands(inputs), outputs, shape, order, axes, fold))
    assert folded.shape == space.reduction(shape, order, axes)[1::2]
    return folded.reshape([n for axis, n in enumerate(shape) if axis not in axes])


def viewed(buffer, function):
    """The view that `function` would take of a NumPy array with the buffer's layout."""
    model = stand_in(buffer)
    return runtime.window_like(buffer, model, function(model))
