"""Holding Ctrl-C back from code that cannot be left half done."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def uninterrupted(work: Callable[[], T]) -> T:
    """`work()`, with a Ctrl-C put off until it is over. It costs two system calls, so it is not for hot paths."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return work()
    received: list[tuple[Any, ...]] = []
    try:
        signal.signal(signal.SIGINT, lambda *args: received.append(args))
    except ValueError:  # not the main interpreter, which alone gets signals
        return work()
    except BaseException:
        signal.signal(signal.SIGINT, handler)
        raise
    try:
        return work()
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(*received[0])
