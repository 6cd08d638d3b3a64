"""Scaling, normalising and jittering the colours of images."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks
from npx._neural._images import images, in_floats, restored, uniform
from npx._neural._precision import narrowed, widened

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601
# The principal components of ImageNet's RGB values, one a column, and their standard deviations on a scale of 255.
_COMPONENTS = ((-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.8140), (-0.5836, -0.6948, 0.4203))
_DEVIATIONS = (55.46, 4.794, 1.148)


def to_tensor(data: Any) -> Any:
    """To channels-first float32, divided by 255."""
    return np.moveaxis(images("to_tensor", data)[1], -1, -3).astype(numpy.float32, order="C") / 255


def normalize(data: Any, mean: Any = 0, std: Any = 1) -> Any:
    """`(data - mean) / std` on channels-first images, `(C, H, W)` or `(N, C, H, W)`.

    `mean` and `std` are each a number, or one for each channel. Integers give float64.
    """
    check = Checks("image.normalize", data, mean, std)
    given = check.floating(data, "data", ndim=(3, 4))
    x = widened(given)

    def per_channel(value: Any, argument: str) -> Any:
        values = check.floating(value, argument, dtype=x.dtype)
        if values.size != 1:
            check.shape(values, argument, (x.shape[-3],), "one for each channel of channels-first data")
        return values.reshape(-1, 1, 1)

    return narrowed((x - per_channel(mean, "mean")) / per_channel(std, "std"), given.dtype)


def _coloured(name: str, data: Any) -> tuple[Checks, ndarray]:
    check, x = images(name, data)
    if x.shape[-1] not in (1, 3):
        raise check.error("data", f"has shape {x.shape}", "a last axis of 1 or 3 channels")
    return check, x


def _grey(x: Any) -> Any:
    return x if x.shape[-1] == 1 else sum(x[..., k : k + 1] * weight for k, weight in enumerate(_LUMA))


def _brightness(x: Any, factor: float) -> Any:
    return x * factor


def _contrast(x: Any, factor: float) -> Any:
    return x * factor + (1 - factor) * np.mean(_grey(x), axis=(-3, -2), keepdims=True)


def _saturation(x: Any, factor: float) -> Any:
    return x * factor + (1 - factor) * _grey(x)


def _hue(x: Any, turns: float) -> Any:
    """A turn of the colour hexagon keeps each pixel's largest and smallest channel."""
    if x.shape[-1] == 1:
        return x.copy()
    r, g, b = (x[..., k : k + 1] for k in range(3))
    top = np.maximum(np.maximum(r, g), b)
    chroma = top - np.minimum(np.minimum(r, g), b)
    scaled = np.where(r == top, g - b, np.where(g == top, b - r + 2 * chroma, r - g + 4 * chroma))
    sixths = scaled / np.where(chroma == 0, 1, chroma) + 6 * turns
    phase = (sixths + np.array([5, 3, 1], x.dtype, device=x.device)) % 6
    return top - chroma * np.clip(np.minimum(phase, 4 - phase), 0, 1)


def _jittered(name: str, adjust: Callable[[Any, float], Any], data: Any, low: float, high: float) -> Any:
    check, x = (images if adjust is _brightness else _coloured)(name, data)
    low = check.number(low, "min_factor", -1 if adjust is _hue else 0)
    return restored(adjust(in_floats(x), uniform(low, check.number(high, "max_factor", low))), x.dtype)


def random_brightness(data: Any, min_factor: float, max_factor: float) -> Any:
    """Multiplies by a uniform factor between the bounds."""
    return _jittered("random_brightness", _brightness, data, min_factor, max_factor)


def random_contrast(data: Any, min_factor: float, max_factor: float) -> Any:
    """Scales the distance from each image's mean grey by a uniform factor between the bounds."""
    return _jittered("random_contrast", _contrast, data, min_factor, max_factor)


def random_saturation(data: Any, min_factor: float, max_factor: float) -> Any:
    """Scales each pixel's distance from its own grey by a uniform factor between the bounds."""
    return _jittered("random_saturation", _saturation, data, min_factor, max_factor)


def random_hue(data: Any, min_factor: float, max_factor: float) -> Any:
    """Turns the hue by a uniform fraction of the colour circle between the bounds. Both 0 and 1 change nothing."""
    return _jittered("random_hue", _hue, data, min_factor, max_factor)


def random_color_jitter(data: Any, brightness: float, contrast: float, saturation: float, hue: float) -> Any:
    """The four jitters in a random order.

    The first three factors are within the given amounts of 1, and the turn is within `hue` of 0.
    """
    check, x = _coloured("random_color_jitter", data)
    jitters = [
        (_brightness, 1, check.number(brightness, "brightness", 0)),
        (_contrast, 1, check.number(contrast, "contrast", 0)),
        (_saturation, 1, check.number(saturation, "saturation", 0)),
        (_hue, 0, check.number(hue, "hue", 0)),
    ]
    out = x
    for k in np.random.permutation(len(jitters), device="cpu").tolist():
        adjust, neutral, amount = jitters[k]
        if amount:
            out = restored(adjust(in_floats(out), neutral + uniform(-amount, amount)), x.dtype)
    return x.copy() if out is x else out


def _lit(check: Checks, x: ndarray, alpha: Any) -> Any:
    values = in_floats(x)
    weights = check.floating(alpha, "alpha", shape=(3,), dtype=values.dtype)
    if x.shape[-1] == 1:
        return x.copy()
    directions = np.array(numpy.multiply(_COMPONENTS, _DEVIATIONS), values.dtype, device=x.device)
    return restored(values + directions @ weights, x.dtype)


def adjust_lighting(data: Any, alpha: Any) -> Any:
    """AlexNet's lighting change, for values from 0 to 255. Grey images stay as they are.

    It adds `alpha[k]` standard deviations along each of the three principal components of ImageNet's colours.
    """
    return _lit(*_coloured("adjust_lighting", data), alpha)


def random_lighting(data: Any, alpha_std: float = 0.05) -> Any:
    """`adjust_lighting`, with `alpha` drawn from a normal distribution of standard deviation `alpha_std`."""
    check, x = _coloured("random_lighting", data)
    return _lit(check, x, np.random.normal(0, check.number(alpha_std, "alpha_std", 0), 3, device=x.device))
