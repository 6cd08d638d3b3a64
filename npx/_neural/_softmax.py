"""Softmax, its logarithm, and the logarithm of a sum of exponentials."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._core.elementwise import chain
from npx._core.rules import kernel, rule
from npx._kernels.cpu import rows
from npx._neural._checks import Checks
from npx._neural._in_cache import by_rows
from npx._neural._precision import accumulator, narrowed, widened
from npx.np._axes import along

Axes = int | tuple[int, ...]


def _largest(x: Any, axis: Axes) -> Any:
    """With this taken from a row, no exponential overflows."""
    return np.max(x, axis, keepdims=True, initial=None if x.size else 0)


@kernel
def peak_of(x: Any, *, axis: Axes) -> Any:
    """Each row's largest value, or 0 if that is not finite. The shift cancels, so it needs no gradient."""
    largest = _largest(x, axis)
    return np.where(np.isfinite(largest), largest, 0)


def _softmax_backward(g: Any, out: Any, axis: int) -> Any:
    if (gradient := by_rows(rows.softmax_backward, (axis,), g, out)) is not None:
        return gradient
    return chain(g - np.sum(chain(g, out), axis, keepdims=True), out)


@rule(_softmax_backward)
def _softmax(x: Any, *, axis: int) -> Any:
    if (powers := by_rows(rows.softmax, (axis,), x)) is not None:
        return powers
    powers = np.exp(x - _largest(x, axis))
    powers *= 1 / np.sum(powers, axis, keepdims=True)
    return powers


def _log_softmax_backward(g: Any, out: Any, axis: int) -> Any:
    return g - chain(np.sum(g, axis, keepdims=True), np.exp(out))


@rule(_log_softmax_backward)
def _log_softmax(x: Any, *, axis: int) -> Any:
    largest = _largest(x, axis)
    total = np.sum(np.exp(x - largest), axis, keepdims=True)
    return x - largest - np.log(total)


def log_total_backward(g: Any, x: Any, peak: Any, out: Any) -> Any:
    """A row that is all `-inf` gets 0."""
    return chain(g, np.exp(x - peak - np.where(out == -numpy.inf, 0, out)))


@rule(log_total_backward, None)
def log_total(x: Any, peak: Any, *, axis: Axes) -> Any:
    """`logsumexp(x) - peak`. Kept apart from a large peak, it loses none of its digits."""
    with numpy.errstate(all="ignore"):
        return np.log(np.sum(np.exp(x - peak), axis, keepdims=True))


def _normalised(
    check: Checks, x: ndarray, kept: Any, axis: int, temperature: Any, dtype: numpy.dtype, *, log: bool
) -> Any:
    """Of the entries that are `kept`, or of all if that is None."""
    divisor = 1.0 if temperature is None else temperature
    if isinstance(divisor, ndarray):
        divisor = check.floating(divisor, "temperature", dtype=accumulator(x.dtype))
        check.broadcasts(divisor, "temperature", x.shape)
    elif not (divisor := check.number(divisor, "temperature")):
        raise check.error("temperature", "is 0", "a number to divide the logits by")
    normalise, left_out = (_log_softmax, -numpy.inf) if log else (_softmax, 0.0)
    # An overflow to -inf is harmless, and a row with nothing in it is NaN by design.
    with numpy.errstate(all="ignore"):
        x = narrowed(x, accumulator(numpy.promote_types(x.dtype, dtype)))
        if isinstance(divisor, ndarray) or divisor != 1:
            x = x / divisor
        if kept is None:
            return narrowed(normalise(x, axis=axis), dtype)
        return narrowed(np.where(kept, normalise(np.where(kept, x, -numpy.inf), axis=axis), left_out), dtype)


def _up_to_length(
    check: Checks, data: Any, length: Any, axis: Any, temperature: Any, use_length: bool, dtype: Any, *, log: bool
) -> Any:
    x = check.floating(data, "data")
    axis = check.axis(axis, x.ndim)
    dtype = x.dtype if dtype is None else check.dtype(dtype, floating=True)
    if bool(use_length) != (length is not None):
        raise ValueError(f"{check.name}: length and use_length=True go together; to choose the axis, write axis=...")
    kept = None
    if length is not None:
        length = check.indices(length, "length")
        check.shape(length, "length", x.shape[:axis] + x.shape[axis + 1 :], "that of data without axis")
        positions = along(np.arange(x.shape[axis], device=x.device), axis, x.ndim)
        kept = positions < np.expand_dims(length, axis)
    return _normalised(check, x, kept, axis, temperature, dtype, log=log)


def _masked(check: Checks, data: Any, mask: Any, axis: Any, temperature: Any, *, log: bool) -> Any:
    x = check.floating(data, "data")
    kept = check.mask(mask, "mask", ndim=x.ndim)
    check.broadcasts(kept, "mask", x.shape)
    return _normalised(check, x, kept, check.axis(axis, x.ndim), temperature, x.dtype, log=log)


def softmax(
    data: Any,
    length: Any = None,
    axis: int = -1,
    temperature: Any = None,
    use_length: bool = False,
    dtype: Any = None,
) -> Any:
    """`exp(data / temperature)`, normalised to sum to 1 along `axis`. The second argument is not the axis.

    With `use_length`, `length` has the shape of `data` without `axis`; later positions are left out and give 0.
    `dtype` is that of the result. A row that is all `-inf` gives NaN.
    """
    return _up_to_length(Checks("softmax", data), data, length, axis, temperature, use_length, dtype, log=False)


def log_softmax(
    data: Any,
    axis: int = -1,
    length: Any = None,
    temperature: Any = None,
    use_length: bool = False,
    dtype: Any = None,
) -> Any:
    """The logarithm of `softmax`, which does not underflow. Positions from `length` on give `-inf`."""
    return _up_to_length(Checks("log_softmax", data), data, length, axis, temperature, use_length, dtype, log=True)


def masked_softmax(data: Any, mask: Any, axis: int = -1, temperature: Any = 1.0, normalize: bool = True) -> Any:
    """`softmax` of the entries where `mask` is True. The rest give 0, even if they are a whole row.

    `mask` is boolean, has the rank of `data`, and is broadcast over its axes of size 1.
    `normalize` has no effect: the maximum is always subtracted first.
    """
    return _masked(Checks("masked_softmax", data, mask), data, mask, axis, temperature, log=False)


def masked_log_softmax(data: Any, mask: Any, axis: int = -1, temperature: Any = 1.0, normalize: bool = True) -> Any:
    """The logarithm of `masked_softmax`. Where `mask` is False it gives `-inf`, and a gradient of 0."""
    return _masked(Checks("masked_log_softmax", data, mask), data, mask, axis, temperature, log=True)


def logsumexp(input: Any, axis: Any = None, keepdim: bool = False, *, keepdims: bool = False) -> Any:
    """`log(sum(exp(input), axis))` without overflow, over one axis, several, or by default all.

    `keepdim`, or NumPy's spelling `keepdims`, leaves those axes with size 1.
    A row that is empty or all `-inf` gives `-inf`, and a gradient of 0.
    """
    check = Checks("logsumexp", input)
    given = check.floating(input, "input")
    axes, x = check.axes(axis, given.ndim, "axis"), widened(given)
    peak = peak_of(x, axis=axes)
    value = narrowed(peak + log_total(x, peak, axis=axes), given.dtype)
    return value if keepdim or keepdims else np.squeeze(value, axes)[()]
