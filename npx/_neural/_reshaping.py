"""Operators that reshape, cut, stretch or pad an array."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy

from npx import np
from npx._core.device import Device
from npx._neural._checks import Checks

_INFER, _COPY, _DROP, _COPY_REST, _MERGE, _SPLIT = -1, -2, -3, -4, -5, -6


def _completed(sizes: list[int], total: int) -> list[int] | None:
    """`sizes` with its -1 worked out, or None if they cannot multiply to `total`."""
    known = math.prod(n for n in sizes if n != _INFER)
    if sizes.count(_INFER) == 1 and known:
        sizes = [total // known if n == _INFER else n for n in sizes]
    return sizes if min(sizes, default=0) >= 0 and math.prod(sizes) == total else None


def _decoded(codes: tuple[int, ...], shape: tuple[int, ...]) -> list[int] | None:
    """The sizes that `reshape`'s codes stand for, or None if they do not fit `shape`."""
    sizes: list[int] = []
    axes, entries = list(shape), list(codes)
    while entries:
        code = entries.pop(0)
        wanted = len(axes) if code == _COPY_REST else 2 if code == _MERGE else 1
        taken, axes = axes[:wanted], axes[wanted:]
        if code >= _INFER:
            sizes.append(code)
        elif len(taken) < wanted or (code == _DROP and taken != [1]):
            return None
        elif code in (_COPY, _COPY_REST):
            sizes += taken
        elif code == _MERGE:
            sizes.append(math.prod(taken))
        elif code == _SPLIT:
            parts, entries = _completed(entries[:2], taken[0]), entries[2:]
            if parts is None or len(parts) < 2:
                return None
            sizes += parts
    return _completed(sizes, math.prod(shape))


def reshape(a: Any, newshape: Any, reverse: bool = False, order: str = "C") -> Any:
    """`np.reshape`, with codes that refer to the axes of `a`. The result is a view where that is possible.

    The entries of `newshape` are read with a cursor over those axes. A size, or -1 for an inferred one, advances it by
    one. -2 copies an axis, -3 drops an axis of size 1, -4 copies all that remain, -5 merges two, and `-6, p, q` splits
    one (either part may be -1). 0 is a real zero. `reverse` mirrors both shapes first, and the result afterwards.
    `(2, 3, 4)` with `(-5, -2)` gives `(6, 4)`.
    """
    check = Checks("reshape", a)
    x, codes = check.array(a, "a"), check.integers(newshape, "newshape", numpy.size(newshape), _SPLIT)
    check.option(order, "order", ("C", "F", "A"))
    way = -1 if reverse else 1
    sizes = _decoded(codes[::way], x.shape[::way])
    if sizes is None:
        raise check.error("newshape", f"is {codes}", f"sizes and codes that fit shape {x.shape}, with one -1 at most")
    return np.reshape(x, sizes[::way], order=order)


def _span(check: Checks, side: str, begin: Any, end: Any, ndim: int) -> tuple[int, int]:
    first = 0 if begin is None else check.integer(begin, f"{side}_begin")
    last = ndim if end is None else check.integer(end, f"{side}_end")
    first, last = first + ndim * (first < 0), last + ndim * (last < 0)
    if not 0 <= first <= last <= ndim:
        raise check.error(f"{side}_begin:{side}_end", f"is {begin}:{end}", f"a range within the {ndim} axes of {side}")
    return first, last


