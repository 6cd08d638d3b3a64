"""The geometry of a window that slides over the last axes of an array, for convolution and pooling."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from npx import np
from npx._kernels.space import Shape
from npx._neural._checks import Checks

Key = tuple[Any, ...]

_LAYOUTS = {3: ("NCW", "NWC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


class Window(NamedTuple):
    """Along each axis, tap `k` of position `p` reads element `p * stride + k * dilate - pad`, if there is one."""

    size: Shape
    positions: Shape
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    @property
    def is_pointwise(self) -> bool:
        """Whether each position reads its own element and no other."""
        return self.taps == 1 and self.size == self.positions and not any(self.pad) and set(self.stride) == {1}

    def part(self, chosen: Sequence[slice]) -> Window:
        """The window over some of the positions."""
        return self._replace(
            positions=tuple(each.stop - each.start for each in chosen),
            pad=tuple(pad - each.start * stride for pad, each, stride in zip(self.pad, chosen, self.stride)),
        )

    def mirrored(self) -> Window:
        """At a stride of 1, the window through which each element sees its readers, last tap first."""
        pad = tuple(d * (k - 1) - p for k, d, p in zip(self.kernel, self.dilate, self.pad))
        return self._replace(size=self.positions, positions=self.size, pad=pad)

    def patches(self, x: Any, fill: float = 0) -> Any:
        """A view `(*leading, *kernel, *positions)` of `x`, or of a copy padded with `fill`. It is not for the tape."""
        rank = len(self.size)
        x = self._covered(x, fill)
        leading, steps = x.strides[:-rank], x.strides[-rank:]
        strides = [step * n for each in (self.dilate, self.stride) for step, n in zip(steps, each)]
        shape = x.shape[:-rank] + self.kernel + self.positions
        return np.lib.stride_tricks.as_strided(x, shape, (*leading, *strides))

    def shifted(self, x: Any, fill: float = 0) -> Iterator[Any]:
        """For each tap in row-major order, what every position reads."""
        x = self._covered(x, fill)
        along = [
            [slice(tap * d, tap * d + (n - 1) * s + 1, s) for tap in range(k)]
            for n, k, s, d in zip(self.positions, self.kernel, self.stride, self.dilate)
        ]
        return (x[(..., *key)] for key in itertools.product(*along))

    def pairs(self) -> Iterator[tuple[int, Key, Key]]:
        """For each tap that reads more than padding: its number, the positions that do, and their elements."""
        along = [
            [_reach(size, n, s, tap * d - p) for tap in range(k)] for size, n, k, s, d, p in zip(*self, strict=True)
        ]
        for tap, reaches in enumerate(itertools.product(*along)):
            if all(readers.start < readers.stop for readers, _ in reaches):
                readers, elements = zip(*reaches)
                yield tap, (..., *readers), (..., *elements)

    def _covered(self, x: Any, fill: float) -> Any:
        """From the first tap of the first position to the last tap of the last."""
        extent = tuple(
            (n - 1) * s + (k - 1) * d + 1 for n, k, s, d in zip(self.positions, self.kernel, self.stride, self.dilate)
        )
        places, elements = zip(*[_reach(size, n, 1, -p) for size, n, p in zip(self.size, extent, self.pad)])
        inside = x[(..., *elements)]
        shape = x.shape[: -len(extent)] + extent
        if inside.shape == shape:
            return inside
        padded = np.full(shape, fill, x.dtype, device=x.device)
        padded[(..., *places)] = inside
        return padded


def _reach(size: int, count: int, stride: int, first: int) -> tuple[slice, slice]:
    """Which of `count` positions have `first + position * stride` in `range(size)`, and those values."""
    start, stop = max(-(first // stride), 0), min((size - 1 - first) // stride + 1, count)
    if start >= stop:
        return slice(0, 0), slice(0, 0)
    return slice(start, stop), slice(first + start * stride, first + (stop - 1) * stride + 1, stride)


def is_unset(value: Any) -> bool:
    """MXNet writes a shape that is left out as `()` too."""
    return value is None or (isinstance(value, tuple | list) and not value)


def per_axis(check: Checks, value: Any, argument: str, rank: int, default: int) -> Shape:
    """A stride, dilation or padding, whose default is also its least value."""
    return (default,) * rank if is_unset(value) else check.integers(value, argument, rank, default)


def sliding(
    check: Checks, size: Shape, kernel: Shape, stride: Any, dilate: Any, pad: Any, overhang: bool = False
) -> Window:
    """The window at every position that fits the padded input, and with `overhang` at one more for any remainder."""
    rank = len(size)
    stride, dilate = per_axis(check, stride, "stride", rank, 1), per_axis(check, dilate, "dilate", rank, 1)
    pad = per_axis(check, pad, "pad", rank, 0)
    span = tuple(d * (k - 1) + 1 for k, d in zip(kernel, dilate))
    padded = tuple(n + 2 * p for n, p in zip(size, pad))
    if any(a > b for a, b in zip(span, padded)):
        raise check.error("kernel", f"spans {span}", f"at most {padded}, the size of data with its padding")
    positions = tuple((n - k + (s - 1) * overhang) // s + 1 for n, k, s in zip(padded, span, stride))
    return Window(size, positions, kernel, stride, dilate, pad)


def is_channels_last(check: Checks, layout: Any, ndim: int) -> bool:
    return check.option(layout, "layout", (None, *_LAYOUTS[ndim])) == _LAYOUTS[ndim][1]


def channels_first(x: Any, last: bool) -> Any:
    return np.moveaxis(x, -1, 1) if last else x


def laid_out(y: Any, last: bool, dtype: Any) -> Any:
    """A channels-first result in the caller's layout and dtype."""
    return np.moveaxis(y, 1, -1).astype(dtype, order="C") if last else y.astype(dtype, copy=False)


def images(check: Checks, value: Any, argument: str = "data", dtype: Any = None) -> Any:
    """A floating array `(N, C, H, W)` whose images have pixels."""
    x = check.floating(value, argument, shape=("N", "C", "H", "W"), dtype=dtype)
    if not all(x.shape[2:]):
        raise check.error(argument, f"has shape {x.shape}", "a height and a width of at least 1")
    return x
