"""Python threads that run NumPy's own kernels, which release the GIL, on pieces of an array."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from npx._kernels import settings
from npx._kernels.interrupts import uninterrupted

_invitations: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[threading.Thread] = []


def pieces(length: int, each: int = 1) -> list[slice]:
    """Slices of `length` items of `each` elements. A piece fits in cache, and is worth a few calls of NumPy."""
    step = max(4 * settings.chunk // max(each, 1), 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def share(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`list(map(work, items))`. Threads claim the items, the caller among them, so nobody waits for a sleeper."""
    helpers = min(settings.threads, len(items)) - 1
    if helpers < 1:
        return list(map(work, items))
    batch = _Batch(work, items)
    while len(_workers) < helpers and uninterrupted(_hire):
        pass
    try:
        for _ in range(min(helpers, len(_workers))):
            _invitations.put(batch.invitation())
        batch.claim()
        batch.stop()
    except BaseException:
        # No helper may go on writing once the caller has left, not even after Ctrl-C.
        batch.stop()
        raise
    settings.counts["shared"] += 1
    if batch.errors:
        raise batch.errors.pop()
    results, batch.results = batch.results, []
    return results


class _Batch:
    def __init__(self, work: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.work: Any = work
        self.unclaimed = list(enumerate(items))[::-1]
        self.results: list[Any] = [None] * len(items)
        self.errors: list[BaseException] = []
        self.helping: list[Any] = []

    def invitation(self) -> Callable[[], None]:
        context, busy = copy_context(), threading.Lock()  # the context holds NumPy's errstate
        self.helping.append(busy)

        def help_out() -> None:
            with busy:
                try:
                    context.run(self.claim)
                except BaseException as error:
                    self.errors.append(error)
                    self.unclaimed.clear()

        return help_out

    def claim(self) -> None:
        while True:
            try:
                position, item = self.unclaimed.pop()
            except IndexError:
                return
            self.results[position] = self.work(item)

    def stop(self) -> None:
        self.unclaimed.clear()
        for busy in self.helping:
            with busy:
                pass
        self.work = None  # an invitation that is still in the queue must not keep the arrays alive


def _hire() -> bool:
    with suppress(RuntimeError, MemoryError):  # no thread can start, as at exit
        worker = threading.Thread(target=_serve, args=(_invitations,), name="npx worker", daemon=True)
        worker.start()
        _workers.append(worker)
        return True
    return False


def _serve(invitations: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        invitations.get()()


def _forget() -> None:
    global _invitations
    _invitations = SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
