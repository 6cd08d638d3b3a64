"""Runs programs on CuPy arrays, on the current stream of their device. Nothing here waits for it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy

from npx._kernels import space
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import compiler, runtime
from npx._kernels.cuda.arguments import layout_of, sort_operands, struct
from npx._kernels.cuda.render import Variant, render
from npx._kernels.cuda.templates import THREADS
from npx._kernels.cuda.tiling import ceil_div, tile
from npx._kernels.program import Fold, Program
from npx._kernels.space import Shape


def run(program: Program, inputs: Sequence[Buffer], outputs: Sequence[Buffer], shape: Shape, order: Shape) -> None:
    """Compute `program.outputs` into `outputs`. An input that is a 0-d NumPy array is passed by value."""
    size = prod(shape)
    if not size or not outputs:
        return
    by_value, arrays, device_id = sort_operands(inputs, outputs)
    layout = layout_of(shape, order, arrays)
    kernel, lanes = _kernel(Variant(program, by_value, layout.rank, layout.wide), device_id)
    count = numpy.int64(size) if layout.wide else numpy.int32(size)
    runtime.start(kernel, device_id, ceil_div(size, THREADS * lanes), THREADS, layout.struct, count, *inputs, *outputs)


def reduce(
    program: Program,
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer],
    shape: Shape,
    order: Shape,
    axes: Shape,
    fold: Fold,
) -> Buffer:
    """As `run`, but fold the last of `program.outputs` over `axes` instead of storing it.

    The result is dense, with the shape `(before, after)` of `space.reduction`.
    """
    order, before, length, after = space.reduction(shape, tuple(order), axes)
    by_value, arrays, device_id = sort_operands(inputs, outputs)
    dtype = fold.operation.gives
    if not before * after:
        return runtime.empty((before, after), dtype, None, device_id)
    layout = layout_of(shape, order, arrays)
    kernel, lanes = _kernel(Variant(program, by_value, layout.rank, layout.wide, fold.operation), device_id)
    tiling = tile(before, length, after, lanes)
    folded_shape = (before, after) if tiling.chunks == 1 else (before, tiling.chunks, after)
    folded = runtime.empty(folded_shape, dtype, None, device_id)
    fixed = (layout.struct, struct(tiling, layout.wide), numpy.array(fold.identity, dtype), folded)
    runtime.start(kernel, device_id, tiling.blocks, THREADS, *fixed, *inputs, *outputs)
    if tiling.chunks == 1:
        return folded
    return reduce(Program((dtype,), (), (0,)), [folded], [], folded_shape, (0, 1, 2), (1,), fold)


@lru_cache(maxsize=4096)
def _kernel(variant: Variant, device_id: int) -> tuple[compiler.Kernel, int]:
    source, name, lanes = render(variant)
    return compiler.compile(source, name, device_id), lanes
