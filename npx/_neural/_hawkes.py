"""The likelihood of self-exciting point processes."""

from __future__ import annotations

from typing import Any

from npx import np
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened


def hawkesll(
    lda: Any, alpha: Any, beta: Any, state: Any, lags: Any, marks: Any, valid_length: Any, max_time: Any
) -> list[Any]:
    """`[log-likelihood (N,), state at max_time (N, K)]` of Hawkes processes with `K` marks and exponential decay.

    Mark `k` has the intensity `lda[n, k] + alpha[k] * beta[k] * s`. Its `s` starts at `state[n, k]`, decays at the rate
    `beta[k]`, and rises by 1 at each of its events. `lags` and `marks`, `(N, T)`, are the times between events and
    their marks; the first `valid_length[n]` count. Sequence `n` is watched until `max_time[n]`.
    """
    check = Checks("hawkesll", lda, alpha, beta, state, lags, marks, valid_length, max_time)
    given = check.floating(lda, "lda", shape=("N", "K"))
    base, (n, kinds) = widened(given), given.shape
    alpha = check.floating(alpha, "alpha", shape=(kinds,), dtype=base.dtype)
    beta = check.floating(beta, "beta", shape=(kinds,), dtype=base.dtype)
    start = check.floating(state, "state", shape=(n, kinds), dtype=base.dtype)
    lags = check.floating(lags, "lags", shape=(n, "T"), dtype=base.dtype)
    end = check.floating(max_time, "max_time", shape=(n,), dtype=base.dtype)[:, None]
    lengths = check.indices(valid_length, "valid_length", shape=(n,))
    check.within(lengths, "valid_length", 0, lags.shape[1])
    valid = np.arange(lags.shape[1], device=base.device) < lengths[:, None]
    marks = check.indices(marks, "marks", shape=lags.shape)
    check.within(np.where(valid, marks, 0), "marks", 0, kinds - 1, IndexError)

    lags = np.where(valid, lags, 0)
    events = valid[..., None] & (marks[..., None] == np.arange(kinds, device=base.device))
    level, gain, terms = start, alpha * beta, np.zeros_like(base)
    for step in range(lags.shape[1]):
        level = level * np.exp(-beta * lags[:, step, None])
        terms = terms + np.log(np.where(events[:, step], base + gain * level, 1))
        level = level + events[:, step]
    level = level * np.exp(-beta * (end - np.sum(lags, axis=1, keepdims=True)))
    # The integral of beta * s is all that has decayed: what there was and what was added, less what is left.
    expected = base * end + alpha * (start + np.sum(events, axis=1, dtype=base.dtype) - level)
    return [narrowed(np.sum(terms - expected, axis=1), given.dtype), narrowed(level, given.dtype)]
