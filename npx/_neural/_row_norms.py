"""Normalisation of each row on its own, with a weight for each position in the row; and entrywise norms."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._core import tape
from npx._core.elementwise import chain
from npx._core.rules import kernel, rule
from npx._kernels.cpu import rows
from npx._neural._checks import Checks
from npx._neural._in_cache import by_rows
from npx._neural._precision import accumulator, narrowed, widened

Axes = tuple[int, ...]


def row_size(shape: tuple[int, ...], axes: Axes) -> int:
    """What a mean over `axes` divides by. That of no elements is then 0, not NaN."""
    return max(math.prod(shape[axis] for axis in axes), 1)


def _statistics(x: Any, axes: Axes, eps: float, centred: bool) -> tuple[Any, Any]:
    """Each row's mean, or None unless it is `centred`, and the reciprocal of its spread about that."""
    size = row_size(x.shape, axes)
    mean = np.sum(x, axes, keepdims=True) / size if centred else None
    return mean, 1 / np.sqrt(np.sum(np.square(_less(x, mean)), axes, keepdims=True) / size + eps)


def _less(x: Any, mean: Any) -> Any:
    return x if mean is None else x - mean


def _times(x: Any, gamma: Any) -> Any:
    return x if gamma is None else x * gamma


@kernel
def _forward(x: Any, gamma: Any, beta: Any, *, axes: Axes, eps: float, centred: bool) -> Any:
    if centred and (results := by_rows(rows.layer_norm, axes, x, gamma, beta, eps=eps)) is not None:
        return results
    mean, scale = _statistics(x, axes, eps, centred)
    y = _times(_less(x, mean) * scale, gamma)
    return y if beta is None else y + beta, mean, scale


def _backward(g: Any, x: Any, gamma: Any, mean: Any, scale: Any, axes: Axes, eps: float, needs: Any) -> Any:
    """No product is given a name, so each is computed inside the kernel that uses it and never stored."""
    if tape.mode.get():  # a second derivative must see how the statistics depend on x
        mean, scale = _statistics(x, axes, eps, mean is not None)
    size, others = row_size(x.shape, axes), tuple(axis for axis in range(x.ndim) if axis not in axes)
    if needs[0] and (gradients := by_rows(rows.layer_norm_backward, axes, g, x, gamma, mean, scale)) is not None:
        return *gradients, None, None
    of_x = of_gamma = None
    if needs[0]:
        drift = None if mean is None else np.sum(_times(g, gamma), axes, keepdims=True) / size
        tilt = np.sum(chain(_times(g, gamma), _less(x, mean)), axes, keepdims=True)
        tilt = chain(tilt, scale * scale / size)
        of_x = chain(_less(_times(g, gamma), drift) - chain(tilt, _less(x, mean)), scale)
    if needs[1]:
        of_gamma = np.sum(chain(g, _less(x, mean) * scale), others, keepdims=True)
    return of_x, of_gamma, g if needs[2] else None, None, None


@rule(joint=_backward)
def _recorded(x: Any, gamma: Any, beta: Any, mean: Any, scale: Any, *, y: Any, axes: Axes, eps: float) -> Any:
    """Gives `y` its history. Were the statistics results beside it, the tape would save `y` along with them."""
    return y


def _normalised(x: Any, gamma: Any, beta: Any, axes: Axes, eps: float, *, centred: bool) -> Any:
    y, mean, scale = _forward(x, gamma, beta, axes=axes, eps=eps, centred=centred)
    return _recorded(x, gamma, beta, mean, scale, y=y, axes=axes, eps=eps)


def layer_norm(
    data: Any, gamma: Any, beta: Any, axis: int | None = -1, eps: float | None = 1e-5, output_mean_var: Any = False
) -> Any:
    """`(data - mean) / sqrt(var + eps) * gamma + beta`, with the mean and the biased variance along one axis.

    `gamma` and `beta` are 1-D. `output_mean_var` gives a list of the result, the mean and `sqrt(var + eps)`,
    the last two with `axis` kept as size 1. None for an option selects its default.
    """
    check = Checks("layer_norm", data, gamma, beta)
    given = check.floating(data, "data")
    axis = check.axis(-1 if axis is None else axis, given.ndim)
    eps, x = check.number(1e-5 if eps is None else eps, "eps", 0), widened(given)
    gamma, beta = (
        check.floating(value, name, shape=(x.shape[axis],), dtype=x.dtype)
        for name, value in (("gamma", gamma), ("beta", beta))
    )
    if later := tuple(range(1, x.ndim - axis)):
        gamma, beta = np.expand_dims(gamma, later), np.expand_dims(beta, later)
    y = narrowed(_normalised(x, gamma, beta, (axis,), eps, centred=True), given.dtype)
    if not output_mean_var:
        return y
    mean, scale = _statistics(x, (axis,), eps, True)
    return [y, narrowed(mean, given.dtype), narrowed(1 / scale, given.dtype)]


def rms_norm(input: Any, normalized_shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    """`input / sqrt(mean(input**2) + eps) * weight`, over the last axes, whose sizes are `normalized_shape`.

    `weight` has that shape too. `eps` defaults to the machine epsilon of the dtype, and float32's for float16.
    """
    check = Checks("rms_norm", input, weight)
    given = check.floating(input, "input")
    sizes = tuple(normalized_shape) if numpy.iterable(normalized_shape) else (normalized_shape,)
    shape = check.integers(sizes, "normalized_shape", len(sizes), 0)
    if not shape or given.shape[-len(shape) :] != shape:
        raise check.error("normalized_shape", f"is {shape}", f"the last sizes of input, whose shape is {given.shape}")
    x = widened(given)
    if weight is not None:
        weight = check.floating(weight, "weight", shape=shape, dtype=x.dtype)
    eps = check.number(numpy.finfo(x.dtype).eps if eps is None else eps, "eps", 0)
    axes = tuple(range(x.ndim - len(shape), x.ndim))
    return narrowed(_normalised(x, weight, None, axes, eps, centred=False), given.dtype)


def norm(data: Any, ord: int = 2, axis: Any = None, out_dtype: Any = None, keepdims: bool = False) -> Any:
    """The 1-norm or 2-norm of the entries along `axis`, which may be several axes; it is never a matrix norm.

    A result that would have no axes has shape `(1,)`. Where the norm is 0, so is its gradient.
    """
    check = Checks("norm", data)
    x = check.floating(data, "data")
    axes = check.axes(axis, x.ndim, "axis")
    dtype = x.dtype if out_dtype is None else check.dtype(out_dtype, "out_dtype", floating=True)
    x = narrowed(x, accumulator(numpy.promote_types(x.dtype, dtype)))
    if check.option(ord, "ord", (1, 2)) == 1:
        value = np.sum(abs(x), axes, keepdims=keepdims)
    else:
        value = np.sqrt(np.sum(np.square(x), axes, keepdims=keepdims))
    return narrowed(np.atleast_1d(value), dtype)
