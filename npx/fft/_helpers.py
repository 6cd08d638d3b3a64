"""Sample frequencies, and moving the zero frequency to the centre."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand
from npx._core.routine import ONE_PASS, composite


def _shifted(x: Any, axes: Any, direction: int) -> Any:
    axes = tuple(range(x.ndim) if axes is None else axes if numpy.iterable(axes) else [axes])
    return np.roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


@composite(numpy.fft.fftshift, reach=2 * ONE_PASS)
def fftshift(x: ArrayLike, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


@composite(numpy.fft.ifftshift, reach=2 * ONE_PASS)
def ifftshift(x: ArrayLike, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)


def _spacing(n: Any, d: Any) -> Any:
    if not isinstance(n, int | numpy.integer):
        raise ValueError("n should be an integer")
    return 1.0 / (n * d)


@composite(numpy.fft.fftfreq)
def fftfreq(n: Any, d: Operand = 1.0, device: Any = None) -> Any:
    spacing = _spacing(n, d)
    cycles = np.empty(n, int)
    cycles[: (n + 1) // 2] = np.arange((n + 1) // 2)
    cycles[(n + 1) // 2 :] = np.arange(-(int(n) // 2), 0)
    return cycles * spacing


@composite(numpy.fft.rfftfreq)
def rfftfreq(n: Any, d: Operand = 1.0, device: Any = None) -> Any:
    spacing = _spacing(n, d)
    return np.arange(n // 2 + 1) * spacing
