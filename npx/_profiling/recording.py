"""Puts tracers on threads and takes them off. All open profiles share one recording, so they nest and overlap."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from functools import cache
from time import perf_counter_ns
from types import FrameType
from typing import Any

from npx._profiling import places, watched
from npx._profiling.ledger import Ledger, Timeline
from npx._profiling.tracer import Tracer
from npx._profiling.watched import PROGRAM

_lock = threading.RLock()
_current: Recording | None = None


class Thread:
    """A followed thread. It is let go when nothing `needs` it, and `displaced` then traces it again."""

    def __init__(self, tracer: Tracer, needs: int) -> None:
        self.tracer, self.needs = tracer, needs
        self.displaced = sys.gettrace() if not needs else None
        self.displaced_in_frames: dict[int, Any] = {}
        self.ident = threading.get_ident()

    def is_followed(self) -> bool:
        """Python drops a trace function in which an exception arises, as Ctrl-C's may. A debugger replaces it."""
        return self.tracer.on and sys.gettrace() is self.tracer.on_call

    def release(self) -> None:
        self.needs -= 1
        if self.needs:
            return
        self.tracer.on = False
        if self.ident == threading.get_ident():
            if sys.gettrace() in (self.tracer.on_call, None):
                sys.settrace(self.displaced)
            for frame in _stack(sys._getframe()):
                if frame.f_trace is self.tracer.on_outer_event:
                    frame.f_trace = self.displaced_in_frames.get(id(frame))


class Recording:
    def __init__(self) -> None:
        self.books = Ledger()
        self.known: dict[str, places.Place] = {}
        self.event_cost = _event_cost()
        self.local = threading.local()
        self.started: set[Tracer] = set()
        """The tracers of the running threads that began during the recording."""
        self.displaced = threading.gettrace()
        self.resume_native_paths = watched.suspend_native_paths()

    def follow_this_thread(self, opener: FrameType) -> Thread:
        """The caller turns the tracer on, and later must `release` the thread."""
        thread = getattr(self.local, "thread", None)
        if self.known.setdefault(opener.f_code.co_filename, places.place_of(opener))[0] is None:
            self.known[opener.f_code.co_filename] = PROGRAM, {}  # as under `python -c`
        if thread is None or not thread.is_followed():
            own = [frame for frame in _stack(opener) if self._role(frame) is PROGRAM]
            where = (own[0].f_code.co_filename, own[0].f_lineno) if own else ("", 0)
            thread = self.local.thread = Thread(Tracer(self.books, self.known, where, self.event_cost), 0)
            for frame in own:
                thread.displaced_in_frames[id(frame)] = frame.f_trace
                frame.f_trace = thread.tracer.on_outer_event
        thread.needs += 1
        return thread

    def _role(self, frame: FrameType) -> str | None:
        return (self.known.get(frame.f_code.co_filename) or places.place_of(frame))[0]

    def on_new_thread(self, frame: FrameType, event: str, arg: Any) -> None:
        """npx's own workers are left alone: their time is part of the call that waits for them."""
        sys.settrace(None)
        target = getattr(threading.current_thread(), "_target", None)
        if _current is self and not str(getattr(target, "__module__", "")).startswith("npx."):
            tracer = Tracer(self.books, self.known, ("", 0), self.event_cost)
            self.local.thread = Thread(tracer, 1)
            self.local.farewell = _Farewell(self.started, tracer)
            sys.settrace(tracer.on_call)


class _Farewell:
    """Keeps a tracer in a set until its thread ends, and that thread's local data with it."""

    def __init__(self, tracers: set[Tracer], tracer: Tracer) -> None:
        self.tracers, self.tracer = tracers, tracer
        tracers.add(tracer)

    def __del__(self) -> None:
        self.tracers.discard(self.tracer)


def join(timeline: Timeline) -> Recording:
    global _current
    with _lock:
        if _current is None:
            _current = Recording()
            threading.settrace(_current.on_new_thread)
        _current.books.timelines += (timeline,)
        return _current


def leave(recording: Recording, timeline: Timeline) -> None:
    global _current
    with _lock:
        books = recording.books
        books.timelines = tuple(each for each in books.timelines if each is not timeline)
        if not books.timelines and _current is recording:
            _current = None
            threading.settrace(recording.displaced)
            for tracer in list(recording.started):
                tracer.on = False
            recording.resume_native_paths()


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


@cache
def _event_cost() -> int:
    """The nanoseconds that tracing adds to a call that is not followed."""

    def nothing() -> None:
        pass

    def best_time() -> int:
        times = []
        for _ in range(5):
            began = perf_counter_ns()
            for _ in range(200):
                nothing()
            times.append(perf_counter_ns() - began)
        return min(times) // 200

    tracer, displaced = Tracer(Ledger(), {__file__: (None, {})}, ("", 0), 0), sys.gettrace()
    try:
        sys.settrace(None)
        plain = best_time()
        sys.settrace(tracer.on_call)
        return max(best_time() - plain, 0)
    finally:
        sys.settrace(displaced)


def _stop_in_child() -> None:
    """A forked child reports nothing, so it should not pay for recording."""
    global _current, _lock
    _lock = threading.RLock()
    if _current is not None:
        threading.settrace(_current.displaced)
        if (thread := getattr(_current.local, "thread", None)) is not None:
            thread.tracer.on = False
        _current.resume_native_paths()
        _current = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_in_child)
