"""Diagonal, triangular and Vandermonde matrices."""

from __future__ import annotations

import operator
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.routine import ONE_PASS, composite, viewing
from npx.np._axes import with_safe_offset
from npx.np._creation import counting

diagonal = viewing(numpy.diagonal, method=True, on_host=with_safe_offset(numpy.diagonal))


@composite(numpy.diag, reach=ONE_PASS, on_host=with_safe_offset(numpy.diag))
def diag(v: ArrayLike, k: int = 0) -> Any:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    k = operator.index(k)
    n = len(v) + abs(k)
    made = np.zeros((n, n), v.dtype)
    made.reshape(-1)[max(k, -k * n) :: n + 1][: len(v)] = v
    return made


@composite(numpy.diagflat, reach=ONE_PASS)
def diagflat(v: ArrayLike, k: int = 0) -> Any:
    return diag(v.ravel(), k)


def _lower(rows: int, columns: int, k: int) -> Any:
    """The mask of the elements on and below diagonal `k`."""
    rows, columns = max(int(rows), 0), max(int(columns), 0)
    narrowest = numpy.min_scalar_type(-(rows + columns + 1))
    return counting(rows, narrowest)[:, None] >= counting(columns, narrowest) - min(max(int(k), -rows), columns)


@composite(numpy.tri, constant="uses only a shape and a dtype")
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: Any = None) -> Any:
    return _lower(N, N if M is None else M, k).astype(dtype, copy=False)


def _lower_of(m: Any, k: int) -> Any:
    if not m.ndim:
        raise TypeError("expected an array with at least one axis, not a scalar")
    return _lower(m.shape[max(m.ndim - 2, 0)], m.shape[-1], k)


@composite(numpy.tril, reach=ONE_PASS)
def tril(m: ArrayLike, k: int = 0) -> Any:
    return np.where(_lower_of(m, k), m, m.dtype.type(0))


@composite(numpy.triu, reach=ONE_PASS)
def triu(m: ArrayLike, k: int = 0) -> Any:
    return np.where(_lower_of(m, int(k) - 1), m.dtype.type(0), m)


@composite(numpy.vander)
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Any:
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    made = np.empty((len(x), len(x) if N is None else N), numpy.promote_types(x.dtype, int))
    powers = made if increasing else made[:, ::-1]
    powers[:, :1] = 1
    if made.shape[1] > 1:
        powers[:, 1:] = np.cumprod(np.broadcast_to(x[:, None], powers[:, 1:].shape), 1, made.dtype)
    return made
