"""Native operators, as the slots of the array's class."""

from __future__ import annotations

from npx._core.compiled.looping import MAX_LENGTH, MAX_SIZE, length_of, looped, run
from npx._core.compiled.objects import (
    DECLINED,
    HOST,
    INT,
    INTEGER,
    METHOD_WORDS,
    NONE,
    NOT_IMPLEMENTED,
    OPERATE,
    OURS,
    REFLECTED,
    SLOT,
    SQUARE,
    TWIN,
    TYPE,
    UFUNC,
    buffer_of,
    call,
    drop,
    dtype_number,
    holds_objects,
    is_number,
    is_real,
    is_unwatched,
    keep,
    limit,
    ndim_of,
    whole_number,
)
from npx._core.compiled.spares import wrapped
from npx._kernels.cpu.words import Word, invoke, shared, stack


def operand(x: Word) -> Word:
    """What NumPy is to get for `x`: a number or an array of them. Otherwise 0."""
    buffer = x if x[TYPE] == shared()[HOST] else buffer_of(x)
    if buffer:
        return 0 if holds_objects(buffer) else buffer
    return x if is_number(x) else 0


def are_small(a: Word, b: Word) -> Word:
    """Of two results of `operand`."""
    if not (a and b):
        return 0
    size = 1
    for back in range(max(ndim_of(a), ndim_of(b))):
        size = min(size * min(max(length_of(a, back), length_of(b, back)), MAX_LENGTH), MAX_SIZE)
    return size < limit()


def call_on_two(function: Word, a: Word, b: Word) -> Word:
    pair = stack(2)
    pair[0] = a
    pair[1] = b
    return call(function, pair, 2)


def computed(method: Word, a: Word, b: Word, in_place: Word) -> Word:
    """Of two results of `operand`. `DECLINED` if they are not for the flat paths."""
    made = looped(method[UFUNC], a, b, in_place) if a and b and method[UFUNC] else DECLINED
    if made == DECLINED and are_small(a, b):
        return call_on_two(method[OPERATE], a, b)
    return made


def by_twin(method: Word, left: Word, right: Word) -> Word:
    """Python calls a binary slot with our array on either side."""
    if left[TYPE] == shared()[OURS]:
        return call_on_two(method[TWIN], left, right)
    return call_on_two(method[REFLECTED], right, left)


def binary(method: Word, left: Word, right: Word) -> Word:
    made = computed(method, operand(left), operand(right), 0)
    return by_twin(method, left, right) if made == DECLINED else wrapped(made, shared()[NONE])


def power(method: Word, left: Word, right: Word, modulus: Word) -> Word:
    env = shared()
    every = stack(3)
    if modulus != env[NONE]:
        every[0] = left
        every[1] = right
        every[2] = modulus
        return call(method[TWIN], every, 3) if left[TYPE] == env[OURS] else keep(env[NOT_IMPLEMENTED])
    a = buffer_of(left)
    if a and right[TYPE] == env[INTEGER] and whole_number(right, every) and every[0] == 2:
        made = run(env[SQUARE], dtype_number(a), a, a, 0) if is_real(a) else DECLINED
        if made != DECLINED:
            return wrapped(made, env[NONE])
    return binary(method, left, right)


def compare(methods: Word, self: Word, other: Word, which: Word) -> Word:
    method = methods + 8 * METHOD_WORDS * (which & INT)
    made = computed(method, operand(self), operand(other), 0)
    return invoke(method[SLOT], self, other, which) if made == DECLINED else wrapped(made, shared()[NONE])


def unary(method: Word, self: Word) -> Word:
    only = stack(1)
    only[0] = operand(self)
    made = looped(method[UFUNC], only[0], only[0], 0) if only[0] else DECLINED
    if made == DECLINED and are_small(only[0], only[0]):
        made = call(method[OPERATE], only, 1)
    return invoke(method[SLOT], self) if made == DECLINED else wrapped(made, shared()[NONE])


def update(method: Word, self: Word, other: Word) -> Word:
    made = computed(method, operand(self), operand(other), 1) if buffer_of(self) and is_unwatched(self) else DECLINED
    if made == DECLINED:
        return invoke(method[SLOT], self, other, shared()[NONE])  # only that of `**=` reads the last
    if not made:
        return 0
    drop(made)
    return keep(self)
