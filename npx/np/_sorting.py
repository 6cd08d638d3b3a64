"""Sorting, searching and counting."""

from __future__ import annotations

import operator
from typing import Any

import numpy

from npx import np
from npx._core import tape
from npx._core.arguments import ArrayLike, Arrays
from npx._core.array import asnumpy, ndarray, write
from npx._core.device import CPU
from npx._core.memory import Host
from npx._core.routine import ONE_PASS, composite, primitive
from npx._core.rules import kernel, rule
from npx._core.views import miniature
from npx._kernels.cpu import sorting
from npx.np._axes import flat_or_along, with_axis
from npx.np._reductions import reduced


def unsorted(g: Any, a: Any, axis: int) -> Any:
    """Move what is in sorted order back to the places in `a`. Equal values keep their order."""
    placed = np.zeros(a.shape, g.dtype, device=g.device)
    np.put_along_axis(placed, np.argsort(a, axis, stable=True), g, axis)
    return placed


def _sorted_on_gpu(xp: Any, a: Any, axis: int) -> Any:
    ordered = xp.sort(a, axis) if a.size else a.copy()
    if a.flags.c_contiguous:
        return ordered
    laid_out = xp.empty_like(a)
    laid_out[...] = ordered
    return laid_out


def _order_on_gpu(xp: Any, a: Any, axis: int) -> Any:
    """Every sort of CuPy's is stable, and puts NaN where NumPy does."""
    return xp.ascontiguousarray(xp.argsort(a, axis)) if a.size else xp.zeros(a.shape, numpy.intp)


def _direction(descending: Any) -> dict[str, Any]:
    """NumPy takes this keyword from 2.5, and before that says that it does not."""
    return {} if descending is None else {"descending": descending}


def _descends(a: Any, axis: int, descending: Any, **options: Any) -> bool:
    if descending is not None:
        miniature(a).sort(axis, **options, **_direction(descending))
    return bool(descending)


def _mirrored(a: Any) -> Any:
    """Reverses the order of the values exactly, and is its own inverse. NaN stays last."""
    return -a if a.dtype.kind in "fc" else ~a


@rule(unsorted)
def _sort(xp: Any, a: Any, *, axis: int, **options: Any) -> Any:
    if xp is numpy:
        return sorting.sort(a, axis, **options)
    miniature(a).sort(axis, **options)
    return _sorted_on_gpu(xp, a, axis)


@primitive(numpy.sort, reach=8)
def sort(
    a: ArrayLike, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: Any = None
) -> Any:
    a, axis = flat_or_along(a, axis)
    options = {"kind": kind, "order": order, "stable": stable}
    if _descends(a, axis, descending, **options):
        return _mirrored(_sort(_mirrored(a), axis=axis, **options))
    return _sort(a, axis=axis, **options)


@kernel
def _argsort(xp: Any, a: Any, *, axis: int, **options: Any) -> Any:
    if xp is numpy:
        return sorting.argsort(a, axis, **options)
    miniature(a).argsort(axis, **options)
    return _order_on_gpu(xp, a, axis)


@primitive(numpy.argsort, method=True, constant="indices")
def argsort(
    a: ArrayLike, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: Any = None
) -> Any:
    a, axis = with_axis(a, axis)
    options = {"kind": kind, "order": order, "stable": stable}
    return _argsort(_mirrored(a) if _descends(a, axis, descending, **options) else a, axis=axis, **options)


@composite(numpy.sort_complex)
def sort_complex(a: ArrayLike) -> Any:
    code = a.dtype if a.dtype.kind == "c" else "F" if a.dtype.char in "bhBH" else "D"
    return sort(a).astype(code, copy=False)


@kernel
def _lexsort(xp: Any, *keys: Any, axis: int) -> Any:
    if xp is numpy:
        return numpy.lexsort(keys, axis)
    if any(key.shape != keys[0].shape for key in keys):
        raise ValueError("all keys need to be the same shape")
    numpy.lexsort([miniature(key) for key in keys], axis)
    if keys[0].size < 2:
        return xp.zeros(keys[0].shape, numpy.intp)
    order = _order_on_gpu(xp, keys[0], axis)
    for key in keys[1:]:
        order = xp.take_along_axis(order, _order_on_gpu(xp, xp.take_along_axis(key, order, axis), axis), axis)
    return order


@primitive(numpy.lexsort, constant="indices")
def lexsort(keys: Arrays, axis: int = -1) -> Any:
    return _lexsort(*keys, axis=axis)


def _check_partition(a: Any, kth: Any, axis: int, options: dict[str, Any]) -> None:
    numpy.empty(0, a.dtype).partition(kth, **options)
    length = a.shape[axis]
    for k in numpy.ravel(kth).tolist() if a.size else ():
        if not -length <= k < length:
            raise ValueError(f"kth(={k}) out of bounds ({length})")


def _pull_partition(g: Any, a: Any, out: Any, axis: int) -> Any:
    # `argpartition` arranges the two sides differently, so the places are matched by value.
    return unsorted(np.take_along_axis(g, np.argsort(out, axis, stable=True), axis), a, axis)


