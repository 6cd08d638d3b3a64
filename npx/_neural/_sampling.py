"""Reading images at fractional coordinates: samplers, their grids, and deformable convolution."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._neural._checks import Checks
from npx._neural._convolution import check_filters, operands
from npx._neural._patch_products import with_bias
from npx._neural._precision import accumulator, narrowed, widened
from npx._neural._windows import Window, images, sliding


def _neighbours(coordinate: Any, size: int) -> list[tuple[Any, Any]]:
    """The index and the weight of the pixel on either side, in an image with a border of one pixel all round."""
    # Beyond these bounds both neighbours are in the border. A NaN stays, in the weights alone.
    coordinate = np.where(coordinate < -2, -2, np.where(coordinate > size, size, coordinate))
    below = np.floor(np.fmax(coordinate.detach(), -2))
    fraction, index = coordinate - below, below.astype(numpy.int64)
    return [(np.maximum(index + 1, 0), 1 - fraction), (np.minimum(index + 2, size + 1), fraction)]


def _sampled(x: Any, rows: Any, columns: Any) -> Any:
    """Zero-extended images `(..., H, W, C)` at coordinates `(..., P)`, as `(..., P, C)`."""
    *leading, height, width, channels = x.shape
    bordered = np.zeros((*leading, height + 2, width + 2, channels), x.dtype, device=x.device)
    bordered[..., 1:-1, 1:-1, :] = x
    count = math.prod(leading)
    pixels = bordered.reshape(count * (height + 2) * (width + 2), channels)
    first_rows = np.arange(count, device=x.device).reshape(*leading, 1) * (height + 2)
    across = _neighbours(columns, width)
    a, b, c, d = (
        np.take(pixels, (first_rows + row) * (width + 2) + column, 0) * (row_weight * column_weight)[..., None]
        for row, row_weight in _neighbours(rows, height)
        for column, column_weight in across
    )
    return a + b + c + d


def _on_grid(x: Any, grid: Any) -> Any:
    count, channels, height, width = x.shape
    points = (grid + 1).reshape(count, 2, grid.shape[2] * grid.shape[3])
    rows, columns = points[:, 1] * ((height - 1) / 2), points[:, 0] * ((width - 1) / 2)
    values = _sampled(np.moveaxis(widened(x), 1, -1), rows, columns)
    return np.moveaxis(values.reshape(count, *grid.shape[2:], channels), -1, 1).astype(x.dtype, order="C")


def bilinear_sampler(data: Any, grid: Any, **tuning: Any) -> Any:
    """`data`, `(N, C, H, W)`, interpolated at the points of `grid`, `(N, 2, Ho, Wo)`; the result is `(N, C, Ho, Wo)`.

    A point is x then y, with -1 and 1 at the centres of the edge pixels. The image is zero outside.
    """
    check = Checks("bilinear_sampler", data, grid)
    check.tuning(tuning)
    x = images(check, data)
    return _on_grid(x, check.floating(grid, "grid", shape=(len(x), 2, "Ho", "Wo"), dtype=accumulator(x.dtype)))


def _affine_grid(check: Checks, matrices: Any, target_shape: Any) -> Any:
    height, width = check.integers(target_shape, "target_shape", 2, 1)
    xs, ys = numpy.meshgrid(numpy.linspace(-1, 1, width), numpy.linspace(-1, 1, height))
    points = np.array([xs.ravel(), ys.ravel(), numpy.ones(xs.size)], matrices.dtype, device=matrices.device)
    return (matrices.reshape(-1, 3) @ points).reshape(len(matrices), 2, height, width)


def grid_generator(data: Any, transform_type: str, target_shape: Any = None) -> Any:
    """A grid `(N, 2, H, W)` for `bilinear_sampler`.

    With `"affine"`, `data` is `(N, 6)`: row-major 2 x 3 matrices, applied to `(x, y, 1)` at each pixel of
    `target_shape`, which is `(H, W)`. With `"warp"`, it is a flow `(N, 2, H, W)` in pixels, x then y, which is added
    to each pixel's position.
    """
    check = Checks("grid_generator", data)
    if check.option(transform_type, "transform_type", ("affine", "warp")) == "affine":
        matrices = check.floating(data, "data", shape=("N", 6))
        return narrowed(_affine_grid(check, widened(matrices), target_shape), matrices.dtype)
    flow = check.floating(data, "data", shape=("N", 2, "H", "W"))
    height, width = flow.shape[2:]
    places = np.array(numpy.indices((height, width))[::-1], accumulator(flow.dtype), device=flow.device)
    halves = np.array([[[max(n - 1, 1) / 2]] for n in (width, height)], places.dtype, device=flow.device)
    return narrowed((flow + places) / halves - 1, flow.dtype)


def spatial_transformer(
    data: Any,
    loc: Any,
    target_shape: Any,
    transform_type: str = "affine",
    sampler_type: str = "bilinear",
    **tuning: Any,
) -> Any:
    """`bilinear_sampler(data, grid_generator(loc, "affine", target_shape))`. There are no other types."""
    check = Checks("spatial_transformer", data, loc)
    check.tuning(tuning)
    check.option(transform_type, "transform_type", ("affine",))
    check.option(sampler_type, "sampler_type", ("bilinear",))
    x = images(check, data)
    matrices = check.floating(loc, "loc", shape=(len(x), 6), dtype=accumulator(x.dtype))
    return _on_grid(x, _affine_grid(check, matrices, target_shape))


def _undeformed(window: Window) -> numpy.ndarray:
    """The row and the column that each tap reads at each position, as `(taps, 2, positions)`."""
    taps, positions = (numpy.indices(shape).reshape(2, -1) for shape in (window.kernel, window.positions))
    return (taps.T * window.dilate - window.pad)[..., None] + (positions.T * window.stride).T


def _clamped(coordinate: Any, size: int) -> Any:
    """Past the last pixel's centre it stays there, and outside the image it goes where every sample is 0."""
    return np.where((coordinate < 0) | (coordinate >= size), -2, np.where(coordinate >= size - 1, size - 1, coordinate))


