"""The cross-entropy of logits."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.elementwise import chain
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened
from npx._neural._softmax import log_total, log_total_backward, peak_of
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
