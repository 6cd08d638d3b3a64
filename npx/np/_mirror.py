"""Modules that offer one of NumPy's own modules, with its functions taught to take npx arrays."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy

from npx._core.lazy import submodules
from npx._core.protocols import ufunc_for
from npx._core.routine import forwarded, registry
from npx.np._host import host_values

Adapter = Callable[[str, Any], Any]


def _unchanged(name: str, member: Any) -> Any:
    return member


def forwarding(name: str, member: Any, **options: Any) -> Any:
    """Functions take and give npx arrays, and refuse tracked ones. Classes and constants stay as they are."""
    if isinstance(member, numpy.ufunc):
        return ufunc_for(member)
    if not (inspect.isroutine(member) or hasattr(member, "_implementation")):
        return member
    return registry.get(member) or forwarded(member, **options)


def sharing(name: str, member: Any) -> Any:
    """As `forwarding`, for functions that may write their arguments or give something that shares their memory."""
    return forwarding(name, member, keeps=True)


def looking(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only looks at its arguments, so it can take arrays on any device, tracked or not."""

    @functools.wraps(function)
    def routine(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return function(*host_values(args), **host_values(kwargs))

    return routine


def asserting(*prefixes: str) -> Adapter:
    """The functions whose names start so only look at their arguments."""
    return lambda name, member: looking(member) if name.startswith(prefixes) else member


def mirror(name: str, adapt: Adapter = _unchanged) -> None:
    """Make the module `npx.np.x` offer all of `numpy.x`. Each member is adapted when it is first named.

    Each such module is a file, because editors and type checkers need its star import to see its names.
    """
    module = sys.modules[name]
    source = importlib.import_module("numpy" + name.removeprefix("npx.np"))
    public = getattr(source, "__all__", None) or [key for key in dir(source) if not key.startswith("_")]

    def attribute(key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(f"module {name!r} has no attribute {key!r}")
        if hasattr(module, "__path__"):
            try:
                return submodules(name)(key)
            except AttributeError:
                pass
        member = getattr(source, key)
        if not key.startswith("_") and not isinstance(member, ModuleType):
            original, member = member, adapt(key, member)
            # Pickle finds a function by this name, and several of NumPy's name a private module.
            if member is not original and inspect.isfunction(member) and member.__name__ == key:
                member.__module__ = name
        return vars(module).setdefault(key, member)

    vars(module).update(__all__=list(public), __getattr__=attribute, __dir__=lambda: sorted(public))
