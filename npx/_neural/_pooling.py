"""Maxima, sums and means over windows."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy

from npx import np
from npx._core.rules import kernel, rule
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened
from npx._neural._windows import Window, channels_first, images, is_channels_last, laid_out, per_axis, sliding

_MOST_FUSED_TAPS = 32


def _combined(ufunc: Any, x: Any, window: Window, fill: float) -> Any:
    """A small window is one fused step for each tap; a large one is a reduction."""
    if window.taps <= _MOST_FUSED_TAPS:
        return reduce(ufunc, window.shifted(x, fill))
    rank = len(window.size)
    return ufunc.reduce(window.patches(x, fill), tuple(range(-2 * rank, -rank)))


def _zeros(like: Any, size: tuple[int, ...]) -> Any:
    return np.zeros(like.shape[: -len(size)] + size, like.dtype, device=like.device)


@rule(lambda g, window: _spread(g, window=window))
def window_sums(x: Any, *, window: Window) -> Any:
    return _combined(np.add, x, window, 0)


@rule(lambda g, window: window_sums(g, window=window))
def _spread(y: Any, *, window: Window) -> Any:
    x = _zeros(y, window.size)
    for _, readers, elements in window.pairs():
        x[elements] += y[readers]
    return x


@kernel
def _winners(x: Any, maxima: Any, *, window: Window) -> Any:
    """The first tap of each window that holds its maximum, or a NaN. Padding never wins."""
    dtype = numpy.min_scalar_type(window.taps)
    winners = np.zeros(maxima.shape, dtype, device=x.device)
    for tap, readers, elements in reversed(list(window.pairs())):
        values = x[elements]
        winners[readers] = np.where((values == maxima[readers]) | np.isnan(values), dtype.type(tap), winners[readers])
    return winners


@rule(lambda g, winners, window: _from_winners(g, winners, window=window), None)
def _to_winners(y: Any, winners: Any, *, window: Window) -> Any:
    x = _zeros(y, window.size)
    for tap, readers, elements in window.pairs():
        x[elements] += np.where(winners[readers] == tap, y[readers], 0)
    return x


@rule(lambda g, winners, window: _to_winners(g, winners, window=window), None)
def _from_winners(x: Any, winners: Any, *, window: Window) -> Any:
    y = _zeros(x, window.positions)
    for tap, readers, elements in window.pairs():
        y[readers] += np.where(winners[readers] == tap, x[elements], 0)
    return y


@rule(lambda g, x, out, window: _to_winners(g, _winners(x, out, window=window), window=window))
def _window_maxima(x: Any, *, window: Window) -> Any:
    return _combined(np.maximum, x, window, -math.inf)


def _is_global(window: Window) -> bool:
    return window.kernel == window.size and not any(window.pad) and set(window.positions) == {1}


def _maxima(x: Any, window: Window) -> Any:
    if not _is_global(window):
        return _window_maxima(x, window=window)
    # `np.max` would share the gradient between ties.
    rows = x.reshape(*x.shape[:2], window.taps)
    return np.take_along_axis(rows, np.argmax(rows, 2, keepdims=True), 2).reshape(x.shape[:2] + window.positions)


def _sums(x: Any, window: Window) -> Any:
    return np.sum(x, tuple(range(2, x.ndim)), keepdims=True) if _is_global(window) else window_sums(x, window=window)


def _counts(window: Window, with_padding: bool, like: Any) -> Any:
    """How much of each window lies inside the input: a number, if that is all of every one."""
    along = []
    for size, positions, taps, stride, _, pad in zip(*window):
        starts, margin = numpy.arange(positions) * stride - pad, pad * with_padding
        along.append(numpy.maximum(numpy.minimum(starts + taps, size + margin) - numpy.maximum(starts, -margin), 0))
    counts = reduce(numpy.multiply.outer, along)
    return window.taps if counts.min() == window.taps else np.array(counts, like.dtype, device=like.device)


def _window(check: Checks, size: tuple[int, ...], kernel: Any, stride: Any, pad: Any, convention: str) -> Window:
    rank = len(size)
    if kernel is None:
        raise check.error("kernel", "is missing", "the size of the window, or global_pool=True")
    kernel = check.integers(kernel, "kernel", rank, 1)
    if convention != "same":
        return sliding(check, size, kernel, stride, None, pad, overhang=convention == "full")
    if any(per_axis(check, pad, "pad", rank, 0)):
        raise check.error("pad", f"is {pad!r}", "none with pooling_convention='same'")
    stride = per_axis(check, stride, "stride", rank, 1)
    return Window(size, (math.ceil(size[0] / stride[0]),), kernel, stride, (1,), (0,))


def pooling(
    data: Any,
    kernel: Any = None,
    stride: Any = None,
    pad: Any = None,
    pool_type: str = "max",
    pooling_convention: str = "valid",
    global_pool: bool = False,
    cudnn_off: bool = False,
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: str | None = None,
    **tuning: Any,
) -> Any:
    """One value for each window of `data`, `(N, C, *size)`, in 1, 2 or 3 dimensions.

    `kernel`, `stride` and `pad` are one integer or one for each axis. **The stride defaults to 1**, not to the
    kernel. `global_pool` ignores all three and leaves axes of size 1. `layout` may put channels last, as in `"NHWC"`.

    `pool_type` is one of:

    - `"max"`. Padding never wins, and the gradient goes to the first of equal maxima.
    - `"avg"`. It divides by the part of the window inside the padded input, or with `count_include_pad=False`
      by the part inside the input itself.
    - `"sum"`.
    - `"lp"`, which is `sum(x**p) ** (1/p)` for a `p_value` of 1, 2 or 3.

    Each axis of the result has size `1 + (size + 2*pad - kernel) / stride`, rounded down if `pooling_convention`
    is `"valid"` and up if it is `"full"`. `"same"`, for 1-D maxima without `pad`, gives `ceil(size / stride)`.
    """
    check = Checks("pooling", data)
    check.tuning(tuning)
    x = check.floating(data, "data", ndim=(3, 4, 5))
    last, dtype = is_channels_last(check, layout, x.ndim), x.dtype
    check.option(pool_type, "pool_type", ("max", "avg", "sum", "lp"))
    check.option(pooling_convention, "pooling_convention", ("valid", "full", "same"))
    power = int(check.option(p_value, "p_value", (1, 2, 3))) if pool_type == "lp" else 1
    given = f"has shape {x.shape}"
    x = channels_first(x, last)
    if not all(x.shape[2:]):
        raise check.error("data", given, "at least one element along each pooled axis")
    if global_pool:
        kernel, stride, pad, pooling_convention = x.shape[2:], None, None, "valid"
    if pooling_convention == "same" and (x.ndim, pool_type) != (3, "max"):
        raise check.error("pooling_convention", "is 'same'", "'valid' or 'full', except for 1-D max pooling")
    window = _window(check, x.shape[2:], kernel, stride, pad, pooling_convention)
    x = widened(x)
    if pool_type == "max":
        y = _maxima(x, window)
    elif pool_type == "avg":
        y = _sums(x, window) / _counts(window, count_include_pad is None or bool(count_include_pad), x)
    elif power == 1:
        y = _sums(x, window)
    else:
        y = np.sqrt(_sums(x * x, window)) if power == 2 else np.cbrt(_sums(x * x * x, window))
    return laid_out(y, last, dtype)


def _adaptive_means(x: Any, axis: int, count: int) -> Any:
    """Bin `i` runs from `floor(i * size / count)` up to `ceil((i + 1) * size / count)`."""
    size = x.shape[axis]
    if size % count == 0:
        return np.mean(x.reshape(*x.shape[:axis], count, size // count, *x.shape[axis + 1 :]), axis + 1)
    edges = numpy.arange(count + 1) * size
    starts, stops = edges[:-1] // count, -(-edges[1:] // count)
    index = starts + numpy.arange((stops - starts).max())[:, None]
    trailing = (1,) * (x.ndim - axis - 1)
    inside = np.array((index < stops).reshape(index.shape + trailing), device=x.device)
    taken = np.take(x, np.array(numpy.minimum(index, size - 1), device=x.device), axis)
    lengths = np.array((stops - starts).reshape(count, *trailing), x.dtype, device=x.device)
    return np.sum(np.where(inside, taken, 0), axis) / lengths


def adaptive_avg_pooling2d(data: Any, output_size: Any) -> Any:
    """The means of `data`, `(N, C, H, W)`, over a grid of `output_size` bins, as in PyTorch.

    `output_size` is `(height, width)`, or a single size for both. Bins overlap where it does not divide the input.
    """
    check = Checks("adaptive_avg_pooling2d", data)
    x = images(check, data)
    if isinstance(output_size, tuple | list) and len(output_size) == 1:
        output_size = output_size[0]
    height, width = check.integers(output_size, "output_size", 2, 1)
    if height == width == 1:
        return narrowed(np.mean(widened(x), (2, 3), keepdims=True), x.dtype)
    return narrowed(_adaptive_means(_adaptive_means(widened(x), 2, height), 3, width), x.dtype)
