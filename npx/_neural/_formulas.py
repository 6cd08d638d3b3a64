"""Operators of MXNet 1.x that are short formulas over the others."""

from __future__ import annotations

import math
from typing import Any

from npx import np
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._cross_entropy import cross_entropy
from npx._neural._precision import narrowed, widened
from npx._neural._softmax import softmax


def hard_sigmoid(data: Any, alpha: float = 0.2, beta: float = 0.5) -> Any:
    """`clip(alpha * data + beta, 0, 1)`. Its slope at the two corners is 0."""
    check = Checks("hard_sigmoid", data)
    x = check.floating(data, "data")
    line = check.number(alpha, "alpha") * widened(x) + check.number(beta, "beta")
    return narrowed(np.where(line <= 0, 0, np.where(line >= 1, 1, line)), x.dtype)


def quadratic(data: Any, a: float = 0, b: float = 0, c: float = 0) -> Any:
    """`a * data**2 + b * data + c`."""
    check = Checks("quadratic", data)
    given = check.floating(data, "data")
    x = widened(given)
    return narrowed((check.number(a, "a") * x + check.number(b, "b")) * x + check.number(c, "c"), given.dtype)


def div_sqrt_dim(data: Any) -> Any:
    """`data / sqrt(data.shape[-1])`."""
    check = Checks("div_sqrt_dim", data)
    x = check.floating(data, "data")
    check.at_least(x, "data", 1)
    return narrowed(widened(x) / math.sqrt(x.shape[-1]), x.dtype)


@rule(lambda g, scalar: g * scalar)
def _gradientmultiplier(x: Any, *, scalar: float) -> Any:
    return x.copy()


def gradientmultiplier(data: Any, scalar: float) -> Any:
    """The same values, with their gradient multiplied by `scalar`. -1 makes a gradient reversal layer."""
    check = Checks("gradientmultiplier", data)
    return _gradientmultiplier(check.real(data, "data"), scalar=check.number(scalar, "scalar"))


def softmin(data: Any, axis: int = -1, temperature: float | None = None, dtype: Any = None) -> Any:
    """`softmax` of `-data`."""
    check = Checks("softmin", data)
    x = check.floating(data, "data")
    if temperature is not None and not check.number(temperature, "temperature"):
        raise check.error("temperature", "is 0", "a number to divide the logits by")
    dtype = x.dtype if dtype is None else check.dtype(dtype, floating=True)
    return softmax(-x, axis=check.axis(axis, x.ndim), temperature=temperature, dtype=dtype)


def softmax_cross_entropy(data: Any, label: Any) -> Any:
    """The cross-entropy of logits `(N, K)` against classes `(N,)`, summed over the batch, with shape `(1,)`."""
    check = Checks("softmax_cross_entropy", data, label)
    x = check.floating(data, "data", shape=("N", "K"))
    classes = check.indices(label, "label", shape=x.shape[:1], below=x.shape[1])
    return np.reshape(cross_entropy(x, classes, reduction="sum"), 1)


def moments(data: Any, axes: Any = None, keepdims: bool = False) -> list[Any]:
    """`[mean, biased variance]` over `axes`, by default all."""
    check = Checks("moments", data)
    x = check.floating(data, "data")
    over = check.axes(axes, x.ndim)
    return [narrowed(moment(widened(x), axis=over, keepdims=bool(keepdims)), x.dtype) for moment in (np.mean, np.var)]


def lrn(data: Any, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0, nsize: int | None = None) -> Any:
    """Local response normalisation: `data / (knorm + alpha / nsize * S)**beta`.

    `S` sums the squares over the `nsize` channels (axis 1) centred on each one. `nsize` is required, and odd.
    """
    check = Checks("lrn", data)
    given, nsize = check.floating(data, "data"), check.integer(nsize, "nsize", 1)
    check.at_least(given, "data", 2)
    if nsize % 2 == 0:
        raise check.error("nsize", f"is {nsize}", "an odd number")
    alpha, beta, knorm = check.number(alpha, "alpha"), check.number(beta, "beta"), check.number(knorm, "knorm")
    x, channels = widened(given), given.shape[1]
    squares = np.pad(x * x, [(nsize // 2 * (axis == 1),) * 2 for axis in range(x.ndim)])
    total = sum(squares[:, k : k + channels] for k in range(nsize))
    return narrowed(x / (knorm + alpha / nsize * total) ** beta, given.dtype)


def l2_normalization(data: Any, eps: float = 1e-10, mode: str = "instance") -> Any:
    """`data / sqrt(sum(data**2) + eps)`.

    The sum is over all but axis 0 for `mode="instance"`, axis 1 for `"channel"`, and axes 2 on for `"spatial"`.
    """
    check = Checks("l2_normalization", data)
    given, eps = check.floating(data, "data"), check.number(eps, "eps", 0)
    check.option(mode, "mode", ("instance", "channel", "spatial"))
    first = 2 if mode == "spatial" else 1
    check.at_least(given, "data", first + 1)
    x, axes = widened(given), 1 if mode == "channel" else tuple(range(first, given.ndim))
    return narrowed(x / np.sqrt(np.sum(x * x, axes, keepdims=True) + eps), given.dtype)
