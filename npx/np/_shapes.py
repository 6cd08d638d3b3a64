"""Changing an array's shape."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand
from npx._core.memory import Host
from npx._core.routine import ONE_PASS, composite, viewing
from npx._core.views import axis_order, flags_of, viewed

transpose = permute_dims = viewing(numpy.transpose)
matrix_transpose = viewing(numpy.matrix_transpose)
swapaxes = viewing(numpy.swapaxes, method=True)
moveaxis = viewing(numpy.moveaxis)
rollaxis = viewing(numpy.rollaxis)
expand_dims = viewing(numpy.expand_dims)
squeeze = viewing(numpy.squeeze, method=True)
broadcast_to = viewing(numpy.broadcast_to)
split = viewing(numpy.split)
array_split = viewing(numpy.array_split)
hsplit = viewing(numpy.hsplit)
vsplit = viewing(numpy.vsplit)
dsplit = viewing(numpy.dsplit)


def _reshaped(model: numpy.ndarray, shape: Any, order: Any) -> numpy.ndarray:
    return model.reshape(shape, order=order, copy=False)


@composite(numpy.reshape, reach=ONE_PASS)
def reshape(a: ArrayLike, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if order in ("A", "a"):
        order = "F" if flags_of(a).fnc else "C"
    if not copy:
        try:
            return viewed(a, lambda model: _reshaped(model, shape, order))
        except ValueError:
            if copy is False:
                raise
    return viewed(a.copy(order), lambda model: _reshaped(model, shape, order))


@composite(numpy.ravel, reach=ONE_PASS, method=True)
def ravel(a: ArrayLike, order: Any = "C") -> Any:
    in_order = a.transpose(axis_order(a, order or "C"))
    if flags_of(in_order).c_contiguous:
        return viewed(in_order, Host.ravel)
    flat = np.empty(a.size, a.dtype)  # a copy owns its memory, so that it can be resized
    flat.reshape(in_order.shape)[...] = in_order
    return flat


def _at_least(function: Any) -> Any:
    @composite(function)
    def at_least(*arys: ArrayLike) -> Any:
        made = tuple(viewed(x, function) for x in arys)
        return made[0] if len(made) == 1 else made

    return at_least


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (numpy.atleast_1d, numpy.atleast_2d, numpy.atleast_3d))


@composite(numpy.real)
def real(val: Operand) -> Any:
    return val.real


@composite(numpy.imag)
def imag(val: Operand) -> Any:
    return val.imag
