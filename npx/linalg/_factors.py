"""The Cholesky and QR factorisations."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.linalg import LinAlgError, _umath_linalg
from numpy.linalg._linalg import QRResult

from npx import np
from npx._core import faults
from npx._core.arguments import ArrayLike
from npx._core.routine import primitive
from npx._core.rules import rule
from npx.linalg._matrices import (
    adjoint,
    check_square,
    check_stack,
    diagonal_of,
    floating,
    half_lower,
    lapack,
    mirrored,
    onto_triangle,
    rounding,
    untracked,
)
from npx.linalg._solving import solve, substituted
from npx.np._surrogates import is_tracked, with_value


def _pull_cholesky(g: Any, out: Any, upper: bool) -> Any:
    above, g = (out, adjoint(g)) if upper else (adjoint(out), g)
    one_side = substituted(above, half_lower(above @ g), lower=False)
    return onto_triangle(substituted(above, adjoint(one_side), lower=False), not upper)


def _by_columns(a: numpy.ndarray, upper: bool) -> numpy.ndarray:
    """LAPACK works in column order. Given the transposes, NumPy need not turn a large matrix round twice."""
    factor, out = _umath_linalg.cholesky_lo if upper else _umath_linalg.cholesky_up, numpy.empty_like(a)
    with numpy.errstate(all="ignore"):
        factor(a.T, out=out.T)
    return out if numpy.isfinite(out.diagonal()).all() else numpy.linalg.cholesky(a, upper=upper)


@rule(_pull_cholesky)
def _cholesky(xp: Any, a: Any, *, upper: bool) -> Any:
    if xp is numpy and a.ndim == 2 and a.flags.c_contiguous and a.dtype.char in "dD":
        return _by_columns(a, upper)
    if xp is numpy or not upper:
        return lapack(xp, "cholesky", a, **({"upper": True} if upper else {}))
    return xp.ascontiguousarray(lapack(xp, "cholesky", a.swapaxes(-1, -2)).swapaxes(-1, -2))


@primitive(numpy.linalg.cholesky)
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Any:
    check_square(a)
    return _cholesky(floating(a), upper=bool(upper))


def _pull_tall(of_q: Any, of_r: Any, q: Any, r: Any) -> Any:
    if np.any(np.abs(diagonal_of(r)) <= rounding(r, q.shape[-2]) * np.max(np.abs(r), -2, initial=0)):
        raise LinAlgError(
            "qr has no derivative here, because the leading columns of the matrix are linearly dependent; "
            "use svd, pinv or lstsq for a matrix that may lack full rank"
        )
    inside = of_q + q @ mirrored(r @ adjoint(of_r) - adjoint(of_q) @ q)
    return adjoint(substituted(r, adjoint(inside), lower=False))


def _through_complement(of_rest: Any, q: Any) -> Any:
    """What the other columns of a complete Q pass on to the first n, which are `q`.

    With W = q - I, the product of the Householder reflections is I + W inv(W[:n])^H W^H.
    """
    n = q.shape[-1]
    w = q - np.eye(q.shape[-2], q.shape[-1], dtype=q.dtype)
    try:
        z = solve(adjoint(w[..., :n, :]), adjoint(w[..., n:, :]))
        below = adjoint(solve(w[..., :n, :], adjoint(w) @ of_rest))
    except LinAlgError:
        if not np.any(of_rest != 0):
            return 0
        raise LinAlgError(
            "qr: the extra columns of the complete Q have no derivative here, because a column of the matrix "
            "needed no reflection; use mode='reduced'"
        ) from None
    return of_rest @ adjoint(z) + np.concatenate([-z @ below, below], -2)


def _pull_factors(g: Any, a: Any, out: Any) -> Any:
    q, r = out
    of_q, of_r = (np.zeros_like(x) if each is None else each for each, x in zip(g, out))
    m, n = a.shape[-2:]
    if m < n:  # the columns beyond the first square are Q times those of R
        of_q = of_q + a[..., m:] @ adjoint(of_r[..., m:])
        return np.concatenate([_pull_tall(of_q, of_r[..., :m], q, r[..., :m]), q @ of_r[..., m:]], -1)
    if q.shape[-1] > n:
        q, r, of_r = q[..., :n], r[..., :n, :], of_r[..., :n, :]
        of_q = of_q[..., :n] + _through_complement(of_q[..., n:], q)
    return _pull_tall(of_q, of_r, q, r)


@rule(_pull_factors)
def _factors(xp: Any, a: Any, *, mode: str) -> Any:
    return lapack(xp, "qr", a, mode=mode)


@rule(lambda g, a: _pull_factors((None, g), a, _factors(a, mode="reduced")))
def _triangle(xp: Any, a: Any) -> Any:
    return lapack(xp, "qr", a, mode="r")


def _reflections(a: Any) -> tuple[Any, Any]:
    """The raw form. Elimination on I - Q, without pivoting, has the reflectors as its columns and tau as its pivots."""
    packed, scales = untracked(a, name="qr", mode="raw")
    if not is_tracked(a) or not a.size:
        return packed, scales
    q, r = _factors(a, mode="reduced")
    rest = np.eye(q.shape[-2], q.shape[-1], dtype=q.dtype) - q
    rebuilt = np.zeros_like(a)
    rebuilt[..., : r.shape[-2], :] = r
    pivots = []
    for k in range(q.shape[-1]):
        pivots.append(rest[..., 0, :1])
        reflector = rest[..., 1:, :1] / rest[..., :1, :1]
        rebuilt[..., k + 1 :, k : k + 1] = reflector
        rest = rest[..., 1:, 1:] - reflector * rest[..., :1, 1:]
    return with_value(rebuilt.mT, packed), with_value(np.concatenate(pivots, -1), scales)


@primitive(numpy.linalg.qr)
def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    if mode in ("f", "full", "e", "economic"):
        faults.warn(f"The {mode!r} option is deprecated; use 'reduced' or 'raw'.", DeprecationWarning)
    elif mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode '{mode}'")
    check_stack(a)
    a = floating(a)
    if mode == "r":
        return _triangle(a)
    if mode in ("raw", "e", "economic"):
        with numpy.errstate(all="ignore"):
            packed, scales = _reflections(a)
        return (packed, scales) if mode == "raw" else packed.mT
    return QRResult(*_factors(a, mode="complete" if mode == "complete" else "reduced"))
