"""Powers and chains of matrices, and the array API's forms of the products."""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Arrays, Out
from npx._core.routine import composite, viewing
from npx.linalg._matrices import check_matrix, check_square, identity_like
from npx.linalg._solving import inv
from npx.np._axes import with_safe_offset


@composite(numpy.linalg.matrix_power)
def matrix_power(a: ArrayLike, n: Any) -> Any:
    check_square(a)
    try:
        n = operator.index(n)
    except TypeError as error:
        raise TypeError("exponent must be an integer") from error
    if not n:
        return np.where(False, a, identity_like(a))
    power = base = a if n > 0 else inv(a)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power if bit == "0" else power @ power @ base
    return power


@lru_cache(maxsize=128)
def _splits(lengths: tuple[int, ...]) -> dict[tuple[int, int], int]:
    """For each run of matrices, where its cheapest bracketing divides it. Matrix k is `lengths[k]` by the next."""
    count = len(lengths) - 1
    costs, splits = {(k, k + 1): 0 for k in range(count)}, {}
    for span in range(2, count + 1):
        for start, end in zip(range(count), range(span, count + 1)):
            costs[start, end], splits[start, end] = min(
                (costs[start, k] + costs[k, end] + lengths[start] * lengths[k] * lengths[end], k)
                for k in range(start + 1, end)
            )
    return splits


def _bracketed(matrices: list[Any], splits: dict[tuple[int, int], int], start: int, end: int) -> Any:
    if end == start + 1:
        return matrices[start]
    middle = splits[start, end]
    return np.dot(_bracketed(matrices, splits, start, middle), _bracketed(matrices, splits, middle, end))


@composite(numpy.linalg.multi_dot)
def multi_dot(arrays: Arrays, *, out: Out = None) -> Any:
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(arrays) == 2:
        return np.dot(*arrays)
    first, *middle, last = arrays
    matrices = [first[None] if first.ndim == 1 else first, *middle, last[:, None] if last.ndim == 1 else last]
    for x in matrices:
        check_matrix(x)
    chained = _bracketed(matrices, _splits((*map(len, matrices), matrices[-1].shape[1])), 0, len(matrices))
    return chained[tuple(0 if x.ndim == 1 else slice(None) for x in (first, last))]


diagonal = viewing(numpy.linalg.diagonal, on_host=with_safe_offset(numpy.linalg.diagonal))
matrix_transpose = viewing(numpy.linalg.matrix_transpose)


@composite(numpy.linalg.trace, on_host=with_safe_offset(numpy.linalg.trace))
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return np.trace(x, offset, -2, -1, dtype)


@composite(numpy.linalg.outer)
def outer(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they are {x1.ndim=} and {x2.ndim=}.")
    return np.outer(x1, x2)


@composite(numpy.linalg.cross)
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Any:
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(
            "Both input arrays must be (arrays of) 3-dimensional vectors, "
            f"but they are {x1.shape[axis]} and {x2.shape[axis]} dimensional instead."
        )
    return np.cross(x1, x2, axis=axis)


@composite(numpy.linalg.matmul)
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    return np.matmul(x1, x2)


@composite(numpy.linalg.tensordot)
def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> Any:
    return np.tensordot(x1, x2, axes)


@composite(numpy.linalg.vecdot)
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Any:
    return np.vecdot(x1, x2, axis=axis)
