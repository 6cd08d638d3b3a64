"""Reading and writing by one mask or one index array. Any other key is NumPy's."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.cpu import masks
from npx._kernels.cpu.jit import Kernel, Pointer, is_plain

Key = tuple[Any, ...]


def _as_words(x: numpy.ndarray) -> numpy.ndarray:
    """One kernel moves every dtype of a size."""
    return x.reshape(-1).view(f"u{min(x.itemsize, 8)}")


def _only_part(a: numpy.ndarray, key: Key) -> Any:
    """The key's one array, if both suit a kernel."""
    part = key[0] if len(key) == 1 and type(key[0]) is numpy.ndarray else None
    suits = part is not None and part.ndim and part.size and a.size and a.ndim and a.dtype.kind in "biufc"
    return part if suits and a.itemsize <= 16 and is_plain(a, part) else None  # type: ignore[arg-type]


@Kernel
def _rows(
    first: int, last: int, a: Pointer, length: int, width: int, index: Pointer, out: Pointer, failed: Pointer
) -> None:
    for i in range(first, last):
        k = index[i] + length * (index[i] < 0)
        if not 0 <= k < length:
            failed[0] = 1
        elif width == 1:
            out[i] = a[k]
        else:
            for j in range(width):
                out[i * width + j] = a[k * width + j]


def take_rows(a: numpy.ndarray, index: numpy.ndarray) -> numpy.ndarray | None:
    """`a[index]`, or None if that is NumPy's to give or to refuse."""
    size = index.size * prod(a.shape[1:])
    if size < 2 * settings.large or index.dtype.char not in "ilq" or _only_part(a, (index,)) is None:
        return None
    out, failed = numpy.empty(index.shape + a.shape[1:], a.dtype), numpy.zeros(1, numpy.int64)
    words, seconds = _as_words(a), index.size * 5e-9 + size * 1e-9
    width = words.size // len(a)
    ran = _rows(seconds, index.size, width, words, len(a), width, index, _as_words(out), failed)
    return out if ran and not failed[0] else None


def gather(a: numpy.ndarray, key: Key) -> Any:
    """`a[key]`."""
    if len(key) != 1 or type(part := key[0]) is not numpy.ndarray or not part.ndim:
        return a[key]
    if a.ndim == 1 and part.size < settings.large:
        return a[part]
    if part.dtype == bool:
        return masks.picked(a, part)
    rows = take_rows(a, part)
    return a[key] if rows is None else rows


def scatter(a: numpy.ndarray, key: Key, values: numpy.ndarray) -> None:
    """`a[key] = values`."""
    if len(key) == 1 and type(mask := key[0]) is numpy.ndarray and mask.ndim and mask.dtype == bool:
        masks.place(a, mask, values)
    else:
        a[key] = values


@Kernel
def _add_rows(
    first: int, last: int, a: Pointer, length: int, width: int, index: Pointer, count: int, values: Pointer
) -> None:
    """A thread takes some columns of every row, so each sum keeps NumPy's order."""
    for i in range(count):
        k = index[i] + length * (index[i] < 0)
        if 0 <= k < length:
            for j in range(16 * first, min(16 * last, width)):
                a[k * width + j] += values[i * width + j]


def scatter_add(a: numpy.ndarray, key: Key, values: numpy.ndarray) -> None:
    """`numpy.add.at`, which is slow on whole rows."""
    index = _only_part(a, key)
    suits = index is not None and index.dtype.char in "ilq" and a.ndim > 1 and a.dtype.char in "df"
    if suits and values.size >= settings.large and (values.shape, values.dtype) == (index.shape + a.shape[1:], a.dtype):
        width, values = a.size // len(a), numpy.require(values, requirements=["C", "A"])
        inside = -len(a) <= index.min() and index.max() < len(a)
        if inside and "raise" not in numpy.geterr().values() and not numpy.may_share_memory(a, values):
            operands = a, len(a), width, index, index.size, values
            if _add_rows(values.size * 1e-8, -(-width // 16), 16 * index.size, *operands):
                return
    numpy.add.at(a, key, values)
