"""Connectionist temporal classification."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened
from npx._neural._softmax import log_softmax, logsumexp


def _lengths(check: Checks, value: Any, argument: str, used: bool, batch: int, most: int) -> ndarray | None:
    if bool(used) != (value is not None):
        raise ValueError(f"{check.name}: {argument} and use_{argument}=True go together; give both or neither")
    if value is None:
        return None
    lengths = check.indices(value, argument, shape=(batch,))
    check.within(lengths, argument, 0, most)
    return lengths[:, None]


def _path_likelihoods(emitted: Any, may_skip: Any, steps: Any) -> Any:
    """The log-likelihood of being in each state after `steps`, by the forward recursion. `emitted` is `(T,N,S)`."""
    never = np.full((len(may_skip), 2), -numpy.inf, emitted.dtype)
    paths = np.full(may_skip.shape, -numpy.inf, emitted.dtype)
    paths[:, 0] = 0
    for t, now in enumerate(emitted):
        before = np.concatenate([never, paths], axis=1)
        ways = np.stack([paths, before[:, 1:-1], np.where(may_skip, before[:, :-2], -numpy.inf)])
        after = logsumexp(ways, 0) + now
        paths = after if steps is None else np.where(t < steps, after, paths)
    return paths


def ctc_loss(
    data: Any,
    label: Any,
    data_lengths: Any = None,
    label_lengths: Any = None,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: str = "first",
) -> Any:
    """The negative log-likelihood `(N,)` of the labels `(N, L)` under the raw logits `data`, `(T, N, A)`.

    With `blank_label="first"` the blank is 0, labels are 1 to A-1 and padding is 0. With `"last"` the blank is
    A-1, labels are 0 to A-2 and padding is -1. Without `label_lengths`, a label stops at its first padding value.
    Each of the lengths is `(N,)` and goes with its `use_` flag. A label too long for its sequence gives `inf`, and
    a gradient of 0.
    """
    check = Checks("ctc_loss", data, label, data_lengths, label_lengths)
    x = check.floating(data, "data", shape=("T", "N", "A"))
    time, batch, alphabet = x.shape
    if not alphabet:
        raise check.error("data", f"has shape {x.shape}", "at least the blank on its last axis")
    label = check.indices(label, "label", shape=(batch, "L"))
    first = check.option(blank_label, "blank_label", ("first", "last")) == "first"
    blank, padding = (0, 0) if first else (alphabet - 1, -1)
    steps = _lengths(check, data_lengths, "data_lengths", use_data_lengths, batch, time)
    sizes = _lengths(check, label_lengths, "label_lengths", use_label_lengths, batch, label.shape[1])
    with check.device:
        present = np.cumsum(label == padding, axis=1) == 0 if sizes is None else np.arange(label.shape[1]) < sizes
        check.within(label[present], "label", padding + 1, padding + alphabet - 1, IndexError)
        # The states are the labels, with a blank before, between and after them.
        states = np.full((batch, 2 * label.shape[1] + 1), blank)
        states[:, 1::2] = np.where(present, label, blank)
        may_skip = np.zeros(states.shape, bool)
        may_skip[:, 2:] = states[:, 2:] != states[:, :-2]
        emitted = log_softmax(widened(x))[:, np.arange(batch)[:, None], states]
        paths = _path_likelihoods(emitted, may_skip, steps)
        left = 2 * np.sum(present, axis=1, keepdims=True) - np.arange(states.shape[1])
        return narrowed(-logsumexp(np.where((left == 0) | (left == 1), paths, -numpy.inf), 1), x.dtype)
