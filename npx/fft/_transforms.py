"""The three discrete Fourier transforms that all the others are made of, and their adjoints."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.rules import rule
from npx._kernels import settings
from npx._kernels.space import Shape, memory_order
from npx.np._axes import along, sliced

OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
"""The `norm` with which the transform in the other direction has the same factor."""


def _transformed(xp: Any, name: str, a: Any, lengths: Shape, axes: Shape, norm: str) -> Any:
    """One of the n-dimensional functions, on a raw buffer. The result has its axes in the same order in memory."""
    order = memory_order(a.strides) if not a.flags.c_contiguous else None
    if order is not None:
        a, axes = a.transpose(order), tuple(map(order.index, axes))
    if not a.size:  # padding makes zeros, and NumPy knows their shape and type
        made = xp.asarray(getattr(numpy.fft, name)(numpy.zeros(a.shape, a.dtype), lengths, axes, norm))
    elif xp is not numpy or a.size < settings.large:
        made = getattr(xp.fft, name)(a, s=lengths, axes=axes, norm=norm)
    else:
        import scipy.fft

        # Threads share out whole rows, so their number changes no bit.
        made = getattr(scipy.fft, name)(a, lengths, axes, norm, workers=settings.threads)
    made = xp.ascontiguousarray(made)
    return made if order is None else made.transpose([order.index(k) for k in range(a.ndim)])


def _resized(g: Any, shape: Shape) -> Any:
    """The adjoint of cropping is padding with zeros, and the other way round."""
    common = tuple(slice(min(pair)) for pair in zip(g.shape, shape))
    if all(have >= wanted for have, wanted in zip(g.shape, shape)):
        return g if g.shape == shape else g[common]
    padded = np.zeros(shape, g.dtype)
    padded[common] = g[common]
    return padded


def _multiplicities(half: Any, n: int, axis: int) -> Any:
    """How often each term of half a spectrum occurs in the whole: twice, but for frequencies 0 and n / 2."""
    counts = np.full(n // 2 + 1, 2, numpy.finfo(half.dtype).dtype)
    counts[:: n // 2 if n % 2 == 0 else n] = 1
    return along(counts, axis, half.ndim)


def _pull_complex(g: Any, a_shape: Shape, lengths: Shape, axes: Shape, norm: str, inverse: bool) -> Any:
    return _resized(
        complex_to_complex(g, lengths=lengths, axes=axes, norm=OPPOSITE[norm], inverse=not inverse), a_shape
    )


@rule(_pull_complex)
def complex_to_complex(xp: Any, a: Any, *, lengths: Shape, axes: Shape, norm: str, inverse: bool) -> Any:
    """Over distinct axes. The operand may be real."""
    return _transformed(xp, "ifftn" if inverse else "fftn", a, lengths, axes, norm)


def _pull_real(g: Any, a_shape: Shape, n: int, axis: int, norm: str) -> Any:
    return _resized(half_to_real(g / _multiplicities(g, n, axis), n=n, axis=axis, norm=OPPOSITE[norm]), a_shape)


@rule(_pull_real)
def real_to_half(xp: Any, a: Any, *, n: int, axis: int, norm: str) -> Any:
    return _transformed(xp, "rfftn", a, (n,), (axis,), norm)


def _pull_half(g: Any, a_shape: Shape, n: int, axis: int, norm: str) -> Any:
    return _resized(real_to_half(g, n=n, axis=axis, norm=OPPOSITE[norm]) * _multiplicities(g, n, axis), a_shape)


@rule(_pull_half)
def half_to_real(xp: Any, a: Any, *, n: int, axis: int, norm: str) -> Any:
    if xp is not numpy and a.dtype.kind == "c":
        # NumPy ignores the imaginary parts at frequencies 0 and n / 2; cuFFT's result is undefined unless they are 0.
        a = a.copy("K")
        a.imag[sliced(axis, 0, n // 2 + 1, n // 2 if n % 2 == 0 else n)] = 0
    return _transformed(xp, "irfftn", a, (n,), (axis,), norm)
