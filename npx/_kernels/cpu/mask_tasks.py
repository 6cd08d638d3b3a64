"""The tasks that count a mask and move what it chooses. Compiled by `words.py` for one `ITEMSIZE`, never run as Python.

A mask is read 64 places at a time, as the bits of a word. The work then follows the number chosen, not the length.
"""

from __future__ import annotations

from npx._kernels.cpu.words import Word, load, native_only

# Words of a job. A count for each task follows them.
MASK, SIZE, SPAN, WHOLE, PACKED, ACTION, COUNTS = range(7)
COUNT, PICK, PLACE, FILL, NUMBER = range(5)
ITEMSIZE = 0

# These are written in IR, in `masks.py`.
bits_at = ones_in = lowest_one = move_one = move_eight = native_only


def task(job: Word, number: Word) -> None:
    """No task moves more than it counted, whatever has happened to the mask since."""
    first = number * job[SPAN]
    end = min(first + job[SPAN], job[SIZE])
    if job[ACTION] == COUNT:
        count = 0
        while first < end:
            count += ones_in(chosen(job[MASK], first, end))
            first += 64
        job[COUNTS + number] = count
        return
    done = 0
    for earlier in range(number):
        done += job[COUNTS + earlier]
    last = done + job[COUNTS + number]
    while first < end and done < last:
        bits = chosen(job[MASK], first, end)
        if bits and done + ones_in(bits) <= last:
            move_run(job[ACTION], bits, first, job[WHOLE] + first * ITEMSIZE, job[PACKED], done)
            done += ones_in(bits)
        first += 64


def chosen(mask: Word, first: Word, end: Word) -> Word:
    if first + 64 <= end:
        return bits_at(mask + first)
    bits = 0
    for k in range(end - first):
        bits |= (load(mask + first + k, 8) != 0) << k
    return bits


def move_run(action: Word, bits: Word, first: Word, whole: Word, packed: Word, done: Word) -> None:
    if action == FILL:
        while bits:
            move_one(whole + lowest_one(bits) * ITEMSIZE, packed)
            bits &= bits - 1
        return
    packed += done * ITEMSIZE
    if action == NUMBER:
        while bits:
            packed[0] = first + lowest_one(bits)
            packed += ITEMSIZE
            bits &= bits - 1
    elif bits == -1:
        target = packed if action == PICK else whole
        source = whole if action == PICK else packed
        for k in range(8):
            move_eight(target + 8 * k * ITEMSIZE, source + 8 * k * ITEMSIZE)
    elif action == PICK:
        while bits:
            move_one(packed, whole + lowest_one(bits) * ITEMSIZE)
            packed += ITEMSIZE
            bits &= bits - 1
    else:
        while bits:
            move_one(whole + lowest_one(bits) * ITEMSIZE, packed)
            packed += ITEMSIZE
            bits &= bits - 1
