"""Pending elementwise results."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from functools import cache
from math import inf, prod
from typing import Any

import numpy

from npx._core.device import CPU, Device
from npx._core.storage import Storage
from npx._kernels.arithmetic import same
from npx._kernels.buffers import Buffer
from npx._kernels.casts import to_integer
from npx._kernels.program import Operation
from npx._kernels.space import Shape, dense_strides

next_serial = itertools.count().__next__


class Layout:
    """A result's shape, memory order and place. Shared between expressions, so never changed."""

    __slots__ = ("device", "dtype", "nbytes", "order", "shape", "size", "strides")

    def __init__(self, shape: Shape, order: Shape, dtype: numpy.dtype, device: Device) -> None:
        self.shape, self.order, self.dtype, self.device = shape, order, dtype, device
        self.strides = dense_strides(shape, order, dtype.itemsize)
        self.size = prod(shape)
        self.nbytes = self.size * dtype.itemsize


class Plan:
    """An operation on operands of given layouts. Plans are cached, and stand for all that in other caches' keys."""

    __slots__ = ("checked", "layout", "operation", "weight")

    def __init__(self, operation: Operation, layout: Layout, weight: float = inf) -> None:
        self.operation, self.layout = operation, layout
        self.weight = weight
        """The bytes of its widest operand or result, if NumPy could do this step at once at the speed of a copy."""
        self.checked = operation.may_fault and layout.device is CPU


class Expression:
    """One elementwise step that has not run. It answers for its result's layout as a buffer would.

    `defer.pending` makes them.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "given_up",
        "kept",
        "layout",
        "plan",
        "policy",
        "serial",
        "sources",
        "steps",
        "storage",
        "value",
    )
    plan: Plan
    layout: Layout
    args: Sequence[Any]
    """Expressions of the same shape, buffers, and 0-d host arrays for scalars. Empty once it has run."""
    sources: Sequence[Storage | None]
    """The storage of each argument; None for a scalar."""
    storage: Storage
    """The result's own storage, whose readers are what uses this expression."""
    value: Buffer | None
    policy: int
    serial: int
    given_up: bool
    """A hint that the program passed this to a routine without keeping it."""
    steps: int
    kept: int
    """With `steps`, an upper bound on the chain's bytes and length: what it shares is counted for each use."""

    shape: Any = property(lambda self: self.layout.shape)
    strides: Any = property(lambda self: self.layout.strides)
    dtype: Any = property(lambda self: self.layout.dtype)
    size: Any = property(lambda self: self.layout.size)
    ndim: Any = property(lambda self: len(self.layout.shape))
    device: Any = property(lambda self: self.layout.device)
    nbytes: Any = property(lambda self: self.layout.nbytes)

    def reads(self, storage: Storage) -> bool:
        return bool(self.args)

    def buffers_in(self, storage: Storage) -> list[Buffer]:
        """The memory of `storage` that this step reads."""
        found = (a.value if type(a) is Expression else a for a, s in zip(self.args, self.sources) if s is storage)
        return [buffer for buffer in found if buffer is not None]

    def publish(self, value: Buffer) -> None:
        """Call with the lock held. The first value wins, if two threads computed it."""
        if self.value is None:
            self.value = value
            self.args = self.sources = ()
            self.steps, self.kept = 0, self.layout.nbytes

    def abandon(self) -> None:
        """Call with the lock held, when a write is about to destroy what this temporary reads."""
        self.args = self.sources = ()


unfinished: dict[int, weakref.ref[Expression]] = {}


def still_pending() -> list[Expression]:
    """Every expression that has yet to run, newest first."""
    found = []
    for serial, ref in list(unfinished.items()):
        expression = ref()
        if expression is not None and expression.args:
            found.append(expression)
        else:
            unfinished.pop(serial, None)
    return found[::-1]


def _copy_on_host(x: numpy.ndarray, out: numpy.ndarray) -> None:
    numpy.copyto(out, x if out.dtype.kind in "bc" else x.real, casting="unsafe")


@cache
def conversion(source: numpy.dtype, target: numpy.dtype) -> Operation:
    """The step that copies, casting if the dtypes differ."""
    narrows = source.kind in "fc" and target.kind in "fc" and not numpy.can_cast(source, target)
    formula = (lambda x: to_integer(x, target)) if source.kind in "fc" and target.kind in "iu" else same
    return Operation("cast", (source,), target, formula, _copy_on_host, faults=narrows)
