"""`npx.elementwise`: a scalar Python function as a routine on arrays."""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core.arguments import NUMBERS, Survey, as_array
from npx._core.array import Array
from npx._core.device import Device


class Elementwise:
    """A scalar function that takes arrays; see `npx.elementwise`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__name__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())
        self._function = function

    def __repr__(self) -> str:
        return f"<npx.elementwise function {self.__name__}>"

    def __reduce__(self) -> Any:
        """By name where it decorates a function, whose name then no longer leads to that function."""
        found = getattr(sys.modules.get(self.__module__), self.__name__, None)
        return self.__name__ if found is self else (elementwise, (self._function,))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from npx._extensions.rebinding import call
        from npx._extensions.symbols import Graph, Symbol, Unsupported

        given = [*args, *kwargs.values()]
        for x in given:
            if type(x) is Symbol:
                return x.graph.merged(lambda: call(self._function, *args, **kwargs))
        device, graph = Survey(given).device(), Graph()
        given = [as_array(x, device, self.__name__) if _is_data(x) else x for x in given]
        arrays = [x for x in given if isinstance(x, Array)]
        shape = numpy.broadcast_shapes(*(x.shape for x in arrays))
        given = [graph.input(x) if isinstance(x, Array) else x for x in given]
        with device:
            try:
                named = dict(zip(kwargs, given[len(args) :]))
                made = graph.merged(lambda: call(self._function, *given[: len(args)], **named))
            except (Unsupported, RecursionError) as error:
                cause = error if type(error) is Unsupported else "a recursion that does not end is not supported"
                raise TypeError(f"npx.elementwise({self.__name__}): {cause}{_place(error)}") from None
            symbols = made if type(made) is tuple else (made,)
            if any(type(x) is tuple for x in symbols):
                raise TypeError(f"npx.elementwise({self.__name__}): return a number or a flat tuple of numbers")
            taken = [x.args[0] for x in graph.symbols.values() if x.function is None]
            values = [_fresh(value, shape, device, taken) for value in graph.evaluate(symbols)]
        return tuple(values) if type(made) is tuple else values[0]


def _is_data(value: Any) -> bool:
    """Python's numbers stay as they are: they promote weakly, and may set a loop's length."""
    return isinstance(value, list | tuple) or hasattr(value, "__array__") or hasattr(value, "__cuda_array_interface__")


def _fresh(value: Any, shape: tuple[int, ...], device: Device, taken: list[Any]) -> Any:
    """A result of the full shape, in memory that no input or other result has."""
    if type(value) in NUMBERS and not shape:
        return numpy.array(value)[()]
    value = as_array(value, device, "npx.elementwise")
    shape = numpy.broadcast_shapes(value.shape, shape)
    if value.shape != shape or value.base is not None or any(value is x for x in taken):
        value = np.array(np.broadcast_to(value, shape), order="K" if value.shape == shape else "C")
    taken.append(value)
    return value if shape else value[()]


def _place(error: BaseException) -> str:
    """The innermost line of the user's own."""
    lines = [
        f" (line {line} of {frame.f_code.co_filename}, in {frame.f_code.co_name})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("npx", "numpy")
    ]
    return lines[-1] if lines else ""


def elementwise(function: Callable[..., Any]) -> Elementwise:
    """Make a routine of a scalar function: it broadcasts, fuses, runs on any device and is differentiable.

    The function may use arithmetic, comparisons, `math`, `np`'s ufuncs, `abs`, `min` and `max`, branches, loops of
    constant length and other such functions, and may return a tuple. At each call it is run on stand-ins, once for
    each of its paths, so it must have no side effects. Dtypes and special values follow NumPy.

    >>> import math
    >>> softplus = npx.elementwise(lambda x: x if x > 30 else math.log1p(math.exp(x)))
    >>> softplus(np.array([0.0, 1000.0]))
    array([6.93147181e-01, 1.00000000e+03])
    """
    if not callable(function):
        raise TypeError(f"npx.elementwise: expected a function of numbers, not {type(function).__name__}")
    return Elementwise(function)
