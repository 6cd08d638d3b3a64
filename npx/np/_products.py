"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from npx import np
from npx._core import faults, flat
from npx._core.arguments import ArrayLike, Out
from npx._core.array import ndarray
from npx._core.elementwise import conjugated
from npx._core.memory import Host
from npx._core.routine import ANY_SIZE, ONE_PASS, by_hand, composite
from npx._core.rules import rule
from npx._core.tape import open_recordings
from npx._kernels.cpu.thin_products import THIN_REACH
from npx.np._axes import with_safe_offset
from npx.np._matmul import product, small_product


def _check_aligned(a: Any, b: Any, axis: int) -> None:
    if a.shape[-1] != b.shape[axis]:
        left, right = (str(x.shape).replace(" ", "") for x in (a, b))
        raise ValueError(
            f"shapes {left} and {right} not aligned: {a.shape[-1]} (dim {a.ndim - 1}) != {b.shape[axis]} (dim {axis})"
        )


def _contracted(a: Any, b: Any, of_a: tuple[int, ...], of_b: tuple[int, ...]) -> Any:
    """The sum over pairs of axes, as one matrix product."""
    rows = tuple(k for k in range(a.ndim) if k not in of_a)
    columns = tuple(k for k in range(b.ndim) if k not in of_b)
    left, right = [a.shape[k] for k in rows], [b.shape[k] for k in columns]
    summed = math.prod(a.shape[k] for k in of_a)
    a = a.transpose(rows + of_a).reshape(math.prod(left), summed)
    b = b.transpose(of_b + columns).reshape(summed, math.prod(right))
    return product(a, b).reshape(left + right)


def _dot_body(a: ArrayLike, b: ArrayLike, out: Out = None) -> Any:
    if not a.ndim or not b.ndim:
        return a * b
    axis = max(b.ndim - 2, 0)
    _check_aligned(a, b, axis)
    return product(a, b) if a.ndim <= 2 and b.ndim <= 2 else _contracted(a, b, (a.ndim - 1,), (axis,))


_NUMPY_DOT = numpy.dot._implementation  # type: ignore[attr-defined]
_dot = composite(numpy.dot)(_dot_body)


@by_hand(numpy.dot, "composite", method=True)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    if out is None and type(a) is type(b) is ndarray:
        if (value := flat.call(_NUMPY_DOT, Host.dot, (a, b), {}, 1)) is not flat.MISS:
            return value
        reach = 0 if a.ndim > 2 or b.ndim > 2 else THIN_REACH if a.ndim == b.ndim == 2 else ANY_SIZE
        if (value := flat.call(_NUMPY_DOT, Host.dot, (a, b), {}, reach)) is not flat.MISS:
            return value
    if out is not None:
        if isinstance(out, ndarray) and not out.flags.c_contiguous:
            raise ValueError("dot: out must be C-contiguous; use matmul to write into any other layout")
        return _dot(a, b, out)
    if open_recordings and type(a) is ndarray and (value := small_product(a, b)) is not None:
        return value
    return _dot(a, b)


@composite(numpy.vdot, reach=2 * ONE_PASS, exact=False)
def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    return product(conjugated(a.reshape(a.size)), b.reshape(a.size))


@composite(numpy.inner, reach=2 * ONE_PASS, exact=False)
def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    return _dot_body(a, b.mT if a.ndim and b.ndim > 1 else b)


@composite(numpy.outer, reach=8, size=lambda a, b: a.size * b.size)
def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> Any:
    return a.reshape(a.size, 1) * b.reshape(1, b.size)


def _paired_axes(axes: Any) -> list[tuple[int, ...]]:
    if not numpy.iterable(axes):
        return [tuple(range(-axes, 0)), tuple(range(axes))]
    of_a, of_b = axes
    return [tuple(map(operator.index, each if numpy.iterable(each) else [each])) for each in (of_a, of_b)]


@composite(numpy.tensordot, reach=2 * ONE_PASS, exact=False)
def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Any:
    of_a, of_b = _paired_axes(axes)
    if [a.shape[k] for k in of_a] != [b.shape[k] for k in of_b]:
        raise ValueError("shape-mismatch for sum")
    return _contracted(a, b, normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim))


@composite(numpy.kron, reach=ONE_PASS)
def kron(a: ArrayLike, b: ArrayLike) -> Any:
    if not a.ndim or not b.ndim:
        return a * b
    ndim = max(a.ndim, b.ndim)
    blocks, within = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    a = np.ascontiguousarray(a).reshape([n for length in blocks for n in (length, 1)])
    b = np.ascontiguousarray(b).reshape([n for length in within for n in (1, length)])
    return (a * b).reshape(list(map(operator.mul, blocks, within)))


def _cross_component(a: Any, b: Any, k: int) -> Any:
    """On a last axis of length 1. A third component that is not given is absent: it makes no NaN of an infinity."""
    i, j = (k + 1) % 3, (k + 2) % 3
    ahead, behind = (
        a[..., p : p + 1] * b[..., q : q + 1] if p < a.shape[-1] and q < b.shape[-1] else None
        for p, q in ((i, j), (j, i))
    )
    return ahead if behind is None else -behind if ahead is None else ahead - behind


def _cross_by_components(a: Any, b: Any) -> Any:
    made = np.empty((*numpy.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), a.dtype)
    for k in range(3):
        made[..., k : k + 1] = _cross_component(a, b, k)
    return made


@rule(lambda g, b: _cross(conjugated(b), g), lambda g, a: _cross(g, conjugated(a)))
def _cross(a: Any, b: Any) -> Any:
    """Of vectors with three components."""
    return _cross_by_components(a, b)


@composite(numpy.cross)
def cross(a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    if not a.ndim or not b.ndim:
        raise ValueError("At least one array has zero dimension")
    dtype = numpy.promote_types(a.dtype, b.dtype)
    a = np.moveaxis(a.astype(dtype, copy=False), normalize_axis_index(axisa, a.ndim, "axisa"), -1)
    b = np.moveaxis(b.astype(dtype, copy=False), normalize_axis_index(axisb, b.ndim, "axisb"), -1)
    lengths = {a.shape[-1], b.shape[-1]}
    if lengths != {3} and numpy.lib.NumpyVersion(numpy.__version__) >= "2.5.0":
        raise ValueError(f"cross: the vectors have {a.shape[-1]} and {b.shape[-1]} components; expected 3 each")
    if not lengths <= {2, 3}:
        raise ValueError("incompatible dimensions for cross product\n(dimension must be 2 or 3)")
    if 2 in lengths:
        message = "Arrays of 2-dimensional vectors are deprecated. Use arrays of 3-dimensional vectors instead."
        faults.warn(message, DeprecationWarning)
    if lengths == {2}:
        return np.asarray(_cross_component(a, b, 2)[..., 0], order="C")
    made = _cross(a, b) if lengths == {3} else _cross_by_components(a, b)
    return np.moveaxis(made, -1, normalize_axis_index(axisc, made.ndim, "axisc"))


@composite(numpy.trace, reach=1 << 16, method=True, on_host=with_safe_offset(numpy.trace))
def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Out = None) -> Any:
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1, dtype)
