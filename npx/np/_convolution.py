"""Convolving and correlating sequences."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.device import CPU
from npx._core.elementwise import conjugated
from npx._core.routine import ONE_PASS, primitive
from npx._core.rules import kernel, rule
from npx._core.views import viewed

# Bounds the memory that the products would take if they were not fused with their sum.
_PRODUCTS_AT_ONCE = 1 << 27


def _spans(long: int, short: int) -> dict[str, tuple[int, int]]:
    """Where each mode's result starts in the full convolution, and its length."""
    return {"valid": (short - 1, long - short + 1), "same": ((short - 1) // 2, long), "full": (0, long + short - 1)}


def _piece(a: Any, start: int, stop: int) -> Any:
    """`a[start:stop]` of a sequence that goes on with zeros at both ends."""
    if start >= 0 and stop <= len(a):
        return a[start:stop]
    before, after = (np.zeros(max(n, 0), a.dtype, device=a.device) for n in (-start, stop - len(a)))
    return np.concatenate([before, a[max(start, 0) : stop], after])


@kernel
def _on_host(xp: Any, a: Any, v: Any, *, mode: str) -> Any:
    return xp.convolve(a, v, mode)


def _on_gpu(a: Any, v: Any, start: int, stop: int) -> Any:
    """Direct sums. CuPy's own may choose an FFT, which loses small elements and spreads a NaN over all."""
    values, inside = (
        viewed(_piece(x, start, stop), lambda model: numpy.lib.stride_tricks.sliding_window_view(model, len(v)))
        for x in (a, np.ones(len(a), bool, device=a.device))
    )
    step = max(_PRODUCTS_AT_ONCE // len(v), 1)
    sums = [
        np.sum(np.where(inside[k : k + step], values[k : k + step] * v[::-1], False), 1, a.dtype)
        for k in range(0, len(values), step)
    ]
    return sums[0] if len(sums) == 1 else np.concatenate(sums)


def _pull(g: Any, other: Any, start: int, length: int) -> Any:
    return _convolution(g, conjugated(other[::-1]), start=len(other) - 1 - start, length=length)


@rule(
    lambda g, v, a_shape, start: _pull(g, v, start, *a_shape),
    lambda g, a, v_shape, start: _pull(g, a, start, *v_shape),
)
def _convolution(a: Any, v: Any, *, start: int, length: int) -> Any:
    """A span of the full convolution, which costs its length times that of the shorter operand."""
    a, v = (a, v) if len(a) >= len(v) else (v, a)
    first, stop = start - len(v) + 1, start + length
    if a.device is not CPU:
        return _on_gpu(a, v, first, stop)
    for mode, span in _spans(len(a), len(v)).items():
        if span == (start, length):
            return _on_host(a, v, mode=mode)
    if length >= len(a):
        return _on_host(a, v, mode="full")[start:stop]
    return _on_host(_piece(a, first, stop), v, mode="valid")


def _in_mode(a: Any, v: Any, mode: Any, late: bool = False) -> Any:
    """`late` takes the later of the two centres that an even length gives."""
    mode = ("valid", "same", "full")[len(numpy.convolve([1, 1], [1, 1], mode)) - 1]  # NumPy reads the mode
    short, long = sorted((len(a), len(v)))
    start, length = (short // 2, long) if late and mode == "same" else _spans(long, short)[mode]
    dtype = np.result_type(a, v)
    return _convolution(a.astype(dtype, copy=False), v.astype(dtype, copy=False), start=start, length=length)


def _check(a: Any, v: Any) -> None:
    for name, x in (("a", a), ("v", v)):
        if not x.size:
            raise ValueError(f"{name} cannot be empty")
        if x.ndim != 1:
            raise ValueError(f"object {'too deep' if x.ndim else 'of too small depth'} for desired array")


@primitive(numpy.convolve, reach=ONE_PASS)
def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> Any:
    a, v = np.atleast_1d(a, v)
    _check(a, v)
    return _in_mode(a, v, mode)


@primitive(numpy.correlate, reach=ONE_PASS)
def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> Any:
    _check(a, v)
    return _in_mode(a, conjugated(v[::-1]), mode, late=len(v) > len(a))
