"""What the routines on stacks of matrices share: checks, the call to LAPACK or cuSOLVER, and notation."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.linalg import LinAlgError

from npx import np
from npx._core.elementwise import conjugated
from npx._core.rules import kernel
from npx._kernels.cpu import small_matrices


def check_stack(a: Any) -> None:
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")


def check_square(a: Any) -> None:
    check_stack(a)
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")


def check_matrix(a: Any) -> None:
    if a.ndim != 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be two-dimensional")


def floating_type(*arrays: Any) -> numpy.dtype:
    """The dtype of a result: single precision only if every operand has it."""
    for x in arrays:
        if x.dtype.kind not in "biu" and x.dtype.char not in "fdFD":
            raise TypeError(f"array type {x.dtype.name} is unsupported in linalg")
    return numpy.result_type(*[float if x.dtype.kind in "biu" else x.dtype for x in arrays])


def floating(a: Any) -> Any:
    return a if a.dtype.char in "fdFD" else a.astype(floating_type(a))


def lapack(xp: Any, name: str, a: Any, *rest: Any, **options: Any) -> Any:
    """The function of `xp.linalg` on raw buffers. It raises `LinAlgError` on either device."""
    if xp is numpy:
        small = name in ("inv", "solve", "det") and small_matrices.suits(a, *rest)
        return getattr(small_matrices if small else numpy.linalg, name)(a, *rest, **options)
    if not a.size:
        made = getattr(numpy.linalg, name)(numpy.empty(a.shape, a.dtype), *rest, **options)
        return tuple(map(xp.asarray, made)) if isinstance(made, tuple) else xp.asarray(made)
    if name in ("det", "slogdet"):  # they cannot fail, and asking would wait for the device
        return getattr(xp.linalg, name)(a)
    import cupyx

    with cupyx.errstate(linalg="raise"):
        made = getattr(xp.linalg, name)(a, *rest, **options)
    if options.get("mode") == "raw":  # NumPy's other results are in C order
        return made
    return tuple(map(xp.ascontiguousarray, made)) if isinstance(made, tuple) else xp.ascontiguousarray(made)


@kernel
def untracked(xp: Any, a: Any, *, name: str, **options: Any) -> Any:
    """The function of `xp.linalg`, with `a` as a constant."""
    return lapack(xp, name, a, **options)


def epsilon(x: Any) -> float:
    return float(numpy.finfo(x.dtype).eps)


def rounding(x: Any, length: int) -> float:
    """The relative error of a factorisation. In practice it grows as the root of the length, not as its bound does."""
    return 4 * max(length, 16) ** 0.5 * epsilon(x)


def adjoint(a: Any) -> Any:
    return conjugated(a).mT


def skew(a: Any) -> Any:
    """Twice the skew-Hermitian part."""
    return a - adjoint(a)


def identity_like(a: Any) -> Any:
    return np.eye(a.shape[-1], dtype=a.dtype)


def diagonal_of(a: Any) -> Any:
    return np.diagonal(a, 0, -2, -1)


def diagonal_matrix(values: Any) -> Any:
    return np.where(np.eye(values.shape[-1], dtype=bool), values[..., None], 0)


def half_lower(a: Any) -> Any:
    """The lower triangle, with half of the diagonal."""
    return np.tril(a) - diagonal_matrix(diagonal_of(a) / 2)


def mirrored(a: Any) -> Any:
    """The Hermitian matrix that the lower triangle stands for."""
    below = np.tril(a, -1)
    return below + adjoint(below) + diagonal_matrix(diagonal_of(a).real)


def onto_triangle(g: Any, lower: bool) -> Any:
    """From the gradient of a Hermitian matrix, that of the one triangle which was read."""
    folded = half_lower(g + adjoint(g))
    return folded if lower else adjoint(folded)


def reciprocal_or_zero(x: Any, excluded: Any) -> Any:
    return np.where(excluded, 0, 1 / np.where(excluded, 1, x))


def total(terms: list[Any]) -> Any:
    return sum(terms[1:], terms[0])
