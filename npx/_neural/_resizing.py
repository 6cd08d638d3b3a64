"""Changing the height and width of channels-first images."""

from __future__ import annotations

import sys
from typing import Any

import numpy

from npx import np
from npx._neural._checks import Checks
from npx._neural._patch_products import convolve_transposed
from npx._neural._precision import narrowed, widened
from npx._neural._windows import Window, images
from npx.np._axes import along

_PARITIES = {"to_even_down": (0, -1), "to_even_up": (0, 1), "to_odd_down": (1, -1), "to_odd_up": (1, 1)}
"""The parity that a size must have, and the step to take if it has the other."""


def _interpolated(x: Any, axis: int, count: int, align_corners: bool) -> Any:
    size, places = x.shape[axis], numpy.arange(count)
    if count == size:
        return x
    if align_corners:
        sources = places * (size - 1) / max(count - 1, 1)
    else:
        sources = numpy.clip((places + 0.5) * size / count - 0.5, 0, size - 1)
    below, above = (
        np.take(x, np.array(rounded(sources), numpy.int64, device=x.device), axis)
        for rounded in (numpy.floor, numpy.ceil)
    )
    fraction = along(np.array(sources % 1, x.dtype, device=x.device), axis, x.ndim)
    return below * (1 - fraction) + above * fraction


def _new_size(check: Checks, mode: str, name: str, size: int, asked: Any, scale: Any) -> int:
    if mode in _PARITIES:
        parity, step = _PARITIES[mode]
        new = size if size % 2 == parity else size + step
    elif mode == "size" and scale is None:
        new = check.integer(asked, name)
    else:
        scale, odd = check.number(scale, f"scale_{name}", 0, sys.maxsize), mode == "odd_scale" and size % 2
        new = int((size - odd) * scale) + odd
    if new < 1:
        raise check.error(f"the new {name}", f"is {new}", "1 or more")
    return new


def bilinear_resize2d(
    data: Any,
    like: Any = None,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: str = "size",
    align_corners: bool = True,
) -> Any:
    """`data`, `(N, C, H, W)`, resized as by PyTorch's bilinear `interpolate`; but corners align by default.

    `mode` chooses the new size:

    - `"size"`: `height` and `width`, or `int(H * scale_height)` and `int(W * scale_width)` where those are given.
    - `"odd_scale"`: by the scales too, but an odd size `n` becomes `int((n - 1) * scale) + 1`.
    - `"like"`: that of the images `like`.
    - `"to_even_down"`, `"to_even_up"`, `"to_odd_down"`, `"to_odd_up"`: the nearest size of that parity.
    """
    check = Checks("bilinear_resize2d", data, like)
    x = images(check, data)
    check.option(mode, "mode", ("size", "odd_scale", "like", *_PARITIES))
    if mode == "like":
        height, width = images(check, like, "like").shape[2:]
    elif like is not None:
        raise check.error("like", f"is given with mode={mode!r}", "mode='like'")
    else:
        height = _new_size(check, mode, "height", x.shape[2], height, scale_height)
        width = _new_size(check, mode, "width", x.shape[3], width, scale_width)
    if (height, width) == x.shape[2:]:
        return x.copy()
    # Columns are gathered one element at a time, so do that while there are fewer rows.
    y = widened(x)
    for axis, count in [(3, width), (2, height)] if height > x.shape[2] else [(2, height), (3, width)]:
        y = _interpolated(y, axis, count, align_corners)
    return narrowed(y, x.dtype)


def _repeated(x: Any, scale: int) -> Any:
    count, channels, height, width = x.shape
    # The gradient of a broadcast operand is a plain sum, where that of `repeat` is a scatter.
    blocks = widened(x)[:, :, :, None, :, None] * np.ones((scale, 1, scale), x.dtype, device=x.device)
    return blocks.reshape(count, channels, height * scale, width * scale)


def _deconvolved(check: Checks, x: Any, weight: Any, scale: int) -> Any:
    channels, taps, pad = x.shape[1], 2 * scale - scale % 2, scale // 2
    w = check.floating(weight, "the weight", shape=(channels, 1, taps, taps), dtype=x.dtype)
    size = x.shape[2] * scale, x.shape[3] * scale
    window = Window(size, x.shape[2:], (taps, taps), (scale, scale), (1, 1), (pad, pad))
    return convolve_transposed(widened(x), widened(w), window=window, groups=max(channels, 1))


def up_sampling(
    *data: Any,
    scale: int,
    sample_type: str,
    num_filter: int = 0,
    multi_input_mode: str = "concat",
    num_args: int | None = None,
    **tuning: Any,
) -> Any:
    """Images `(N, C, H, W)` enlarged `scale` times.

    With `sample_type="nearest"`, pixels are repeated. Further inputs are enlarged to the same size as the first, each
    by a whole factor; `multi_input_mode` then joins their channels (`"concat"`) or adds them (`"sum"`).

    With `"bilinear"`, each channel is deconvolved by the second input, a weight `(C, 1, k, k)` with
    `k = 2*scale - scale % 2`. `num_filter`, unless it is 0, must be `C`.
    """
    check = Checks("up_sampling", *data)
    check.tuning(tuning)
    check.option(multi_input_mode, "multi_input_mode", ("concat", "sum"))
    check.agrees(num_args, "num_args", len(data), "the inputs")
    scale = check.integer(scale, "scale", 1)
    x = images(check, data[0] if data else None)
    if check.option(sample_type, "sample_type", ("nearest", "bilinear")) == "bilinear":
        if len(data) != 2:
            raise check.error("data", f"is {len(data)} arrays", "the images and a weight, with sample_type='bilinear'")
        check.agrees(num_filter or None, "num_filter", x.shape[1], "the channels of data")
        return narrowed(_deconvolved(check, x, data[1], scale), x.dtype)
    size, inputs = (x.shape[2] * scale, x.shape[3] * scale), [(x, scale)]
    for k, each in enumerate(data[1:], 1):
        other = images(check, each, f"data[{k}]", x.dtype)
        check.shape(other, f"data[{k}]", (len(x), x.shape[1] if multi_input_mode == "sum" else "C", "H", "W"))
        factor = size[0] // other.shape[2]
        if (other.shape[2] * factor, other.shape[3] * factor) != size:
            raise check.error(f"data[{k}]", f"has shape {other.shape}", f"images that one whole factor takes to {size}")
        inputs.append((other, factor))
    first, *rest = (_repeated(*pair) for pair in inputs)
    joined = np.concatenate([first, *rest], 1) if rest and multi_input_mode == "concat" else sum(rest, first)
    return narrowed(joined, x.dtype)
