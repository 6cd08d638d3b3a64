"""The array's operators. Each handles small CPU arrays in its own frame, since that is all their cost."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npx._core import flat, forward
from npx._core.arguments import NUMBERS, Survey
from npx._core.array import Array, ndarray, new, scalar
from npx._core.assign import assign
from npx._core.device import CPU
from npx._core.memory import Host
from npx._core.tape import open_recordings
from npx._core.temporaries import is_dying_operand, references
from npx._core.ufunc import ufunc
from npx._kernels import settings
from npx._kernels.cpu.thin_products import THIN_REACH

Operator = Callable[..., Any]


def unary(operate: Operator, function: ufunc) -> Operator:
    def method(self: ndarray) -> Any:
        data = self._content
        if type(data) is Host and data.size < settings.large and not open_recordings:
            return function._step.finish(operate(data), ())  # type: ignore[union-attr]
        return function(self)

    return method


def binary(operate: Operator, function: ufunc, reflected: bool = False, general: Operator | None = None) -> Operator:
    """`operate` is the operator itself, which has special cases and scalar arithmetic that the ufunc lacks."""
    step = function._step
    planned = None if step is None or general is not None else step.planned
    general = general or function
    is_elementwise = function._numpy.signature is None
    several = function.nout > 1

    def method(self: ndarray, other: Any) -> Any:
        a = self._content
        if type(a) is Host:
            kind = type(other)
            if kind is ndarray or kind is scalar or kind is Host:
                b = other if kind is Host else other._content
                small = type(b) is Host and (
                    a.size * b.size < settings.large
                    or ((a.size < settings.large and a.shape == b.shape) if is_elementwise else _is_one_product(a, b))
                )
            else:
                b = other
                small = kind in NUMBERS and a.size < settings.large
            if small and not several:
                if not open_recordings:
                    flat.calls_left -= 1
                    if not flat.calls_left:
                        flat.compile_paths()
                    value = operate(b, a) if reflected else operate(a, b)
                    if type(value) is not Host:
                        return value
                    x = new(ndarray)
                    x._content = value
                    x._base = x._storage = x._entry = None
                    return x
                if step is not None:
                    if type(self) is scalar:
                        a = a[()]
                    if kind is scalar:
                        b = b[()]
                    if reflected:
                        return step.finish(operate(b, a), (other, self))
                    return step.finish(operate(a, b), (self, other))
        pair = (other, self) if reflected else (self, other)
        if type(other) in NUMBERS or isinstance(other, Array):
            if planned is not None and (value := planned(pair)) is not None:
                return step.finish(value, pair) if open_recordings else value  # type: ignore[union-attr]
            if self.dtype.kind in "biufc" and getattr(other, "dtype", self.dtype).kind in "biufc":
                return general(*pair)
        elif getattr(other, "__array_ufunc__", True) is None:
            return NotImplemented
        return _with_anything(operate, general, pair, other)

    return method


def _is_one_product(a: Any, b: Any) -> bool:
    """BLAS serves vectors of any size; only a large stack, or a large matrix times another, can be done better."""
    largest = max(a.size, b.size)
    if max(a.ndim, b.ndim) > 2:
        return largest < settings.large // 2
    return largest < settings.large * THIN_REACH if a.ndim == b.ndim == 2 else bool(settings.large)


def _with_anything(operate: Operator, general: Operator, pair: tuple[Any, Any], other: Any) -> Any:
    """NumPy's operator decides between the two operands' types, if it can be given the arrays."""
    found = Survey(pair)
    if type(other) is Host and other.dtype.kind in "biufc":
        return general(*pair)
    if found.on_cpu() and not found.tracked():
        numeric = isinstance(other, list | tuple) and found.arrays[0].size >= settings.large
        return general(*pair) if numeric else forward.call(operate, pair, {}, found)
    if other is None or isinstance(other, str | bytes):
        return forward.through_host(operate, pair, {}, found.device())
    readable = isinstance(other, Host) or hasattr(other, "__cuda_array_interface__")
    if not readable and getattr(other, "__array_priority__", 0) > 1:
        return NotImplemented
    return general(*pair)


def in_place(operate: Operator, function: ufunc, general: Operator | None = None) -> Operator:
    step = function._step

    def method(self: ndarray, other: Any) -> Any:
        count = references(other)
        a = self._content
        if type(a) is Host and a.size < settings.large and not open_recordings:
            b = other._content if type(other) is ndarray else other
            if type(b) in NUMBERS or type(b) is Host:
                owner = self if self._base is None else self._base
                if owner._entry is None and (owner._storage is None or not owner._storage.readers):
                    operate(a, b)
                    return self
        if getattr(other, "__array_ufunc__", True) is None:
            raise TypeError(f"operand {type(other).__name__!r} does not support ufuncs (__array_ufunc__=None)")
        if self.device is CPU and isinstance(other, Host) and type(other) is not Host:
            return forward.call(operate, (self, other), {}, Survey((self, other)), [self])
        dying = [other] if is_dying_operand(count) else []
        plain = step is not None and not open_recordings and (type(other) is ndarray or type(other) in NUMBERS)
        if plain and general is None and step.into((self, other), self, dying):  # type: ignore[union-attr]
            return self
        if general is not None and self.dtype.kind == "c" and type(other) in (int, float):
            assign(self, general(self, other))
            return self
        return function._general((self, other, self), {}, dying)

    return method
