"""Norms and condition numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.linalg import LinAlgError

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.array import read, result
from npx._core.device import CPU
from npx._core.elementwise import chain
from npx._core.routine import ONE_PASS, composite, primitive
from npx._core.rules import rule
from npx._kernels import settings
from npx._kernels.space import Shape
from npx.linalg._matrices import check_square, floating
from npx.linalg._singular_values import svdvals
from npx.linalg._solving import inverse_or_nan
from npx.np._axes import with_kept_axes

_REACH = 2 * ONE_PASS


def _pull_length(g: Any, x: Any, out: Any, axes: Shape | None) -> Any:
    """At the origin the gradient is 0, the least of the subgradients."""
    g, out = (with_kept_axes(each, axes or (), False) for each in (g, out))
    return chain(g, x / np.where(out == 0, math.inf, out))


@rule(_pull_length)
def _length(x: Any, *, axes: Shape | None) -> Any:
    if x.device is CPU and x.size < settings.large * _REACH and (axes is None or len(axes) < 3):
        return result(numpy.linalg.norm(read(x), axis=axes))
    if x.dtype == "float16" and axes is None:  # NumPy's dot product sums in float32
        return np.sqrt(np.sum(np.square(x, dtype="float32")).astype(x.dtype))
    return np.sqrt(np.sum(np.square(x.real) + np.square(x.imag) if x.dtype.kind == "c" else np.square(x), axes))


def _of_vectors(x: Any, order: Any, axes: Shape) -> Any:
    if order is None or order == 2:
        return _length(x, axes=axes)
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order == 0:
        return np.sum(x != 0, axes, numpy.finfo(x.dtype).dtype)
    sizes = np.abs(x)
    if order == math.inf:
        return np.max(sizes, axes, initial=0)
    if order == -math.inf:
        return np.min(sizes, axes)
    return np.sum(sizes, axes) if order == 1 else np.sum(sizes ** float(order), axes) ** (1 / float(order))


def _of_matrices(x: Any, order: Any, axes: Shape) -> Any:
    if order in (None, "fro", "f"):
        return _length(x, axes=axes)
    x = np.moveaxis(x, axes, (-2, -1))
    if order == "nuc":
        return np.sum(svdvals(x), -1)
    if order in (2, -2):
        candidates = svdvals(x)
    elif order in (1, -1, math.inf, -math.inf):
        candidates = np.sum(np.abs(x), -2 if order in (1, -1) else -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(candidates, -1, initial=0) if order > 0 else np.min(candidates, -1)


def _inexact(x: Any) -> Any:
    return x if x.dtype.kind in "fc" else x.astype(float)


def _with_axes(value: Any, x: Any, axes: Any, keepdims: bool) -> Any:
    if not keepdims or not x.ndim:
        return value
    return np.asarray(value).reshape([1 if k in axes else n for k, n in enumerate(x.shape)])


@primitive(numpy.linalg.norm, reach=_REACH, exact=False)
def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = _inexact(x)
    if axis is None:
        if ord is None or (ord == 2 and x.ndim == 1) or (ord in ("f", "fro") and x.ndim == 2):
            return _with_axes(_length(x, axes=None), x, range(x.ndim), keepdims)
        axis = tuple(range(x.ndim))
    elif not isinstance(axis, tuple):
        try:
            axis = (int(axis),)
        except (TypeError, ValueError) as error:
            raise TypeError("'axis' must be None, an integer or a tuple of integers") from error
    if len(axis) not in (1, 2):
        raise ValueError("Improper number of dimensions to norm.")
    axes = tuple(normalize_axis_index(k, x.ndim) for k in axis)
    if len(set(axes)) < len(axes):
        raise ValueError("Duplicate axes given.")
    return _with_axes((_of_vectors if len(axes) == 1 else _of_matrices)(x, ord, axes), x, axes, keepdims)


@composite(numpy.linalg.matrix_norm, reach=_REACH, exact=False)
def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


@composite(numpy.linalg.vector_norm, reach=_REACH, exact=False)
def vector_norm(x: ArrayLike, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    x = _inexact(x)
    value = _of_vectors(x, ord, axes) if axes else _of_vectors(x[..., None], ord, (x.ndim,))
    return _with_axes(value, x, axes, keepdims)


@composite(numpy.linalg.cond)
def cond(x: ArrayLike, p: Any = None) -> Any:
    if not math.prod(x.shape[-2:]):
        raise LinAlgError("cond is not defined on empty arrays")
    with numpy.errstate(all="ignore"):
        if p in (None, 2, -2):
            s = svdvals(x)
            ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        else:
            check_square(x)
            x = floating(x)
            inverse = inverse_or_nan(x)
            ratio = norm(x, p, (-2, -1)) * norm(inverse, p, (-2, -1))
    ratio = np.where(np.isnan(ratio) & ~np.any(np.isnan(x), (-2, -1)), math.inf, ratio)
    return ratio if ratio.ndim else ratio[()]
