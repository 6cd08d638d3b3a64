"""Polynomials as arrays of coefficients, highest power first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core import faults, tape
from npx._core.arguments import ArrayLike, Operand
from npx._core.array import Array
from npx._core.elementwise import chain, conjugated
from npx._core.routine import composite, primitive, publish
from npx._core.rules import rule

Function = Callable[..., Any]


def _coefficients(p: Any) -> Any:
    return p.coeffs if isinstance(p, numpy.poly1d) else p


def _taking_poly1d(gives_one: bool) -> Callable[[Function], Function]:
    """Let a routine take a `poly1d` for its coefficients, and perhaps answer in kind."""

    def decorate(routine: Any) -> Function:
        def taking(*args: Any, **kwargs: Any) -> Any:
            if not any(isinstance(p, numpy.poly1d) for p in (*args, *kwargs.values())):
                return routine(*args, **kwargs)
            value = routine(*map(_coefficients, args), **{name: _coefficients(p) for name, p in kwargs.items()})
            if not gives_one:
                return value
            return tuple(map(np.poly1d, value)) if isinstance(value, tuple) else np.poly1d(value)

        return publish(taking, routine._declaration)

    return decorate


def _has_history(x: Any) -> bool:
    """Also outside a recording, since a `poly1d` made there may be used in one."""
    return isinstance(x, Array) and tape.owner_of(x)._entry is not None


def without_leading_zeros(p: Any) -> Any:
    """A tracked zero stays, since its derivative need not be zero."""
    p = np.atleast_1d(p)
    if p.ndim > 1:
        raise ValueError("Polynomial must be 1d only.")
    if len(p) and (_has_history(p) or p[0] != 0):
        return p
    used = np.flatnonzero(p)
    return p[int(used[0]) :] if len(used) else np.zeros(1, p.dtype, device=p.device)


@composite(numpy.poly)
def poly(seq_of_zeros: ArrayLike) -> Any:
    zeros = np.atleast_1d(seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] != 0:
        zeros = np.linalg.eigvals(zeros)
    elif zeros.ndim != 1:
        raise ValueError("input must be 1d or non-empty square 2d array.")
    if not len(zeros):
        return 1.0
    zeros = zeros.astype(numpy.mintypecode(zeros.dtype.char), copy=False)
    p, nothing = np.ones(1, zeros.dtype), np.zeros(1, zeros.dtype)
    for zero in zeros:
        p = np.concatenate([p, nothing]) - np.concatenate([nothing, zero * p])
    paired = p.dtype.kind == "c" and np.array_equal(np.sort(zeros), np.sort(np.conjugate(zeros)))
    return p.real.copy() if paired else p


def _pull_roots(g: Any, p: Any, out: Any) -> Any:
    """From `p(root) = 0`, so that coefficients that are zero have their derivatives too."""
    weights = chain(g, conjugated(-1 / polyval(polyder(p), out)))
    return np.sum(chain(weights[:, None], conjugated(np.vander(out, len(p)))), axis=0)


@rule(_pull_roots)
def _companion_roots(p: Any) -> Any:
    used = np.flatnonzero(p)
    if not len(used):
        return np.empty(0, device=p.device)
    first, last = int(used[0]), int(used[-1])
    found = np.empty(0, device=p.device)
    if last > first:
        companion = np.eye(last - first, k=-1, dtype=p.dtype, device=p.device)
        companion[0] = -p[first + 1 : last + 1] / p[first]
        found = np.linalg.eigvals(companion)
        if found.dtype.kind != p.dtype.kind and not np.any(found.imag):  # from NumPy 2.5, eigvals leaves them complex
            found = found.real
    return np.concatenate([found, np.zeros(len(p) - 1 - last, found.dtype, device=p.device)])


@_taking_poly1d(False)
@primitive(numpy.roots)
def roots(p: ArrayLike) -> Any:
    p = np.atleast_1d(p)
    if p.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    return _companion_roots(p if p.dtype.kind in "fc" else p.astype(float))


@composite(numpy.polyval, reach=3)
def _polyval(p: ArrayLike, x: ArrayLike) -> Any:
    y = np.zeros_like(x) if not len(p) else x.dtype.type(0)
    for coefficient in p:
        y = y * x + coefficient
    return y


def polyval(p: Any, x: Any) -> Any:
    if not isinstance(x, numpy.poly1d):
        return _polyval(_coefficients(p), x)
    inner = np.poly1d(x)
    composed = np.poly1d(np.zeros_like(inner.coeffs, shape=1))
    for k, coefficient in enumerate(np.asarray(_coefficients(p))):
        # Zero times tracked coefficients would stay as leading zeros, and raise the order.
        composed = (composed * inner if k else composed) + coefficient
    return composed


publish(polyval, _polyval._declaration)  # type: ignore[attr-defined]


@_taking_poly1d(True)
@composite(numpy.polyder)
def polyder(p: ArrayLike, m: int = 1) -> Any:
    if int(m) < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    for _ in range(int(m)):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@_taking_poly1d(True)
@composite(numpy.polyint)
def polyint(p: ArrayLike, m: int = 1, k: ArrayLike = None) -> Any:
    m = int(m)
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    k = np.zeros(m) if k is None else np.atleast_1d(k)
    if len(k) == 1 and m > 1:
        k = k * np.ones(m)
    if len(k) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    for j in range(m):
        p = np.concatenate([p / np.arange(len(p), 0, -1), k[j : j + 1]])
    return p


def _aligned(*given: Any) -> list[Any]:
    pair = np.atleast_1d(*given)
    length = max(map(len, pair))
    return [p if len(p) == length else np.concatenate([np.zeros(length - len(p), p.dtype), p]) for p in pair]


@_taking_poly1d(True)
@composite(numpy.polyadd)
def polyadd(a1: ArrayLike, a2: ArrayLike) -> Any:
    return np.add(*_aligned(a1, a2))


@_taking_poly1d(True)
@composite(numpy.polysub)
def polysub(a1: ArrayLike, a2: ArrayLike) -> Any:
    return np.subtract(*_aligned(a1, a2))


@_taking_poly1d(True)
@composite(numpy.polymul)
def polymul(a1: ArrayLike, a2: ArrayLike) -> Any:
    return np.convolve(without_leading_zeros(a1), without_leading_zeros(a2))


@_taking_poly1d(True)
@composite(numpy.polydiv)
def polydiv(u: ArrayLike, v: ArrayLike) -> Any:
    u, v = np.atleast_1d(u) + 0.0, np.atleast_1d(v) + 0.0
    rest, scale = u.astype(np.result_type(u, v)), 1.0 / v[0]
    quotient = np.zeros(max(len(u) - len(v) + 1, 1), rest.dtype)
    for k in range(len(u) - len(v) + 1):
        quotient[k] = term = scale * rest[k]
        rest[k : k + len(v)] -= term * v
    # The terms of lower degree than the divisor have derivatives even where they vanish.
    shortest = max(len(v) - 1, 1) if _has_history(rest) else 1
    while len(rest) > shortest and np.allclose(rest[0], 0):
        rest = rest[1:]
    return quotient, rest


def _check_samples(x: Any, y: Any, deg: Any, w: Any) -> None:
    if deg < 0:
        raise ValueError("expected deg >= 0")
    for fails, expected in (
        (x.ndim != 1, "1D vector for x"),
        (not x.size, "non-empty vector for x"),
        (y.ndim not in (1, 2), "1D or 2D array for y"),
        (x.shape[:1] != y.shape[:1], "x and y to have same length"),
        (w is not None and w.ndim != 1, "a 1-d array for weights"),
        (w is not None and w.shape[:1] != y.shape[:1], "w and y to have the same length"),
    ):
        if fails:
            raise TypeError(f"expected {expected}")


@composite(numpy.polyfit)
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: Operand = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: Any = False,
) -> Any:
    _check_samples(x, y, deg, w)
    x, y, terms = x + 0.0, y + 0.0, int(deg) + 1
    rcond = len(x) * numpy.finfo(x.dtype).eps if rcond is None else rcond
    columns = (slice(None), *[None] * (y.ndim - 1))
    design = np.vander(x, terms)
    if w is not None:
        design *= w[:, None]
        y *= w[columns]
    norms = np.sqrt(np.sum(design * design, axis=0))
    design = design / norms
    solution, residuals, rank, singular_values = np.linalg.lstsq(design, y, rcond)
    p = solution / norms[columns]
    if full:
        return p, residuals, rank, singular_values, rcond
    if rank != terms:
        faults.warn("Polyfit may be poorly conditioned", numpy.exceptions.RankWarning)
    if not cov:
        return p
    covariance = (np.linalg.inv(design.T @ design) / (norms[:, None] * norms))[:, *columns]
    if cov == "unscaled":
        return p, covariance
    if len(x) <= terms:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    return p, covariance * (residuals / (len(x) - terms))
