"""Native forms of routines that are a few cheap steps, and that inner loops call. Each may give `DECLINED`."""

from __future__ import annotations

from npx._core.compiled.indexing import copy_into
from npx._core.compiled.looping import MAX_LENGTH, MAX_SIZE, length_of, merge, run, strides_into, values_of, walk
from npx._core.compiled.objects import (
    AXIS_NAME,
    BOOL,
    CHOOSE,
    DECLINED,
    DICT_GET,
    DOUBLE,
    DTYPE,
    FLOAT,
    HOST,
    ITEMSIZE,
    LENGTH,
    MAX_NDIM,
    POINTER,
    SHAPE,
    SHEET,
    STRIDES,
    TUPLE,
    TYPE,
    USES,
    dtype_number,
    is_light,
    is_real,
    items_of,
    loop_of,
    ndim_of,
    size_of,
    whole_number,
)
from npx._core.compiled.spares import new_array, new_view, release
from npx._core.compiled.views import is_ordinary, position
from npx._kernels.cpu.words import Word, invoke, shared, stack


def chosen(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    """`where`, when the condition has the result's shape and nothing is promoted."""
    env = shared()
    shape = stack(MAX_NDIM)
    mask = args[0]
    ndim = ndim_of(mask)
    if count != 3 or kwargs[LENGTH] or not ndim or ndim > MAX_NDIM or dtype_number(mask) != BOOL or not size_of(mask):
        return DECLINED
    model = args[1] if args[1][TYPE] == env[HOST] else args[2]
    number = dtype_number(model) if model[TYPE] == env[HOST] else -1
    if number < 0 or not loop_of(env[CHOOSE], number)[SHEET] or not is_light(size_of(mask), model[DTYPE][ITEMSIZE]):
        return DECLINED
    for back in range(ndim):
        shape[back] = length_of(mask, back)
    made: Word = new_array(number, ndim, mask[SHAPE])
    if not made or (copy_into(made, args[2]) and copy_where(made, args[1], mask, shape)):
        return made
    release(made)
    return DECLINED


def copy_where(made: Word, source: Word, mask: Word, shape: Word) -> Word:
    places = stack(4)
    steps = stack(3 * MAX_NDIM + 3)
    ndim = ndim_of(made)
    places[0] = mask[POINTER]
    places[1] = values_of(source, dtype_number(made), places + 24)
    places[2] = made[POINTER]
    if not places[1] or ndim_of(source) > ndim or not strides_into(steps + 16, made, shape, ndim):
        return 0
    if not (strides_into(steps, mask, shape, ndim) and strides_into(steps + 8, source, shape, ndim)):
        return 0
    walk(loop_of(shared()[CHOOSE], dtype_number(made)), 0, places, steps, shape, merge(steps, shape, ndim) - 1)
    return 1


def differenced(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    """`diff`, once, of floats."""
    env = shared()
    shape = stack(MAX_NDIM + 1)
    x = args[0]
    ndim = ndim_of(x)
    given = invoke(env[DICT_GET], kwargs, env[AXIS_NAME])
    if count != 1 or kwargs[LENGTH] != (given != 0) or not (ndim and is_real(x) and is_ordinary(x)):
        return DECLINED
    axis = position(given, ndim) if given else ndim - 1
    if axis < 0 or x[SHAPE][axis] < 2:
        return DECLINED
    for k in range(ndim):
        shape[k] = x[SHAPE][k] - (k == axis)
    later = new_view(x, x[POINTER] + x[STRIDES][axis], ndim, shape, x[STRIDES])
    earlier = new_view(x, x[POINTER], ndim, shape, x[STRIDES]) if later else 0
    made = run(row[USES], dtype_number(x), later, earlier, 0) if earlier else 0
    if later:
        release(later)
    if earlier:
        release(earlier)
    return made


def filled(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    """`full`, of a Python float."""
    env = shared()
    shape = stack(MAX_NDIM)
    several = args[0][TYPE] == env[TUPLE]
    ndim = args[0][LENGTH] if several else 1
    if count != 2 or kwargs[LENGTH] or args[1][TYPE] != env[FLOAT] or not ndim or ndim > MAX_NDIM:
        return DECLINED
    size = 1
    for k in range(ndim):
        if not whole_number(items_of(args[0])[k] if several else args[0], shape + 8 * k) or shape[k] < 1:
            return DECLINED
        size = min(size * min(shape[k], MAX_LENGTH), MAX_SIZE)
    made: Word = new_array(DOUBLE, ndim, shape) if is_light(size, 8) else DECLINED
    if made > DECLINED and not copy_into(made, args[1]):
        release(made)
        return DECLINED
    return made
