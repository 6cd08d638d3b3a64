"""Coordinate grids and logarithmic ranges."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand
from npx._core.array import Array
from npx._core.routine import ONE_PASS, Declaration, composite
from npx.np._axes import along
from npx.np._creation import counting


@composite(numpy.meshgrid, reach=ONE_PASS)
def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [along(x, axis, len(xi)) for x, axis in zip(xi, axes)]
    shaped = grids if sparse else np.broadcast_arrays(*grids)
    return tuple(x.copy() for x in shaped) if copy else shaped


@composite(numpy.logspace)
def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    if np.ndim(base):
        ndim = max(map(np.ndim, (start, stop, base)))
        start, stop, base = (np.array(x, copy=None, ndmin=ndim) for x in (start, stop, base))
        base = np.expand_dims(base, axis)
    powers = np.power(base, np.linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else powers.astype(dtype, copy=False)


@composite(numpy.geomspace)
def geomspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Any:
    if np.any(start == 0) | np.any(stop == 0):
        raise ValueError("Geometric sequence cannot include zero")
    working = numpy.result_type(start.dtype, stop.dtype, 1.0, numpy.dtype(dtype))
    start, stop = start.astype(working, copy=False), stop.astype(working, copy=False)
    # Turned so that it starts on the positive real axis, the path does not cross the logarithm's cut.
    turn = np.sign(start)
    start, stop = start / turn, stop / turn
    points = logspace(np.log10(start), np.log10(stop), num, endpoint, dtype=working)
    if num > 0:
        points[0] = start
    if num > 1 and endpoint:
        points[-1] = stop
    return np.moveaxis(points * turn, 0, axis).astype(working if dtype is None else dtype, copy=False)


class Subscripted:
    """A routine that takes its arguments in square brackets, slices among them."""

    __module__ = "npx.np"

    def __init__(self, name: str, body: Callable[[Any], Any]) -> None:
        theirs = getattr(numpy, name)
        self.__doc__ = theirs.__doc__
        self._declaration = Declaration(
            lambda key, bounds: theirs[key], lambda key, bounds: body(key), "composite", name=name
        )

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):  # it names matrices in the caller's scope
            caller = sys._getframe(1)
            return np.bmat(key, caller.f_locals, caller.f_globals)
        # The choice between NumPy and the body does not look inside slices, so it is shown what they hold.
        parts = key if isinstance(key, tuple | list) else (key,)
        bounds = [(part.start, part.stop, part.step) for part in parts if isinstance(part, slice)]
        return self._declaration((key, bounds), {})

    def __len__(self) -> int:
        return 0

    def __reduce__(self) -> str:
        return self._declaration.name


def range_of(part: slice) -> tuple[Any, Any, Any, bool]:
    """A slice's start, stop and step, and whether that step was imaginary: a number of points, the stop included."""
    start, step = 0 if part.start is None else part.start, 1 if part.step is None else part.step
    counts = numpy.iscomplexobj(step.item() if isinstance(step, Array) else step)
    return start, part.stop, abs(step) if counts else step, counts


def _number(x: Any) -> Any:
    return x.item() if isinstance(x, Array) else x


def _coordinates(start: Any, stop: Any, step: Any, counts: bool, dtype: numpy.dtype) -> Any:
    if counts:
        length = int(step)
        step = (stop - start) / float(length - 1) if length != 1 else 1
    else:
        length = math.ceil((_number(stop) - _number(start)) / _number(step))
    return counting(max(length, 0), dtype) * step + start


def _grid(key: Any, sparse: bool) -> Any:
    ranges = [range_of(part) for part in ([key] if isinstance(key, slice) else key)]
    dtype = numpy.result_type(0, *(getattr(x, "dtype", x) for bounds in ranges for x in bounds[:3]))
    if isinstance(key, slice):
        start, stop, step, counts = ranges[0]
        return _coordinates(start, stop, step, counts, dtype) if counts else np.arange(start, stop, step)
    axes = tuple(along(_coordinates(*bounds, dtype), k, len(ranges)) for k, bounds in enumerate(ranges))
    if sparse:
        return axes
    grid = np.empty((len(axes), *(axis.size for axis in axes)), dtype)
    for k, axis in enumerate(axes):
        grid[k] = axis
    return grid


mgrid = Subscripted("mgrid", lambda key: _grid(key, sparse=False))
ogrid = Subscripted("ogrid", lambda key: _grid(key, sparse=True))
