"""Sliding-window attention. Its three products are each other's gradients, and none copies the windows."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from npx import np
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened

Key = tuple[slice, ...]


class _Window(NamedTuple):
    dilations: tuple[int, ...]
    w: int
    slots: int

    def pairs(self, time: int) -> Iterator[tuple[int, Key, Key]]:
        """For each slot and each run of heads with one dilation: the positions that have a target, and those."""
        first = 0
        for dilation, run in itertools.groupby(self.dilations):
            heads = slice(first, first := first + len(list(run)))
            for slot in range(self.slots):
                shift = (slot - self.w) * dilation
                if abs(shift) < time:
                    start, stop = max(-shift, 0), time - max(shift, 0)
                    here, there = ((slice(None), slice(start + k, stop + k), heads) for k in (0, shift))
                    yield slot, here, there


@rule(lambda g, b, window: _gathered(g, b, window=window), lambda g, a, window: _spread(g, a, window=window))
def _scores(a: Any, b: Any, *, window: _Window) -> Any:
    out = np.zeros((*a.shape[:3], window.slots), a.dtype, device=a.device)
    for slot, here, there in window.pairs(a.shape[1]):
        out[*here, slot] = np.sum(a[here] * b[there], -1)
    return out


@rule(lambda g, x, window: _scores(g, x, window=window), lambda g, weights, window: _spread(weights, g, window=window))
def _gathered(weights: Any, x: Any, *, window: _Window) -> Any:
    """Each position takes from its targets."""
    out = np.zeros_like(x)
    for slot, here, there in window.pairs(x.shape[1]):
        out[here] += weights[*here, slot, None] * x[there]
    return out


@rule(
    lambda g, x, window: _scores(x, g, window=window), lambda g, weights, window: _gathered(weights, g, window=window)
)
def _spread(weights: Any, x: Any, *, window: _Window) -> Any:
    """Each position gives to its targets."""
    out = np.zeros_like(x)
    for slot, here, there in window.pairs(x.shape[1]):
        out[there] += weights[*here, slot, None] * x[here]
    return out


def _window(check: Checks, dilation: Any, w: int, symmetric: bool, heads: int) -> _Window:
    dilations = tuple(check.indices(dilation, "dilation", shape=(heads,)).tolist())
    w = check.integer(w, "w", 0)
    return _Window(check.integers(dilations, "dilation", heads, 1), w, 2 * w + 1 if symmetric else w + 1)


def sldwin_atten_score(query: Any, key: Any, dilation: Any, w: int, symmetric: bool) -> Any:
    """Each query times the keys in its window, unscaled: from two `(N, T, heads, d)` to `(N, T, heads, S)`.

    Slot `j` of position `t` refers to position `t + (j - w) * dilation[head]`, and is 0 if that is off either end.
    There are `S = 2 * w + 1` slots if `symmetric`, and otherwise `w + 1`.
    """
    check = Checks("sldwin_atten_score", query, key, dilation)
    given = check.floating(query, "query", shape=("N", "T", "heads", "d"))
    query = widened(given)
    key = check.floating(key, "key", shape=query.shape, dtype=query.dtype)
    return narrowed(_scores(query, key, window=_window(check, dilation, w, symmetric, query.shape[2])), given.dtype)


def _checked_score(check: Checks, score: Any, dilation: Any, w: int, symmetric: bool) -> tuple[Any, _Window]:
    score = check.floating(score, "score", shape=("N", "T", "heads", "S"))
    window = _window(check, dilation, w, symmetric, score.shape[2])
    check.shape(score, "score", (*score.shape[:3], window.slots), f"for w={w} and symmetric={symmetric}")
    return score, window


def sldwin_atten_context(score: Any, value: Any, dilation: Any, w: int, symmetric: bool) -> Any:
    """The sum of `value`, `(N, T, heads, d)`, over each window, weighted by `score`; see `sldwin_atten_score`."""
    check = Checks("sldwin_atten_context", score, value, dilation)
    given, window = _checked_score(check, score, dilation, w, symmetric)
    score = widened(given)
    value = check.floating(value, "value", shape=(*score.shape[:3], "d"), dtype=score.dtype)
    return narrowed(_gathered(score, value, window=window), given.dtype)


def sldwin_atten_mask_like(score: Any, dilation: Any, valid_length: Any, w: int, symmetric: bool) -> Any:
    """Shaped like `score`: 1 where a position and its target both lie in `[0, valid_length)`, and 0 elsewhere.

    `valid_length` is `(N,)`. The slots are those of `sldwin_atten_score`.
    """
    check = Checks("sldwin_atten_mask_like", score, dilation, valid_length)
    score, window = _checked_score(check, score, dilation, w, symmetric)
    lengths = check.indices(valid_length, "valid_length", shape=(len(score),))
    check.within(lengths, "valid_length", 0, score.shape[1])
    with check.device:
        here, ends = np.arange(score.shape[1])[:, None, None], lengths[:, None, None, None]
        there = here + (np.arange(window.slots) - window.w) * np.array(window.dilations, int)[:, None]
    return ((there >= 0) & (there < ends) & (here < ends)).astype(score.dtype)
