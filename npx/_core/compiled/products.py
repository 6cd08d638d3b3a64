"""The native `@` and `dot`. Small vectors and matrices go to NumPy's inner loop, past its dispatch."""

from __future__ import annotations

from npx._core.compiled.arithmetic import by_twin, call_on_two
from npx._core.compiled.objects import (
    CLEAR_FAULTS,
    DECLINED,
    DTYPE,
    GET_FAULTS,
    INT,
    ITEMSIZE,
    LENGTH,
    LOOP,
    NONE,
    OPERATE,
    POINTER,
    SHAPE,
    STRIDES,
    UFUNC,
    USES,
    buffer_of,
    drop,
    dtype_number,
    holds_objects,
    limit,
    loop_of,
    ndim_of,
    size_of,
)
from npx._core.compiled.spares import new_array, new_scalar, wrapped
from npx._kernels.cpu.thin_products import THIN_REACH
from npx._kernels.cpu.words import Word, invoke, shared, stack


def multiplied(row: Word, a: Word, b: Word) -> Word:
    """NumPy's result, or `DECLINED`. The loop takes a count, the sizes m, n and p, and a stride for each of those."""
    env = shared()
    places = stack(5)
    sizes = stack(6)
    steps = stack(9)
    number = dtype_number(a)
    left = ndim_of(a)
    right = ndim_of(b)
    if number < 0 or number != dtype_number(b) or min(left, right) < 1 or max(left, right) > 2:
        return DECLINED
    loop = loop_of(row, number)[LOOP]
    sizes[0] = 1
    sizes[1] = a[SHAPE][0] if left == 2 else 1
    sizes[2] = b[SHAPE][0]
    sizes[3] = b[SHAPE][1] if right == 2 else 1
    # A larger product should release the GIL.
    if not loop or sizes[2] != a[SHAPE][left - 1] or not sizes[1] * sizes[3] or size_of(a) * sizes[3] >= limit():
        return DECLINED
    if not sizes[2] and left + right > 2:
        return DECLINED
    for k in range(3):
        steps[k] = 0
    steps[3] = a[STRIDES][0] if left == 2 else 0
    steps[4] = a[STRIDES][left - 1]
    steps[5] = b[STRIDES][0]
    steps[6] = b[STRIDES][1] if right == 2 else 0
    steps[7] = sizes[3] * a[DTYPE][ITEMSIZE] if left == 2 else 0
    steps[8] = a[DTYPE][ITEMSIZE] if right == 2 else 0
    places[0] = a[POINTER]
    places[1] = b[POINTER]
    places[2] = places + 24
    made = 0
    if left + right > 2:
        sizes[4] = sizes[1] if left == 2 else sizes[3]
        sizes[5] = sizes[3]
        made = new_array(number, left + right - 2, sizes + 32)
        if not made:
            return 0
        places[2] = made[POINTER]
    invoke(env[CLEAR_FAULTS])
    invoke(loop, places, sizes, steps, 0)
    if invoke(env[GET_FAULTS]) & INT:  # NumPy knows whether to trust its BLAS's flags
        if made:
            drop(made)
        return DECLINED
    return made or new_scalar(number, places + 24)


def product(method: Word, left: Word, right: Word) -> Word:
    """As `operators._is_one_product` decides."""
    a = buffer_of(left)
    b = buffer_of(right)
    most = limit()
    if not (a and b and most) or holds_objects(a) or holds_objects(b):
        return by_twin(method, left, right)
    largest = max(size_of(a), size_of(b))
    if max(ndim_of(a), ndim_of(b)) > 2 and largest >= most >> 1:
        return by_twin(method, left, right)
    if min(ndim_of(a), ndim_of(b)) == 2 and largest >= most * THIN_REACH:
        return by_twin(method, left, right)
    made = multiplied(method[UFUNC], a, b)
    return wrapped(call_on_two(method[OPERATE], a, b) if made == DECLINED else made, shared()[NONE])


def dot(row: Word, args: Word, count: Word, kwargs: Word) -> Word:
    """Of two vectors that BLAS can walk, for which `dot` and `@` end in the same function."""
    if count != 2 or kwargs[LENGTH] or ndim_of(args[0]) != 1 or ndim_of(args[1]) != 1:
        return DECLINED
    if args[0][SHAPE][0] < 2 or min(args[0][STRIDES][0], args[1][STRIDES][0]) <= 0:
        return DECLINED
    return multiplied(row[USES], args[0], args[1])
