"""The matrix product, by BLAS or cuBLAS, and the other generalised ufuncs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx import np
from npx._core import tape
from npx._core.array import ndarray, own, scalar
from npx._core.elementwise import chain, conjugated
from npx._core.memory import Host
from npx._core.rules import rule
from npx._core.saving import borrowed, restore, save
from npx._core.tape import Entry, Link
from npx._core.ufunc import composed
from npx._kernels import settings
from npx._kernels.cpu import small_matrices
from npx._kernels.space import Shape


def _pull_left(g: Any, a_shape: Shape, b: Any) -> Any:
    b = conjugated(b)
    if b.ndim == 1:
        return chain(g[..., None] if len(a_shape) > 1 else g, b)
    return (b @ g[..., None])[..., 0] if len(a_shape) == 1 else g @ b.mT


def _pull_right(g: Any, a: Any, b_shape: Shape) -> Any:
    a = conjugated(a)
    if a.ndim == 1:
        return chain(g[..., None, :], a[:, None]) if len(b_shape) > 1 else chain(g, a)
    if len(b_shape) <= 2:  # one product sums over the batch too
        rows = a.size // a.shape[-1] if a.shape[-1] else g.size // max(numpy.prod(b_shape[1:], dtype=int), 1)
        return a.reshape(rows, a.shape[-1]).T @ g.reshape(rows, *b_shape[1:])
    return a.mT @ g


@rule(_pull_left, _pull_right)
def _matmul(xp: Any, a: Any, b: Any) -> Any:
    return small_matrices.matmul(a, b) if xp is numpy else xp.matmul(a, b)


class _SmallProduct(Entry):
    """Of two real vectors or matrices on the CPU."""

    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        a, b, a_shape, b_shape = self.saved
        raw = getattr(g, "_content", g)
        direct = type(raw) is Host and not tape.mode.get()
        of_a = of_b = None
        if links[0] and direct and len(b_shape) == 2:
            of_a = own(raw.dot((b.data if b.storage is None else borrowed(b)[0]).T))
        elif links[0]:
            of_a = _pull_left(g, a_shape, restore(b))
        if links[1] and direct and len(a_shape) == 2:
            of_b = own((a.data if a.storage is None else borrowed(a)[0]).T.dot(raw))
        elif links[1]:
            of_b = _pull_right(g, restore(a), b_shape)
        return of_a, of_b


def small_product(a: Any, b: Any) -> Any:
    """`a @ b` with the least bookkeeping, or None unless both are small, real and have one or two axes."""
    if type(a) is not ndarray or type(b) is not ndarray:
        return None
    x, y = a._content, b._content
    if not (
        type(x) is type(y) is Host
        and x.dtype.char in "df"
        and y.dtype is x.dtype
        and 0 < x.ndim < 3
        and 0 < y.ndim < 3
        and x.shape[-1] == len(y)
        and max(x.size, y.size) < settings.large
    ):
        return None
    value = x.dot(y)
    left, right = links = tape.link(a), tape.link(b)
    if left is None and right is None:
        return own(value) if value.ndim else value
    made = own(value) if value.ndim else own(numpy.asarray(value), scalar)
    made._entry = _SmallProduct(value, links, (right and save(a, left), left and save(b, right), x.shape, y.shape))
    return made


def product(a: Any, b: Any) -> Any:
    """`a @ b` of two arrays whose shapes are known to agree."""
    value = small_product(a, b)
    return _matmul(a, b) if value is None else value


def summed_product(a: Any, b: Any, axes: Any) -> Any:
    """`sum(a * b, axes)`, fused. As in NumPy's products, integers keep their type and float16 sums in float32."""
    dtype = numpy.promote_types(a.dtype, b.dtype)
    if dtype == "float16":
        return np.sum(a.astype("float32") * b, axes).astype(dtype)
    return np.sum(a * b, axes, dtype)


def _check_core(function: numpy.ufunc, a: Any, b: Any, of_a: int, of_b: int) -> None:
    if a.shape[of_a] != b.shape[of_b]:
        raise ValueError(
            f"{function.__name__}: Input operand 1 has a mismatch in its core dimension 0, with gufunc signature "
            f"{function.signature} (size {b.shape[of_b]} is different from {a.shape[of_a]})"
        )


def _generalised(function: numpy.ufunc) -> Callable[[Callable[[Any, Any], Any]], Any]:
    """Declare a generalised ufunc from a body whose core axes come last."""

    def declare(body: Callable[[Any, Any], Any]) -> Any:
        def compute(a: Any, b: Any, **options: Any) -> Any:
            ranks = getattr(a, "ndim", 0), getattr(b, "ndim", 0)
            if options or min(ranks) < 2:  # NumPy checks the ranks and the options, on one element
                function(*[numpy.zeros((1,) * rank) for rank in ranks], **options)
            if not options:
                return body(a, b)
            axes = options.get("axes") or [options.get("axis", -1)] * 3
            of_a, of_b, *rest = (tuple(each) if numpy.iterable(each) else (each,) for each in axes)
            value = body(np.moveaxis(a, of_a, range(-len(of_a), 0)), np.moveaxis(b, of_b, range(-len(of_b), 0)))
            of_out = rest[0] if rest else (-1,)
            if function is numpy.vecdot:
                return np.expand_dims(value, of_out) if options.get("keepdims") else value
            return np.moveaxis(value, range(-len(of_out), 0), of_out) if of_out else value

        return composed(function)(compute)

    return declare


@_generalised(numpy.matmul)
def matmul(a: Any, b: Any) -> Any:
    _check_core(numpy.matmul, a, b, -1, max(b.ndim - 2, 0))
    return product(a, b)


def matmul_operator(a: Any, b: Any) -> Any:
    value = small_product(a, b)
    return matmul(a, b) if value is None else value


@_generalised(numpy.vecdot)
def vecdot(a: Any, b: Any) -> Any:
    _check_core(numpy.vecdot, a, b, -1, -1)
    a = conjugated(a)
    return product(a, b) if b.ndim == 1 else product(b, a) if a.ndim == 1 else summed_product(a, b, -1)


@_generalised(numpy.matvec)
def matvec(a: Any, b: Any) -> Any:
    _check_core(numpy.matvec, a, b, -1, -1)
    return product(b, a.T) if a.ndim == 2 else product(a, b[..., None])[..., 0]


@_generalised(numpy.vecmat)
def vecmat(a: Any, b: Any) -> Any:
    _check_core(numpy.vecmat, a, b, -1, -2)
    a = conjugated(a)
    return product(a, b) if b.ndim == 2 else product(a[..., None, :], b)[..., 0, :]
