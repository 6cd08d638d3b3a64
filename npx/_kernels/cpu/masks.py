"""Reading and writing by a mask. Masks are common in short scripts, so their kernel does not wait for Numba."""

from __future__ import annotations

import inspect
from array import array
from functools import partial
from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.buffers import address
from npx._kernels.cpu import bounds, mask_tasks, native, words
from npx._kernels.cpu.budget import Purchase
from npx._kernels.cpu.mask_tasks import ACTION, COUNT, COUNTS, FILL, NUMBER, PACKED, PICK, PLACE
from npx._kernels.cpu.pool import pool

_MOST_TASKS = 128
_SECONDS_AN_ELEMENT = 1.5e-9


def _steps(itemsize: int) -> dict[str, str]:
    def function(name: str, parameters: str, *lines: str) -> str:
        return "\n".join([f"define internal i64 @{name}({parameters}) alwaysinline nounwind {{", *lines, "}"])

    def mover(name: str, nbytes: int) -> str:
        places = [f"%{x}.at = inttoptr i64 %{x} to ptr" for x in "ab"]
        moves = f"%x = load <{nbytes} x i8>, ptr %b.at, align 1", f"store <{nbytes} x i8> %x, ptr %a.at, align 1"
        return function(name, "i64 %a, i64 %b", *places, *moves, "ret i64 0")

    reads = "%at = inttoptr i64 %a to ptr", "%x = load <64 x i8>, ptr %at, align 1"
    packs = "%y = icmp ne <64 x i8> %x, zeroinitializer", "%z = bitcast <64 x i1> %y to i64", "ret i64 %z"
    return {
        "bits_at": function("bits_at", "i64 %a", *reads, *packs),
        "ones_in": function("ones_in", "i64 %a", "%x = call i64 @llvm.ctpop.i64(i64 %a)", "ret i64 %x"),
        "lowest_one": function("lowest_one", "i64 %a", "%x = call i64 @llvm.cttz.i64(i64 %a, i1 true)", "ret i64 %x"),
        "move_one": mover("move_one", itemsize),
        "move_eight": mover("move_eight", 8 * itemsize),
    }


def source(itemsize: int) -> str:
    constants = {**vars(mask_tasks), "ITEMSIZE": itemsize}
    return words.translate(inspect.getsource(mask_tasks), constants, "task", extra=_steps(itemsize))


def _build(itemsize: int, cached_only: bool) -> int:
    return native.function(source(itemsize), optimize=True, cached_only=cached_only)


_tasks = {itemsize: Purchase(partial(_build, itemsize)) for itemsize in (1, 2, 4, 8, 16)}


def _run(mask: numpy.ndarray, whole: numpy.ndarray, packed: Any, action: int) -> Any:
    """Gives the packed elements, which it makes if they are None; or None if it did nothing."""
    size, itemsize = mask.size, whole.itemsize
    task = _tasks[itemsize].get(size * _SECONDS_AN_ELEMENT) if size >= max(settings.large, 1) else 0
    if not task:
        return None
    span = (max(16 * settings.chunk // itemsize, size // _MOST_TASKS) + 63) & -64
    tasks, threads = -(-size // span), pool()
    job = array("q", [address(mask), size, span, address(whole), 0, COUNT, *[0] * tasks])
    if settings.check_bounds:
        bounds.require("a mask's kernel", (mask, size), (whole, 0 if action == NUMBER else size))
    threads.run(task, job.buffer_info()[0], tasks)
    count = sum(job[COUNTS:])
    if packed is None:
        packed = numpy.empty(count, whole.dtype)
    elif action == PLACE and packed.shape != (count,):
        return None
    if settings.check_bounds:
        bounds.require("a mask's kernel", (packed, 1 if action == FILL else count))
    job[PACKED], job[ACTION] = address(packed), action
    if count:
        threads.run(task, job.buffer_info()[0], tasks)
    settings.counts["mask_kernel"] += 1
    return packed


def suits(a: numpy.ndarray, mask: numpy.ndarray) -> bool:
    """Whether a boolean array has an element for each of `a`, and both lie as the kernel needs."""
    return (
        mask.shape == a.shape
        and mask.flags.c_contiguous
        and a.flags.c_contiguous
        and a.itemsize in _tasks
        and a.dtype.kind in "biufc"
    )


def picked(a: numpy.ndarray, mask: numpy.ndarray) -> numpy.ndarray:
    """`a[mask]`."""
    values = _run(mask, a, None, PICK) if suits(a, mask) else None
    return a[mask] if values is None else values


def place(a: numpy.ndarray, mask: numpy.ndarray, values: numpy.ndarray) -> None:
    """`a[mask] = values`."""
    plain = suits(a, mask) and values.dtype == a.dtype and values.flags.c_contiguous and a.flags.writeable
    apart = plain and not (numpy.may_share_memory(a, values) or numpy.may_share_memory(a, mask))
    if not apart or _run(mask, a, values, PLACE if values.ndim else FILL) is None:
        a[mask] = values


def nonzero(a: numpy.ndarray) -> tuple[numpy.ndarray, ...]:
    plain = a.dtype == bool and a.ndim == 1 and a.flags.c_contiguous
    found = _run(a, numpy.empty(0, numpy.int64), None, NUMBER) if plain else None
    return a.nonzero() if found is None else (found,)
