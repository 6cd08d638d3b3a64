"""The thread pool. Its threads are native: they never take the GIL, and sleep on Python's C locks."""

from __future__ import annotations

import ctypes
import os
import sys
from array import array
from typing import Any

from npx._kernels import settings
from npx._kernels.cpu import native
from npx._kernels.interrupts import uninterrupted

MAX_THREADS = 256
_WORD = ctypes.c_int64


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _python_api(name: str, *argtypes: Any) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_size_t, *argtypes)(_address(getattr(ctypes.pythonapi, name)))


def _yield_function() -> Any:
    if sys.platform == "win32":
        return ctypes.windll.kernel32.SwitchToThread
    return ctypes.CDLL(None).sched_yield


class Pool:
    def __init__(self) -> None:
        import inspect

        from npx._kernels.cpu import drivers, words

        self.drivers = drivers
        source = words.translate(inspect.getsource(drivers), vars(drivers), "locate")
        self.functions = array("q", [0] * (drivers.PIPELINE + 1))
        ctypes.CFUNCTYPE(None, _WORD)(native.function(source, optimize=True))(self.functions.buffer_info()[0])
        self._run = ctypes.CFUNCTYPE(_WORD, *[_WORD] * 5)(self.functions[drivers.RUN])

        # Never freed: the threads use it until the process ends.
        size = drivers.WORKERS + MAX_THREADS * drivers.WORKER_WORDS
        memory = _python_api("PyMem_RawCalloc", ctypes.c_size_t, ctypes.c_size_t)(size + 8, 8)
        if not memory:
            raise MemoryError("no memory for the thread pool")
        self.address = (memory + 63) & ~63
        self.words = (_WORD * size).from_address(self.address)
        self.words[drivers.ACQUIRE] = _address(ctypes.pythonapi.PyThread_acquire_lock)
        self.words[drivers.RELEASE] = _address(ctypes.pythonapi.PyThread_release_lock)
        self.words[drivers.YIELD] = _address(_yield_function())
        self.workers = 0

    def run(self, task: int, job: int, tasks: int) -> None:
        """Call the native `task(job, i)` for each `i` below `tasks`, on this thread and any that are free."""
        helpers = min(settings.threads, tasks, MAX_THREADS) - 1
        if helpers > self.workers:
            self._hire(helpers)
        if self._run(self.address, task, job, tasks, helpers if helpers > 0 else 0):
            settings.counts["threaded"] += 1

    def _hire(self, wanted: int) -> None:
        """Start threads. One that the system refuses is simply never seen to help."""
        drivers = self.drivers
        with native.lock:
            while self.workers < wanted:
                # Counted first, so that an interrupt cannot give one place to two threads.
                number, self.workers = self.workers, self.workers + 1
                at = drivers.WORKERS + number * drivers.WORKER_WORDS
                if lock := _python_api("PyThread_allocate_lock")():
                    _python_api("PyThread_acquire_lock", ctypes.c_size_t, ctypes.c_int)(lock, 1)
                    self.words[at + drivers.POOL] = self.address
                    self.words[at + drivers.NUMBER] = number
                    self.words[at + drivers.LOCK] = lock
                    start = _python_api("PyThread_start_new_thread", ctypes.c_size_t, ctypes.c_size_t)
                    start(self.functions[drivers.WORK], self.address + 8 * at)


_pool: Pool | None = None


def pool() -> Pool:
    return _pool or uninterrupted(_start)


def _start() -> Pool:
    global _pool
    with native.lock:
        _pool = _pool or Pool()
        return _pool


def _forget() -> None:
    """A forked child has none of the threads."""
    global _pool
    _pool = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
