"""The native code around the kernels: the thread pool, and the tasks that walk an iteration space.

These functions are compiled by `words.py` and never run as Python.
"""

from __future__ import annotations

from npx._kernels.cpu.words import (
    Word,
    atomic_add,
    atomic_load,
    atomic_store,
    atomic_swap_if,
    invoke,
    stack,
)
from npx._kernels.settings import check_bounds

# Words of the pool. What threads write often has a cache line to itself.
ACQUIRE, RELEASE, YIELD, BUSY, TASK, JOB, HELPERS = range(7)
RANGE, DONE, WORKERS = 8, 16, 24
# Words of a worker.
POOL, NUMBER, LOCK, ASLEEP = range(4)
WORKER_WORDS = 8
# A worker yields its core this many times, about 0.2 ms, before it sleeps.
SPINS = 400

# Words of a job. The shape, the strides (axis by axis) and the operands' addresses follow them.
KERNEL, OPERANDS, NDIM, UNITS, UNITS_A_TASK, FAULTS = range(6)
FOLD, RESULT, DENSE, ITEMSIZE, BLOCK, LENGTH, AFTER, SPAN, TILED = range(6, 15)
HEADER = 15
# A tile of a transposed operand uses each of its cache lines whole before they are evicted.
TILE_ROWS, TILE_COLUMNS = 32, 64
MAX_OPERANDS = 1024
# The longest block, of the widest dtype.
SCRATCH_WORDS = 2 * 1024

WORK, RUN, MAP, FOLD_ROWS, FOLD_COLUMNS, PIPELINE = range(6)


def locate(table: Word) -> None:
    """The one exported function: it reports where the others are."""
    table[WORK] = work
    table[RUN] = run
    table[MAP] = map_task
    table[FOLD_ROWS] = fold_rows_task
    table[FOLD_COLUMNS] = fold_columns_task
    table[PIPELINE] = pipeline_task


def claim(pool: Word, from_back: Word) -> Word:
    """Run one unclaimed task, if there is one.

    `RANGE` packs the first and the end of the unclaimed tasks. The caller takes from the front and
    workers from the back, so that repeated passes over an array find their part in their own cache.
    """
    while 1:
        both = atomic_load(pool, RANGE)
        first = both >> 32
        end = both & 0xFFFFFFFF
        if first >= end:
            return 0
        task = first
        rest = both + (1 << 32)
        if from_back:
            task = end - 1
            rest = both - 1
        if atomic_swap_if(pool, RANGE, both, rest):
            invoke(pool[TASK], pool[JOB], task)
            atomic_add(pool, DONE, 1)
            return 1


def work(worker: Word) -> None:
    pool = worker[POOL]
    idle = 0
    while 1:
        idle += 1
        if worker[NUMBER] < atomic_load(pool, HELPERS):
            while claim(pool, 1):
                idle = 0
        invoke(pool[YIELD])
        if idle > SPINS:
            # A job published just before this is missed, and its caller then does all of it.
            atomic_store(worker, ASLEEP, 1)
            invoke(pool[ACQUIRE], worker[LOCK], 1)
            idle = 0


def run(pool: Word, task: Word, job: Word, tasks: Word, helpers: Word) -> Word:
    """Run `task(job, i)` for each `i` below `tasks`; give 1 if the pool was free to help."""
    shared = 0
    if helpers:
        shared = atomic_swap_if(pool, BUSY, 0, 1)
    if shared == 0:
        for i in range(tasks):
            invoke(task, job, i)
        return 0
    pool[TASK] = task
    pool[JOB] = job
    atomic_store(pool, HELPERS, helpers)
    atomic_store(pool, DONE, 0)
    atomic_store(pool, RANGE, tasks)
    for i in range(helpers):
        worker = pool + 8 * (WORKERS + i * WORKER_WORDS)
        if atomic_swap_if(worker, ASLEEP, 1, 0):
            invoke(pool[RELEASE], worker[LOCK])
    while atomic_load(pool, DONE) < tasks:
        if claim(pool, 0) == 0:
            invoke(pool[YIELD])
    atomic_store(pool, BUSY, 0)
    return 1


