"""Flipping, cropping and resizing channels-last images."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks
from npx._neural._images import images, in_floats, restored, uniform
from npx.np._axes import along

_NEAREST, _BILINEAR = 0, 1


def flip_left_right(data: Any) -> Any:
    """Reverses the order of the columns."""
    return np.flip(images("flip_left_right", data)[1], -2).copy()


def flip_top_bottom(data: Any) -> Any:
    """Reverses the order of the rows."""
    return np.flip(images("flip_top_bottom", data)[1], -3).copy()


def _maybe_flipped(name: str, data: Any, p: float, axis: int) -> Any:
    check, x = images(name, data)
    return (np.flip(x, axis) if check.number(p, "p", 0, 1) > uniform(0, 1) else x).copy()


def random_flip_left_right(data: Any, p: float = 0.5) -> Any:
    """`flip_left_right`, with probability `p`."""
    return _maybe_flipped("random_flip_left_right", data, p, -2)


def random_flip_top_bottom(data: Any, p: float = 0.5) -> Any:
    """`flip_top_bottom`, with probability `p`."""
    return _maybe_flipped("random_flip_top_bottom", data, p, -3)


def crop(data: Any, x: int, y: int, width: int, height: int) -> Any:
    """The window whose first column is `x` and whose first row is `y`. It must lie inside the image."""
    check, image = images("crop", data)
    for names, start, size, limit in (("x width", x, width, image.shape[-2]), ("y height", y, height, image.shape[-3])):
        first, second = names.split()
        if check.integer(start, first, 0) + check.integer(size, second, 1) > limit:
            raise check.error(f"{first} + {second}", f"is {start + size}", f"at most {limit}, the image's {second}")
    return image[..., y : y + height, x : x + width, :].copy()


def _resizable(name: str, data: Any, interp: int) -> tuple[Checks, ndarray]:
    check, x = images(name, data)
    check.option(interp, "interp", (_NEAREST, _BILINEAR))
    if 0 in x.shape[-3:-1]:
        raise check.error("data", f"has shape {x.shape}", "at least one pixel")
    return check, x


def _resampled(x: Any, size: int, axis: int, interp: int) -> Any:
    old, index = x.shape[axis], np.arange(size, device=x.device)
    if interp == _NEAREST:
        return np.take(x, index * old // size, axis)
    at = np.clip((index + 0.5) * (old / size) - 0.5, 0, old - 1)
    low = at.astype(numpy.int64)
    before, after = (in_floats(np.take(x, k, axis)) for k in (low, np.ceil(at).astype(numpy.int64)))
    fraction = along((at - low).astype(before.dtype), x.ndim + axis, x.ndim)
    return before + (after - before) * fraction


def _resized(x: Any, width: int, height: int, interp: int) -> Any:
    if x.shape[-3:-1] == (height, width):
        return x.copy()
    out = _resampled(_resampled(x, height, -3, interp), width, -2, interp)
    return out if interp == _NEAREST else restored(out, x.dtype)


def resize(data: Any, size: Any, keep_ratio: bool = False, interp: int = 1) -> Any:
    """To `size`, an int or `(width, height)`. With `keep_ratio`, an int is the new length of the shorter side.

    `interp` is 0 for the nearest pixel, or 1 for bilinear interpolation between pixel centres, without antialiasing.
    """
    check, x = _resizable("resize", data, interp)
    sizes = check.integers(size, "size", 1 if numpy.size(size) == 1 else 2, 1)
    width, height = sizes[0], sizes[-1]
    if keep_ratio and len(sizes) == 1:
        h, w = x.shape[-3:-1]
        width, height = w * width // min(h, w), h * height // min(h, w)
    return _resized(x, width, height, interp)


def _interval(check: Checks, value: Any, argument: str, low: float, high: float) -> tuple[float, float]:
    bounds = tuple(value) if numpy.iterable(value) else ()
    if len(bounds) != 2:
        raise check.error(argument, f"is {value!r}", "a pair of bounds")
    first = check.number(bounds[0], argument, low, high)
    return first, check.number(bounds[1], argument, first, high)


def _shrunk(x: ndarray, width: int, height: int) -> tuple[int, int]:
    """`(width, height)`, scaled down if need be to fit in the image."""
    h, w = x.shape[-3:-1]
    if width <= w and height <= h:
        return width, height
    return (w, max(height * w // width, 1)) if w * height < h * width else (max(width * h // height, 1), h)


def _window(x: ndarray, width: int, height: int, across: float, down: float) -> Any:
    """`across` and `down`, from 0 to 1, choose evenly among the places where the window fits."""
    spare_rows, spare_columns = x.shape[-3] - height, x.shape[-2] - width
    top, left = min(int(down * (spare_rows + 1)), spare_rows), min(int(across * (spare_columns + 1)), spare_columns)
    return x[..., top : top + height, left : left + width, :]


def random_crop(
    data: Any, xrange: Any = (0.0, 1.0), yrange: Any = (0.0, 1.0), *, width: int, height: int, interp: int = 1
) -> Any:
    """A window of `width` by `height` at a random place.

    `xrange` and `yrange` bound that place, as fractions of the room to spare: `(0.5, 0.5)` is the centre. From an image
    that is too small, the largest window of the same proportions is enlarged as by `resize`.
    """
    check, x = _resizable("random_crop", data, interp)
    width, height = check.integer(width, "width", 1), check.integer(height, "height", 1)
    across, down = _interval(check, xrange, "xrange", 0, 1), _interval(check, yrange, "yrange", 0, 1)
    return _resized(_window(x, *_shrunk(x, width, height), uniform(*across), uniform(*down)), width, height, interp)


def random_resized_crop(
    data: Any,
    width: int,
    height: int,
    area: Any = (0.08, 1.0),
    ratio: Any = (3 / 4, 4 / 3),
    interp: int = 1,
    max_trial: int = 10,
) -> Any:
    """A random window, resized to `width` by `height`.

    Its share of the image is uniform in `area`, and its width over its height is log-uniform in `ratio`. If none of
    `max_trial` draws fits in the image, the window is the centre, as in `random_crop`.
    """
    check, x = _resizable("random_resized_crop", data, interp)
    width, height = check.integer(width, "width", 1), check.integer(height, "height", 1)
    shares, ratios = _interval(check, area, "area", 0, 1), _interval(check, ratio, "ratio", 0, math.inf)
    if not ratios[0] or math.isinf(ratios[1]):
        raise check.error("ratio", f"is {ratio!r}", "positive, finite bounds")
    h, w = x.shape[-3:-1]
    for _ in range(check.integer(max_trial, "max_trial", 0)):
        pixels, aspect = uniform(*shares) * h * w, math.exp(uniform(*map(math.log, ratios)))
        columns, rows = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 1 <= columns <= w and 1 <= rows <= h:
            return _resized(_window(x, columns, rows, uniform(0, 1), uniform(0, 1)), width, height, interp)
    return _resized(_window(x, *_shrunk(x, width, height), 0.5, 0.5), width, height, interp)
