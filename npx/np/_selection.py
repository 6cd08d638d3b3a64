"""The values at given ranks of each row, found without sorting where that is quicker."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.advanced_indexing import add_at
from npx._core.rules import kernel, rule
from npx._kernels.cpu import selection


def _only_places(rows: numpy.ndarray, values: numpy.ndarray) -> numpy.ndarray | None:
    """The column of each value in its row, unless one of them is repeated or NaN."""
    if len(values) > selection.MOST_PARTITIONS or (values != values).any():
        return None
    places = numpy.empty(values.shape, numpy.intp)
    for k, wanted in enumerate(values):
        equal = rows == wanted[:, None]
        if numpy.count_nonzero(equal) != len(rows):
            return None
        places[k] = equal.argmax(axis=1)
    return places


@kernel
def _places(xp: Any, rows: Any, values: Any, *, ranks: numpy.ndarray) -> Any:
    """Where the values came from, by a stable order."""
    places = _only_places(rows, values) if xp is numpy else None
    return xp.argsort(rows, 1, kind="stable").T[xp.asarray(ranks)] if places is None else places


def _pull_ranked(g: Any, rows: Any, out: Any, ranks: numpy.ndarray) -> Any:
    gradient = np.zeros(rows.shape, g.dtype, device=g.device)
    add_at(gradient, (np.arange(len(rows), device=g.device), _places(rows, out, ranks=ranks)), g)
    return gradient


@rule(_pull_ranked)
def ranked(xp: Any, rows: Any, *, ranks: numpy.ndarray) -> Any:
    """`sort(rows).T[ranks]`, for a matrix and a host vector."""
    if xp is not numpy:
        return xp.sort(rows, 1).T[xp.asarray(ranks)]
    return selection.ranked(rows, ranks)
