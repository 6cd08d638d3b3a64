"""The write barrier: before memory changes, whatever still depends on its old contents is settled."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

from npx._core import evaluate, loans
from npx._core.chain import Chain
from npx._core.expression import Expression
from npx._core.storage import Storage, lock
from npx._kernels.buffers import Buffer, may_overlap

# With more readers than this, a write settles them all, so that n writes never cost n * n overlap tests.
_CROWD = 48
# A loan is polled for and has no lock, which an interrupt of the borrower could leave held.
_POLL_SECONDS = 0.0002


def settle(storage: Storage, window: Buffer, consumed: Collection[Expression] = ()) -> None:
    """Evaluate the expressions, and copy the saved values, that read `window`.

    `consumed` are the temporaries that the write itself evaluates, its root first; they stay pending.
    """
    while (held := _held_readers(storage, window, consumed)) is None:
        time.sleep(_POLL_SECONDS)
    for expression in held:
        evaluate.finish(expression)
    del held
    # What is held is only a guess that keeps chains whole. This pass makes the barrier right without it.
    while (reader := _next_reader(storage, window, consumed)) is not None:
        evaluate.finish(reader)
    evaluate.wait_for_readers(storage)


def _affected(storage: Storage, window: Buffer) -> list[Expression]:
    """The steps that read `window` directly. Saved values that do are given their own copy on the way."""
    readers = storage.live_readers()
    if len(readers) <= _CROWD:
        readers = [r for r in readers if any(may_overlap(buffer, window) for buffer in r.buffers_in(storage))]
    copies: dict[Any, Buffer] = {}
    for reader in readers:
        if type(reader) is not Expression:
            reader.detach(copies)
    return [reader for reader in readers if type(reader) is Expression]


def _held_readers(storage: Storage, window: Buffer, consumed: Collection[Expression]) -> list[Expression] | None:
    """Climb from each direct reader through temporaries to what is held; newest first. None if the storage is lent."""
    with lock:
        if loans.by_thread and loans.is_lent(storage):
            return None
        climbing, seen, held = _affected(storage, window), set(), []
        while climbing:
            node = climbing.pop()
            if node in seen:
                continue
            seen.add(node)
            users = node.storage.live_readers()
            saved = any(type(user) is not Expression for user in users)
            if saved or (node not in consumed and node.storage.owner() is not None):
                held.append(node)
            else:
                climbing += users
    return sorted(held, key=lambda node: -node.serial)


def _next_reader(storage: Storage, window: Buffer, consumed: Collection[Expression]) -> Expression | None:
    with lock:
        readers = _affected(storage, window) if storage.readers else []
        if readers and consumed and (root := next(iter(consumed))).args:
            own = Chain(root).numbers
            readers = [reader for reader in readers if id(reader) not in own]
        return readers[-1] if readers else None
