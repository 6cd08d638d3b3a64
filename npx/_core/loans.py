"""The storages that backward passes are reading through saved values.

A rule holds a saved value's own memory, so giving that value a copy comes too late for it. A writer on another thread
waits for the pass instead.
"""

from __future__ import annotations

import os
from threading import get_ident

from npx._core.storage import Storage

by_thread: dict[int, set[int]] = {}
"""For each thread that is in a backward pass, the `id` of each storage that it has borrowed."""


def borrow(storage: Storage) -> None:
    """Call with the lock held."""
    if (borrowed := by_thread.get(get_ident())) is not None:
        borrowed.add(id(storage))


def give_back() -> None:
    """Call before running the user's code, which might wait for a writer."""
    if borrowed := by_thread.get(get_ident()):
        borrowed.clear()


def is_lent(storage: Storage) -> bool:
    """Whether another thread has borrowed it. Call with the lock held."""
    return any(id(storage) in borrowed for thread, borrowed in by_thread.copy().items() if thread != get_ident())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=by_thread.clear)
