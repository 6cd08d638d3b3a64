"""Native elementwise work on small NumPy arrays: NumPy's inner loops or our sheets, past NumPy's dispatch.

`steps` has three words for each axis, last axis first: the strides of two operands and the result.
"""

from __future__ import annotations

from npx._core.compiled.objects import (
    ANY_STRIDES,
    C_ORDER,
    CLEAR_FAULTS,
    DECLINED,
    DOUBLE,
    DOUBLE_TYPE,
    DTYPE,
    DTYPES,
    F_ORDER,
    FLAGS,
    FLOAT,
    GET_FAULTS,
    GIVES,
    HOST,
    INT,
    INT32,
    INT64,
    INTEGER,
    ITEMSIZE,
    LOOP,
    LOOP_DATA,
    MAX_NDIM,
    NAME,
    NDIM,
    NIN,
    POINTER,
    REPORT_FAULTS,
    SCALAR_TYPE,
    SHAPE,
    SHEET,
    SINGLE,
    STRIDES,
    TYPE,
    VALUE,
    WIDEN,
    drop,
    dtype_number,
    is_light,
    is_writeable,
    keep,
    limit,
    loop_of,
    ndim_of,
    same_shape,
    size_of,
    whole_number,
)
from npx._core.compiled.spares import new_array, new_scalar, release
from npx._kernels.cpu.words import Word, as_double, as_single, invoke, shared, stack
from npx._kernels.settings import GAPS

MAX_LENGTH, MAX_SIZE = 1 << 26, 1 << 36
"""Sizes stop at these, far beyond any limit, so that no product overflows."""
SHORT = 16
"""With many rows shorter than this, NumPy's buffering beats a call of its loop for each row."""


def length_of(x: Word, back: Word) -> Word:
    """Along the axis that is `back` from the last."""
    return x[SHAPE][ndim_of(x) - 1 - back] if back < ndim_of(x) else 1


def strides_into(steps: Word, x: Word, shape: Word, ndim: Word) -> Word:
    """Fill one operand's words of `steps`. Says whether `x` broadcasts to `shape` and lies in C order."""
    inner = 1
    for back in range(ndim):
        length = length_of(x, back)
        steps[3 * back] = 0
        if length != 1:
            steps[3 * back] = x[STRIDES][ndim_of(x) - 1 - back]
            step = max(steps[3 * back], -steps[3 * back])
            if length != shape[back] or step < inner:
                return 0
            inner = step * length
    return 1


def values_of(x: Word, number: Word, box: Word) -> Word:
    """The address of the elements of `x` in a dtype, or 0 if NumPy would promote, refuse or warn."""
    env = shared()
    kind = x[TYPE]
    if kind == env[HOST]:
        return x[POINTER] if dtype_number(x) == number else 0
    if kind == env[DTYPES + number][SCALAR_TYPE] or (kind == env[FLOAT] and number == DOUBLE):
        return x + 8 * VALUE
    if kind == env[FLOAT]:
        box[0] = x[VALUE]
    elif kind != env[INTEGER] or not whole_number(x, box):
        return 0
    elif number == INT64 or (number == INT32 and (box[0] + 0x80000000) >> 32 == 0):
        return box
    elif (box[0] + (1 << 53)) >> 54:
        return 0
    else:
        box[0] = as_double(box[0])
    exponent = (box[0] >> 52 & 0x7FF) - 1023
    if number == SINGLE and (not box[0] << 1 or max(exponent, -exponent) < 126):
        box[0] = as_single(box[0])
        return box
    return box if number == DOUBLE else 0


def reach(buffer: Word, sign: Word) -> Word:
    """The address of the first element, for a `sign` of -1, or of the last, for 1."""
    address = buffer[POINTER]
    for axis in range(buffer[NDIM] & INT):
        address += sign * max(sign * buffer[STRIDES][axis] * (buffer[SHAPE][axis] - 1), 0)
    return address


def are_apart(a: Word, b: Word) -> Word:
    return reach(b, -1) >= reach(a, 1) + a[DTYPE][ITEMSIZE] or reach(a, -1) >= reach(b, 1) + b[DTYPE][ITEMSIZE]


def merge(steps: Word, shape: Word, ndim: Word) -> Word:
    """Join the axes that all operands walk evenly, and give the number left."""
    last = 0
    for back in range(1, ndim):
        even = 1
        for k in range(3):
            even &= steps[3 * back + k] == steps[3 * last + k] * shape[last]
        if even or shape[back] == 1:
            shape[last] *= shape[back]
        else:
            last += shape[last] != 1
            shape[last] = shape[back]
            for k in range(3):
                steps[3 * last + k] = steps[3 * back + k]
    return last + 1


def walk(loop: Word, skip: Word, places: Word, steps: Word, shape: Word, axis: Word) -> None:
    """`skip` is the bytes of `places` and `steps` that NumPy's loop is not to see: 8 if it has one operand."""
    inner = stack(3)
    if loop[SHEET] and axis < 2:
        invoke(loop[SHEET], places, steps, shape[0], shape[1] if axis else 1)
        return
    for k in range(3):
        inner[k] = places[k]
    if axis == 0:
        invoke(loop[LOOP], inner + skip, shape, steps + skip, loop[LOOP_DATA])
        return
    for _ in range(shape[axis]):
        walk(loop, skip, inner, steps, shape, axis - 1)
        for k in range(3):
            inner[k] += steps[3 * axis + k]


def is_one_call(a: Word, b: Word) -> Word:
    """Whether NumPy too would give the operands, as they lie, to a single call of its loop."""
    if not ndim_of(a):
        return ndim_of(b) == 1 or b[FLAGS] & C_ORDER
    if not ndim_of(b):
        return ndim_of(a) == 1 or a[FLAGS] & C_ORDER
    return same_shape(a, b) and (ndim_of(a) == 1 or a[FLAGS] & b[FLAGS] & C_ORDER)


