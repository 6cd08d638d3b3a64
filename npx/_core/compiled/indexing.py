"""Native reading and writing by a basic index, or by one small mask or index array."""

from __future__ import annotations

from npx._core.compiled.arithmetic import call_on_two
from npx._core.compiled.looping import run, values_of
from npx._core.compiled.objects import (
    CLEAR_ERROR,
    COPY,
    DECLINED,
    DTYPE,
    ELLIPSIS,
    GET_ITEM,
    HOST,
    INT,
    INT32,
    INT64,
    INTEGER,
    ITEMSIZE,
    LENGTH,
    NDIM,
    NONE,
    POINTER,
    RECORDINGS,
    SET_HAS,
    SET_ITEM,
    SHAPE,
    SLICE,
    SLOT,
    STRIDES,
    TUPLE,
    TWIN,
    TYPE,
    UINT32,
    WHOLE,
    buffer_of,
    copy_item,
    drop,
    dtype_number,
    holds_objects,
    is_light,
    is_number,
    is_unwatched,
    is_writeable,
    items_of,
    limit,
    ndim_of,
    owner_of,
    same_shape,
    size_of,
)
from npx._core.compiled.spares import new_array, new_scalar, release, wrapped
from npx._core.compiled.views import position, sliced
from npx._kernels.cpu.words import Word, invoke, load, shared, stack

FEW = 64
"""Beyond so many indices, NumPy's tighter loop wins back its dispatch."""


def element(buffer: Word, key: Word) -> Word:
    """The address of the one element that whole numbers pick, or 0 if it is for NumPy to say."""
    env = shared()
    count = key[LENGTH] if key[TYPE] == env[TUPLE] else 1
    if count != buffer[NDIM] & INT:
        return 0
    address = buffer[POINTER]
    for axis in range(count):
        index = position(items_of(key)[axis] if key[TYPE] == env[TUPLE] else key, buffer[SHAPE][axis])
        if index < 0:
            return 0
        address += index * buffer[STRIDES][axis]
    return address


def is_basic_part(part: Word) -> Word:
    env = shared()
    kind = part[TYPE]
    if kind == env[SLICE] or kind == env[INTEGER] or part == env[NONE] or part == env[ELLIPSIS]:
        return 1
    return invoke(env[SET_HAS], env[WHOLE], kind) & INT == 1


def is_basic(key: Word) -> Word:
    if key[TYPE] != shared()[TUPLE]:
        return is_basic_part(key)
    basic = 1
    for k in range(key[LENGTH]):
        basic &= is_basic_part(items_of(key)[k])
    return basic


def small_index(key: Word) -> Word:
    """The buffer of a small npx index array that has axes, or 0."""
    index = buffer_of(key)
    return index if index and index[NDIM] & INT and size_of(index) < limit() else 0


def taken(buffer: Word, index: Word) -> Word:
    """`buffer[index]` for a vector and a vector of whole numbers; or `DECLINED`."""
    number = dtype_number(buffer)
    kind = dtype_number(index)
    if number < 0 or ndim_of(buffer) != 1 or ndim_of(index) != 1 or not index[SHAPE][0] or index[SHAPE][0] > FEW:
        return DECLINED
    if kind != INT64 and kind != INT32 and kind != UINT32:
        return DECLINED
    made = new_array(number, 1, index[SHAPE])
    length = buffer[SHAPE][0]
    itemsize = buffer[DTYPE][ITEMSIZE]
    sign = 0x80000000 if kind == INT32 else 0
    for k in range(index[SHAPE][0] if made else 0):
        place = index[POINTER] + k * index[STRIDES][0]
        row = place[0] if kind == INT64 else (load(place, 32) ^ sign) - sign
        row += length * (row < 0)
        if row < 0 or row >= length:
            release(made)
            return DECLINED
        copy_item(made[POINTER] + k * itemsize, buffer[POINTER] + row * buffer[STRIDES][0], itemsize)
    return made


def getitem(method: Word, self: Word, key: Word) -> Word:
    env = shared()
    buffer = buffer_of(self)
    if buffer and not env[RECORDINGS][LENGTH] and not holds_objects(buffer):
        address = element(buffer, key)
        if address and dtype_number(buffer) >= 0:
            return new_scalar(dtype_number(buffer), address)
        index = small_index(key)
        made = taken(buffer, index) if index else sliced(buffer, key)
        if made == DECLINED and (index or is_basic(key)):
            made = invoke(env[GET_ITEM], buffer, index or key)
        if made != DECLINED:
            return wrapped(made, env[NONE] if index else owner_of(self))
    return call_on_two(method[TWIN], self, key)


def is_same_window(a: Word, b: Word) -> Word:
    same = a[POINTER] == b[POINTER] and a[DTYPE] == b[DTYPE] and same_shape(a, b)
    for axis in range(same * ndim_of(a)):
        same &= a[STRIDES][axis] == b[STRIDES][axis]
    return same


def copy_into(window: Word, source: Word) -> Word:
    """Say whether `window[...] = source` has been done."""
    if ndim_of(source) and is_same_window(window, source):  # the second half of `a[key] += b`
        return 1
    made = run(shared()[COPY], dtype_number(window), window, source, 1)
    if made != DECLINED:
        drop(made)
    return made != DECLINED


def stored(buffer: Word, key: Word, source: Word) -> Word:
    """Write a number or a NumPy array by a basic index: 1 if that is done, 0 if NumPy should, -1 if it is large."""
    box = stack(1)
    if dtype_number(buffer) < 0 or not is_writeable(buffer):
        return 0
    address = element(buffer, key)
    if address:
        value = 0 if source[TYPE] == shared()[HOST] else values_of(source, dtype_number(buffer), box)
        if value:
            copy_item(address, value, buffer[DTYPE][ITEMSIZE])
        return value != 0
    window = sliced(buffer, key)
    if window <= DECLINED:
        invoke(shared()[CLEAR_ERROR])
        return 0
    outcome = copy_into(window, source) if is_light(size_of(window), window[DTYPE][ITEMSIZE]) else -1
    release(window)
    return outcome


def setitem(method: Word, self: Word, key: Word, value: Word) -> Word:
    """Gives 0, or -1 for an exception. `value` is 0 for `del`."""
    env = shared()
    buffer = buffer_of(self)
    most = limit()
    if value and buffer and most and not holds_objects(buffer) and is_unwatched(self):
        source = buffer_of(value)
        if source:
            source = source if is_light(size_of(source), source[DTYPE][ITEMSIZE]) else 0
        elif is_number(value):
            source = value
        index = small_index(key)
        outcome = stored(buffer, key, source) if source and not index else 0
        if outcome > 0:
            return 0
        if source and not outcome and (index or is_basic(key)):
            return invoke(env[SET_ITEM], buffer, index or key, source)
    return invoke(method[SLOT], self, key, value)
