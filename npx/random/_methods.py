"""Making a generator's methods of NumPy's, and choosing the way that each call takes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy

from npx._core.arguments import NUMBERS, PLAIN, Survey
from npx._core.array import Array, ndarray, own, read
from npx._core.device import CPU, default, mixed, placement
from npx._core.memory import NUMERIC_DTYPES, Host
from npx._core.routine import Declaration
from npx._core.tape import open_recordings
from npx._kernels import settings
from npx.np._host import host_values
from npx.random import _bulk, _ordering, _pathwise
from npx.random._call import Call, is_tracked, placed
from npx.random._replay import before_draw, open_blocks

Method = Callable[..., Any]

# They take a generator as `rng=` or `random_state=`, and pass its draws to compiled code.
_LIBRARIES = frozenset("matplotlib networkx numpy pandas scipy seaborn skimage sklearn statsmodels".split())

_ORDERING = {name: getattr(_ordering, name) for name in ("choice", "permutation", "permuted", "shuffle")}
_TRACKED = {
    **dict.fromkeys(_pathwise.PATHS, _pathwise.along_path),
    "multivariate_normal": _pathwise.multivariate_normal,
    "vonmises": _pathwise.vonmises,
}
_IN_BULK = {*_bulk.STANDARD, "uniform", "normal", "lognormal", "exponential"}


def _is_for_a_library() -> bool:
    """Whether the caller of the method that asks expects NumPy's own arrays."""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] in _LIBRARIES


def _served(call: Call) -> Any:
    name, size = call.name, call.arguments.get("size")
    if name in _ORDERING:
        return _ORDERING[name](call)
    if name in _bulk.STANDARD:
        return _bulk.standard(call)
    if name in _TRACKED and is_tracked(tuple(call.arguments.values())):
        return _TRACKED[name](call)
    if name in _IN_BULK and (size is not None or any(map(_has_axes, call.arguments.values()))):
        if call.generator._native:
            return _pathwise.along_path(call)
        if name == "uniform" and _bulk.can_jump(call.source):
            if call.device is not CPU and _pathwise.numpy_rounds_each_step():
                return _pathwise.along_path(call)
            if call.device is CPU and {type(call.arguments["low"]), type(call.arguments["high"])} <= NUMBERS:
                return _bulk.uniform_between_numbers(call)
    return call.on_host()


def _has_axes(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))


@cache
def _defaults(function: Method) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(function).parameters.items() if name != "self"}


def _bound(function: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    defaults = _defaults(function)
    positional = dict(zip(defaults, args))
    arguments = {**defaults, **positional, **kwargs}
    if (
        len(args) >= function.__code__.co_argcount
        or len(arguments) > len(defaults)
        or not positional.keys().isdisjoint(kwargs)
        or any(value is inspect.Parameter.empty for value in arguments.values())
    ):
        function(None, *args, **kwargs)  # NumPy's error, raised before it looks at the generator
    return arguments


def _general(generator: Any, function: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name, asked = function.__name__, kwargs.pop("device", None)
    if name in ("rand", "randn"):
        device = default.get()[0] if asked is None else placement(asked)
        return placed(function(generator._source, *host_values(args), **kwargs), device)
    arguments = _bound(function, args, kwargs)
    if name == "shuffle":  # of any sequence, which may be long and may hold anything
        return _ordering.shuffle(Call(generator, name, arguments, CPU))
    found = Survey(value for parameter, value in arguments.items() if parameter != "size")
    device = found.device()
    for x in found.arrays:
        if x.device is not device and asked is None:
            raise mixed(name, device, x.device)
    return _served(Call(generator, name, arguments, device if asked is None else placement(asked)))


def _declaration(function: Method, jumps: bool) -> Declaration:
    """What the coverage table says. `host` is a draw on the host, then an upload."""
    name = function.__name__
    on_card = name in _ORDERING or (jumps and name in ("random", "uniform"))
    kind = "composite" if name in _ORDERING or name in _TRACKED else "forwarded"
    return Declaration(function, None, kind, gpu="native" if on_card else "host")


def method(function: Method, jumps: bool) -> Method:
    """Our form of one of NumPy's unbound methods. `jumps` says that its class may draw in bulk."""
    in_bulk = jumps and function.__name__ in _IN_BULK
    names = function.__code__.co_varnames[1:]
    size_at = names.index("size") if in_bulk else 0
    before_out = names.index("out") if "out" in names else len(names)
    writes = function.__name__ == "shuffle"
    current = default.get

    def draw(self: Any, *args: Any, **kwargs: Any) -> Any:
        if open_blocks:
            before_draw(self._source)
        for value in (*args, *kwargs.values()) if kwargs else args:
            kind = type(value)
            if kind not in PLAIN and (kind not in (tuple, list) or not PLAIN.issuperset(map(type, value))):
                break
        else:
            if not (kwargs and "device" in kwargs):
                size = (args[size_at] if len(args) > size_at else kwargs.get("size")) if in_bulk else None
                if size is None or (current()[0] is CPU and not self._native and _is_few(size)):
                    value = function(self._source, *args, **kwargs)
                    if type(value) is not Host or _is_for_a_library():
                        return value
                    return own(value) if current()[0] is CPU else placed(value, current()[0])
        if _is_for_a_library() and not any(isinstance(value, Array) for value in (*args, *kwargs.values())):
            return function(self._source, *args, **kwargs)
        if not (open_recordings or self._native or writes or "out" in kwargs) and current()[0] is CPU:
            raw, named = list(map(_small_buffer, args)), {name: _small_buffer(x) for name, x in kwargs.items()}
            if len(args) <= before_out and "device" not in kwargs and _are_plain(*raw, *named.values()):
                value = function(self._source, *raw, **named)
                return own(value) if type(value) is Host else value
        return _general(self, function, args, kwargs)

    draw.__name__, draw.__qualname__, draw.__doc__ = function.__name__, function.__qualname__, function.__doc__
    draw.__module__ = "npx.random"
    vars(draw).update(__wrapped__=function, _declaration=_declaration(function, jumps))
    return draw


def _small_buffer(value: Any) -> Any:
    return read(value) if type(value) is ndarray and value.size < settings.large else value


def _are_plain(*values: Any) -> bool:
    """Whether there are arrays of numbers on the host among these, and nothing else that is or holds an array."""
    has_array = False
    for value in values:
        if type(value) is Host and value.dtype in NUMERIC_DTYPES:
            has_array = True
        elif not PLAIN.issuperset(map(type, value) if type(value) is tuple else [type(value)]):
            return False
    return has_array


def _is_few(size: Any) -> bool:
    try:
        return (prod(size) if type(size) is tuple else size) < _bulk.least_shared()
    except TypeError:  # NumPy says what is wrong with it
        return True


def with_draws(kind: Any) -> Any:
    """Give a subclass of `Generator` or `RandomState` our form of each public method that it does not define."""
    base = kind.__base__
    for name, function in vars(base).items():
        if callable(function) and not name.startswith("_") and name not in vars(kind):
            setattr(kind, name, method(function, base is numpy.random.Generator))
    return kind
