"""Building pending arrays."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy

from npx._core import evaluate, faults
from npx._core.array import ndarray, new, read, scalar, storage_of
from npx._core.chain import Chain
from npx._core.device import CPU, Device
from npx._core.expression import Expression, Layout, Plan, conversion, next_serial, still_pending, unfinished
from npx._core.memory import CPU_DTYPES, Host
from npx._core.storage import Storage, lock
from npx._kernels import settings, space
from npx._kernels.cuda import runtime
from npx._kernels.space import Shape

_newly_read = 0
"""Bytes that expressions have begun to keep alive since the last look at how much they all do."""

layout = lru_cache(maxsize=4096)(Layout)


@lru_cache(maxsize=4096)
def broadcast(operands: tuple[tuple[Shape, Shape], ...]) -> tuple[Shape, Shape]:
    """The shape and memory order of a ufunc's result, from each operand's shape and strides."""
    shape = space.broadcast_shapes(*(own_shape for own_shape, _ in operands))
    return shape, space.result_order(shape, [space.broadcast_strides(*operand, shape) for operand in operands])


def form(x: Any) -> Any:
    """All that a plan depends on in an operand: an npx array, a number, or a private 0-d host array."""
    if type(x) is not ndarray and type(x) is not scalar:
        return x.dtype if type(x) is Host else type(x)
    data = x._content
    if type(data) is Expression:
        return data.layout
    return data.shape, data.strides, data.dtype, data.flags.aligned if type(data) is Host else str(data.device.id)


def pending(plan: Plan, operands: Sequence[Any], hold: bool = False, policy: int = faults.QUIET) -> ndarray:
    """The result of a step.

    It is evaluated at once if an operand is exposed, unless the caller will `hold` it only to consume it.
    """
    global _newly_read
    if _newly_read > settings.max_kept_bytes and not hold:
        _newly_read = 0
        evaluate.release_operands()
    result = plan.layout
    expression = new(Expression)
    me = weakref.ref(expression)
    args: list[Any] = []
    sources: list[Storage | None] = []
    steps, kept, exposed = 1, 0, False
    for x in operands:
        if type(x) is not ndarray and type(x) is not scalar:
            args.append(x if type(x) is Host else numpy.array(x, plan.operation.takes[len(args)]))
            sources.append(None)
            continue
        data = x._content
        storage = (x if x._base is None else x._base)._storage or storage_of(x)
        # Fusing a broadcast operand would compute each of its elements many times.
        if type(data) is Expression and data.value is None and data.layout.shape == result.shape:
            steps += data.steps
            kept += data.kept
        else:
            if type(data) is Expression:
                data = read(x)
            kept += storage.nbytes
            if not storage.counted:
                storage.counted = True
                _newly_read += storage.nbytes
            if storage.foreign or storage.exports:
                exposed = True
        args.append(data)
        sources.append(storage)
    x = new(ndarray if result.shape else scalar)
    x._content = expression
    x._base = x._entry = expression.value = None
    x._storage = expression.storage = Storage(x, result.nbytes)
    expression.plan, expression.layout, expression.policy = plan, result, policy
    expression.steps, expression.kept, expression.given_up = steps, kept, False
    expression.sources, expression.args = sources, args
    expression.serial = serial = next_serial()
    # As a reader of its operands, it is settled before any of them is written.
    for storage in sources:
        if storage is not None:
            storage.readers.append(me)
            if len(storage.readers) > storage.prune_at:
                storage.prune()
    unfinished[serial] = me
    if not serial & 1023:
        still_pending()
    if not hold and (exposed or ((steps >= settings.max_steps or kept > settings.max_kept_bytes) and _is_full(x))):
        read(x)
    return x


def _is_full(x: ndarray) -> bool:
    with lock:
        return x._content.value is None and Chain(x._content).is_full()


def can_convert(source: numpy.dtype, target: numpy.dtype, size: int, device: Device) -> bool:
    """Whether a kernel does this copy. On the CPU, NumPy keeps the casts that C leaves undefined."""
    if device is not CPU:
        runtime.check_dtype(target)
        return True
    if size < settings.large or source not in CPU_DTYPES or target not in CPU_DTYPES:
        return False
    if source.kind in "fc" and target.kind in "iu":
        return False
    return not conversion(source, target).faults or faults.policy() != faults.STRICT


def converted(x: Any, dtype: numpy.dtype, shape: Shape, order: Shape, device: Device, hold: bool = False) -> ndarray:
    """A pending copy of `x`, cast and broadcast."""
    if x.dtype.kind == "c" and dtype.kind in "iuf":
        faults.warn("Casting complex values to real discards the imaginary part", numpy.exceptions.ComplexWarning)
    plan = _conversion_plan(form(x), x.dtype, layout(shape, order, dtype, device))
    made = pending(plan, (x,), hold, max(faults.policy(), faults.QUIET) if plan.checked else faults.QUIET)
    if not shape:
        made.__class__ = ndarray
    return made


@lru_cache(maxsize=4096)
def _conversion_plan(operand: Any, source: numpy.dtype, result: Layout) -> Plan:
    return Plan(conversion(source, result.dtype), result)
