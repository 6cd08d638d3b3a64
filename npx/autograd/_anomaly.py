"""Finding the line whose derivative is the first that is not finite."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy

import npx
from npx import np
from npx._core import tape
from npx._core.storage import lock
from npx._core.tape import Entry

_LIBRARIES = tuple(os.path.dirname(module.__file__ or "") + os.sep for module in (npx, numpy))

_detecting: ContextVar[bool] = ContextVar("npx.detecting", default=False)
_plain_order = tape.next_order
_open_blocks = 0


class _Placed(int):
    """An entry's number, with where it was made. Riding on the number, this costs nothing while it is unused."""

    file: str
    line: int
    function: str


def _placed_order() -> int:
    if not _detecting.get() and tape.mode.get() is not None:
        return _plain_order()  # another thread's own recording
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    order = _Placed(_plain_order())
    order.file, order.line, order.function = frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name
    return order


def _count_block(change: int) -> None:
    global _open_blocks
    with lock:
        _open_blocks += change
        tape.next_order = _placed_order if _open_blocks else _plain_order


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """A block in which the tape notes the line of each operation, and every gradient is checked.

    The backward pass raises `FloatingPointError`, naming the line whose derivative first gave a NaN or an
    infinity. It is several times slower, and waits for the GPU at each step.
    """
    token = _detecting.set(True)
    _count_block(1)
    try:
        yield
    finally:
        _count_block(-1)
        _detecting.reset(token)


def is_wanted(heads: Iterable[Entry]) -> bool:
    """Inside the block, or for results that were recorded there."""
    return _detecting.get() or any(type(head.order) is _Placed for head in heads)


def check(g: Any, source: Entry | None) -> None:
    """Raise unless `g` is finite. It came from the rule of `source`, or with None, from the caller."""
    if g is None or isinstance(g, list) or np.all(np.isfinite(g)):
        return
    fault = "a NaN" if np.any(np.isnan(g)) else "an infinity"
    if source is None:
        raise FloatingPointError(f"the head gradient holds {fault}")
    place = source.order
    if not isinstance(place, _Placed):
        raise FloatingPointError(
            f"a derivative gave {fault}; to learn its line, run the forward pass inside detect_anomaly() too"
        )
    raise FloatingPointError(
        f"the derivative of this line gave {fault}:\n"
        f'  File "{place.file}", line {place.line}, in {place.function}\n'
        f"    {linecache.getline(place.file, place.line).strip()}".rstrip()
    )
