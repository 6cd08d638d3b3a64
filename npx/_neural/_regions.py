"""Pooling over regions of interest.

Each region works on its own window of the image, so the sizes of those windows are read on the host.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy

from npx import np
from npx._neural._checks import Checks
from npx._neural._elementwise import rounded_away
from npx._neural._precision import accumulator, narrowed, widened


class _Regions:
    """The checked arguments that all these operators have. Pairs of coordinates are `(y, x)`, with shape `(R, 2)`."""

    def __init__(self, check: Checks, data: Any, rois: Any, spatial_scale: float) -> None:
        given = check.floating(data, "data", shape=("N", "C", "H", "W"))
        if 0 in given.shape[:1] + given.shape[2:]:
            raise check.error("data", f"has shape {given.shape}", "at least one image with at least one pixel")
        self.check, self.dtype, self.data = check, given.dtype, widened(given)
        self.scale = check.number(spatial_scale, "spatial_scale", 0)
        rows = check.floating(rois, "rois", shape=("R", 5), dtype=accumulator(given.dtype)).detach()
        if not np.all(np.isfinite(rows)):
            raise check.error("rois", "holds a NaN or an infinity", "finite numbers")
        self.image = np.maximum(check.indices(rows[:, 0], "rois"), -1)
        check.within(self.image, "rois, as the index of an image,", -1, len(given) - 1, IndexError)
        self.near, self.far = rows[:, 2:0:-1], rows[:, 4:2:-1]

    def steps(self, count: int) -> Any:
        return np.arange(count, dtype=self.data.dtype, device=self.data.device)

    def zeros(self, channels: int, bins: tuple[int, ...]) -> Any:
        return np.zeros((len(self.image), channels, *bins), self.data.dtype, device=self.data.device)

    def covered(self, start: Any, size: Any, bins: int, axis: int, origin: Any = 0) -> tuple[Any, Any]:
        """The first pixel that each of `bins` equal parts touches, and the one after its last, each `(R, bins)`."""
        edges = self.steps(bins + 1) * (size[:, axis, None] / bins) + start
        limit = self.data.shape[2 + axis]
        return np.clip(np.floor(edges[:, :-1]) + origin, 0, limit), np.clip(np.ceil(edges[:, 1:]) + origin, 0, limit)

    def grouped(self, output_dim: int, groups: tuple[int, ...]) -> Any:
        """The data as `(N, output_dim, *groups, H, W)`."""
        n, channels, h, w = self.data.shape
        if channels != output_dim * groups[0] * groups[1]:
            expected = f"{groups[0]} x {groups[1]}, one for each position, for each of {output_dim} output channels"
            raise self.check.error("data", f"has {channels} channels", expected)
        return self.data.reshape(n, output_dim, *groups, h, w)

    def weighted(self, data: Any, rows: Any, columns: Any) -> Any:
        """Sums with weights `rows[r, i, y] * columns[r, j, x]`, over `(N, C, H, W)` or over the result of `grouped`."""
        bins = rows.shape[1], columns.shape[1]
        out = self.zeros(data.shape[1], bins)
        windows = np.stack([self.image, *_support(rows), *_support(columns)], axis=1).tolist()
        for r, (image, top, bottom, left, right) in enumerate(windows):
            if image < 0:
                top = bottom = 0
            window = data[image, ..., top:bottom, left:right]
            down, across = rows[r, :, top:bottom], columns[r, :, left:right]
            if data.ndim == 4:
                out[r] = down @ window @ across.T
                continue
            for axis, count in enumerate(bins, 1):
                if data.shape[axis + 1] != count:
                    window = np.take(window, np.arange(count, device=data.device) * data.shape[axis + 1] // count, axis)
            out[r] = (down[:, None, None] @ window @ across[:, :, None])[..., 0, 0]
        return narrowed(out, self.dtype)


def _support(weights: Any) -> tuple[Any, Any]:
    """For each region, the range of pixels that have a weight in some bin."""
    used = np.any(weights != 0, axis=1)
    return np.argmax(used, axis=1), np.where(np.any(used, axis=1), used.shape[1] - np.argmax(used[:, ::-1], axis=1), 0)


def roi_pooling(data: Any, rois: Any, pooled_size: Any, spatial_scale: float) -> Any:
    """The maximum over each bin of each region: `(N, C, H, W)` to `(R, C, *pooled_size)`.

    A row of `rois` is `(image, x1, y1, x2, y2)`. It gets no gradient, and a negative image marks padding, which gives
    0. The corners, times `spatial_scale`, are rounded and inclusive. With bins of size `b`, bin `i` runs from
    `floor(i * b)` up to, not including, `ceil((i + 1) * b)`. An empty bin gives 0.
    """
    check = Checks("roi_pooling", data, rois)
    regions, bins = _Regions(check, data, rois, spatial_scale), check.integers(pooled_size, "pooled_size", 2, 1)
    x = regions.data
    _, channels, h, w = x.shape
    near = rounded_away(regions.near * regions.scale)
    size = np.maximum(rounded_away(regions.far * regions.scale) - near + 1, 1)
    (top, bottom), (left, right) = (
        [edge.astype(numpy.int64) for edge in regions.covered(0, size, bins[axis], axis, near[:, axis, None])]
        for axis in (0, 1)
    )
    pixels = np.ascontiguousarray(x.detach().reshape(len(x), channels, h * w).transpose(0, 2, 1))
    winners = np.zeros((len(near), *bins, channels), numpy.int64, device=x.device)
    sizes = np.stack([regions.image, np.max(bottom - top, axis=1), np.max(right - left, axis=1)], axis=1)
    for r, (image, height, width) in enumerate(sizes.tolist()):
        if image >= 0 and height and width:
            # A bin smaller than the largest repeats its last row or column.
            ys = np.clip(top[r, :, None] + np.arange(height, device=x.device), 0, np.maximum(bottom[r, :, None] - 1, 0))
            xs = np.clip(left[r, :, None] + np.arange(width, device=x.device), 0, np.maximum(right[r, :, None] - 1, 0))
            taps = (ys[:, None, :, None] * w + xs[:, None]).reshape(*bins, height * width)
            winners[r] = np.take_along_axis(taps, np.argmax(np.take(pixels[image], taps, axis=0), axis=2), 2)
    planes = np.maximum(regions.image, 0)[:, None] * channels + np.arange(channels, device=x.device)
    out = np.take(x, planes[:, :, None, None] * (h * w) + winners.transpose(0, 3, 1, 2))
    filled = (regions.image >= 0)[:, None, None] & (bottom > top)[:, :, None] & (right > left)[:, None]
    return narrowed(np.where(filled[:, None], out, 0), regions.dtype)


def _sample_weights(regions: _Regions, start: Any, size: Any, bins: int, ratio: int, axis: int) -> Any:
    """`(R, bins, pixels)`: bilinear weights are a product over the axes, and so are their means over a grid."""
    pixels = regions.data.shape[2 + axis]
    start, width = start[:, axis, None], size[:, axis, None] / bins
    count = np.full_like(width, ratio) if ratio > 0 else np.maximum(np.ceil(width), 1)
    weights = np.zeros((len(start), bins, pixels), width.dtype, device=width.device)
    for sample in range(ratio if ratio > 0 else int(np.max(count, initial=0))):
        at = start + regions.steps(bins) * width + (sample + 0.5) * width / count
        share = ((sample < count) & (at >= -1) & (at <= pixels)) / count
        weights += share[..., None] * np.maximum(
            1 - abs(np.clip(at, 0, pixels - 1)[..., None] - regions.steps(pixels)), 0
        )
    return weights


def roi_align(
    data: Any,
    rois: Any,
    pooled_size: Any,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Any:
    """The mean of bilinear samples in each bin of each region, with `rois` and the result as in `roi_pooling`.

    The samples are at the centres of `sample_ratio` cells on each axis, or of `ceil(bin size)` if that is not positive.
    Nothing is rounded. `aligned` subtracts 0.5 from the scaled corners; without it a region is at least 1 wide and
    high. Points up to one pixel outside are clamped, and farther ones give 0. With `position_sensitive`, channels
    unpack as `(C, *pooled_size)` and each bin reads its own.
    """
    check = Checks("roi_align", data, rois)
    regions, bins = _Regions(check, data, rois, spatial_scale), check.integers(pooled_size, "pooled_size", 2, 1)
    ratio, x = check.integer(sample_ratio, "sample_ratio"), regions.data
    if position_sensitive:
        x = regions.grouped(max(x.shape[1] // (bins[0] * bins[1]), 1), bins)
    near = regions.near * regions.scale
    size = regions.far * regions.scale - near
    near, size = (near - 0.5, size) if aligned else (near, np.maximum(size, 1))
    return regions.weighted(x, *(_sample_weights(regions, near, size, bins[axis], ratio, axis) for axis in (0, 1)))


def _whole_pixels(regions: _Regions) -> tuple[Any, Any]:
    """R-FCN's near corners and sizes: it rounds before it scales."""
    near = rounded_away(regions.near) * regions.scale
    return near, np.maximum((rounded_away(regions.far) + 1) * regions.scale - near, 0.1)


