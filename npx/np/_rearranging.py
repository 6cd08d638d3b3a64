"""Reversing, rotating and rolling."""

from __future__ import annotations

import itertools
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.array import asnumpy, own, read
from npx._core.device import CPU
from npx._core.routine import ONE_PASS, composite, primitive, viewing
from npx._core.rules import rule
from npx._kernels import settings

fliplr = viewing(numpy.fliplr)
flipud = viewing(numpy.flipud)
rot90 = viewing(numpy.rot90)


@composite(numpy.flip)
def flip(m: ArrayLike, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if k in axes else 1) for k in range(m.ndim))]


def _moves(shift: int) -> list[tuple[slice, slice]]:
    """The pieces of one axis: where each comes from and where it goes."""
    if not shift:
        return [(slice(None), slice(None))]
    return [(slice(-shift), slice(shift, None)), (slice(-shift, None), slice(shift))]


@rule(lambda g, shifts: _roll(g, shifts=tuple(-shift for shift in shifts)))
def _roll(a: Any, *, shifts: tuple[int, ...]) -> Any:
    """One shift for each axis, each shorter than its axis."""
    small = a.device is CPU and a.size < settings.large
    source = read(a) if small else a
    rolled = numpy.empty_like(source) if small else np.empty_like(a)
    for pieces in itertools.product(*map(_moves, shifts)):
        origin, goal = zip(*pieces)
        rolled[goal] = source[origin]
    return own(rolled) if small else rolled


@primitive(numpy.roll, reach=ONE_PASS)
def roll(a: ArrayLike, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.ravel(), shift, 0).reshape(a.shape)
    axes = normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)
    pairs = [(shift, axes[0])] if type(shift) is int and len(axes) == 1 else _paired(shift, axes)
    shifts = [0] * a.ndim
    for step, k in pairs:
        shifts[k] = (shifts[k] + int(step)) % max(a.shape[k], 1)
    return _roll(a, shifts=tuple(shifts)) if a.ndim else np.copy(a)


def _paired(shift: Any, axes: tuple[int, ...]) -> Any:
    pairs = numpy.broadcast(asnumpy(shift), axes)
    if pairs.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    return pairs
