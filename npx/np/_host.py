"""Handing the npx arrays in an argument to NumPy: lent for a moment, copied, or shared."""

from __future__ import annotations

from typing import Any

from npx._core.arguments import PLAIN, replaced
from npx._core.array import Array, ndarray, on_host, scalar
from npx._core.forward import rebuilt


def host_values(value: Any) -> Any:
    """`value` with the npx arrays in it as NumPy's, to be read now and not kept."""
    if isinstance(value, Array):
        return on_host(value)[()] if type(value) is scalar else on_host(value)
    if type(value) is dict:
        return {key: host_values(item) for key, item in value.items()}
    if type(value) in (list, tuple) or (isinstance(value, tuple) and hasattr(value, "_make")):
        return value if PLAIN.issuperset(map(type, value)) else rebuilt(value, map(host_values, value))
    return value


def host_copies(value: Any) -> Any:
    """`value` with copies of the npx arrays in it, which may be kept. One with no axes becomes a number."""
    return replaced(value, lambda x: x.asnumpy()[()])


def shared(value: Any) -> Any:
    """`value` with NumPy arrays of the same memory, for code that may keep or write them. A scalar is copied."""
    if type(value) is dict:
        return {name: shared(item) for name, item in value.items()}
    return replaced(value, ndarray.__array__)
