"""Native code that reads Python's and NumPy's objects. Compiled by `words.py`, never run as Python.

`env` is a table of words that `environment` fills with the addresses of objects and C functions, so that the machine
code is the same in every process. Arguments are borrowed references and results are new ones; 0 means an exception.
"""

from __future__ import annotations

import numpy

from npx._kernels.cpu.words import Word, invoke, load, shared, store

DECLINED = 1
"""Returned in place of an object when the work is left to NumPy."""
MAX_NDIM = 6

# Words of every object; of a tuple, list or dict; the value of a float or a NumPy scalar; and two of a type.
TYPE, LENGTH, VALUE = 1, 2, 2
TYPE_ALLOCATE, TYPE_FREE = 38, 40
# Words of NumPy's array and dtype, which its ABI fixes. `NDIM` and `FLAGS` are C ints.
POINTER, NDIM, SHAPE, STRIDES, BASE, DTYPE, FLAGS, WEAK_LIST, BUFFER_INFO = range(2, 11)
SCALAR_TYPE, KIND, ITEMSIZE = 2, 3, 5
C_ORDER, F_ORDER, OWNS_DATA, ALIGNED, WRITEABLE = 0x1, 0x2, 0x4, 0x100, 0x400
USABLE = ALIGNED | WRITEABLE
UNUSUAL = 0xFFFFFFFF & ~(C_ORDER | F_ORDER | OWNS_DATA | USABLE)
OBJECT, RECORD = b"OV"
INT = 0xFFFFFFFF
# NumPy's numbers for dtypes. Those below `DTYPE_COUNT` are numeric.
BOOL, INT32, UINT32, INT64, SINGLE, DOUBLE = (numpy.dtype(name).num for name in ("?", "i4", "u4", "i8", "f4", "f8"))
DTYPE_COUNT = 16

# Words of `env`: objects, rows, where our array keeps its slots and a tuple its items, functions, and the dtypes.
NONE, TRUE, FALSE, ELLIPSIS, MINUS_ONE, NOT_IMPLEMENTED, MISS = range(7)
OURS, HOST, TUPLE, SLICE, INTEGER, FLOAT, INT64_TYPE, DOUBLE_TYPE, UFUNC_TYPE = range(7, 16)
NUMBERS, PLAIN, WHOLE, RECORDINGS, SETTINGS, ADOPT, ROWS = range(16, 23)
LARGE_NAME, READERS_NAME, DEVICE_NAME, FLAT_NAME, CALL_NAME, AXIS_NAME, KEEPDIMS_NAME = range(23, 30)
SQUARE, DIVIDE, COPY, WIDEN = range(30, 34)
DATA_SLOT, BASE_SLOT, STORAGE_SLOT, ENTRY_SLOT, WEAK_SLOT, ITEMS = range(34, 40)
INCREF, DECREF, VECTORCALL, CALL_WITH_DICT, GET_ITEM, SET_ITEM, GET_ATTRIBUTE, BIND = range(40, 48)
DICT_GET, DICT_NEXT, SET_HAS, AS_INDEX, CLEAR_ERROR, SAME_TEXT, UNPACK, ADJUST = range(48, 56)
TRACK, UNTRACK, CLEAR_WEAK, NEW_ARRAY, NEW_SCALAR, CLEAR_FAULTS, GET_FAULTS, REPORT_FAULTS = range(56, 64)
EAGER_NAME, CHOOSE, DTYPES = 64, 65, 66
SPARES = DTYPES + DTYPE_COUNT

# Words of a ufunc's row. Only one with a name can fault. For each dtype it has NumPy's inner loop, that loop's data,
# the result's dtype, whether the result's bits are the same for any strides, and a sheet from `sheets.py` or 0.
NAME, NIN, LOOPS = range(3)
LOOP, LOOP_DATA, GIVES, ANY_STRIDES, SHEET = range(5)
LOOP_WORDS = 5
# Words of a routine's row: its native form, and the row of the ufunc that it uses.
BODY, USES = range(2)
# Words of a method's row: the slot's own function, the Python methods, the operator, and its ufunc's row or 0.
SLOT, TWIN, REFLECTED, OPERATE, UFUNC = range(5)
METHOD_WORDS = 5


def keep(x: Word) -> Word:
    """Python's own function handles the counts that mark an object as immortal."""
    if x[0] & 0xC0000000:
        invoke(shared()[INCREF], x)
    else:
        x[0] += 1
    return x


def drop(x: Word) -> None:
    if x[0] == 1 or x[0] & 0xC0000000:
        invoke(shared()[DECREF], x)
    else:
        x[0] -= 1


def items_of(x: Word) -> Word:
    return x + 8 * shared()[ITEMS]


def buffer_of(x: Word) -> Word:
    """The NumPy array inside an npx array, or 0."""
    env = shared()
    if x[TYPE] != env[OURS]:
        return 0
    data = x[env[DATA_SLOT]]
    return data if data and data[TYPE] == env[HOST] else 0


def ndim_of(x: Word) -> Word:
    return x[NDIM] & INT if x[TYPE] == shared()[HOST] else 0


