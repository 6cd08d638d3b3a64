"""Reducing an array with a ufunc, fused with whatever is pending under it."""

from __future__ import annotations

from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy

from npx._core import defer, evaluate, faults, memory
from npx._core.array import ndarray, own, read, result, table
from npx._core.device import CPU
from npx._core.expression import Expression
from npx._core.memory import CPU_DTYPES, Host
from npx._core.ufunc import ufunc
from npx._kernels import settings, space
from npx._kernels.cpu import launch
from npx._kernels.program import Fold, Program
from npx._kernels.space import Shape

FOLD_REACH = 24
"""NumPy's own reduction is so quick that ours pays only from this many times `settings.large`."""

_HALF, _SINGLE = numpy.dtype("float16"), numpy.dtype("float32")


def _identity(function: numpy.ufunc, dtype: numpy.dtype) -> Any:
    if function in (numpy.fmax, numpy.fmin) and dtype.kind in "fc":
        return numpy.nan
    if function.identity is not None:
        return numpy.array(function.identity).astype(dtype).item()
    least = function in (numpy.maximum, numpy.fmax)
    if dtype.kind in "iu":
        return numpy.iinfo(dtype).min if least else numpy.iinfo(dtype).max
    return not least if dtype.kind == "b" else -numpy.inf if least else numpy.inf


@cache
def _how(function: ufunc, dtype: numpy.dtype, on_cpu: bool) -> Fold | None:
    if dtype.kind == "c" and function._numpy.identity is None and on_cpu:
        return None
    operation = function._step.operation((dtype,) * 3, on_cpu)  # type: ignore[union-attr]
    identity = _identity(function._numpy, dtype)
    if dtype.kind == "c" and function._numpy.identity is None:
        identity = complex(identity, identity)
    return None if operation is None else Fold(operation, identity, function._numpy)


def _report_faults(function: ufunc, x: ndarray, axes: Shape, folded: numpy.ndarray) -> None:
    """A fold reports none itself. Where there may be one, NumPy repeats the work for its warning or error."""
    if faults.policy() == faults.STRICT or not numpy.isfinite(folded).all():
        buffer = read(x)
        with faults.at_the_users_line("reduce"):
            function._numpy.reduce(buffer, axes, folded.dtype)


def fold(function: ufunc, x: ndarray, axes: Shape, dtype: numpy.dtype, keepdims: bool = False) -> Any:
    """`function.reduce(x, axes, dtype)` for an associative, commutative function. The tape is not told.

    The axes are distinct and not negative.
    """
    data, device = x._content, x.device
    pending = type(data) is Expression and data.value is None
    if device is CPU:
        # Where the order of folding changes no bit, a pending chain of any size is fused.
        least = settings.large * (1 if pending and dtype.kind in "biu" else FOLD_REACH)
        how = _how(function, dtype, True) if data.size >= max(least, 1) and data.shape else None
        if (
            how is None
            or not defer.can_convert(data.dtype, dtype, data.size, CPU)
            or data.dtype not in CPU_DTYPES
            or (type(data) is Host and not data.flags.aligned)
            or (dtype.kind == "b" and not pending)  # NumPy stops at the first element that decides
        ):
            return result(function._numpy.reduce(read(x), axes, dtype, keepdims=keepdims))
    elif dtype == _HALF:
        return table.astype(fold(function, x, axes, _SINGLE, keepdims), dtype)
    else:
        how = _how(function, dtype, False)
        if not data.size:
            empty = function._numpy.reduce(numpy.empty(data.shape, data.dtype), axes, dtype, keepdims=keepdims)
            return result(memory.moved(numpy.asarray(empty), device))
    order = data.layout.order if pending else space.memory_order(data.strides)
    if type(data) is Host and data.dtype is dtype:
        job = _plain_job(dtype, data.shape, data.strides, axes)
        folded = launch.reduce(job, [data], space.reduction(data.shape, order, axes), how)[0]  # type: ignore[arg-type]
    else:
        root = defer.converted(x, dtype, data.shape, order, device, hold=True)._content
        folded = evaluate.fold(root, axes, how)  # type: ignore[arg-type]
        if folded is None:
            return fold(function, own(root.value), axes, dtype, keepdims)
    if device is CPU and how.operation.faults and faults.policy() != faults.QUIET:  # type: ignore[union-attr]
        _report_faults(function, x, axes, folded)
    shape, strides = _result_layout(data.shape, order, axes, dtype.itemsize, keepdims)
    made = memory.window(folded, 0, shape, strides, dtype)
    return own(made) if shape else result(made)


@lru_cache(maxsize=1024)
def _plain_job(dtype: numpy.dtype, shape: Shape, strides: Shape, axes: Shape) -> launch.Job:
    """That of values which lie in memory as they are to be folded."""
    operand: Any = SimpleNamespace(shape=shape, strides=strides)
    return launch.fold_job(Program((dtype,), (), (0,)), [operand], shape, space.memory_order(strides), axes)


@lru_cache(maxsize=1024)
def _result_layout(given: Shape, order: Shape, axes: Shape, itemsize: int, keepdims: bool) -> tuple[Shape, Shape]:
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(given))
    strides = space.dense_strides(shape, order, itemsize)
    kept = [axis for axis in range(len(given)) if keepdims or axis not in axes]
    return tuple(shape[axis] for axis in kept), tuple(strides[axis] for axis in kept)