def walk(job: Word, position: Word, count: Word, scratch: Word) -> None:
    """Run the kernel on `count` elements from a flat `position`. Any `scratch` takes the last output."""
    pointers = stack(MAX_OPERANDS)
    home = scratch
    operands = job[OPERANDS]
    ndim = job[NDIM]
    shape = job + 8 * HEADER
    strides = shape + 8 * ndim
    bases = strides + 8 * ndim * operands
    width = shape[ndim - 1]
    height = shape[ndim - 2]
    while count > 0:
        for k in range(operands):
            pointers[k] = bases[k]
        rest = position
        axis = ndim
        while rest:
            axis -= 1
            index = rest % shape[axis]
            rest = rest // shape[axis]
            for k in range(operands):
                pointers[k] += index * strides[axis * operands + k]
        columns = min(width - position % width, count)
        rows = 1
        if columns == width:
            rows = min(count // width, height - position // width % height)
        if scratch:
            pointers[operands - 1] = scratch
            scratch += rows * columns * job[ITEMSIZE]
        faults = job + 8 * job[FAULTS]
        inner = bases - 8 * operands
        tile = columns
        if job[TILED]:
            rows = min(rows, TILE_ROWS)
            tile = TILE_COLUMNS
        done = 0
        while done < columns:
            piece = min(tile, columns - done)
            if check_bounds:
                invoke(job[KERNEL], pointers, inner, inner - 8 * operands, piece, rows, faults, faults, home)
            else:
                invoke(job[KERNEL], pointers, inner, inner - 8 * operands, piece, rows, faults)
            done += tile
            for k in range(operands):
                pointers[k] += tile * inner[k]
        position += rows * columns
        count -= rows * columns


def map_task(job: Word, task: Word) -> None:
    first = task * job[UNITS_A_TASK]
    walk(job, first, min(job[UNITS_A_TASK], job[UNITS] - first), 0)


def fetch(job: Word, position: Word, count: Word, scratch: Word) -> Word:
    """The address of a run of the values to fold: where they already lie, or computed into `scratch`."""
    if job[DENSE]:
        return job[DENSE] + position * job[ITEMSIZE]
    walk(job, position, count, scratch)
    return scratch


def checked_fold(job: Word, scratch: Word, result: Word, values: Word, rows: Word, columns: Word, fresh: Word) -> None:
    """A kernel with bounds checks also takes its limits, which end where the faults begin, and any scratch in use."""
    invoke(job[FOLD], result, values, rows, columns, fresh, job + 8 * job[FAULTS], 0 if job[DENSE] else scratch)


def fold_rows(job: Word, unit: Word, end: Word) -> None:
    """Fold along the innermost axis. A unit is one block of one row, and gives one result.

    As many equal units as fit the scratch are fetched at once, since finding a position costs divisions.
    """
    scratch = stack(SCRATCH_WORDS)
    block = job[BLOCK]
    length = job[LENGTH]
    blocks = (length + block - 1) // block
    most = 8 * SCRATCH_WORDS // (job[ITEMSIZE] * min(block, length))
    while unit < end:
        start = unit % blocks * block
        columns = min(block, length - start)
        rows = min(most, end - unit) if blocks == 1 else max(min(min(most, end - unit), (length - start) // block), 1)
        values = fetch(job, unit // blocks * length + start, rows * columns, scratch)
        if check_bounds:
            checked_fold(job, scratch, job[RESULT] + unit * job[ITEMSIZE], values, rows, columns, 1)
        else:
            invoke(job[FOLD], job[RESULT] + unit * job[ITEMSIZE], values, rows, columns, 1)
        unit += rows


def fold_rows_task(job: Word, task: Word) -> None:
    fold_rows(job, task * job[UNITS_A_TASK], min((task + 1) * job[UNITS_A_TASK], job[UNITS]))


def pipeline_task(words: Word, task: Word) -> None:
    """Run several jobs on one block of rows after another.

    The words are the numbers of rows in all, in a task and in a block, the number of stages, and for each stage its
    job and its row's width, which is 0 for a fold.
    """
    row = task * words[1]
    end = min(row + words[1], words[0])
    while row < end:
        rows = min(words[2], end - row)
        for stage in range(words[3]):
            job = words[4 + 2 * stage]
            width = words[5 + 2 * stage]
            if width:
                walk(job, row * width, rows * width, 0)
            else:
                fold_rows(job, row, row + rows)
        row += rows


def fold_columns_task(job: Word, task: Word) -> None:
    """Fold along an outer axis. A unit is `SPAN` rows of one strip of columns, and gives one row."""
    scratch = stack(SCRATCH_WORDS)
    block = job[BLOCK] * 16 // job[ITEMSIZE]
    length = job[LENGTH]
    after = job[AFTER]
    strips = (after + block - 1) // block
    most = 1 if strips > 1 else 8 * SCRATCH_WORDS // (job[ITEMSIZE] * after)
    spans = (length + job[SPAN] - 1) // job[SPAN]
    for unit in range(task * job[UNITS_A_TASK], min((task + 1) * job[UNITS_A_TASK], job[UNITS])):
        column = unit % strips * block
        columns = min(block, after - column)
        part = unit // strips
        result = job[RESULT] + (part * after + column) * job[ITEMSIZE]
        first = part % spans * job[SPAN]
        end = min(first + job[SPAN], length)
        row = first
        while row < end:
            rows = min(most, end - row)
            values = fetch(job, (part // spans * length + row) * after + column, rows * columns, scratch)
            if check_bounds:
                checked_fold(job, scratch, result, values, rows, columns, row == first)
            else:
                invoke(job[FOLD], result, values, rows, columns, row == first)
            row += rows