def psroi_pooling(
    data: Any, rois: Any, spatial_scale: float, output_dim: int, pooled_size: int, group_size: int = 0
) -> Any:
    """R-FCN's position-sensitive average pooling, to `(R, output_dim, pooled_size, pooled_size)`.

    Channels unpack as `(output_dim, group_size, group_size)`, and bin `i` reads group `i * group_size // pooled_size`;
    a `group_size` of 0 means `pooled_size`. `rois` is as in `roi_pooling`, but is rounded before it is scaled.
    """
    check = Checks("psroi_pooling", data, rois)
    regions, bins = _Regions(check, data, rois, spatial_scale), check.integer(pooled_size, "pooled_size", 1)
    groups = check.integer(group_size, "group_size", 0) or bins
    x = regions.grouped(check.integer(output_dim, "output_dim", 1), (groups, groups))
    near, size = _whole_pixels(regions)
    weights = []
    for axis in (0, 1):
        first, last = (edge[..., None] for edge in regions.covered(near[:, axis, None], size, bins, axis))
        pixels = regions.steps(x.shape[4 + axis])
        weights.append(((first <= pixels) & (pixels < last)) / np.maximum(last - first, 1))
    return regions.weighted(x, *weights)


def _neighbours(at: Any, pixels: int) -> tuple[Any, list[tuple[Any, Any]]]:
    """Whether a coordinate is on the image, and the two pixels beside it with their weights."""
    inside = (at >= -0.5) & (at <= pixels - 0.5)
    clamped = np.clip(at, 0, pixels - 1)
    floor = np.floor(np.where(inside, clamped.detach(), 0))
    low, fraction = floor.astype(numpy.int64), clamped - floor
    return inside, [(low, 1 - fraction), (np.minimum(low + 1, pixels - 1), fraction)]


