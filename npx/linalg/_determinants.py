"""Determinants, whose derivatives stay finite at singular matrices."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy
from numpy.linalg._linalg import SlogdetResult

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.elementwise import chain, conjugated
from npx._core.routine import primitive
from npx._core.rules import kernel, rule
from npx.linalg._matrices import adjoint, check_square, epsilon, floating, identity_like, lapack, total, untracked
from npx.linalg._solving import inverse, inverse_or_nan, is_singular
from npx.np._surrogates import is_tracked, with_value


def _each(values: Any) -> Any:
    """One value for each matrix, made to broadcast against the stack."""
    return np.asarray(values)[..., None, None]


@kernel
def _cofactors_of_invertible(xp: Any, a: Any) -> Any:
    """The transposed inverse, scaled by its largest element's cofactor: near 0, the determinant is all rounding."""
    n = a.shape[-1]
    turned = lapack(xp, "inv", a).swapaxes(-1, -2)
    flat = turned.reshape(*a.shape[:-2], 1, n * n)
    largest, line = xp.abs(flat).argmax(axis=-1)[..., None], xp.arange(n)
    bordered = xp.where(line[:, None] == largest // n, (line == largest % n).astype(a.dtype), a)
    return turned / xp.take_along_axis(flat, largest, -1) * lapack(xp, "det", bordered)[..., None, None]


def _cofactors_of_well_conditioned(a: Any) -> Any:
    return _each(_determinant(a)) * inverse(a).mT


def _smooth_cofactors(a: Any, singular: Any) -> Any:
    """Cofactors by a formula whose derivatives are accurate too, near and at singular matrices.

    For a constant E of rank k, the cofactors of `a + t E` are polynomials in t of degree k, so at t = 0 they
    equal their mean over the (k + 1)th roots of unity. E is chosen to move the least singular values away from 0.
    Derivatives up to the third cancel by the ratio of the third least singular value to the least.
    """
    n, eps = a.shape[-1], epsilon(a)
    u, s, vh = untracked(np.where(np.isfinite(a), a, 0), name="svd")
    noise = 4 * n * eps * s[..., :1]
    least_resolved = np.min(np.where(s > noise, s, s[..., :1]), -1, keepdims=True)
    floor = eps**0.25 * np.maximum(least_resolved, s[..., max(n - 3, 0), None])
    floor = np.where(s[..., :1] > 0, np.maximum(floor, noise), 1)
    troubled = singular[..., 0] | (s[..., -1:] < eps**0.25 * s[..., max(n - 3, 0), None])
    moved = troubled & (s <= floor)
    points = 1 + int(np.max(np.sum(moved, -1)))
    if points == 1:
        return _cofactors_of_well_conditioned(a)
    shift = (u * np.where(moved, 2 * floor, 0)[..., None, :]) @ vh
    roots = [1, -1] if points == 2 else [cmath.rect(1, math.tau * k / points) for k in range(points)]
    mean = total([_cofactors_of_well_conditioned(a + root * shift) for root in roots]) / points
    return mean if a.dtype.kind == "c" else mean.real


def _cofactors(a: Any) -> Any:
    if not a.size:
        return a
    if not is_tracked(a):
        try:
            return _cofactors_of_invertible(a)
        except numpy.linalg.LinAlgError:
            pass
    singular = is_singular(a)
    smooth = _smooth_cofactors(a, singular)
    invertible = np.where(singular, identity_like(a), a)
    return with_value(smooth, np.where(singular, smooth, _cofactors_of_invertible(invertible)))


@rule(lambda g, a: chain(_each(g), conjugated(_cofactors(a))))
def _determinant(xp: Any, a: Any) -> Any:
    return lapack(xp, "det", a)


@primitive(numpy.linalg.det)
def det(a: ArrayLike) -> Any:
    check_square(a)
    return _determinant(floating(a))


def _pull_logarithm(g: Any, a: Any, out: Any) -> Any:
    """The sign is the exponential of the imaginary part of the logarithm."""
    of_sign, of_size = g
    terms = [] if of_size is None else [of_size]
    if of_sign is not None and a.dtype.kind == "c":
        terms.append((of_sign * conjugated(out[0])).imag * 1j)
    return chain(_each(total(terms)), adjoint(inverse_or_nan(a))) if terms else None


@rule(_pull_logarithm)
def _sign_and_logarithm(xp: Any, a: Any) -> Any:
    return lapack(xp, "slogdet", a)


@primitive(numpy.linalg.slogdet)
def slogdet(a: ArrayLike) -> Any:
    check_square(a)
    return SlogdetResult(*_sign_and_logarithm(floating(a)))
