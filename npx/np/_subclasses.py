"""Subclasses of the array. They are subclasses of NumPy's: eager, on the CPU, and closed to tracked values."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy

from npx._core.array import _ArrayType, ndarray
from npx._core.memory import Host
from npx.np._host import shared


def _numpys(value: Any) -> Any:
    """`value` as NumPy's array methods understand it."""
    return Host if value is ndarray else value


class _Base(Host):
    """Stands for `np.ndarray` among the bases of a class."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return Host.__new__(cls, *shared(args), **shared(kwargs))

    def view(self, *args: Any, **kwargs: Any) -> Any:
        return Host.view(self, *map(_numpys, args), **{name: _numpys(value) for name, value in kwargs.items()})


class _UfuncBase(_Base):
    """For a class whose `__array_ufunc__` calls that of its base, which in NumPy declines npx arrays."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **kwargs: Any) -> Any:
        return Host.__array_ufunc__(self, getattr(ufunc, "_numpy", ufunc), method, *shared(inputs), **shared(kwargs))


def _new_class(meta: type, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> type:
    if ndarray not in bases or members.get("__module__") == "npx.np":  # `np.memmap` and its subclasses are ours
        return type.__new__(meta, name, bases, members, **options)
    base = _UfuncBase if "__array_ufunc__" in members else _Base
    return type(name, tuple(base if given is ndarray else given for given in bases), members, **options)


def _is_subclass(cls: type, other: type) -> bool:
    return type.__subclasscheck__(cls, other) or (cls is ndarray and issubclass(other, Host))


def _for_either(name: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    theirs = getattr(_UfuncBase, name)

    @functools.wraps(ours)
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_numpys = issubclass(self, Host) if name == "__new__" else isinstance(self, Host)
        return (theirs if is_numpys else ours)(self, *args, **kwargs)

    return method


@functools.cache
def _member(cls: type, name: str) -> Any:
    """`np.ndarray.sum(x)` and `np.ndarray.__new__(cls, ...)` serve NumPy's arrays and their subclasses too.

    Only a lookup on the class comes here, so a call of a method on an array costs nothing more. NumPy looks up
    `__array_ufunc__` on the class at every call, hence the cache.
    """
    try:
        ours = type.__getattribute__(cls, name)
    except AttributeError:
        if name not in ("__array_finalize__", "__array_wrap__", "__setstate__"):
            raise
        return getattr(Host, name)
    is_method = cls is ndarray and inspect.isfunction(ours) and hasattr(Host, name)
    return _for_either(name, ours) if is_method and name != "__array_ufunc__" else ours


def _set_member(cls: type, name: str, value: Any) -> None:
    type.__setattr__(cls, name, value)
    _member.cache_clear()


def _delete_member(cls: type, name: str) -> None:
    type.__delattr__(cls, name)
    _member.cache_clear()


for _name, _hook in {
    "__new__": staticmethod(_new_class),
    "__subclasscheck__": _is_subclass,
    "__getattribute__": _member,
    "__setattr__": _set_member,
    "__delattr__": _delete_member,
}.items():
    setattr(_ArrayType, _name, _hook)


def bmat(obj: Any, ldict: Any = None, gdict: Any = None) -> numpy.matrix:
    """A matrix made of blocks, given as nested lists or as a string of the caller's names."""
    if isinstance(obj, str) and gdict is None:
        caller = sys._getframe(1)
        ldict, gdict = caller.f_locals, caller.f_globals
    return numpy.bmat(shared(obj), ldict, gdict)
