"""Evaluating a pending expression: into memory of its own, into an array, or into a reduction.

Each plans under the lock, runs without it, and publishes last, so that an interrupted run changes nothing.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Collection
from contextvars import copy_context
from threading import Lock, get_ident
from typing import Any

from npx._core import faults, memory
from npx._core.chain import Chain, Consumed
from npx._core.expression import Expression, still_pending, unfinished
from npx._core.storage import Storage, lock
from npx._kernels import settings
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import runtime
from npx._kernels.program import Fold
from npx._kernels.space import Shape


class Running:
    """While `busy` is held, a writer on another thread waits before it changes what `chain` reads.

    The lock and the weak reference are both undone by C code, so Ctrl-C cannot leave either behind.
    """

    __slots__ = ("__weakref__", "busy", "chain", "thread")

    def __init__(self) -> None:
        self.busy, self.thread = Lock(), get_ident()

    def plan(self, root: Expression, spare: Collection[Expression]) -> Chain | None:
        """None if the root has been evaluated meanwhile."""
        with lock:
            if root.value is not None:
                return None
            self.chain = Chain(root, spare)
            _running.add(weakref.ref(self, _running.discard))
            return self.chain


_running: set[weakref.ref[Running]] = set()


def force(expression: Expression) -> Buffer:
    if expression.value is None:
        with (running := Running()).busy:
            chain = running.plan(expression, ())
            report = None if chain is None else run(chain)[1]
        if report:
            warn(report)
    return expression.value


def finish(expression: Expression) -> None:
    """As `force`, for a step that the program has not asked for: it may be another thread's temporary."""
    try:
        force(expression)
    except Consumed:
        with lock:
            expression.abandon()


def fold(root: Expression, axes: Shape, how: Fold) -> Buffer:
    """Reduce `root`, which nothing holds, to the `(before, after)` array of `space.reduction`.

    Gives None if another thread's write has had it evaluated first.
    """
    with (running := Running()).busy:
        chain = running.plan(root, ())
        folded, report = (None, []) if chain is None else run(chain, folding=(axes, how))
    warn(report)
    return folded


def run(chain: Chain, target: Buffer = None, folding: tuple[Shape, Fold] | None = None) -> tuple[Any, list[Any]]:
    """Evaluate the root; or write it into `target`, which no input may partly overlap; or fold it.

    Gives any folded values, and the faults for `warn`.
    """
    runner, members = chain.runner(folding if target is None else target.strides)
    stored = [*chain.stored, chain.members[-1]] if target is None and folding is None else chain.stored
    values = []
    for node in stored:
        layout = node.layout
        values.append(memory.empty(layout.shape, layout.dtype, layout.strides, layout.device))
    apart = copy_context().run  # so that no interrupt can leave the runner's own errstate in force
    if folding is None:
        folded, found = None, apart(runner.run, chain.inputs, values if target is None else [*values, target])
    else:
        folded, found = apart(runner.reduce, chain.inputs, values, *folding)
    if stored:
        with lock:
            for node, value in zip(stored, values):
                node.publish(value)
    return folded, found and [(chain.members[members[step]], kind) for step, kind in found]


def warn(report: list[tuple[Expression, int]]) -> None:
    for node, kind in report:
        if node.policy >> kind & 1:
            node.policy &= ~(1 << kind)
            faults.warn(f"{faults.KINDS[kind]} encountered in {node.plan.operation.name}")


def wait_for_readers(storage: Storage) -> None:
    """Wait for other threads' kernels that are reading `storage`."""
    for ref in list(_running):
        running = ref()
        if running is not None and running.thread != get_ident() and storage in running.chain.sources:
            with running.busy:
                pass


def release_operands() -> None:
    """Finish what is pending if, all told, it keeps too much memory that the program has dropped."""
    with lock:
        waiting = still_pending()
        dropped = {
            source: source.nbytes
            for node in waiting
            for arg, source in zip(node.args, node.sources)
            if source is not None and source.owner() is None and (type(arg) is not Expression or not arg.args)
        }
        results = sum(node.layout.nbytes for node in waiting if node.storage.owner() is not None)
    if sum(dropped.values()) > settings.max_kept_bytes + results:
        del waiting, dropped
        _finish_held()


def waitall() -> None:
    """Finish all pending work, on every device."""
    if unfinished:
        _finish_held()
    runtime.synchronize(None)


def _finish_held() -> None:
    with lock:
        waiting = still_pending()[::-1]
    while waiting:
        # A temporary dies once its user has run, so only what the program holds gets computed.
        expression = waiting.pop()
        if expression.args and expression.storage.owner() is not None:
            finish(expression)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)
