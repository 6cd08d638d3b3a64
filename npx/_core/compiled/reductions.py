"""Native sums, means and extremes of small arrays, for the layouts in which NumPy's order of folding is plain.

If the last axis is kept, NumPy folds whole rows in sequence. If a dense array's last axes are folded, it gives each
run to one call of its loop.
"""

from __future__ import annotations

from npx._core.compiled.looping import is_double, length_of, merge, strides_into, walk
from npx._core.compiled.objects import (
    AXIS_NAME,
    C_ORDER,
    CLEAR_FAULTS,
    COPY,
    DECLINED,
    DICT_GET,
    DIVIDE,
    DOUBLE,
    DTYPE,
    FALSE,
    FLAGS,
    GET_FAULTS,
    INT,
    ITEMSIZE,
    KEEPDIMS_NAME,
    LENGTH,
    LOOP,
    LOOP_DATA,
    MAX_NDIM,
    NONE,
    POINTER,
    SHAPE,
    SINGLE,
    TRUE,
    TUPLE,
    TYPE,
    USES,
    VALUE,
    dtype_number,
    is_real,
    items_of,
    limit,
    loop_of,
    ndim_of,
    size_of,
    whole_number,
)
from npx._core.compiled.spares import new_array, new_scalar, release
from npx._kernels.cpu.words import Word, as_double, invoke, shared, stack, store

LONGEST_RUN = 8192
"""NumPy may split a longer one where its buffer ends."""


def folded_axes(axis: Word, ndim: Word) -> Word:
    """A bit for each axis that `axis=` names, or 0."""
    env = shared()
    box = stack(1)
    if axis == env[NONE]:
        return (1 << ndim) - 1
    bits = 0
    several = axis[TYPE] == env[TUPLE]
    for k in range(axis[LENGTH] if several else 1):
        if not whole_number(items_of(axis)[k] if several else axis, box) or box[0] < -ndim or box[0] >= ndim:
            return 0
        bit = 1 << (box[0] + ndim) % ndim
        if bits & bit:
            return 0
        bits |= bit
    return bits


def fold_into(address: Word, loop: Word, x: Word, axes: Word, from_zero: Word) -> Word:
    """Write the results in C order, and say whether the layout allowed it."""
    places = stack(3)
    shape = stack(MAX_NDIM)
    steps = stack(3 * MAX_NDIM + 3)
    ndim = ndim_of(x)
    itemsize = x[DTYPE][ITEMSIZE]
    nbytes = itemsize
    for back in range(ndim):
        shape[back] = length_of(x, back)
    if not strides_into(steps + 8, x, shape, ndim):
        return 0
    for back in range(ndim):
        kept = not axes >> (ndim - 1 - back) & 1
        steps[3 * back] = nbytes * kept
        steps[3 * back + 2] = nbytes * kept
        nbytes *= shape[back] if kept else 1
        if steps[3 * back + 1] < 0:
            return 0
    left = merge(steps, shape, ndim)
    in_runs = not steps[0]
    if in_runs and (left > 2 or not x[FLAGS] & C_ORDER or shape[0] > LONGEST_RUN):
        return 0
    places[0] = address
    places[1] = x[POINTER]
    places[2] = address
    if from_zero:
        for k in range(nbytes >> 2):
            store(address + 4 * k, 32, 0)
    else:
        copy_firsts(places, steps, shape, left, itemsize)
    if not in_runs:
        walk(loop, 0, places, steps, shape, left - 1)
        return 1
    rows = shape[1] if left == 2 else 1
    if not from_zero:
        places[1] += itemsize
        shape[0] -= 1
    for _ in range(rows if shape[0] else 0):
        invoke(loop[LOOP], places, shape, steps, loop[LOOP_DATA])
        for k in range(3):
            places[k] += steps[3 + k]
    return 1


def copy_firsts(places: Word, steps: Word, shape: Word, ndim: Word, itemsize: Word) -> None:
    """Start each result from the first of its elements."""
    firsts = stack(MAX_NDIM)
    for back in range(ndim):
        firsts[back] = shape[back] if steps[3 * back] else 1
    walk(loop_of(shared()[COPY], DOUBLE if itemsize == 8 else SINGLE), 0, places, steps, firsts, ndim - 1)


def reduced(row: Word, args: Word, count: Word, kwargs: Word, from_zero: Word) -> Word:
    """Takes the array, `axis` and `keepdims`. Gives NumPy's result, or `DECLINED`."""
    env = shared()
    shape = stack(MAX_NDIM + 1)
    x = args[0]
    ndim = ndim_of(x)
    if not ndim or ndim > MAX_NDIM or count > 2 or size_of(x) < 2 or size_of(x) >= limit():
        return DECLINED
    number = dtype_number(x)
    axis = invoke(env[DICT_GET], kwargs, env[AXIS_NAME]) if count == 1 else 0
    keepdims = invoke(env[DICT_GET], kwargs, env[KEEPDIMS_NAME])
    if not is_real(x) or kwargs[LENGTH] != (axis != 0) + (keepdims != 0):
        return DECLINED
    axes = folded_axes(args[1] if count == 2 else axis or env[NONE], ndim)
    if not axes or (keepdims and keepdims != env[TRUE] and keepdims != env[FALSE]):
        return DECLINED
    kept = 0
    for k in range(ndim):
        shape[kept] = 1 if axes >> k & 1 else x[SHAPE][k]
        kept += keepdims == env[TRUE] or not axes >> k & 1
    made: Word = new_array(number, kept, shape) if kept else DECLINED
    if not made:
        return 0
    address = made[POINTER] if kept else shape + 8 * MAX_NDIM
    invoke(env[CLEAR_FAULTS])
    if fold_into(address, loop_of(row[USES], number), x, axes, from_zero) and not invoke(env[GET_FAULTS]) & INT:
        return made if kept else new_scalar(number, address)
    if kept:
        release(made)
    return DECLINED


def total(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    return reduced(row, args, count, kwargs, 1)


def extreme(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    return reduced(row, args, count, kwargs, 0)


def mean(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    """In float64 only: NumPy divides a float32 sum in another type."""
    env = shared()
    places = stack(5)
    steps = stack(6)
    made: Word = total(row, args, count, kwargs) if ndim_of(args[0]) and is_double(args[0]) else DECLINED
    if made <= DECLINED:
        return made
    size = size_of(made) if ndim_of(made) else 1
    places[0] = made[POINTER] if ndim_of(made) else made + 8 * VALUE
    places[1] = places + 24
    places[2] = places[0]
    places[3] = as_double(size_of(args[0]) // size)
    places[4] = size
    steps[0] = 8
    steps[1] = 0
    steps[2] = 8
    walk(loop_of(env[DIVIDE], DOUBLE), 0, places, steps, places + 32, 0)
    if invoke(env[GET_FAULTS]) & INT:
        release(made)
        return DECLINED
    return made
