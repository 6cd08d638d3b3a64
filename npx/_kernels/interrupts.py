"""Holding Ctrl-C back from code that cannot be left half done."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

T = TypeVar("T")


# Those whose handlers commonly raise: Ctrl-C, a request to end, and a timeout.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, name)]


def uninterrupted(work: Callable[[], T]) -> T:
    """`work()`, with a Ctrl-C put off until it is over. It costs system calls, so it is not for hot paths."""
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            work = partial(_holding_back, number, work)
    return work()


def _holding_back(number: int, work: Callable[[], T]) -> T:
    handler = signal.getsignal(number)
    if not callable(handler):
        return work()
    received: list[int] = []  # without the frame, which would keep the work's objects for the garbage collector
    try:
        signal.signal(number, lambda *_: received.append(number))
    except ValueError:  # not the main interpreter, which alone gets signals
        return work()
    except BaseException:
        signal.signal(number, handler)
        raise
    try:
        return work()
    finally:
        signal.signal(number, handler)
        if received:
            handler(number, None)