def run(row: Word, number: Word, a: Word, b: Word, in_place: Word) -> Word:
    """A ufunc's loop for one dtype. Gives a new NumPy array, or `a` if `in_place`; or `DECLINED`."""
    env = shared()
    places = stack(4)
    shape = stack(2 * MAX_NDIM)
    steps = stack(3 * MAX_NDIM + 3)
    loop = loop_of(row, number)
    ndim = max(ndim_of(a), ndim_of(b))
    if not (loop[LOOP] or loop[SHEET]) or not ndim or ndim > MAX_NDIM:
        return DECLINED
    size = 1
    for back in range(ndim):
        shape[back] = length_of(a, back) if in_place or length_of(a, back) != 1 else length_of(b, back)
        shape[MAX_NDIM + ndim - 1 - back] = shape[back]
        steps[3 * back + 2] = size * env[DTYPES + loop[GIVES]][ITEMSIZE]
        size = min(size * min(shape[back], MAX_LENGTH), MAX_SIZE)
    places[0] = values_of(a, number, places + 24)
    places[1] = values_of(b, number, places + 24)
    if not (size and places[0] and places[1]) or not (loop[ANY_STRIDES] or (size > 1 and is_one_call(a, b))):
        return DECLINED
    if not (is_light(size, env[DTYPES + number][ITEMSIZE]) if loop[ANY_STRIDES] else size < limit()):
        return DECLINED
    if not (strides_into(steps, a, shape, ndim) and strides_into(steps + 8, b, shape, ndim)):
        return DECLINED
    if in_place:
        if ndim != ndim_of(a) or loop[GIVES] != number or not is_writeable(a):
            return DECLINED
        if b[TYPE] == env[HOST] and not are_apart(a, b):
            return DECLINED
        for back in range(ndim):
            steps[3 * back + 2] = steps[3 * back]
    left = merge(steps, shape, ndim)
    if not loop[SHEET] and shape[0] < SHORT and size > SHORT * shape[0]:
        return DECLINED
    made = keep(a) if in_place else new_array(loop[GIVES], ndim, shape + 8 * MAX_NDIM)
    if not made:
        return 0
    places[2] = made[POINTER]
    if row[NAME]:
        invoke(env[CLEAR_FAULTS])
    walk(loop, 8 * (2 - row[NIN]), places, steps, shape, left - 1)
    return reported(row, made) if row[NAME] else made


def reported(row: Word, made: Word) -> Word:
    """Takes over `made`, and gives it back unless a fault since `CLEAR_FAULTS` raises."""
    env = shared()
    faults = invoke(env[GET_FAULTS]) & INT
    if made and faults and invoke(env[REPORT_FAULTS], row[NAME], faults) & INT:
        drop(made)
        return 0
    return made


def widened(x: Word) -> Word:
    """A float64 copy of an array that lies in C order; or `DECLINED`."""
    env = shared()
    return run(env[WIDEN], dtype_number(x), x, x, 0) if dtype_number(x) >= 0 else DECLINED


def is_double(x: Word) -> Word:
    env = shared()
    return dtype_number(x) == DOUBLE if x[TYPE] == env[HOST] else x[TYPE] == env[DOUBLE_TYPE]


def is_for_a_kernel(x: Word) -> Word:
    """Whether an operand has gaps, and is then not light."""
    return ndim_of(x) and not x[FLAGS] & (C_ORDER | F_ORDER) and not is_light(size_of(x), GAPS * x[DTYPE][ITEMSIZE])


def looped(row: Word, a: Word, b: Word, in_place: Word) -> Word:
    """As `run`, in the dtype that NumPy would choose. A ufunc of one operand gets it twice."""
    env = shared()
    first = a[TYPE] == env[HOST]
    number = dtype_number(a) if first else dtype_number(b) if b[TYPE] == env[HOST] else -1
    if number < 0 or is_for_a_kernel(a) or is_for_a_kernel(b):
        return DECLINED
    if number == DOUBLE:
        narrow = b if b[TYPE] == env[HOST] and dtype_number(b) != DOUBLE else 0
    else:
        other = b if first else a
        promotes = is_double(other) or (other[TYPE] == env[FLOAT] and number != SINGLE)
        narrow = (a if first else b) if promotes else 0
    if not narrow:
        return run(row, number, a, b, in_place)
    if (in_place and narrow == a) or not loop_of(row, DOUBLE)[ANY_STRIDES]:
        return DECLINED
    wide = widened(narrow)
    if wide <= DECLINED:
        return wide
    made = run(row, DOUBLE, wide, b, 0) if narrow == a else run(row, DOUBLE, a, wide, in_place)
    release(wide)
    return made


def of_floats(row: Word, a: Word, b: Word) -> Word:
    """A ufunc of Python's or NumPy's float64 scalars; or `DECLINED`."""
    env = shared()
    places = stack(5)
    steps = stack(6)
    loop = loop_of(row, DOUBLE)
    if not loop[LOOP] or (a[TYPE] != env[FLOAT] and not is_double(a)) or (b[TYPE] != env[FLOAT] and not is_double(b)):
        return DECLINED
    places[0] = a + 8 * VALUE
    places[1] = b + 8 * VALUE
    places[2] = places + 24
    places[4] = 1
    steps[0] = 0
    steps[1] = 0
    steps[2] = env[DTYPES + loop[GIVES]][ITEMSIZE]
    invoke(env[CLEAR_FAULTS])
    walk(loop, 8 * (2 - row[NIN]), places, steps, places + 32, 0)
    return reported(row, new_scalar(loop[GIVES], places + 24))
