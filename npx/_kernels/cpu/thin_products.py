"""A few rows times a large matrix. BLAS would first pack the matrix, which takes longer than reading it once."""

from __future__ import annotations

from functools import cache

import numpy

from npx._kernels import settings
from npx._kernels.buffers import host_window
from npx._kernels.cpu import launch
from npx._kernels.formula import Value, fma
from npx._kernels.program import Operation, Program

THIN_REACH = 64
"""The matrix has at least this many times `settings.large` elements."""
# With more, the factors no longer fit in registers and the first cache, and BLAS wins.
_MOST_ROWS = 4
# Rows of the matrix that one pass over the totals takes in.
_GROUP = 8
# The totals of a strip stay in cache. Blocks of the matrix's rows are summed apart, by whichever thread.
_STRIP_BYTES, _BLOCKS = 64 << 10, 16


def _accumulated(total: Value, *pairs: Value) -> Value:
    for x, y in zip(pairs[:_GROUP], pairs[_GROUP:]):
        total = fma(x, y, total) if total.trace.fast_fma else x * y + total
    return total


@cache
def _program(dtype: numpy.dtype, rows: int) -> Program:
    """Its inputs are the totals, each row's factors, and the matrix's rows."""
    operation = Operation("matmul", (dtype,) * (1 + 2 * _GROUP), dtype, _accumulated, exact=False)
    last, count = rows * (1 + _GROUP), rows * (1 + _GROUP) + _GROUP
    steps = [(i, *range(rows + i * _GROUP, rows + (i + 1) * _GROUP), *range(last, count)) for i in range(rows)]
    return Program((dtype,) * count, tuple((operation, args) for args in steps), tuple(range(count, count + rows)))


def _suits(a: numpy.ndarray, b: numpy.ndarray) -> bool:
    return (
        2 <= len(a) <= _MOST_ROWS
        and a.shape[1] == len(b) >= _GROUP * _BLOCKS
        and b.shape[1] >= 256
        and b.size >= THIN_REACH * settings.large
        and a.dtype == b.dtype in (numpy.float32, numpy.float64)
        and b.flags.c_contiguous
        and b.flags.aligned
    )


def _thin(a: numpy.ndarray, b: numpy.ndarray) -> numpy.ndarray | None:
    """None unless the result is finite, since NumPy then has a warning to give."""
    a, size = numpy.require(a, requirements=["C", "A"]), b.itemsize
    (rows, depth), columns = a.shape, b.shape[1]
    strips, groups = -(-columns * size // _STRIP_BYTES), depth // (_GROUP * _BLOCKS)
    width, totals = columns // strips, numpy.zeros((_BLOCKS, rows, columns), b.dtype)
    shape = _BLOCKS, strips, groups, width

    def window(x: numpy.ndarray, offset: int, strides: tuple[int, ...]) -> numpy.ndarray:
        return host_window(x, offset * size, shape, tuple(size * stride for stride in strides), x.dtype)

    sums = [window(totals, i * columns, (rows * columns, width, 0, 1)) for i in range(rows)]
    factors = [window(a, i * depth + j, (groups * _GROUP, 0, _GROUP, 0)) for i in range(rows) for j in range(_GROUP)]
    lines = [window(b, j * columns, (groups * _GROUP * columns, width, _GROUP * columns, 1)) for j in range(_GROUP)]
    operands = [*sums, *factors, *lines, *sums]
    job = launch.map_job(_program(b.dtype, rows), operands, shape, (0, 1, 2, 3), any_order=False)
    launch.run(job, operands, together=groups * width)
    deep, wide = groups * _GROUP * _BLOCKS, strips * width
    with numpy.errstate(all="ignore"):
        product = totals.sum(0) + a[:, deep:] @ b[deep:]
        product[:, wide:] = a @ b[:, wide:]
    return product if numpy.isfinite(product).all() else None


def matmul(a: numpy.ndarray, b: numpy.ndarray) -> numpy.ndarray:
    """`a @ b` for two matrices."""
    if _suits(a, b) and (product := _thin(a, b)) is not None:
        return product
    if _suits(b.T, a.T) and (product := _thin(b.T, a.T)) is not None:
        return product.T.copy()
    return a @ b
