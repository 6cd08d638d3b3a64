"""Native making and freeing of small arrays. Allocation is most of what they cost, so dead objects are used again.

A NumPy array is kept only when the npx array that dies held the last reference to it. The GIL guards the lists.
"""

from __future__ import annotations

from npx._core.compiled.objects import (
    BASE,
    BASE_SLOT,
    BOOL,
    BUFFER_INFO,
    C_ORDER,
    CLEAR_WEAK,
    DATA_SLOT,
    DTYPE,
    DTYPE_COUNT,
    DTYPES,
    ENTRY_SLOT,
    F_ORDER,
    FLAGS,
    HOST,
    INT,
    ITEMSIZE,
    MAX_NDIM,
    NDIM,
    NEW_ARRAY,
    NEW_SCALAR,
    NONE,
    OURS,
    OWNS_DATA,
    POINTER,
    SCALAR_TYPE,
    SHAPE,
    SPARES,
    STORAGE_SLOT,
    STRIDES,
    TRACK,
    TYPE,
    TYPE_ALLOCATE,
    TYPE_FREE,
    UNTRACK,
    UNUSUAL,
    USABLE,
    VALUE,
    WEAK_LIST,
    WEAK_SLOT,
    copy_item,
    drop,
    dtype_number,
    keep,
    size_of,
)
from npx._kernels.cpu.words import Word, invoke, shared

DEPTH = 16
MAX_BYTES = 1 << 20
"""Of one result that is kept, so 16 MiB in all."""
RECENT = 8
# Words of `env`. A list is its length and then its items: our arrays; NumPy's results, each beside a key; NumPy's
# views, by their number of axes. Then for each dtype a cursor and the scalars that were made last.
SHELLS = SPARES
RESULTS = SHELLS + 1 + DEPTH
VICTIM = RESULTS + 1 + 2 * DEPTH
VIEWS = VICTIM + 1
SCALARS = VIEWS + (MAX_NDIM + 1) * (1 + DEPTH)
METHODS = SCALARS + DTYPE_COUNT * (1 + RECENT)


def wrapped(value: Word, base: Word) -> Word:
    """Takes over `value`, a result of NumPy's. If that is an array, gives ours, with `base`."""
    env = shared()
    if not value or value[TYPE] != env[HOST]:
        return value
    if env[SHELLS]:
        x = env[SHELLS + env[SHELLS]]
        env[SHELLS] -= 1
        x[0] = 1
        invoke(env[TRACK], x)
    else:
        x = invoke(env[OURS][TYPE_ALLOCATE], env[OURS], 0)
        if not x:
            drop(value)
            return 0
    x[env[DATA_SLOT]] = value
    x[env[BASE_SLOT]] = keep(base)
    x[env[STORAGE_SLOT]] = keep(env[NONE])
    x[env[ENTRY_SLOT]] = keep(env[NONE])
    return x


def deallocate(x: Word) -> None:
    """Our class's `tp_dealloc`, in which a subclass's ends too."""
    env = shared()
    invoke(env[UNTRACK], x)
    if x[env[WEAK_SLOT]]:
        invoke(env[CLEAR_WEAK], x)
    data = x[env[DATA_SLOT]]
    base = x[env[BASE_SLOT]]
    storage = x[env[STORAGE_SLOT]]
    entry = x[env[ENTRY_SLOT]]
    kind = x[TYPE]
    if kind == env[OURS] and env[SHELLS] < DEPTH:
        env[SHELLS] += 1
        env[SHELLS + env[SHELLS]] = x
    else:
        invoke(kind[TYPE_FREE], x)
        drop(kind)
    if data:
        release(data)
    if base:
        drop(base)
    if entry:
        drop(entry)
    if storage:
        drop(storage)


def result_key(number: Word, ndim: Word, size: Word) -> Word:
    return (size * 8 + ndim) * DTYPE_COUNT + number


def release(buffer: Word) -> None:
    """`drop`, for what may be a NumPy array that can be used again."""
    env = shared()
    if buffer[0] != 1 or buffer[TYPE] != env[HOST] or buffer[WEAK_LIST] or buffer[BUFFER_INFO]:
        drop(buffer)
        return
    ndim = buffer[NDIM] & INT
    number = dtype_number(buffer)
    base = buffer[BASE]
    owns = buffer[FLAGS] & OWNS_DATA
    if number < 0 or not ndim or ndim > MAX_NDIM or buffer[FLAGS] & UNUSUAL:
        drop(buffer)
    elif base and not owns and env[VIEWS + ndim * (1 + DEPTH)] < DEPTH:
        views = env + 8 * (VIEWS + ndim * (1 + DEPTH))
        views[0] += 1
        views[views[0]] = buffer
        buffer[BASE] = 0
        drop(base)
    elif owns and not base and size_of(buffer) and size_of(buffer) * buffer[DTYPE][ITEMSIZE] <= MAX_BYTES:
        place = env[RESULTS]
        evicted = 0
        if place < DEPTH:
            env[RESULTS] += 1
        else:
            place = env[VICTIM]
            env[VICTIM] = (place + 1) % DEPTH
            evicted = env[RESULTS + 1 + 2 * place]
        env[RESULTS + 1 + 2 * place] = buffer
        env[RESULTS + 2 + 2 * place] = result_key(number, ndim, size_of(buffer))
        if evicted:
            drop(evicted)
    else:
        drop(buffer)