def size_of(buffer: Word) -> Word:
    size = 1
    for axis in range(buffer[NDIM] & INT):
        size *= buffer[SHAPE][axis]
    return size


def same_shape(a: Word, b: Word) -> Word:
    same = a[NDIM] & INT == b[NDIM] & INT
    for axis in range(same * (a[NDIM] & INT)):
        same &= a[SHAPE][axis] == b[SHAPE][axis]
    return same


def holds_objects(buffer: Word) -> Word:
    """Records count, since they may."""
    kind = buffer[DTYPE][KIND] & 0xFF
    return (kind == OBJECT) | (kind == RECORD)


def dtype_number(buffer: Word) -> Word:
    """Which of `DTYPES` an aligned buffer has, or -1."""
    number = buffer[DTYPE][KIND] >> 32
    if number < DTYPE_COUNT and buffer[DTYPE] == shared()[DTYPES + number] and buffer[FLAGS] & ALIGNED:
        return number
    return -1


def is_real(buffer: Word) -> Word:
    """Whether an aligned buffer has float64 or float32."""
    return (dtype_number(buffer) == DOUBLE) | (dtype_number(buffer) == SINGLE)


def is_writeable(buffer: Word) -> Word:
    """With no warning, too."""
    return buffer[FLAGS] & (WRITEABLE | UNUSUAL) == WRITEABLE


def copy_item(target: Word, source: Word, itemsize: Word) -> None:
    """`itemsize` is 1, 2, 4 or a multiple of 8."""
    if itemsize == 8:
        target[0] = source[0]
    elif itemsize == 4:
        store(target, 32, load(source, 32))
    elif itemsize == 1:
        store(target, 8, load(source, 8))
    elif itemsize == 2:
        store(target, 16, load(source, 16))
    else:
        for k in range(itemsize >> 3):
            target[k] = source[k]


def whole_number(x: Word, box: Word) -> Word:
    """Put a Python or NumPy integer into `box`, and say whether it is one that fits. No Python code runs."""
    env = shared()
    kind = x[TYPE]
    if kind == env[INTEGER]:
        box[0] = invoke(env[AS_INDEX], x)
        if box[0] == -1 and x != env[MINUS_ONE]:  # an overflow
            invoke(env[CLEAR_ERROR])
            return 0
    elif kind == env[INT64_TYPE]:
        box[0] = x[VALUE]
    elif kind == env[DTYPES + INT32][SCALAR_TYPE]:
        box[0] = (load(x + 8 * VALUE, 32) ^ 0x80000000) - 0x80000000
    elif kind == env[DTYPES + UINT32][SCALAR_TYPE]:
        box[0] = load(x + 8 * VALUE, 32)
    else:
        return 0
    return 1


def limit() -> Word:
    """The size from which the flat paths are closed: 0 while anything is being recorded."""
    env = shared()
    if env[RECORDINGS][LENGTH]:
        return 0
    return invoke(env[AS_INDEX], invoke(env[DICT_GET], env[SETTINGS], env[LARGE_NAME]))


def is_light(size: Word, itemsize: Word) -> Word:
    """Whether a cheap step of this size runs at once."""
    env = shared()
    most = limit()
    if size < most:
        return 1
    return size * itemsize < most * invoke(env[AS_INDEX], invoke(env[DICT_GET], env[SETTINGS], env[EAGER_NAME]))


def row_of(function: Word) -> Word:
    """The row of one of NumPy's ufuncs or routines, or 0."""
    env = shared()
    found = invoke(env[DICT_GET], env[ROWS], function)
    return invoke(env[AS_INDEX], found) if found else 0


def loop_of(row: Word, number: Word) -> Word:
    return row + 8 * (LOOPS + number * LOOP_WORDS)


def is_number(x: Word) -> Word:
    env = shared()
    kind = x[TYPE]
    if kind == env[FLOAT] or kind == env[DOUBLE_TYPE] or kind == env[INTEGER]:
        return 1
    return invoke(env[SET_HAS], env[NUMBERS], kind) & INT == 1


def is_plain(x: Word) -> Word:
    env = shared()
    return invoke(env[SET_HAS], env[PLAIN], x[TYPE]) & INT == 1


def is_plain_argument(x: Word) -> Word:
    if x[TYPE] != shared()[TUPLE]:
        return is_plain(x)
    plain = 1
    for k in range(x[LENGTH]):
        plain &= is_plain(items_of(x)[k])
    return plain


def owner_of(x: Word) -> Word:
    env = shared()
    return x if x[env[BASE_SLOT]] == env[NONE] else x[env[BASE_SLOT]]


def is_unwatched(x: Word) -> Word:
    """Whether a write needs neither the barrier nor the tape."""
    env = shared()
    owner = owner_of(x)
    if owner[env[ENTRY_SLOT]] != env[NONE]:
        return 0
    if owner[env[STORAGE_SLOT]] == env[NONE]:
        return 1
    readers = invoke(env[GET_ATTRIBUTE], owner[env[STORAGE_SLOT]], env[READERS_NAME])
    count = readers[LENGTH]
    drop(readers)
    return count == 0


def call(function: Word, args: Word, count: Word) -> Word:
    return invoke(shared()[VECTORCALL], function, args, count, 0)
