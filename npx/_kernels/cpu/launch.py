"""Runs a program on host buffers as one compiled, threaded kernel."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from math import prod

import numpy

from npx._kernels import settings, space
from npx._kernels.buffers import address
from npx._kernels.cpu import bounds, drivers, fold_kernel, map_kernel, native
from npx._kernels.cpu.pool import pool
from npx._kernels.program import Fold, Program
from npx._kernels.space import Shape

Faults = list[tuple[int, int]]
"""The `(step, kind)` of each floating-point fault."""

# Tasks for each thread: enough to even out a late starter, few enough to keep their runs long.
_TASKS_A_THREAD = 16
# Rows that an outer reduction adds in sequence, which bounds both its error and its partial results.
_SPAN = 128


class Job:
    """A program over operands of given layouts: everything about a launch but the addresses."""

    def __init__(
        self, program: Program, shape: Shape, order: Shape, layouts: tuple[tuple[Shape, Shape], ...], any_order: bool
    ) -> None:
        strides = [space.broadcast_strides(own, steps, shape) for own, steps in layouts]
        sizes, strides_by_operand = space.merged(shape, order, strides)
        axes = list(zip(*strides_by_operand))
        if len(sizes) == 1:
            sizes, axes = (1, *sizes), [(0,) * len(layouts), *axes]
        across = _transposed_axis(sizes, axes) if any_order else None
        if across is not None:
            walked = [*(k for k in range(len(sizes) - 1) if k != across), across, len(sizes) - 1]
            sizes, axes = tuple(sizes[k] for k in walked), [axes[k] for k in walked]
        self.granule = 64 if across is None else drivers.TILE_ROWS * sizes[-1]
        """A task has whole vectors, or whole tiles, and shares no cache line with another."""
        dtypes = [*program.inputs, *map(program.dtype_of, program.outputs)]
        self.program, self.size = program, prod(shape)
        self.access = "".join(
            "c" if stride == dtype.itemsize else "b" if stride == 0 and k < len(program.inputs) else "s"
            for k, (stride, dtype) in enumerate(zip(axes[-1], dtypes))
        )
        self.head = array("q", [0] * drivers.HEADER + [*sizes, *(stride for axis in axes for stride in axis)])
        self.head[drivers.OPERANDS], self.head[drivers.NDIM] = len(layouts), len(sizes)
        self.head[drivers.TILED] = across is not None
        self.head[drivers.FAULTS] = len(self.head) + len(layouts)
        self.no_faults = array("q", [0] * (map_kernel.FAULT_KINDS * len(program.steps) * program.checked))
        self.looked_up = False

    @property
    def loaded(self) -> bool:
        return bool(self.head[drivers.KERNEL])

    def load(self, cached_only: bool = False) -> bool:
        """Get the kernel, and say whether that worked."""
        # A miss is never stored: it could overwrite what another thread has just compiled.
        if not self.loaded and (kernel := _kernel(self.program, self.access, cached_only)):
            self.head[drivers.KERNEL] = kernel
        return self.loaded

    def words(self, addresses: list[int]) -> array[int]:
        self.load()
        return self.head + array("q", addresses) + self.no_faults

    def faults(self, words: array[int]) -> Faults:
        found = words[words[drivers.FAULTS] :]
        if found == self.no_faults:
            return []
        return [divmod(k, map_kernel.FAULT_KINDS) for k, word in enumerate(found) if word]


def _transposed_axis(sizes: Shape, axes: list[Shape]) -> int | None:
    """An axis along which some operand is dense, if that operand leaps along the innermost."""
    for k, leap in enumerate(axes[-1] if sizes[-1] > drivers.TILE_COLUMNS else ()):
        for axis, strides in enumerate(axes[:-1]):
            if abs(leap) >= 128 and 0 < abs(strides[k]) <= 16:
                return axis
    return None


job_for = lru_cache(maxsize=4096)(Job)
_kernels: dict[tuple[Program, str], int] = {}


def _kernel(program: Program, access: str, cached_only: bool) -> int:
    if (program, access) not in _kernels:
        source = map_kernel.render(program, access, native.target())
        if kernel := native.function(source, cached_only=cached_only):
            _kernels[program, access] = kernel
    return _kernels.get((program, access), 0)


def is_held(job: Job) -> bool:
    """Whether this process has the job's kernel already, perhaps for another shape."""
    return (job.program, job.access) in _kernels


