"""Dropout, and the random numbers of the operators that draw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from npx import np
from npx._core.device import CPU, Device
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened
from npx.autograd import is_training


def fresh_seed() -> int:
    """One draw from the global stream, so that `np.random.seed` fixes all that is made from it."""
    return int(np.random.randint(1 << 63, dtype=numpy.int64, device=CPU))


def uniform(seed: int | Sequence[int], shape: Sequence[int], device: Device) -> Any:
    """float32 numbers in [0, 1). Unlike the global stream, this generator's runs on many threads and on a GPU."""
    return np.random.default_rng(seed).random(tuple(shape), numpy.float32, device=device)


def thinned(x: Any, kept: Any, p: float) -> Any:
    """`x / (1 - p)` where it is kept, and 0 elsewhere. The tape saves only `kept`."""
    return np.where(kept, x * (1 / (1 - p) if p < 1 else 1.0), 0)


def dropout(data: Any, p: float = 0.5, mode: str = "training", axes: Any = None, **tuning: Any) -> Any:
    """Sets each element to 0 with probability `p`, and scales the rest by `1 / (1 - p)`.

    Outside training mode (see `autograd.record`) it gives a copy of `data`, unless `mode="always"`.
    One mask is shared along `axes`. `np.random.seed` fixes the mask, which is the same on every device.
    """
    check = Checks("dropout", data)
    check.tuning(tuning)
    x, p = check.floating(data, "data"), check.number(p, "p", 0, 1)
    always = check.option(mode, "mode", ("training", "always")) == "always"
    shared = () if axes is None else check.axes(axes, x.ndim)
    if not p or not (always or is_training()):
        return np.positive(x)
    shape = [1 if axis in shared else n for axis, n in enumerate(x.shape)]
    kept = np.asarray(uniform(fresh_seed(), shape, x.device) >= p, device=x.device)
    kept.wait_to_read()  # while pending, it would keep the draws alive, which are four times its size
    return narrowed(thinned(widened(x), kept, p), x.dtype)