def reshape_like(
    lhs: Any,
    rhs: Any,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Any:
    """`lhs` with `lhs.shape[lhs_begin:lhs_end]` replaced by `rhs.shape[rhs_begin:rhs_end]`; a view where possible."""
    check = Checks("reshape_like", lhs, rhs)
    x, like = check.array(lhs, "lhs"), check.array(rhs, "rhs")
    first, last = _span(check, "lhs", lhs_begin, lhs_end, x.ndim)
    old, new = x.shape[first:last], like.shape[builtins.slice(*_span(check, "rhs", rhs_begin, rhs_end, like.ndim))]
    if math.prod(old) != math.prod(new):
        raise check.error("rhs", f"gives the sizes {new}", f"as many elements as in {old}, from lhs")
    return x.reshape(x.shape[:first] + new + x.shape[last:])


def broadcast_like(lhs: Any, rhs: Any, lhs_axes: Any = None, rhs_axes: Any = None) -> Any:
    """A copy of `lhs` broadcast to `rhs.shape`, or with only `lhs_axes[i]` stretched to `rhs.shape[rhs_axes[i]]`."""
    check = Checks("broadcast_like", lhs, rhs)
    x, like = check.array(lhs, "lhs"), check.array(rhs, "rhs")
    shape = like.shape
    if (lhs_axes is None) != (rhs_axes is None):
        raise check.error("lhs_axes", f"is {lhs_axes} and rhs_axes is {rhs_axes}", "both or neither")
    if lhs_axes is not None:
        stretched = check.axes(lhs_axes, x.ndim, "lhs_axes")
        sources = check.integers(rhs_axes, "rhs_axes", len(stretched))
        sizes = {
            axis: like.shape[check.axis(source, like.ndim, "rhs_axes")] for axis, source in zip(stretched, sources)
        }
        shape = tuple(sizes.get(axis, size) for axis, size in enumerate(x.shape))
    check.broadcasts(x, "lhs", shape)
    return np.broadcast_to(x, shape).copy()


def arange_like(
    data: Any,
    start: float = 0.0,
    step: float = 1.0,
    repeat: int = 1,
    ctx: Device | str | None = None,
    axis: int | None = None,
) -> Any:
    """Element `i` is `start + step * (i // repeat)`, in the dtype of `data`.

    The result is shaped like `data`, or is 1-D of length `data.shape[axis]`. It is on `ctx`, or else beside `data`.
    """
    check = Checks("arange_like", data)
    x = check.real(data, "data")
    shape = x.shape if axis is None else (x.shape[check.axis(axis, x.ndim)],)
    start, step, repeat = check.number(start, "start"), check.number(step, "step"), check.integer(repeat, "repeat", 1)
    counts = np.arange(math.prod(shape), device=x.device if ctx is None else ctx) // repeat
    return (start + step * counts).astype(x.dtype).reshape(shape)


def batch_flatten(data: Any) -> Any:
    """`data` reshaped to `(N, -1)`; a view where possible."""
    check = Checks("batch_flatten", data)
    x = check.array(data, "data")
    check.at_least(x, "data", 1)
    return x.reshape(len(x), math.prod(x.shape[1:]))


def shape_array(data: Any) -> Any:
    """The shape of `data`, as an int64 array on its device."""
    x = Checks("shape_array", data).array(data, "data")
    return np.array(x.shape, numpy.int64, device=x.device)


def slice(data: Any, begin: Any, end: Any, step: Any = ()) -> Any:
    """A copy of `data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`. Entries may be None or negative."""
    check = Checks("slice", data)
    x = check.array(data, "data")

    def entries(value: Any, argument: str) -> list[int | None]:
        return [n if n is None else check.integer(n, argument) for n in (value if numpy.iterable(value) else [value])]

    starts, stops = entries(begin, "begin"), entries(end, "end")
    steps = (step is not None and entries(step, "step")) or [None] * len(starts)
    if len(starts) > x.ndim:
        raise check.error("begin", f"is {begin!r}", f"at most {x.ndim} entries, one for each axis of data")
    if len(stops) != len(starts):
        raise check.error("end", f"is {end!r}", f"{len(starts)} entries, as in begin")
    if len(steps) != len(starts) or 0 in steps:
        raise check.error("step", f"is {step!r}", f"{len(starts)} entries, as in begin, and no zero")
    return x[(*map(builtins.slice, starts, stops, steps), ...)].copy()


def slice_like(data: Any, shape_like: Any, axes: Any = ()) -> Any:
    """A copy of `data` with `axes` (by default all) cut from 0 to the size of `shape_like` on the same axis."""
    check = Checks("slice_like", data, shape_like)
    x, like = check.array(data, "data"), check.array(shape_like, "shape_like")
    chosen = check.axes(axes, x.ndim)
    if not chosen:
        chosen = tuple(range(check.array(like, "shape_like", ndim=x.ndim).ndim))
    if any(axis >= like.ndim or like.shape[axis] > x.shape[axis] for axis in chosen):
        raise check.error("shape_like", f"has shape {like.shape}", f"at most the sizes {x.shape} on axes {chosen}")
    return x[(*(builtins.slice(like.shape[axis] if axis in chosen else None) for axis in range(x.ndim)), ...)].copy()


def slice_channel(data: Any, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> list[Any]:
    """A list of copies of `num_outputs` equal parts. `squeeze_axis` removes `axis` from parts of size 1."""
    check = Checks("slice_channel", data)
    x, count = check.array(data, "data"), check.integer(num_outputs, "num_outputs", 1)
    axis = check.axis(axis, x.ndim)
    size = x.shape[axis]
    if size % count:
        raise check.error("num_outputs", f"is {count}", f"a divisor of {size}, the size of axis {axis}")
    if squeeze_axis and size != count:
        raise check.error("num_outputs", f"is {count}", f"{size}, because squeeze_axis needs parts of size 1")
    return [(part.squeeze(axis) if squeeze_axis else part).copy() for part in np.split(x, count, axis)]


def pad(data: Any, mode: str, pad_width: Any, constant_value: float = 0) -> Any:
    """`np.pad` with `mode` one of `"constant"`, `"edge"` and `"reflect"`.

    `pad_width` is flat: before and after for axis 0, then for axis 1, and so on.
    """
    check = Checks("pad", data)
    x = check.array(data, "data")
    check.at_least(x, "data", 1)
    check.option(mode, "mode", ("constant", "edge", "reflect"))
    flat = check.integers(pad_width, "pad_width", 2 * x.ndim, 0)
    widths = list(zip(flat[::2], flat[1::2]))
    if mode == "constant":
        if constant_value == constant_value:  # NaN is a fair filling too
            check.number(constant_value, "constant_value")
        return np.pad(x, widths, constant_values=constant_value)
    if any(any(pair) and not size for pair, size in zip(widths, x.shape)):
        raise check.error("data", f"has shape {x.shape}", f"elements to repeat on each axis that mode {mode!r} pads")
    return np.pad(x, widths, mode)


def depth_to_space(data: Any, block_size: int) -> Any:
    """`(N, b*b*C, H, W)` to `(N, C, H*b, W*b)`.

    Channels unpack as (block row, block column, `C`), unlike in PyTorch's `pixel_shuffle`.
    """
    check = Checks("depth_to_space", data)
    x, b = check.array(data, "data", shape=("N", "C", "H", "W")), check.integer(block_size, "block_size", 1)
    n, depth, h, w = x.shape
    c, rest = divmod(depth, b * b)
    if rest:
        raise check.error("data", f"has {depth} channels", f"a multiple of {b * b}, the square of block_size")
    return x.reshape(n, b, b, c, h, w).transpose(0, 3, 4, 1, 5, 2).copy().reshape(n, c, h * b, w * b)


def space_to_depth(data: Any, block_size: int) -> Any:
    """`(N, C, H*b, W*b)` to `(N, b*b*C, H, W)`: the inverse of `depth_to_space`."""
    check = Checks("space_to_depth", data)
    x, b = check.array(data, "data", shape=("N", "C", "H", "W")), check.integer(block_size, "block_size", 1)
    n, c, h, w = x.shape
    if h % b or w % b:
        raise check.error("data", f"has shape {x.shape}", f"a height and a width that are multiples of {b}")
    h, w = h // b, w // b
    return x.reshape(n, c, h, b, w, b).transpose(0, 3, 5, 1, 2, 4).copy().reshape(n, b * b * c, h, w)


def khatri_rao(*args: Any) -> Any:
    """The Kronecker product, column by column, of matrices with the same number of columns."""
    check = Checks("khatri_rao", *args)
    if not args:
        raise check.error("args", "is empty", "at least one matrix", TypeError)
    first = check.array(args[0], "args[0]", ndim=2)
    columns = first.shape[1]
    others = [check.array(x, f"args[{k}]", shape=(None, columns)) for k, x in enumerate(args[1:], 1)]
    out = first if others else first.copy()
    for x in others:
        out = (out[:, None] * x).reshape(len(out) * len(x), columns)
    return out
