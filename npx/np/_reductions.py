"""Sums, products, extremes and truth tests over axes."""

from __future__ import annotations

import math
import operator
from functools import cache
from typing import Any

import numpy

from npx import np
from npx._core import faults
from npx._core.arguments import ArrayLike, Operand, Out
from npx._core.elementwise import chain, conjugated
from npx._core.folding import FOLD_REACH, fold
from npx._core.routine import composite, primitive
from npx._core.rules import kernel, rule
from npx._core.ufunc import ufunc
from npx._kernels.cpu import scans
from npx._kernels.space import Shape
from npx.np._axes import axes_of, with_kept_axes


def _product_of_others(rows: Any) -> Any:
    """For each element, the product of the rest of its row: by halving, so nothing is divided."""
    length = rows.shape[-1]
    if length < 2:
        return np.ones_like(rows)
    if length % 2:
        rows = np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1)
    left, right = np.split(rows, 2, axis=-1)
    outside = _product_of_others(left * right)
    return np.concatenate([outside * right, outside * left], axis=-1)[..., :length]


def _pull_product(g: Any, a: Any, axes: Shape, keepdims: bool) -> Any:
    last = tuple(range(a.ndim - len(axes), a.ndim))
    moved = np.moveaxis(a, axes, last)
    kept = moved.shape[: a.ndim - len(axes)]
    others = _product_of_others(moved.reshape(*kept, math.prod(moved.shape[len(kept) :])))
    return chain(with_kept_axes(g, axes, keepdims), conjugated(np.moveaxis(others.reshape(moved.shape), last, axes)))


def _pull_extreme(g: Any, a: Any, out: Any, axes: Shape, keepdims: bool) -> Any:
    """Ties share the gradient equally."""
    best = with_kept_axes(out, axes, keepdims)
    wins = (a == best) | (np.isnan(a) & np.isnan(best))
    return np.where(wins, with_kept_axes(g, axes, keepdims) / np.sum(wins, axes, g.real.dtype, keepdims=True), 0)


def _fold(a: Any, *, function: ufunc, axes: Shape, dtype: numpy.dtype, keepdims: bool) -> Any:
    return fold(function, a, axes, dtype, keepdims)


_FOLDS: dict[Any, Any] = {
    numpy.add: rule(lambda g, axes, keepdims: with_kept_axes(g, axes, keepdims))(_fold),
    numpy.multiply: rule(_pull_product)(_fold),
    **dict.fromkeys([numpy.maximum, numpy.minimum, numpy.fmax, numpy.fmin], rule(_pull_extreme)(_fold)),
    **dict.fromkeys([numpy.logical_and, numpy.logical_or, numpy.logical_xor], kernel(_fold)),
    **dict.fromkeys([numpy.bitwise_and, numpy.bitwise_or, numpy.bitwise_xor], kernel(_fold)),
}


@cache
def _accumulator(function: numpy.ufunc, given: numpy.dtype, asked: numpy.dtype | None) -> numpy.dtype:
    return function.reduce(numpy.zeros(1, given), dtype=asked, keepdims=True).dtype


def reduced(
    function: ufunc, a: Any, axis: Any, dtype: Any, keepdims: Any, initial: Any = None, where: Any = True
) -> Any:
    """`function.reduce`, or `NotImplemented` if no kernel folds with that function or into that dtype."""
    dtype = None if dtype is None else numpy.dtype(dtype)
    if function._numpy not in _FOLDS or (dtype is not None and dtype.kind not in "biufc"):
        return NotImplemented
    axes, keepdims = axes_of(axis, a.ndim), bool(keepdims)
    dtype = _accumulator(function._numpy, a.dtype, dtype)
    if initial is not None:
        initial = initial.astype(dtype) if isinstance(initial, np.ndarray) else dtype.type(initial)
    if where is not True:
        if initial is None and function.identity is None:
            raise ValueError(
                f"reduction operation '{function.__name__}' does not have an identity, "
                "so to use a where mask one has to specify 'initial'"
            )
        neutral = initial if function.identity is None else numpy.array(function.identity).astype(dtype)
        a = np.where(np.broadcast_to(where, a.shape), a.astype(dtype, copy=False), neutral)
    if initial is not None and 0 in (a.shape[axis] for axis in axes):
        return reduced(np.add, a, axes, dtype, keepdims) + initial
    folded = _FOLDS[function._numpy](a, function=function, axes=axes, dtype=dtype, keepdims=keepdims)
    return folded if initial is None else function(folded, initial)


@primitive(numpy.sum, method=True, reach=FOLD_REACH)
def sum(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Any:
    return reduced(np.add, a, axis, dtype, keepdims, initial, where)


@primitive(numpy.prod, method=True, reach=FOLD_REACH)
def prod(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Any:
    return reduced(np.multiply, a, axis, dtype, keepdims, initial, where)


def _extreme(function: Any, name: str, method: bool) -> Any:
    @primitive(function, method=method, reach=FOLD_REACH)
    def extreme(
        a: ArrayLike,
        axis: Any = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Any:
        return reduced(getattr(np, name), a, axis, None, keepdims, initial, where)

    return extreme


max, amax = _extreme(numpy.max, "maximum", True), _extreme(numpy.amax, "maximum", False)
min, amin = _extreme(numpy.min, "minimum", True), _extreme(numpy.amin, "minimum", False)


@primitive(numpy.any, method=True, constant="booleans", reach=8 * FOLD_REACH)
def any(a: ArrayLike, axis: Any = None, out: Out = None, keepdims: bool = False, *, where: Operand = True) -> Any:
    return reduced(np.logical_or, a, axis, bool, keepdims, None, where)


@primitive(numpy.all, method=True, constant="booleans", reach=8 * FOLD_REACH)
def all(a: ArrayLike, axis: Any = None, out: Out = None, keepdims: bool = False, *, where: Operand = True) -> Any:
    return reduced(np.logical_and, a, axis, bool, keepdims, None, where)


@composite(numpy.mean, method=True, reach=FOLD_REACH)
def mean(
    a: ArrayLike,
    axis: Any = None,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Any:
    dtype = numpy.dtype(dtype if dtype is not None else float if a.dtype.kind in "biu" else a.dtype)
    axes = axes_of(axis if axis is None or isinstance(axis, tuple) else (axis,), a.ndim)
    total = reduced(np.add, a, axes, "float32" if dtype == "float16" else dtype, keepdims, None, where)
    if total is NotImplemented:
        return total
    if where is True:
        count = math.prod(a.shape[axis] for axis in axes)
    else:
        count = np.sum(np.broadcast_to(where, a.shape), axes, keepdims=keepdims)
    if not (count if where is True else np.all(count)):
        faults.warn("Mean of empty slice")
    return (total / count).astype(dtype, copy=False)


@kernel
def _position(xp: Any, a: Any, *, name: str, axis: int | None, keepdims: bool) -> Any:
    if not a.size:
        return xp.asarray(getattr(numpy.empty(a.shape), name)(axis=axis, keepdims=keepdims))
    return scans.position(name, a, axis, keepdims) if xp is numpy else getattr(a, name)(axis=axis, keepdims=keepdims)


def _position_of(function: Any) -> Any:
    @primitive(function, method=True, constant="indices", reach=FOLD_REACH)
    def position(a: ArrayLike, axis: Any = None, out: Out = None, *, keepdims: bool = False) -> Any:
        (axis,) = (axis is not None and axes_of(operator.index(axis), a.ndim)) or (None,)
        return _position(a, name=function.__name__, axis=axis, keepdims=bool(keepdims))

    return position


argmax, argmin = _position_of(numpy.argmax), _position_of(numpy.argmin)
