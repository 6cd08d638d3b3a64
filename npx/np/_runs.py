"""Combining runs of consecutive rows with a ufunc, in steps that any device can take and the tape can follow.

A run is given by its start and its length, which is at least 1.
"""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.rules import kernel
from npx._core.ufunc import ufunc
from npx.np._axes import along


@kernel
def members(xp: Any, lengths: Any) -> Any:
    """With the runs laid end to end: the run of each element, and its rank there."""
    ends = xp.cumsum(lengths)
    counter = xp.arange(int(ends[-1]))
    run = xp.repeat(xp.arange(len(ends)), lengths) if xp is numpy else xp.searchsorted(ends, counter, side="right")
    return run, counter - (ends - lengths)[run]


@kernel
def equal_runs(xp: Any, keys: Any) -> Any:
    """The stable order that sorts the keys, and the starts and lengths of the runs of equal ones in it."""
    order = xp.argsort(keys, kind="stable")
    keys, edge = keys[order], xp.ones(1, bool)
    bounds = xp.flatnonzero(xp.concatenate([edge, keys[1:] != keys[:-1], edge]))
    return order, bounds[:-1], bounds[1:] - bounds[:-1]


def _updated(chosen: Any, new: Any, old: Any) -> Any:
    return np.where(along(chosen, 0, old.ndim), new.astype(old.dtype, copy=False), old)


def combined_by_pairs(function: ufunc, rows: Any, starts: Any, lengths: Any) -> Any:
    """For an associative function. Each step halves every run."""
    for _ in range((int(lengths.max()) - 1).bit_length()):
        halved = (lengths + 1) // 2
        run, rank = members(halved)
        left, paired = starts[run] + 2 * rank, 2 * rank + 1 < lengths[run]
        first = rows[left]
        rows = _updated(paired, function(first, rows[left + paired]), first)
        starts, lengths = np.cumsum(halved) - halved, halved
    return rows[starts]


def combined_in_turn(function: ufunc, total: Any, rows: Any, starts: Any, lengths: Any) -> Any:
    """Update each of `total` with the rows of its run in turn. Here a run may be empty.

    A function of one operand takes no rows, and is applied once for each place in the run.
    """
    for k in range(int(lengths.max())):
        live = np.flatnonzero(lengths > k)
        operands = () if rows is None else (rows[starts[live] + k],)
        total[live] = function(total[live], *operands)
    return total