def map_job(
    program: Program, operands: Sequence[numpy.ndarray], shape: Shape, order: Shape, any_order: bool = True
) -> Job:
    return job_for(program, shape, order, tuple([(x.shape, x.strides) for x in operands]), any_order)


def fold_job(program: Program, operands: Sequence[numpy.ndarray], shape: Shape, order: Shape, axes: Shape) -> Job:
    """As `map_job`, for a program whose last output is folded and has no operand."""
    order = space.reduction(shape, order, axes).order
    scratch = shape, space.dense_strides(shape, order, program.dtype_of(program.outputs[-1]).itemsize)
    return job_for(program, shape, order, (*[(x.shape, x.strides) for x in operands], scratch), False)


def run(job: Job, operands: Sequence[numpy.ndarray], together: int = 0) -> Faults:
    """Fill the outputs, which follow the inputs in `operands`. No output may partly overlap an input.

    With `together`, one thread walks each run of so many elements, in order.
    """
    if not job.size:
        return []
    words = job.words([address(x) for x in operands])
    if settings.check_bounds:
        bounds.attach(words, operands)
    _share(drivers.MAP, words, job.size, together or _each(job.size, 1, job.granule))
    return job.faults(words)


def reduce(
    job: Job, operands: Sequence[numpy.ndarray], plan: space.Reduction, fold: Fold
) -> tuple[numpy.ndarray, Faults]:
    """Fold the program's last output, which must not be empty, into a `(before, after)` array."""
    _, before, length, after = plan
    dtype, block = fold.operation.gives, settings.block
    partial = numpy.empty((before, -(-length // (block if after == 1 else _SPAN)), after), dtype)
    words = fold_words(job, operands, fold, length, after, partial)
    units = before * partial.shape[1] * -(-after // (block * 16 // dtype.itemsize))
    _share(drivers.FOLD_ROWS if after == 1 else drivers.FOLD_COLUMNS, words, units, _each(units, -(-job.size // units)))
    if partial.shape[1] == 1:
        return partial.reshape(before, after), job.faults(words)
    with numpy.errstate(all="ignore"):
        return fold.ufunc.reduce(partial, 1, dtype), job.faults(words)


def fold_words(
    job: Job, operands: Sequence[numpy.ndarray], fold: Fold, length: int, after: int, partial: numpy.ndarray
) -> array[int]:
    addresses = [*map(address, operands), 0]
    if not job.program.steps and job.access == "cc" and len(operands) == 1 and job.head[drivers.HEADER + 1] == job.size:
        words = job.head + array("q", addresses)
        words[drivers.DENSE] = addresses[0]
    else:
        words = job.words(addresses)
    words[drivers.FOLD], words[drivers.RESULT] = _fold_kernel(fold, after == 1), address(partial)
    words[drivers.ITEMSIZE], words[drivers.BLOCK], words[drivers.SPAN] = partial.itemsize, settings.block, _SPAN
    words[drivers.LENGTH], words[drivers.AFTER] = length, after
    if settings.check_bounds:
        bounds.attach(words, operands, partial)
    return words


@cache
def _fold_kernel(fold: Fold, innermost: bool) -> int:
    render = fold_kernel.along_rows if innermost else fold_kernel.along_columns
    return native.function(render(fold, native.target()))


def _each(units: int, elements_a_unit: int, granule: int = 1) -> int:
    """The units in a task."""
    each = max(settings.chunk // elements_a_unit, -(-units // (settings.threads * _TASKS_A_THREAD)))
    return -(-each // granule) * granule if each > 64 else each


def _share(task: int, words: array[int], units: int, each: int) -> None:
    words[drivers.UNITS], words[drivers.UNITS_A_TASK] = units, each
    threads = pool()
    threads.run(threads.functions[task], words.buffer_info()[0], -(-units // each))
    settings.counts["kernel"] += 1
    if settings.check_bounds:
        bounds.verify(words)
