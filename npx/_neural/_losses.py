"""Cross-entropy and connectionist temporal classification."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._core.elementwise import chain
from npx._core.rules import rule
from npx._neural._softmax import log_softmax, log_total, log_total_backward, logsumexp, peak_of
from npx._neural.checks import Checks, narrowed, widened
from npx.np._axes import along


def _terms_backward(g: Any, x: Any, peak: Any, target: Any, shares: Any, out: Any, axis: int, needs: Any) -> Any:
    """The gradient of the logits is one pending expression, so it is written once."""
    of_total, of_chosen, of_shared = (0.0 if part is None else part for part in g)
    of_x = log_total_backward(of_total, x, peak, out[0])
    if target is not None:
        classes = along(np.arange(x.shape[axis], dtype=target.dtype), axis, x.ndim)
        of_x = np.where(classes == target, of_x + of_chosen, of_x)
    if shares is not None:
        of_x = of_x + of_shared * shares
    return of_x, None, None, chain(of_shared, x - peak) if needs[3] else None


@rule(joint=_terms_backward)
def _terms(x: Any, peak: Any, target: Any, shares: Any, *, axis: int) -> Any:
    """Of each row of `x - peak`: its logsumexp, its entry at `target`, and its sum weighted by `shares`.

    A log-probability is an entry less the logsumexp, so these give the loss without an array of them.
    """
    chosen = np.zeros_like(peak) if target is None else np.take_along_axis(x, target, axis) - peak
    shared = np.zeros_like(peak) if shares is None else np.sum(chain(shares, x - peak), axis, keepdims=True)
    return log_total(x, peak, axis=axis), chosen, shared


def _against_probabilities(x: Any, target: Any, weight: Any, smoothing: float, axis: int) -> tuple[Any, Any]:
    """Each row's loss, and what a mean divides by."""
    shares = (1 - smoothing) * target + smoothing / x.shape[axis] if smoothing else target
    if weight is not None:
        shares = shares * along(weight, axis, x.ndim)
    total, _, shared = _terms(x, peak_of(x, axis=axis), None, shares, axis=axis)
    return total * np.sum(shares, axis, keepdims=True) - shared, total.size


def _against_classes(x: Any, target: Any, counted: Any, weight: Any, smoothing: float, axis: int) -> tuple[Any, Any]:
    """Each row's loss, and what a mean divides by."""
    classes, shares = x.shape[axis], None
    if smoothing:
        each = np.ones(classes, x.dtype, device=x.device) if weight is None else weight
        shares = along(each * (smoothing / classes), axis, x.ndim)
    # Beside float32 logits, 64-bit indices would halve the width of the backward kernel's vectors.
    target = target.astype(numpy.int32 if classes < 1 << 31 else numpy.int64)
    total, chosen, shared = _terms(x, peak_of(x, axis=axis), target, shares, axis=axis)
    weights = counted.astype(x.dtype) if weight is None else np.where(counted, weight[target], 0)
    losses = weights * (total - chosen)
    if shares is not None:
        losses = (1 - smoothing) * losses + (total * np.sum(shares) - shared)
    return np.where(counted, losses, 0), np.sum(weights)


def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Any:
    """The cross-entropy between the softmax of the logits `input` and `target`, as in PyTorch.

    `input` is `(C,)`, `(N, C)` or `(N, C, ...)` for `C` classes. `target` holds class indices and has that shape
    without `C`, or holds probabilities and has the same shape. `weight`, `(C,)`, scales each class.
    An index equal to `ignore_index` adds nothing. `label_smoothing` mixes that much of the uniform distribution
    into the target. `reduction` is `"none"`, `"sum"` or `"mean"`; with indices, the mean divides by the total
    weight of the targets that count, and is NaN if none does.
    """
    check = Checks("cross_entropy", input, target, weight)
    given = check.floating(input, "input")
    check.at_least(given, "input", 1)
    check.option(reduction, "reduction", ("none", "sum", "mean"))
    smoothing = check.number(label_smoothing, "label_smoothing", 0, 1)
    ignore_index = check.integer(ignore_index, "ignore_index")
    x, axis = widened(given), min(given.ndim - 1, 1)
    classes, rows = x.shape[axis], x.shape[:axis] + x.shape[axis + 1 :]
    if not classes:
        raise check.error("input", f"has shape {x.shape}", f"at least one class on axis {axis}")
    if weight is not None:
        weight = check.floating(weight, "weight", shape=(classes,), dtype=x.dtype)
    target = check.real(target, "target")
    with numpy.errstate(all="ignore"):
        if target.shape == x.shape and target.dtype.kind == "f":
            losses, count = _against_probabilities(x, narrowed(target, x.dtype), weight, smoothing, axis)
        else:
            check.shape(target, "target", rows, f"class indices, or {x.shape}, floating probabilities")
            target = np.expand_dims(check.indices(target, "target"), axis)
            counted = target != ignore_index
            target = check.indices(np.where(counted, target, 0), "target", below=classes)
            losses, count = _against_classes(x, target, counted, weight, smoothing, axis)
        if reduction == "none":
            return narrowed(losses.reshape(rows), given.dtype)[()]
        return narrowed(np.sum(losses) / count if reduction == "mean" else np.sum(losses), given.dtype)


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