def _deformed_product(x: Any, w: Any, offset: Any, mask: Any = None, *, window: Window, parts: int) -> Any:
    count, channels = x.shape[:2]
    taps, positions = window.taps, window.positions[0] * window.positions[1]
    points = offset.reshape(count, parts, taps, 2, positions) + np.array(_undeformed(window), x.dtype, device=x.device)
    rows, columns = (points[:, :, :, k].reshape(count, parts, taps * positions) for k in range(2))
    if mask is None:
        rows, columns = _clamped(rows, window.size[0]), _clamped(columns, window.size[1])
    samples = _sampled(np.moveaxis(x.reshape(count, parts, channels // parts, *window.size), 2, -1), rows, columns)
    if mask is not None:
        samples = samples * mask.reshape(*rows.shape, 1)
    groups, filters, depth = w.shape
    y = w @ samples.mT.reshape(count, groups, depth, positions)
    return y.reshape(count, groups * filters, *window.positions)


def _deformed(
    check: Checks,
    data: Any,
    offset: Any,
    masks: list[Any],
    weight: Any,
    bias: Any,
    kernel: Any,
    stride: Any,
    dilate: Any,
    pad: Any,
    num_filter: int | None,
    num_group: int,
    num_deformable_group: int,
    no_bias: bool | None,
    layout: str | None,
) -> Any:
    """`masks` holds the mask of a modulated convolution, or nothing."""
    check.option(layout, "layout", (None, "NCHW"))
    x, w, groups, _ = operands(check, data, weight, kernel, num_group, layout, ranks=(4,))
    check_filters(check, x, w, groups, num_filter)
    (count, channels), parts = x.shape[:2], check.integer(num_deformable_group, "num_deformable_group", 1)
    if channels % parts:
        raise check.error("num_deformable_group", f"is {parts}", f"a divisor of the {channels} channels of data")
    bias, dtype = check.bias(bias, no_bias, len(w), x.dtype), accumulator(x.dtype)
    window = sliding(check, x.shape[2:], w.shape[2:], stride, dilate, pad)
    moved = parts * window.taps
    offset = check.floating(offset, "offset", shape=(count, moved * 2, *window.positions), dtype=dtype)
    masks = [check.floating(mask, "mask", shape=(count, moved, *window.positions), dtype=dtype) for mask in masks]
    matrices = widened(w).reshape(groups, len(w) // groups, w.shape[1] * window.taps)
    y = _deformed_product(widened(x), matrices, offset, *masks, window=window, parts=parts)
    return narrowed(with_bias(y, widened(bias)), x.dtype)


def deformable_convolution(
    data: Any,
    offset: Any,
    weight: Any,
    bias: Any = None,
    kernel: Any = None,
    stride: Any = None,
    dilate: Any = None,
    pad: Any = None,
    num_filter: int | None = None,
    num_group: int = 1,
    num_deformable_group: int = 1,
    no_bias: bool | None = None,
    layout: str | None = None,
    **tuning: Any,
) -> Any:
    """A 2-D, channels-first `convolution` in which each tap is moved by `offset` and read by bilinear interpolation.

    `offset` is `(N, G*K*2, Ho, Wo)`, for `G` deformable groups of channels and `K` row-major taps, ordered by group,
    tap, then `(dy, dx)`. A point outside `[0, H) x [0, W)` gives 0; one inside but past the last row or column is
    clamped to it.
    """
    check = Checks("deformable_convolution", data, offset, weight, bias)
    check.tuning(tuning)
    options = kernel, stride, dilate, pad, num_filter, num_group, num_deformable_group, no_bias, layout
    return _deformed(check, data, offset, [], weight, bias, *options)


def modulated_deformable_convolution(
    data: Any,
    offset: Any,
    mask: Any,
    weight: Any,
    bias: Any = None,
    kernel: Any = None,
    stride: Any = None,
    dilate: Any = None,
    pad: Any = None,
    num_filter: int | None = None,
    num_group: int = 1,
    num_deformable_group: int = 1,
    no_bias: bool | None = None,
    layout: str | None = None,
    **tuning: Any,
) -> Any:
    """As `deformable_convolution`, with each sample scaled by `mask`, `(N, G*K, Ho, Wo)`.

    The border differs: the image is extended with zeros before it is interpolated.
    """
    check = Checks("modulated_deformable_convolution", data, offset, mask, weight, bias)
    check.tuning(tuning)
    options = kernel, stride, dilate, pad, num_filter, num_group, num_deformable_group, no_bias, layout
    return _deformed(check, data, offset, [mask], weight, bias, *options)
