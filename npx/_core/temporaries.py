"""Tells an operand that is about to die from one that the program still holds, by its reference count.

The counts differ between Python versions, so they are measured here. Where a held value cannot be told
from a temporary, or the interpreter is not a known one, everything counts as held.
"""

from __future__ import annotations

import opcode
import sys
from types import SimpleNamespace
from typing import Any

from npx._kernels import interpreter

references = getattr(sys, "getrefcount", lambda _: 0)

_STATEMENTS = {opcode.opmap.get(name) for name in ("STORE_SUBSCR", "STORE_SLICE", "BINARY_OP")}


class _Probe:
    def __init__(self) -> None:
        self.seen: list[int] = []

    def __setitem__(self, key: Any, value: Any) -> None:
        self.seen.append(references(value))

    def __iadd__(self, value: Any) -> _Probe:
        self.seen.append(references(value))
        return self


def _first_argument(*args: Any, **kwargs: Any) -> int:
    return references(args[0])


def _measure() -> tuple[int, int]:
    probe, held = _Probe(), object()
    probe[0] = object()
    probe += object()
    probe[0] = held
    probe += held
    operand, argument = max(probe.seen[:2]), _first_argument(object())
    return (operand if operand < min(probe.seen[2:]) else -1), (argument if argument < _first_argument(held) else -1)


_OPERAND, ARGUMENT = _measure() if interpreter.COUNTS_REFERENCES else (-1, -1)
"""The count of a temporary: as the value of `a[k] = v` or `a += v`, and as `args[0]` of a call."""


def is_dying_operand(count: int) -> bool:
    """For an operator method, given `references(value)` taken before it made any reference of its own."""
    if count != _OPERAND or not interpreter.IS_KNOWN:
        return False
    # Called by name, the method would see a held value with a temporary's count.
    caller = sys._getframe(1).f_back
    return caller is not None and caller.f_code.co_code[caller.f_lasti] in _STATEMENTS


def _holders(box: list[Any]) -> tuple[int, int]:
    return references(box[0]), references(box[0]._content)


_ALONE = _holders([SimpleNamespace(_content=object())])


def is_alone(box: list[Any]) -> bool:
    """Whether a list's one item is an npx array that owns its memory, and that nothing else holds or views."""
    if getattr(box[0], "_base", box) is not None or not box[0].ndim or box[0]._entry is not None:
        return False
    storage = box[0]._storage
    private = storage is None or (storage.owner() is box[0] and not storage.exposed)
    return private and interpreter.COUNTS_REFERENCES and _holders(box) == _ALONE
