"""Padding. Each axis in turn gets its borders from the part of the result that is already known."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, holds_arrays
from npx._core.array import asnumpy, ndarray
from npx._core.routine import ONE_PASS, by_hand, composite

Pair = tuple[Any, Any]


def _pairs(given: Any, ndim: int) -> list[Pair]:
    """A value for each side of each axis, from one value, one pair, or either for each axis."""
    if given is None:
        return [(None, None)] * ndim
    values = np.asarray(given) if holds_arrays([given]) else numpy.asarray(given)
    if values.ndim < 3 and values.size <= 2 and values.size and values.shape != (2, 1):
        flat = values.ravel()
        return [(flat[0], flat[-1])] * ndim
    if type(values) is numpy.ndarray:
        return numpy.broadcast_to(values, (ndim, 2)).tolist()
    return [(before, after) for before, after in np.broadcast_to(values, (ndim, 2))]


def _lengths(given: numpy.ndarray, ndim: int) -> list[Pair]:
    lengths = given.round().astype(numpy.intp)
    if (lengths < 0).any():
        raise ValueError("index can't contain negative values")
    return [(int(before), int(after)) for before, after in _pairs(lengths, ndim)]


def _widths(pad_width: Any, ndim: int) -> list[Pair]:
    if type(pad_width) is int and pad_width >= 0:
        return [(pad_width, pad_width)] * ndim
    if isinstance(pad_width, dict):
        listed = [(0, 0)] * ndim
        for axis, width in pad_width.items():
            listed[axis] = width if isinstance(width, tuple | list) else (width, width)
        pad_width = listed
    widths = asnumpy(pad_width)
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    return _lengths(widths, ndim)


def _framed(array: ndarray, widths: list[Pair], make: Callable[..., ndarray]) -> tuple[ndarray, tuple[slice, ...]]:
    """A new array with `array` in its middle, and the key of that."""
    shape = tuple(before + n + after for n, (before, after) in zip(array.shape, widths))
    padded = make(shape, array.dtype, "F" if array.ndim > 1 and array.flags.fnc else "C")
    middle = tuple(slice(before, before + n) for n, (before, _) in zip(array.shape, widths))
    padded[middle] = array
    return padded, middle


# Each of these fills the first `before` and the last `after` places of the first axis of `lines`.


def _constant(lines: ndarray, before: int, after: int, values: Pair) -> None:
    if before:
        lines[:before] = values[0]
    if after:
        lines[-after:] = values[1]


def _edge(lines: ndarray, before: int, after: int) -> None:
    _constant(lines, before, after, (lines[before], lines[-after - 1]))


def _ramp(lines: ndarray, before: int, after: int, ends: Pair) -> None:
    for side, width, end in zip((lines, lines[::-1]), (before, after), ends):
        if width:
            side[:width] = np.linspace(end, side[width, ...], width, endpoint=False, dtype=lines.dtype)


def _statistic(name: str, lines: ndarray, before: int, after: int, lengths: Pair) -> None:
    known = lines[before : len(lines) - after]
    first, last = (len(known) if n is None else min(n, len(known)) for n in lengths)

    def of(part: ndarray) -> Any:
        value = getattr(np, name)(part, axis=0, keepdims=True)
        return np.rint(value) if lines.dtype.kind in "iu" and value.dtype.kind == "f" else value

    leading = of(known[:first])
    _constant(
        lines, before, after, (leading, leading if first == last == len(known) else of(known[len(known) - last :]))
    )


def _periodic(lines: ndarray, before: int, after: int, period: int, spare: int, source: Callable[..., Any]) -> None:
    """Grow the known part by as many whole periods as it holds, less `spare` places, until none is missing."""
    sides, missing = (lines, lines[::-1]), [before, after]
    while any(missing):
        reach = (len(lines) - sum(missing) - spare) // period * period
        for k, side in enumerate(sides):
            if count := min(missing[k], reach):
                side[missing[k] - count : missing[k]] = source(side[missing[k] :], reach, count)
                missing[k] -= count


def _wrap(lines: ndarray, before: int, after: int) -> None:
    _periodic(lines, before, after, len(lines) - before - after, 0, lambda known, reach, n: known[reach - n : reach])


def _mirror(skip: int, lines: ndarray, before: int, after: int, kind: str) -> None:
    """`skip` is 1 if the edge itself is not repeated."""

    def image(known: ndarray, reach: int, count: int) -> Any:
        reflected = known[skip : skip + count][::-1]
        return 2 * known[:1] - reflected if kind == "odd" else reflected

    length = len(lines) - before - after
    if length == 1:
        _edge(lines, before, after)
    else:
        _periodic(lines, before, after, length - skip, skip, image)


_MODES: dict[str, tuple[Any, dict[str, Any]]] = {
    "empty": (None, {}),
    "constant": (_constant, {"constant_values": 0}),
    "edge": (_edge, {}),
    "linear_ramp": (_ramp, {"end_values": 0}),
    "maximum": (partial(_statistic, "max"), {"stat_length": None}),
    "minimum": (partial(_statistic, "min"), {"stat_length": None}),
    "mean": (partial(_statistic, "mean"), {"stat_length": None}),
    "median": (partial(_statistic, "median"), {"stat_length": None}),
    "reflect": (partial(_mirror, 1), {"reflect_type": "even"}),
    "symmetric": (partial(_mirror, 0), {"reflect_type": "even"}),
    "wrap": (_wrap, {}),
}
"""How each mode fills an axis, and its option with the default."""


def _for_each_axis(option: str, value: Any, ndim: int) -> list[Any]:
    if option == "reflect_type":
        return [value] * ndim
    return _lengths(asnumpy(value), ndim) if option == "stat_length" and value is not None else _pairs(value, ndim)


@composite(numpy.pad, reach=ONE_PASS)
def _pad_by_name(array: ArrayLike, pad_width: Any, mode: str = "constant", **kwargs: Any) -> Any:
    widths = _widths(pad_width, array.ndim)
    if mode not in _MODES:
        raise ValueError(f"mode '{mode}' is not supported")
    fill, defaults = _MODES[mode]
    if unknown := kwargs.keys() - defaults.keys():
        raise ValueError(f"unsupported keyword arguments for mode '{mode}': {unknown}")
    padded, middle = _framed(array, widths, np.empty)
    if fill is None:
        return padded
    if not array.size and mode != "constant":
        for axis, (n, width) in enumerate(zip(array.shape, widths)):
            if not n and any(width):
                raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'")
        return padded
    options = [_for_each_axis(name, value, array.ndim) for name, value in {**defaults, **kwargs}.items()]
    if mode in ("maximum", "minimum") and any(0 in lengths for lengths in options[0]):
        raise ValueError("stat_length of 0 yields no value for padding")
    for axis, (before, after) in enumerate(widths):
        if before or after:
            lines = padded[(slice(None),) * (axis + 1) + middle[axis + 1 :]].swapaxes(0, axis)
            fill(lines, before, after, *(option[axis] for option in options))
    return padded


@composite(numpy.pad, shortcut=False)
def _pad_by_function(array: ArrayLike, pad_width: Any, mode: Any, **kwargs: Any) -> Any:
    widths = _widths(pad_width, array.ndim)
    padded, _ = _framed(array, widths, np.zeros)
    for axis, width in enumerate(widths):
        lines = np.moveaxis(padded, axis, -1)
        for index in numpy.ndindex(lines.shape[:-1]):
            mode(lines[index], width, axis, kwargs)
    return padded


@by_hand(numpy.pad, "composite")
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    # A function may use tracked values of its own, so it gets npx arrays however small they are.
    return (_pad_by_function if callable(mode) else _pad_by_name)(array, pad_width, mode, **kwargs)