@rule(_pull_partition)
def _partition(xp: Any, a: Any, *, kth: Any, axis: int, **options: Any) -> Any:
    """A GPU sorts instead: CuPy's own selection misplaces NaN."""
    if xp is numpy:
        return numpy.partition(a, kth, axis, **options)
    _check_partition(a, kth, axis, options)
    return _sorted_on_gpu(xp, a, axis)


@primitive(numpy.partition, reach=ONE_PASS)
def partition(a: ArrayLike, kth: Any, axis: Any = -1, kind: str = "introselect", order: Any = None) -> Any:
    a, axis = flat_or_along(a, axis)
    return _partition(a, kth=asnumpy(kth), axis=axis, kind=kind, order=order)


@kernel
def _argpartition(xp: Any, a: Any, *, kth: Any, axis: int, **options: Any) -> Any:
    if xp is numpy:
        return a.argpartition(kth, axis, **options)
    _check_partition(a, kth, axis, options)
    return _order_on_gpu(xp, a, axis)


@primitive(numpy.argpartition, reach=ONE_PASS, method=True, constant="indices")
def argpartition(a: ArrayLike, kth: Any, axis: Any = -1, kind: str = "introselect", order: Any = None) -> Any:
    a, axis = with_axis(a, axis)
    return _argpartition(a, kth=asnumpy(kth), axis=axis, kind=kind, order=order)


def _sort_in_place(
    self: ndarray, /, axis: int = -1, kind: Any = None, order: Any = None, *, stable: Any = None, descending: Any = None
) -> None:
    """As `np.sort`, in place."""
    if self.device is CPU and tape.link(self) is None:
        write(self).sort(axis, kind, order, stable=stable, **_direction(descending))
    else:
        self[...] = sort(self, operator.index(axis), kind, order, stable=stable, **_direction(descending))


def _partition_in_place(
    self: ndarray, /, kth: Any, axis: int = -1, kind: str = "introselect", order: Any = None
) -> None:
    """As `np.partition`, in place."""
    if self.device is CPU and tape.link(self) is None:
        kth = asnumpy(kth)
        write(self).partition(kth, axis, kind, order)
    else:
        self[...] = partition(self, kth, operator.index(axis), kind, order)


for _name, _method in {"sort": _sort_in_place, "partition": _partition_in_place}.items():
    _method.__name__ = _method.__qualname__ = _name
    setattr(ndarray, _name, _method)


def _places_by_merging(xp: Any, a: Any, v: Any, side: str) -> Any:
    """CuPy's search treats all complex NaNs as equal, but its sort orders them as NumPy does."""
    start = 0 if side == "left" else a.size
    order = xp.argsort(xp.concatenate([v.ravel(), a] if side == "left" else [a, v.ravel()]))
    before = xp.empty_like(order)
    before[order] = xp.cumsum((order < start) | (order >= start + v.size))
    return before[start : start + v.size].reshape(v.shape).copy()


def places_on_gpu(xp: Any, a: Any, v: Any, side: str) -> Any:
    if not a.size or not v.size:
        return xp.zeros(v.shape, numpy.intp)
    dtype = numpy.result_type(a.dtype, v.dtype)
    a, v = a.astype(dtype, copy=False), v.astype(dtype, copy=False)
    return _places_by_merging(xp, a, v, side) if dtype.kind == "c" else xp.searchsorted(a, v, side)


@kernel
def _searchsorted(xp: Any, a: Any, v: Any, sorter: Any, *, side: Any) -> Any:
    if xp is numpy:
        return sorting.searchsorted(a, v, side, sorter)
    miniature(a).searchsorted(0, side, None if sorter is None else miniature(sorter))
    if sorter is not None:
        if sorter.size != a.size:
            raise ValueError("sorter.size must equal a.size")
        if ((sorter < 0) | (sorter >= a.size)).any():
            raise ValueError("Sorter index out of range.")
        a = a[sorter]
    return places_on_gpu(xp, a, v, side)


@primitive(numpy.searchsorted, method=True, constant="indices")
def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Any:
    return _searchsorted(a, v, sorter, side=side)


@composite(numpy.digitize, constant="indices")
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Any:
    edges = bins.asnumpy()
    numpy.digitize(miniature(x), edges)
    others = edges[1:][edges[1:] != edges[:1]]
    side = "left" if right else "right"
    if others.size and not edges[0] < others[0]:
        return edges.size - searchsorted(bins[::-1], x, side)
    return searchsorted(bins, x, side)


@kernel
def _count_on_cpu(xp: Any, a: Any) -> Any:
    return xp.count_nonzero(a)


@composite(numpy.count_nonzero, reach=1 << 16, constant="counts")
def count_nonzero(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Any:
    if axis is None and not keepdims and type(a._content) is Host and a.dtype.kind != "f":
        return _count_on_cpu(a)  # NumPy counts stored booleans and integers many at a time
    if a.dtype == bool:
        return reduced(np.add, a, axis, numpy.intp, keepdims)  # `np.sum` would take `a` for a held value, and store it
    return np.sum(a.astype(bool), axis, numpy.intp, keepdims=keepdims)