def deformable_psroi_pooling(
    data: Any,
    rois: Any,
    trans: Any,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int = 0,
    sample_per_part: int = 1,
    trans_std: float = 0.0,
    no_trans: bool = False,
) -> Any:
    """`psroi_pooling` with bins that move, each the mean of the bilinear samples that fall on the image.

    `trans` is `(R, 2 * classes, part_size, part_size)`: shifts `(x, y)`, in units of `trans_std` times the region's
    size, for equal runs of output channels. A `part_size` of 0 means `pooled_size`, and `no_trans` ignores `trans`.
    A bin has `sample_per_part` samples on each axis, from its near corner. `data` and `trans` get gradients.
    """
    check = Checks("deformable_psroi_pooling", data, rois, trans)
    regions, bins = _Regions(check, data, rois, spatial_scale), check.integer(pooled_size, "pooled_size", 1)
    groups, channels = check.integer(group_size, "group_size", 1), check.integer(output_dim, "output_dim", 1)
    parts, samples = (
        check.integer(part_size, "part_size", 0) or bins,
        check.integer(sample_per_part, "sample_per_part", 1),
    )
    x, std = regions.grouped(channels, (groups, groups)), check.number(trans_std, "trans_std")
    near, size = (pair.T[:, :, None, None, None] for pair in _whole_pixels(regions))
    step, index = size / bins, np.arange(bins, device=x.device)
    top, left = near[0] - 0.5 + regions.steps(bins)[:, None] * step[0], near[1] - 0.5 + regions.steps(bins) * step[1]
    if not no_trans:
        shifts = check.floating(trans, "trans", shape=(len(regions.image), "2 * classes", parts, parts), dtype=x.dtype)
        classes, odd = divmod(shifts.shape[1], 2)
        if odd or not classes or channels % classes:
            raise check.error("trans", f"has shape {shifts.shape}", f"twice a divisor of {channels} on axis 1")
        part = index * parts // bins
        shifts = std * shifts[:, :, part[:, None], part]
        left = left + np.repeat(shifts[:, 0::2], channels // classes, axis=1) * size[1]
        top = top + np.repeat(shifts[:, 1::2], channels // classes, axis=1) * size[0]

    image, group = regions.image[:, None, None, None], index * groups // bins
    plane = image, np.arange(channels, device=x.device)[:, None, None], group[:, None], group
    rows = [_neighbours(top + k * step[0] / samples, x.shape[-2]) for k in range(samples)]
    columns = [_neighbours(left + k * step[1] / samples, x.shape[-1]) for k in range(samples)]
    total, count = regions.zeros(channels, (bins, bins)), regions.zeros(channels, (bins, bins))
    for (row_inside, ys), (column_inside, xs) in itertools.product(rows, columns):
        inside = row_inside & column_inside & (image >= 0)
        value = sum(x[(*plane, i, j)] * (down * across) for (i, down), (j, across) in itertools.product(ys, xs))
        total, count = total + np.where(inside, value, 0), count + inside
    return narrowed(total / np.maximum(count, 1), regions.dtype)
