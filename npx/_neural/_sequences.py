"""Batches of sequences that have different lengths."""

from __future__ import annotations

from numbers import Real
from typing import Any

from npx import np
from npx._neural._checks import Checks


def checked_lengths(check: Checks, lengths: Any, used: bool, steps: int, batch: int, least: int = 0) -> Any:
    """The lengths as integers, or None if they do not count."""
    if not used:
        return None
    lengths = check.indices(lengths, "sequence_length", shape=(batch,))
    check.within(lengths, "sequence_length", least, steps)
    return lengths


def running(lengths: Any, steps: int) -> Any:
    """`(T, N)`: whether each sequence has each step."""
    return np.arange(steps, device=lengths.device)[:, None] < lengths


def reversed_steps(x: Any, lengths: Any) -> Any:
    """Each time-first sequence backwards, with its padding where it was."""
    if lengths is None:
        return x[::-1].copy()
    steps = np.arange(len(x), device=x.device)[:, None]
    return at_steps(x, np.where(steps < lengths, lengths - 1 - steps, steps))


def at_steps(x: Any, steps: Any) -> Any:
    """From each time-first sequence, the steps that the last axis of `steps` gives for it."""
    return x[steps, np.arange(x.shape[1], device=x.device)]


def _sequences(check: Checks, data: Any, axis: Any, axes: tuple[int, ...]) -> tuple[Any, int]:
    """The data with time first, and its time axis as it was."""
    x, axis = check.real(data, "data"), int(check.option(axis, "axis", axes))
    check.at_least(x, "data", 2)
    return x.swapaxes(0, axis), axis


def sequence_mask(
    data: Any, sequence_length: Any = None, use_sequence_length: bool = False, value: float = 0.0, axis: int = 0
) -> Any:
    """`data` with `value` at the steps at or past each sequence's length.

    `axis` is the time axis, 0 or 1, and the other is the batch. `sequence_length`, `(N,)`, counts only with
    `use_sequence_length=True`; without that the result is a copy.
    """
    check = Checks("sequence_mask", data, sequence_length)
    x, axis = _sequences(check, data, axis, (0, 1))
    if not isinstance(value, Real):
        value = check.number(value, "value")
    try:
        filler = x.dtype.type(value)
    except (OverflowError, ValueError):
        raise check.error("value", f"is {value!r}", f"a number that {x.dtype} can hold") from None
    lengths = checked_lengths(check, sequence_length, use_sequence_length, *x.shape[:2])
    if lengths is None:
        return x.swapaxes(0, axis).copy()
    kept = running(lengths, len(x)).reshape(x.shape[:2] + (1,) * (x.ndim - 2))
    return np.where(kept.swapaxes(0, axis).copy(), x.swapaxes(0, axis), filler)


def sequence_last(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0) -> Any:
    """The last step of each sequence; the time axis, 0 or 1, goes away.

    That is step `sequence_length - 1` with `use_sequence_length=True`, and otherwise the last of `data`.
    """
    check = Checks("sequence_last", data, sequence_length)
    x, _ = _sequences(check, data, axis, (0, 1))
    if not len(x):
        raise check.error("data", "has no steps", "at least one")
    lengths = checked_lengths(check, sequence_length, use_sequence_length, len(x), x.shape[1], least=1)
    return x[-1].copy() if lengths is None else at_steps(x, lengths - 1)


def sequence_reverse(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0) -> Any:
    """Each sequence of `data`, `(T, N, ...)`, backwards. `axis` must be 0.

    With `use_sequence_length=True` only the first `sequence_length` steps are reversed, and padding stays in place.
    """
    check = Checks("sequence_reverse", data, sequence_length)
    x, _ = _sequences(check, data, axis, (0,))
    return reversed_steps(x, checked_lengths(check, sequence_length, use_sequence_length, *x.shape[:2]))
