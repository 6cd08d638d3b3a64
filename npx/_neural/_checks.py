"""What the operators ask of their arguments. Every message names the operator, the argument and what was expected.

An operator begins like this:

    check = Checks("layer_norm", data, gamma)
    x = check.floating(data, "data")
    gamma = check.floating(gamma, "gamma", shape=(x.shape[-1],), dtype=x.dtype)
    return narrowed(widened(x) * gamma, x.dtype)
"""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import numpy

from npx import np
from npx._core.arguments import Survey, as_array
from npx._core.array import ndarray
from npx._neural._precision import narrowed

Rank = int | Collection[int] | None
Pattern = Sequence[int | str | None] | None
"""A shape in which a name such as "N", or None, stands for any size."""

TUNING = frozenset(
    {"workspace", "cudnn_tune", "cudnn_off", "im2col_step", "forward_stype", "min_calib_range", "max_calib_range"}
)


def _listed(options: Collection[Any]) -> str:
    *others, last = map(repr, options)
    return f"{', '.join(others)} or {last}" if others else last


class Checks:
    """The checks of one call. `arrays` are its array arguments, which choose the device for the lists among them."""

    __slots__ = ("device", "name")

    def __init__(self, name: str, *arrays: Any) -> None:
        self.name, self.device = name, Survey(arrays).device()

    def error(self, argument: str, given: str, expected: str, kind: type[Exception] = ValueError) -> Exception:
        """To be raised. It reads "`operator`: `argument` `given`; expected `expected`"."""
        return kind(f"{self.name}: {argument} {given}; expected {expected}")

    def array(self, value: Any, argument: str, *, ndim: Rank = None, shape: Pattern = None) -> ndarray:
        """An array of any dtype on the call's device."""
        if value is None:
            raise self.error(argument, "is None", "an array", TypeError)
        try:
            x = as_array(value, self.device, self.name)
        except ValueError as error:
            if not isinstance(value, list | tuple):
                raise
            raise self.error(argument, f"is not an array ({error})", "rows of equal length") from None
        if ndim is not None:
            ranks = [ndim] if isinstance(ndim, int) else ndim
            if x.ndim not in ranks:
                raise self.error(argument, f"has shape {x.shape}", f"{_listed(ranks)} axes")
        if shape is not None:
            self.shape(x, argument, shape)
        return x

    def real(self, value: Any, argument: str, *, ndim: Rank = None, shape: Pattern = None) -> ndarray:
        """Booleans, integers or floats, in their own dtype."""
        x = self.array(value, argument, ndim=ndim, shape=shape)
        if x.dtype.kind not in "biuf":
            raise self.error(argument, f"has dtype {x.dtype}", "real numbers", TypeError)
        return x

    def floating(
        self, value: Any, argument: str, *, ndim: Rank = None, shape: Pattern = None, dtype: Any = None
    ) -> ndarray:
        """Real numbers, cast to `dtype`. Without one, floats keep theirs and integers become float64."""
        x = self.real(value, argument, ndim=ndim, shape=shape)
        if dtype is None:
            return x if x.dtype.kind == "f" else x.astype(float)
        return narrowed(x, dtype)

    def target(self, value: Any, argument: str, *, shape: Pattern = None) -> ndarray:
        """A floating array that the operator writes."""
        x = self.array(value, argument, shape=shape)
        if not isinstance(value, ndarray) or x.dtype.kind != "f":
            given = f"has dtype {x.dtype}" if isinstance(value, ndarray) else f"is a {type(value).__name__}"
            raise self.error(argument, given, "a floating array, because it is written in place", TypeError)
        if not x.flags.writeable:
            raise self.error(argument, "is read-only", "an array that can be written in place")
        return x

    def mask(self, value: Any, argument: str, *, ndim: Rank = None, shape: Pattern = None) -> ndarray:
        x = self.array(value, argument, ndim=ndim, shape=shape)
        if x.dtype != bool:
            raise self.error(argument, f"has dtype {x.dtype}", "bool", TypeError)
        return x

    def indices(
        self, value: Any, argument: str, *, ndim: Rank = None, shape: Pattern = None, below: int | None = None
    ) -> ndarray:
        """Indices, labels or lengths as int64, with no gradient. Floats are truncated.

        With `below`, one that is negative or not below it raises `IndexError`; that waits for a GPU.
        """
        x = self.real(value, argument, ndim=ndim, shape=shape)
        if x.dtype.kind == "f":
            x = np.trunc(x.detach().astype(float))
        if below is not None:
            self.within(x, argument, 0, below - 1, IndexError)
        elif x.dtype.kind == "f":
            # NaN and the infinities have no integer; they come out of range, the same on every device.
            far = 2.0**62
            x = np.where(x < far, np.maximum(x, -far), far)
        return np.asarray(x).astype(numpy.int64, copy=False)

    def within(self, x: ndarray, argument: str, low: int, high: int, kind: type[Exception] = ValueError) -> None:
        """Every element is from `low` to `high`, both included. This waits for a GPU."""
        inside = (x >= low) & (x <= high)
        if not np.all(inside):
            found = np.ravel(x)[np.argmin(inside)].item()
            raise self.error(argument, f"holds {found}", f"values from {low} to {high}", kind)

    def shape(self, x: ndarray, argument: str, expected: Sequence[int | str | None], why: str = "") -> None:
        """`why` says where the sizes come from, as in "one for each channel"."""
        if x.ndim != len(expected) or any(isinstance(n, Real) and n != m for n, m in zip(expected, x.shape)):
            sizes = ", ".join("any" if n is None else str(n) for n in expected) + "," * (len(expected) == 1)
            raise self.error(argument, f"has shape {x.shape}", f"({sizes})" + (why and f", {why}"))

    def at_least(self, x: ndarray, argument: str, ndim: int) -> None:
        if x.ndim < ndim:
            raise self.error(argument, f"has shape {x.shape}", f"at least {ndim} {'axis' if ndim == 1 else 'axes'}")

    def broadcasts(self, x: ndarray, argument: str, shape: Sequence[int]) -> None:
        if x.ndim > len(shape) or any(n not in (1, m) for n, m in zip(x.shape[::-1], shape[::-1])):
            raise self.error(argument, f"has shape {x.shape}", f"one that broadcasts to {tuple(shape)}")

    def integer(self, value: Any, argument: str, least: int | None = None) -> int:
        try:
            number = operator.index(value)
        except TypeError:
            raise self.error(argument, f"is {value!r}", "an integer", TypeError) from None
        if least is not None and number < least:
            raise self.error(argument, f"is {number}", f"{least} or more")
        return number

    def integers(self, value: Any, argument: str, count: int, least: int | None = None) -> tuple[int, ...]:
        """`count` integers, such as a stride for each axis. A single one serves for all."""
        numbers = tuple(value) if numpy.iterable(value) else (value,) * count
        if len(numbers) != count:
            raise self.error(argument, f"is {value!r}", f"an integer or {count} of them")
        return tuple(self.integer(n, argument, least) for n in numbers)

    def number(self, value: Any, argument: str, low: float = -math.inf, high: float = math.inf) -> float:
        """A Python float, which never widens an array, from `low` to `high`, both included."""
        if not isinstance(value, Real) and not (getattr(value, "shape", None) == () and value.dtype.kind in "biuf"):
            raise self.error(argument, f"is {value!r}", "a real number", TypeError)
        number = float(value)
        if not low <= number <= high:
            raise self.error(argument, f"is {number}", f"a number from {low} to {high}")
        return number

    def axis(self, value: Any, ndim: int, argument: str = "axis") -> int:
        """Counted from the front."""
        axis = self.integer(value, argument)
        if not -ndim <= axis < ndim:
            expected = f"{-ndim} to {ndim - 1}" if ndim else "an array with at least one axis"
            raise self.error(argument, f"is {axis}", expected, numpy.exceptions.AxisError)
        return axis % ndim

    def axes(self, value: Any, ndim: int, argument: str = "axes") -> tuple[int, ...]:
        """One axis or several distinct ones, counted from the front. None means all."""
        if value is None:
            return tuple(range(ndim))
        axes = tuple(self.axis(axis, ndim, argument) for axis in (value if numpy.iterable(value) else [value]))
        if len(set(axes)) < len(axes):
            raise self.error(argument, f"is {value!r}", "no axis twice")
        return axes

    def option(self, value: Any, argument: str, options: Collection[Any]) -> Any:
        if not any(value is option or (numpy.isscalar(value) and value == option) for option in options):
            raise self.error(argument, f"is {value!r}", _listed(options))
        return value

    def dtype(self, value: Any, argument: str = "dtype", *, floating: bool = False) -> numpy.dtype:
        """A real dtype, or only a floating one."""
        expected = "a floating type" if floating else "a boolean, integer or floating type"
        try:
            dtype = numpy.dtype(value)
        except TypeError:
            raise self.error(argument, f"is {value!r}", expected, TypeError) from None
        if dtype.kind not in ("f" if floating else "biuf"):
            raise self.error(argument, f"is {dtype}", expected, TypeError)
        return dtype

    def agrees(self, value: Any, argument: str, actual: Any, source: str) -> None:
        """A keyword that a shape already gives, such as `num_hidden`, is None or says the same."""
        if value is not None and (tuple(value) if numpy.iterable(value) else value) != actual:
            raise self.error(argument, f"is {value!r}", f"{actual}, from {source}")

    def bias(self, value: Any, no_bias: bool | None, size: int, dtype: Any) -> ndarray | None:
        """A bias of `size` entries, or None. `no_bias`, if it is given, must say which."""
        if no_bias is not None and bool(no_bias) != (value is None):
            given = f"is {no_bias}, but bias is {'missing' if value is None else 'given'}"
            raise self.error("no_bias", given, "them to agree; no_bias can be left out")
        return None if value is None else self.floating(value, "bias", shape=(size,), dtype=dtype)

    def tuning(self, keywords: Collection[str]) -> None:
        """For `**tuning`: MXNet's tuning keywords are accepted and have no effect."""
        for keyword in keywords:
            if keyword not in TUNING:
                raise TypeError(f"{self.name}() got an unexpected keyword argument {keyword!r}")
