"""Eigenvalues and eigenvectors."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult, EigResult

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.elementwise import conjugated
from npx._core.routine import primitive
from npx._core.rules import rule
from npx.linalg._matrices import (
    adjoint,
    check_square,
    diagonal_matrix,
    diagonal_of,
    epsilon,
    floating,
    lapack,
    onto_triangle,
    total,
)
from npx.linalg._solving import inverse
from npx.linalg._vectors import (
    along_phase,
    inverse_gaps,
    largest_element,
    phase_correction,
    reaches,
    resolution,
    row_mask,
    warn_of_tie,
    with_real_element,
)


def _pull_hermitian(g: Any, out: Any, lower: bool) -> Any:
    (of_values, of_vectors), (values, vectors) = g, out
    terms = [] if of_values is None else [vectors * of_values[..., None, :]]
    if of_vectors is not None:
        factors, tied = inverse_gaps(values)
        if reaches(of_vectors, tied):
            warn_of_tie("eigh", "eigenvalues")
        if vectors.dtype.kind == "c":
            anchors = row_mask(vectors, 0 if lower else values.shape[-1] - 1)
            turning = along_phase(of_vectors, vectors)
            of_vectors = of_vectors + phase_correction("eigh", turning, largest_element(of_vectors), vectors, anchors)
        terms.append(vectors @ (factors * (adjoint(vectors) @ of_vectors)))
    return onto_triangle(total(terms) @ adjoint(vectors), lower)


@rule(_pull_hermitian)
def _hermitian_pairs(xp: Any, a: Any, *, lower: bool) -> Any:
    """LAPACK's reduction leaves the first element of each vector real, or the last if it reads the upper triangle."""
    values, vectors = lapack(xp, "eigh", a, UPLO="L" if lower else "U")
    if xp is not numpy and a.dtype.kind == "c" and a.size:
        vectors, _ = with_real_element(xp, vectors, vectors[..., 0 if lower else -1, :])
    return values, vectors


@rule(lambda g, a, lower: _pull_hermitian((g, None), _hermitian_pairs(a, lower=lower), lower))
def _hermitian_values(xp: Any, a: Any, *, lower: bool) -> Any:
    return lapack(xp, "eigvalsh", a, UPLO="L" if lower else "U")


def _reads_lower(a: Any, triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    check_square(a)
    return triangle.upper() == "L"


@primitive(numpy.linalg.eigh)
def eigh(a: ArrayLike, UPLO: str = "L") -> Any:
    lower = _reads_lower(a, UPLO)
    return EighResult(*_hermitian_pairs(floating(a), lower=lower))


@primitive(numpy.linalg.eigvalsh)
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Any:
    lower = _reads_lower(a, UPLO)
    return _hermitian_values(floating(a), lower=lower)


def _dual_basis(vectors: Any, tied: Any, g: Any) -> Any:
    """The left eigenvectors as columns. A repeated value that lacks vectors makes all of them unreliable."""
    try:
        dual = adjoint(inverse(vectors))
        unbounded = np.any(np.abs(dual.detach()) > epsilon(dual) ** -0.5, -2)
        defective = np.any(tied & unbounded, -1, keepdims=True)
        if not any(reaches(each, defective) for each in g):
            return dual
    except LinAlgError:
        pass
    raise LinAlgError(
        "eig has no derivative here: the matrix is defective, with fewer eigenvectors than its repeated eigenvalue "
        "needs. Use trace, det or matrix_power for a symmetric function of the eigenvalues"
    )


def _pull_general(g: Any, out: Any) -> Any:
    """LAPACK gives each vector unit length, and makes its largest element real."""
    (of_values, of_vectors), (values, vectors) = g, out
    if not values.size:
        return None
    factors, tied = inverse_gaps(values)
    terms, arriving = ([], []) if of_values is None else ([diagonal_matrix(of_values)], [of_values[..., None, :]])
    if of_vectors is not None:
        arriving.append(of_vectors)
        if vectors.dtype.kind == "c":
            anchors = row_mask(vectors, np.argmax(np.abs(vectors.real), -2, keepdims=True))
            turning = along_phase(of_vectors, vectors)
            of_vectors = of_vectors + phase_correction("eig", turning, largest_element(of_vectors), vectors, anchors)
        overlaps = adjoint(vectors) @ of_vectors
        lengthwise = (adjoint(vectors) @ vectors) * diagonal_of(overlaps).real[..., None, :]
        terms.append(conjugated(factors) * (overlaps - lengthwise))
    dual = _dual_basis(vectors, tied, arriving)
    if of_vectors is not None and reaches(arriving[-1], tied):
        warn_of_tie("eig", "eigenvalues")
    return dual @ total(terms) @ adjoint(vectors)


def _check_finite(xp: Any, a: Any) -> None:
    if xp is not numpy and not xp.isfinite(a).all():
        raise LinAlgError("Array must not contain infs or NaNs")


def _comes_real(xp: Any, a: Any, values: Any) -> bool:
    """CuPy's results are always complex. Before 2.5, NumPy's are real if the matrix and every value are."""
    if xp is numpy or a.dtype.kind != "f" or numpy.lib.NumpyVersion(numpy.__version__) >= "2.5.0":
        return False
    return not values.imag.any()


@rule(_pull_general)
def _general_pairs(xp: Any, a: Any) -> Any:
    _check_finite(xp, a)
    values, vectors = lapack(xp, "eig", a)
    if _comes_real(xp, a, values):
        return values.real.copy(), vectors.real.copy()
    if xp is not numpy and a.size:
        # Real parts win among elements of equal size, so a vector that is already in this form stays as it is.
        rows = (xp.abs(vectors) + xp.abs(vectors.real) / 1024).argmax(axis=-2)[..., None, :]
        vectors, _ = with_real_element(xp, vectors, xp.take_along_axis(vectors, rows, -2)[..., 0, :])
    return values, vectors


def _order_of(wanted: Any, values: Any) -> Any:
    """For each of `values`, its position among `wanted`."""
    from scipy.optimize import linear_sum_assignment

    distances = np.abs(values[..., :, None] - wanted[..., None, :]).asnumpy()
    order = numpy.empty(values.shape, numpy.intp)
    for k in numpy.ndindex(values.shape[:-1]):
        order[k] = linear_sum_assignment(distances[k])[1]
    return np.array(order, device=values.device)


def _pull_general_values(g: Any, a: Any, out: Any) -> Any:
    """With the vectors, the iteration may find the values in another order."""
    values, vectors = _general_pairs(a)
    if np.any(np.abs(values.detach() - out.detach()) > resolution(values)):
        g = np.take_along_axis(g, _order_of(out.detach(), values.detach()), -1)
    return _pull_general((g, None), (values, vectors))


@rule(_pull_general_values)
def _general_values(xp: Any, a: Any) -> Any:
    _check_finite(xp, a)
    values = lapack(xp, "eigvals", a)
    return values.real.copy() if _comes_real(xp, a, values) else values


@primitive(numpy.linalg.eig)
def eig(a: ArrayLike) -> Any:
    check_square(a)
    return EigResult(*_general_pairs(floating(a)))


@primitive(numpy.linalg.eigvals)
def eigvals(a: ArrayLike) -> Any:
    check_square(a)
    return _general_values(floating(a))
