"""Stacks of matrices up to 4 x 4, one matrix in each vector lane. LAPACK would spend its time on the calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, reduce
from operator import add, mul
from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.cpu import launch, thin_products
from npx._kernels.formula import Value, select
from npx._kernels.program import Operation, Program

LARGEST = 4
Matrix = list[list[Value]]
_DOUBLE = numpy.dtype("float64")
# A pivot this much smaller than its matrix may be exactly zero in LAPACK, which then decides.
_DOUBTFUL = 1e-9


def suits(*stacks: numpy.ndarray) -> bool:
    first = stacks[0]
    return first.size >= max(settings.large // 2, 1) and all(
        x.ndim > 2
        and x.shape[:-2] == first.shape[:-2]
        and 0 < min(x.shape[-2:]) <= max(x.shape[-2:]) <= LARGEST
        and x.dtype == first.dtype
        and x.dtype in (numpy.float64, numpy.float32)
        and x.flags.aligned
        for x in stacks
    )


def _eliminated(rows: Matrix) -> tuple[Matrix, Value, Value]:
    """Gaussian elimination with row pivoting: the upper triangle, the determinant, and whether to doubt them."""
    n, sign = len(rows), rows[0][0].like(1)
    size = reduce(add, [abs(x) for row in rows for x in row[:n]])
    for k in range(n):
        for i in range(k + 1, n):
            swap = abs(rows[i][k]) > abs(rows[k][k])
            pairs = list(zip(rows[k], rows[i]))
            rows[k], rows[i] = [select(swap, y, x) for x, y in pairs], [select(swap, x, y) for x, y in pairs]
            sign = select(swap, -sign, sign)
        for i in range(k + 1, n):
            factor = rows[i][k] * (1 / rows[k][k])
            rows[i] = [x - factor * y for x, y in zip(rows[i], rows[k])]
    pivots = [rows[k][k] for k in range(n)]
    sound = reduce(Value.__and__, [abs(pivot) > _DOUBTFUL * size for pivot in pivots]) & (size > 1e-70) & (size < 1e70)
    return rows, reduce(mul, pivots, sign), ~sound


def _solved(a: Matrix, b: Matrix) -> list[Value]:
    n = len(a)
    rows, _, doubtful = _eliminated([left + right for left, right in zip(a, b)])
    solution = [row[n:] for row in rows]
    for k in reversed(range(n)):
        for j in range(k + 1, n):
            solution[k] = [x - rows[k][j] * y for x, y in zip(solution[k], solution[j])]
        solution[k] = [x * (1 / rows[k][k]) for x in solution[k]]
    return [*(x for row in solution for x in row), doubtful]


def _inverted(a: Matrix) -> list[Value]:
    return _solved(a, [[a[0][0].like(i == j) for j in range(len(a))] for i in range(len(a))])


def _determinant(a: Matrix) -> list[Value]:
    return list(_eliminated(a)[1:])


def _multiplied(a: Matrix, b: Matrix) -> list[Value]:
    product = [reduce(add, map(mul, row, column)) for row in a for column in zip(*b)]
    return [*product, ~(abs(reduce(add, product)) < 1e30)]


@cache
def _program(formula: Callable[..., list[Value]], shapes: tuple[Any, ...], dtype: numpy.dtype, count: int) -> Program:
    """Each step picks one of the formula's results; a trace holds their common instructions once."""
    total = sum(rows * columns for rows, columns in shapes)

    def step(k: int) -> Operation:
        def picked(*values: Value) -> Value:
            left = iter(values)
            return formula(*([[next(left) for _ in range(m)] for _ in range(n)] for n, m in shapes))[k]

        return Operation("matrix", (_DOUBLE,) * total, dtype if k < count else numpy.dtype(bool), picked, exact=False)

    steps = tuple((step(k), tuple(range(total))) for k in range(count + 1))
    return Program((dtype,) * total, steps, tuple(range(total, total + count + 1)))


def _run(formula: Callable[..., list[Value]], exact: Any, shape: tuple[int, ...], *stacks: numpy.ndarray) -> Any:
    """`exact` is NumPy's function, which redoes the doubtful matrices and has the warnings and errors."""
    batch = stacks[0].shape[:-2]
    out, doubtful = numpy.empty(batch + shape, stacks[0].dtype), numpy.empty(batch, bool)
    results = [out[..., *place] for place in numpy.ndindex(shape)]
    operands = [*(x[..., *place] for x in stacks for place in numpy.ndindex(x.shape[-2:])), *results, doubtful]
    program = _program(formula, tuple(x.shape[-2:] for x in stacks), out.dtype, len(results))
    launch.run(launch.map_job(program, operands, batch, tuple(range(len(batch)))), operands)
    if doubtful.any():
        out[doubtful] = exact(*(x[doubtful] for x in stacks))
    return out


def inv(a: numpy.ndarray) -> numpy.ndarray:
    return _run(_inverted, numpy.linalg.inv, a.shape[-2:], a)


def solve(a: numpy.ndarray, b: numpy.ndarray) -> numpy.ndarray:
    return _run(_solved, numpy.linalg.solve, b.shape[-2:], a, b)


def det(a: numpy.ndarray) -> numpy.ndarray:
    return _run(_determinant, numpy.linalg.det, (), a)


def matmul(a: numpy.ndarray, b: numpy.ndarray) -> numpy.ndarray:
    """`a @ b` for any two arrays. A stack times one matrix is a single product for BLAS."""
    if a.ndim > 2 and b.ndim <= 2 and a.size and a.flags.c_contiguous and a.size >= settings.large:
        return matmul(a.reshape(-1, a.shape[-1]), b).reshape(a.shape[:-1] + b.shape[1:])
    if a.ndim == b.ndim == 2:
        return thin_products.matmul(a, b)
    if suits(a, b) and a.shape[-1] == b.shape[-2] and a.flags.c_contiguous:
        return _run(_multiplied, numpy.matmul, (a.shape[-2], b.shape[-1]), a, b)
    return numpy.matmul(a, b)
