"""Giving the array class the members whose routines live above the core."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npx._core.array import ndarray


def method(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function a method of the array, under its own name."""
    setattr(ndarray, function.__name__, function)
    return function


def bind(**members: Any) -> None:
    """Make each of these a member of the array."""
    for name, member in members.items():
        setattr(ndarray, name, member)


def refuse_if_tracked(x: ndarray, action: str, remedy: str) -> None:
    """For the members that change a layout in place, which the tape has taken note of."""
    if x._base is None and (x._entry is not None or (x._storage is not None and x._storage.leaves)):
        raise ValueError(f"cannot {action} a tracked array in place; use {remedy}")
