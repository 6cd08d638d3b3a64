"""The cost volume of optical-flow networks."""

from __future__ import annotations

import itertools
from typing import Any

from npx import np
from npx._neural._checks import Checks
from npx._neural._pooling import window_sums
from npx._neural._precision import narrowed, widened
from npx._neural._windows import images, sliding


def correlation(
    data1: Any,
    data2: Any,
    kernel_size: int = 1,
    max_displacement: int = 1,
    stride1: int = 1,
    stride2: int = 1,
    pad_size: int = 0,
    is_multiply: bool = True,
) -> Any:
    """FlowNet's comparison of two arrays `(N, C, H, W)`, with a channel for each shift `(dy, dx)` of `data2`.

    Shifts are the multiples of `stride2` up to `max_displacement` either way, row-major from the most negative.
    Each value is the mean, over the channels and a square patch of odd `kernel_size`, of the product, or without
    `is_multiply` of the absolute difference. The inputs are padded with `pad_size` zeros, a border of
    `max_displacement + kernel_size // 2` is left out, and every `stride1`-th position of the rest is kept.
    """
    check = Checks("correlation", data1, data2)
    a = images(check, data1, "data1")
    b, dtype = check.floating(data2, "data2", shape=a.shape, dtype=a.dtype), a.dtype
    taps, reach = check.integer(kernel_size, "kernel_size", 1), check.integer(max_displacement, "max_displacement", 0)
    stride, step = check.integer(stride1, "stride1", 1), check.integer(stride2, "stride2", 1)
    pad = check.integer(pad_size, "pad_size", 0)
    if taps % 2 == 0:
        raise check.error("kernel_size", f"is {taps}", "an odd number")
    height, width = size = tuple(n + 2 * (pad - reach) for n in a.shape[2:])
    if min(size) < taps:
        expected = f"a height and a width of at least {taps + 2 * (reach - pad)}, or a larger pad_size"
        raise check.error("data1", f"has shape {a.shape}", expected)
    a, b = (np.pad(widened(x), [(0, 0), (0, 0), (pad, pad), (pad, pad)]) for x in (a, b))
    a, costs = a[:, :, reach : reach + height, reach : reach + width], []
    for top, left in itertools.product(range(reach % step, 2 * reach + 1, step), repeat=2):
        shifted = b[:, :, top : top + height, left : left + width]
        costs.append(np.sum(a * shifted if is_multiply else abs(a - shifted), 1))
    sums = window_sums(np.stack(costs, 1), window=sliding(check, size, (taps, taps), stride, None, None))
    return narrowed(sums / (taps * taps * a.shape[1]), dtype)