def order_flags(buffer: Word) -> Word:
    """NumPy's rule: axes of length 1 do not count, and an empty array has both orders."""
    ndim = buffer[NDIM] & INT
    flags = C_ORDER | F_ORDER
    from_last = buffer[DTYPE][ITEMSIZE]
    from_first = from_last
    for axis in range(ndim):
        length = buffer[SHAPE][axis]
        if length != 1 and buffer[STRIDES][axis] != from_first:
            flags &= C_ORDER
        from_first *= length
        length = buffer[SHAPE][ndim - 1 - axis]
        if length != 1 and buffer[STRIDES][ndim - 1 - axis] != from_last:
            flags &= F_ORDER
        from_last *= length
    return flags if from_first else C_ORDER | F_ORDER


def new_array(number: Word, ndim: Word, shape: Word) -> Word:
    """A NumPy array in C order, not yet filled."""
    env = shared()
    size = 1
    for axis in range(ndim):
        size *= shape[axis]
    key = result_key(number, ndim, size)
    place = env[RESULTS]
    while place and env[RESULTS + 2 * place] != key:
        place -= 1
    if not place:
        return invoke(env[NEW_ARRAY], env[HOST], keep(env[DTYPES + number]), ndim, shape, 0, 0, 0, 0)
    made = env[RESULTS + 2 * place - 1]
    env[RESULTS + 2 * place - 1] = env[RESULTS + 2 * env[RESULTS] - 1]
    env[RESULTS + 2 * place] = env[RESULTS + 2 * env[RESULTS]]
    env[RESULTS] -= 1
    stride = made[DTYPE][ITEMSIZE]
    for back in range(ndim):
        made[SHAPE][ndim - 1 - back] = shape[ndim - 1 - back]
        made[STRIDES][ndim - 1 - back] = stride
        stride *= shape[ndim - 1 - back]
    made[FLAGS] = OWNS_DATA | USABLE | order_flags(made)
    return made


def new_view(buffer: Word, address: Word, ndim: Word, shape: Word, strides: Word) -> Word:
    """A NumPy view of `buffer`, which has one of `DTYPES` and no `UNUSUAL` flag."""
    env = shared()
    views = env + 8 * (VIEWS + ndim * (1 + DEPTH))
    if views[0]:
        made = views[views[0]]
        views[0] -= 1
        if made[DTYPE] != buffer[DTYPE]:
            drop(made[DTYPE])
            made[DTYPE] = keep(buffer[DTYPE])
        made[POINTER] = address
        for axis in range(ndim):
            made[SHAPE][axis] = shape[axis]
            made[STRIDES][axis] = strides[axis]
    else:
        made = invoke(env[NEW_ARRAY], env[HOST], keep(buffer[DTYPE]), ndim, shape, strides, address, 0, 0)
        if not made:
            return 0
    made[FLAGS] = buffer[FLAGS] & USABLE | order_flags(made)
    while not buffer[FLAGS] & OWNS_DATA and buffer[BASE] and buffer[BASE][TYPE] == env[HOST]:
        buffer = buffer[BASE]
    made[BASE] = keep(buffer)
    return made


def new_scalar(number: Word, address: Word) -> Word:
    """NumPy's scalar for the element at `address`. One that only this list holds can take a new value unseen."""
    env = shared()
    dtype = env[DTYPES + number]
    if number == BOOL:
        return invoke(env[NEW_SCALAR], address, dtype, 0)
    recent = env + 8 * (SCALARS + number * (1 + RECENT))
    recent[0] = recent[0] % RECENT + 1
    made = recent[recent[0]]
    if not made or made[0] != 1:
        held = made
        made = invoke(dtype[SCALAR_TYPE][TYPE_ALLOCATE], dtype[SCALAR_TYPE], 0)
        if not made:
            return 0
        recent[recent[0]] = made
        if held:
            drop(held)
    copy_item(made + 8 * VALUE, address, dtype[ITEMSIZE])
    return keep(made)
