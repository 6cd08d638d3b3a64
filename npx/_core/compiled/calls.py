"""Native calls of routines and ufuncs."""

from __future__ import annotations

from npx._core.compiled.arithmetic import are_small, call_on_two, operand
from npx._core.compiled.looping import looped, of_floats
from npx._core.compiled.objects import (
    ADOPT,
    AS_INDEX,
    BASE,
    BIND,
    BODY,
    CALL_NAME,
    CALL_WITH_DICT,
    DECLINED,
    DEVICE_NAME,
    DICT_GET,
    DICT_NEXT,
    DTYPE,
    FLAT_NAME,
    GET_ATTRIBUTE,
    HOST,
    INT,
    ITEMSIZE,
    LENGTH,
    MISS,
    NONE,
    OPERATE,
    SAME_TEXT,
    SLOT,
    TWIN,
    TYPE,
    UFUNC_TYPE,
    VECTORCALL,
    buffer_of,
    call,
    drop,
    holds_objects,
    is_light,
    is_plain,
    is_plain_argument,
    items_of,
    keep,
    limit,
    owner_of,
    row_of,
    size_of,
)
from npx._core.compiled.spares import wrapped
from npx._kernels.cpu.words import Word, invoke, shared, stack

MAX_ARGUMENTS = 16
UFUNC_NIN, UFUNC_IS_GENERALISED = 2, 13
"""Words of NumPy's ufunc, whose low halves hold these."""


def are_plain_keywords(kwargs: Word) -> Word:
    env = shared()
    state = stack(2)
    if not kwargs[LENGTH]:
        return 1
    state[0] = 0
    while invoke(env[DICT_NEXT], kwargs, state, 0, state + 8) & INT:
        if not is_plain_argument(state[1]):
            return 0
    return not invoke(env[DICT_GET], kwargs, env[DEVICE_NAME])


def routine(module: Word, given: Word, count: Word) -> Word:
    """`flat.call`."""
    env = shared()
    raw = stack(MAX_ARGUMENTS)
    args = given[2]
    most = limit() * invoke(env[AS_INDEX], given[4])
    if not most or args[LENGTH] > MAX_ARGUMENTS or not are_plain_keywords(given[3]):
        return keep(env[MISS])
    for k in range(args[LENGTH]):
        x = items_of(args)[k]
        raw[k] = buffer_of(x) or x
        if (size_of(raw[k]) >= most or holds_objects(raw[k])) if raw[k] != x else not is_plain_argument(x):
            return keep(env[MISS])
    on_array = args[LENGTH] and raw[0][TYPE] == env[HOST]
    row: Word = row_of(given[0]) if args[LENGTH] else 0
    value: Word = invoke(row[BODY], row, raw, args[LENGTH], given[3]) if row else DECLINED
    if value == DECLINED:
        value = invoke(env[CALL_WITH_DICT], given[on_array], raw, args[LENGTH], given[3] if given[3][LENGTH] else 0)
    if not value or (value[TYPE] != env[HOST] and is_plain(value)):
        return value
    if value[TYPE] == env[HOST]:
        fresh = not value[BASE]
        for k in range(args[LENGTH]):
            if value == raw[k]:
                fresh = False
            elif value[BASE] and raw[k][TYPE] == env[HOST] and (value[BASE] == raw[k] or value[BASE] == raw[k][BASE]):
                return wrapped(value, owner_of(items_of(args)[k]))
        if fresh:
            return wrapped(value, env[NONE])
    made = call_on_two(env[ADOPT], value, args)
    drop(value)
    return made


def with_self(method: Word, self: Word, args: Word, count: Word, names: Word) -> Word:
    """Leave a call to the twin."""
    env = shared()
    bound = invoke(env[BIND], method[TWIN], self)
    if not bound:
        return 0
    value = invoke(env[VECTORCALL], bound, args, count, names)
    drop(bound)
    return value


def applied(function: Word, args: Word, count: Word) -> Word:
    """The result of one of NumPy's ufuncs on one or two small operands, or `DECLINED`."""
    env = shared()
    raw = stack(2)
    if count != function[UFUNC_NIN] & INT or count > 2:
        return DECLINED
    raw[0] = operand(args[0])
    raw[1] = operand(args[count - 1])
    if not (raw[0] and raw[1] and limit()):
        return DECLINED
    row = 0 if function[UFUNC_IS_GENERALISED] & INT else row_of(function)
    made = DECLINED
    if row:
        has_array = raw[0][TYPE] == env[HOST] or raw[1][TYPE] == env[HOST]
        made = looped(row, raw[0], raw[1], 0) if has_array else of_floats(row, raw[0], raw[1])
    if made == DECLINED and are_small(raw[0], raw[1]):
        made = call(function, raw, count)
    return made if made == DECLINED else wrapped(made, env[NONE])


def ufunc_call(method: Word, self: Word, args: Word, kwargs: Word) -> Word:
    env = shared()
    function = invoke(env[GET_ATTRIBUTE], self, env[FLAT_NAME])
    if not function:
        return 0
    value = DECLINED if kwargs or function == env[NONE] else applied(function, items_of(args), args[LENGTH])
    drop(function)
    return invoke(method[SLOT], self, args, kwargs) if value == DECLINED else value


def array_ufunc(method: Word, self: Word, args: Word, count: Word, names: Word) -> Word:
    """Where `numpy.float64(2) * x` arrives."""
    env = shared()
    value = DECLINED
    is_ufunc = count > 2 and not names and args[0][TYPE] == env[UFUNC_TYPE]
    if is_ufunc and row_of(args[0]) and invoke(env[SAME_TEXT], args[1], env[CALL_NAME], 2) & INT == 1:
        value = applied(args[0], args + 16, count - 2)
    return with_self(method, self, args, count, names) if value == DECLINED else value


def copied(method: Word, self: Word, args: Word, count: Word, names: Word) -> Word:
    """The method `copy`."""
    env = shared()
    only = stack(1)
    only[0] = buffer_of(self)
    if count or names or not only[0] or not is_light(size_of(only[0]), only[0][DTYPE][ITEMSIZE]):
        return with_self(method, self, args, count, names)
    return wrapped(call(method[OPERATE], only, 1), env[NONE])
