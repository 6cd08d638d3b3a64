"""Histograms."""

from __future__ import annotations

from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.cpu.jit import Kernel, Pointer, is_plain

# NumPy sums a histogram's weights in blocks of this many values, and so must we, to have its bits.
_BLOCK = 65_536
_MOST_BINS = _BLOCK // 4
_LARGEST = numpy.iinfo(numpy.intp).max


@Kernel
def _even_bins(
    first: int,
    last: int,
    a: Pointer,
    size: int,
    edges: Pointer,
    bins: int,
    weights: Pointer,
    step: int,
    totals: Pointer,
) -> None:
    low, high = numpy.float64(edges[0]), numpy.float64(edges[bins])
    scale = bins / (high - low)
    for block in range(first, last):
        for i in range(block * _BLOCK, min((block + 1) * _BLOCK, size)):
            x = a[i]
            if low <= x <= high:
                k = max(min(int((x - low) * scale), bins - 1), 0)
                while k and x < edges[k]:
                    k -= 1
                while k < bins - 1 and x >= edges[k + 1]:
                    k += 1
                totals[block * bins + k] += weights[i * step]


def histogram(a: numpy.ndarray, edges: numpy.ndarray, limits: Any, weights: Any) -> numpy.ndarray:
    """The totals of a flat sample. `limits` are those of even bins, and None for any others."""
    bins, blocks = edges.size - 1, -(-a.size // _BLOCK)
    given = numpy.ones(1) if weights is None else weights
    suits = a.dtype == edges.dtype and a.dtype.char in "df" and given.dtype.char == "d" and is_plain(a, edges, given)
    if limits is not None and suits and 1 < bins <= _MOST_BINS and 1e-300 < float(edges[-1]) - float(edges[0]) < 1e300:
        totals = numpy.zeros((blocks, bins))
        if _even_bins(a.size * 1e-8, blocks, _BLOCK, a, a.size, edges, bins, given, int(weights is not None), totals):
            return totals.sum(0).astype(numpy.intp if weights is None else float)
    return numpy.histogram(a, edges if limits is None else bins, limits, weights=weights)[0]


@Kernel
def _tally(first: int, last: int, x: Pointer, size: int, span: int, counts: Pointer, bins: int) -> None:
    for block in range(first, last):
        for i in range(block * span, min((block + 1) * span, size)):
            if 0 <= x[i] < bins:
                counts[block * bins + x[i]] += 1


def _overflows_bincount(x: Any) -> bool:
    """NumPy adds 1 to the largest value unchecked, and if that wraps it writes before the start of its result."""
    if type(x) is not numpy.ndarray:
        return isinstance(x, list | tuple) and _LARGEST in x
    return x.dtype.kind in "iu" and x.ndim == 1 and x.size > 0 and x.item(x.argmax()) == _LARGEST


def bincount(x: Any, weights: Any, minlength: Any) -> numpy.ndarray:
    """Weights are summed strictly in turn, which leaves nothing to share between threads."""
    plain = type(x) is numpy.ndarray and weights is None and type(minlength) is int
    if plain and x.ndim == 1 and x.size >= max(2 * settings.large, 1) and x.dtype.kind in "iu":
        sample = max(int(x[:: x.size // 1024 + 1].max()) + 1, minlength)
        blocks = min(2 * settings.threads, x.size // max(16 * sample, 1))
        if blocks and minlength >= 0 and is_plain(x) and numpy.can_cast(x.dtype, numpy.intp):
            # Whatever lies beyond twice the sample's range is missed, and shows in the total.
            counts, span = numpy.zeros((blocks, 2 * sample + 16), numpy.intp), -(-x.size // blocks)
            if _tally(x.size * 3e-9, blocks, span, x, x.size, span, counts, counts.shape[1]):
                total = counts.sum(0)
                if total.sum() == x.size:
                    return total[: max(total.nonzero()[0][-1] + 1, minlength)].copy()
    if _overflows_bincount(x):
        raise ValueError(f"bincount: the value {_LARGEST} needs more bins than an array can have")
    return numpy.bincount(x, weights, minlength)
