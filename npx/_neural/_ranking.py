"""Ranking the elements of each row, and taking the best of them."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks

_SHORTEST_PARTITIONED = 256


def ranking(x: Any, ascending: bool = False) -> Any:
    """The indices that sort the last axis. NaN counts as largest, and equal values keep their order."""
    x = x.detach()
    if ascending:
        return np.argsort(x, axis=-1, kind="stable")
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], axis=-1, kind="stable")[..., ::-1]


def _leading(x: ndarray, k: int, ascending: bool) -> Any:
    """The first `k` of `ranking`. A long row is cut down to them before it is sorted."""
    size = x.shape[-1]
    if size < max(_SHORTEST_PARTITIONED, 8 * k) or x.device.device_type == "gpu":
        return ranking(x, ascending)[..., :k]
    place = k - 1 if ascending else size - k
    cut = np.partition(x, place)[..., place : place + 1]
    low, high = (x, cut) if ascending else (cut, x)
    inside = (low < high) | (np.isnan(high) & ~np.isnan(low))
    tied = (x == cut) | (np.isnan(x) & np.isnan(cut))
    room = k - np.count_nonzero(inside, axis=-1, keepdims=True)
    if np.count_nonzero(tied) > np.sum(room):
        tied &= np.cumsum(tied, axis=-1) <= room
    chosen = (np.flatnonzero(inside | tied) % size).reshape(*x.shape[:-1], k)
    return np.take_along_axis(chosen, ranking(np.take_along_axis(x, chosen, -1), ascending), -1)


def _largest_exact(dtype: numpy.dtype) -> int:
    if dtype.kind == "f":
        return 2 ** (numpy.finfo(dtype).nmant + 1)
    return 1 if dtype.kind == "b" else int(numpy.iinfo(dtype).max)


def topk(
    data: Any,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: str = "indices",
    is_ascend: bool = False,
    dtype: Any = "float32",
) -> Any:
    """The `k` largest elements along `axis`, largest first, or the smallest with `is_ascend`.

    By default it gives only their indices, as float32; `dtype` must hold every index exactly. `ret_typ="value"` gives
    the values, `"both"` gives `[values, indices]`, and `"mask"` gives 0 or 1 in the shape and dtype of `data`.
    `k < 1` takes all, and `axis=None` flattens. Equal values keep their order, and NaN counts as largest.
    """
    check = Checks("topk", data)
    given = check.real(data, "data")
    check.option(ret_typ, "ret_typ", ("indices", "value", "both", "mask"))
    x, axis = (given.reshape(-1), 0) if axis is None else (given, check.axis(axis, given.ndim))
    size, k, dtype = x.shape[axis], check.integer(k, "k"), check.dtype(dtype)
    if k > size:
        raise check.error("k", f"is {k}", f"at most {size}, the size of that axis")
    if ret_typ in ("indices", "both") and size - 1 > _largest_exact(dtype):
        raise check.error("dtype", f"is {dtype}", f"one that holds the index {size - 1} exactly, such as int64")
    at = np.moveaxis(_leading(np.moveaxis(x.detach(), axis, -1), k if k > 0 else size, bool(is_ascend)), -1, axis)
    if ret_typ == "mask":
        mask = np.zeros(x.shape, x.dtype, device=x.device)
        np.put_along_axis(mask, at, 1, axis)
        return mask.reshape(given.shape)
    if ret_typ == "indices":
        return at.astype(dtype)
    values = np.take_along_axis(x, at, axis)
    return values if ret_typ == "value" else [values, at.astype(dtype)]
