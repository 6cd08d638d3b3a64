"""Follows one thread, and gives each stretch of its time to one line, one routine and one category.

Nothing here keeps a frame or an array, since a reference to either would change what counts as a temporary.
"""

from __future__ import annotations

import sys
import threading
from time import perf_counter_ns as clock
from types import FrameType
from typing import Any

from npx._profiling import ledger, places, watched
from npx._profiling.ledger import BYTES, COUNT, NANOSECONDS, OWN, PEAK, Cell, Ledger, Where
from npx._profiling.watched import BACKWARD, BARRIER, IMPORT, KERNEL, LIBRARY, PROFILER, PROGRAM, ROUTINE, RULE

_MEMORY_INTERVAL = 1_000_000
"""Nanoseconds between two looks at the process's peak memory."""

_CATEGORIES = {
    PROGRAM: OWN,
    LIBRARY: ledger.LIBRARIES,
    IMPORT: ledger.IMPORTS,
    PROFILER: ledger.OVERHEAD,
    KERNEL: ledger.KERNELS,
    **dict.fromkeys((ROUTINE, RULE, BACKWARD, watched.HOST), ledger.ROUTINES),
    **dict.fromkeys((BARRIER, watched.COPY), ledger.SETTLING),
    **dict.fromkeys((watched.PREPARE, watched.BUILD), ledger.COMPILING),
    **dict.fromkeys((watched.UPLOAD, watched.DOWNLOAD, watched.TRANSFER), ledger.TRANSFERS),
}
_CALLS = frozenset({ROUTINE, RULE, BACKWARD, LIBRARY, IMPORT})
"""The roles that have rows of their own among the routines."""
_MARKS = frozenset({watched.STEPWISE, watched.COMPILE, watched.LINK})
"""The roles that only say what the span around them did."""
_CROSSINGS = {watched.UPLOAD: "host to GPU", watched.DOWNLOAD: "GPU to host", watched.TRANSFER: "GPU to GPU"}
_FOLLOWED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_CATEGORIES, ()),
    **dict.fromkeys((ROUTINE, RULE, BACKWARD, IMPORT, watched.HOST), (PROGRAM,)),
    PROGRAM: (PROGRAM, ROUTINE, LIBRARY, PROFILER),
    LIBRARY: (PROGRAM, ROUTINE),
}
"""Inside each role, whose unwatched functions are told apart from it."""


class Call:
    """One call of a routine. Its name may be known only when it returns, so its costs wait until then."""

    __slots__ = ("counted", "name", "waiting", "where")

    def __init__(self, where: Where, name: str | None) -> None:
        self.where, self.name = where, name
        self.waiting: dict[str, Cell] = {}
        self.counted: set[int] = set()
        """The `id` of each buffer that it has been charged for."""

    def cell(self, books: Ledger, category: str) -> Cell:
        if self.name is None:
            return self.waiting.setdefault(category, ledger.new_cell())
        return books.costs[self.where, self.name, category]

    def close(self, books: Ledger, name: str) -> None:
        self.name = name
        for category, cell in self.waiting.items():
            ledger.add(books.costs[self.where, name, category], cell)
        self.waiting.clear()
        self.counted.clear()


class Span:
    """A followed frame. `cell` takes its time, and `worked` is the thread's when it began."""

    __slots__ = ("began", "call", "cell", "marks", "parent", "role", "where", "worked")

    def __init__(self, parent: Any, role: str, call: Call, cell: Cell, began: int, worked: int) -> None:
        self.parent, self.role, self.call, self.cell = parent, role, call, cell
        self.where, self.began, self.worked = call.where if parent is None else parent.where, began, worked
        self.marks: tuple[str, ...] = ()


class Tracer:
    def __init__(self, books: Ledger, known: dict[str, places.Place], where: Where, event_cost: int) -> None:
        """`event_cost` is the nanoseconds that Python takes to call a trace function, which no clock here can see."""
        self.books, self.known, self.event_cost = books, known, event_cost
        self.thread = threading.get_native_id()
        self.on = True
        self.unpaid = self.worked = self.recorded = 0
        """Events since the last reading of the clock; this thread's time so far without overhead; and with it."""
        self.since = self.looked = clock()
        self.span = Span(None, PROGRAM, Call(where, "(program)"), books.costs[where, None, OWN], self.since, 0)
        # Bound once: these are compared by identity, and returned at every event.
        self.on_call, self.on_outer_event = self._on_call, self._on_outer_event
        self.on_event, self.on_deferred = self._on_event, self._on_deferred

    def pause(self) -> int:
        """Charge the time since `resume` to the current span."""
        now = clock()
        passed, cell = now - self.since, self.span.cell
        hidden = min(passed, self.unpaid * self.event_cost)
        cell[NANOSECONDS] += passed - hidden
        self.since, self.unpaid = now - hidden, 0
        self.worked += passed - hidden
        self.recorded += passed - hidden
        if now - self.looked > _MEMORY_INTERVAL:
            self.looked, peak = now, ledger.peak_memory()
            cell[PEAK] += max(peak - self.books.peak, 0)
            self.books.peak = peak
        return now

    def resume(self) -> None:
        now = clock()
        spent, self.since = now - self.since, now
        self.recorded += spent
        self.books.overhead[NANOSECONDS] += spent

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        """Called for every Python function, so the way out for an unwatched one is short."""
        if not self.on:
            sys.settrace(None)
            return None
        self.unpaid += 1
        code, span = frame.f_code, self.span
        place = self.known.get(code.co_filename)
        if place is None:
            place = self.known[code.co_filename] = places.place_of(frame)
        role = place[1].get(code.co_qualname)
        if role is None:
            role = place[0]
            if role not in _FOLLOWED[span.role]:
                if span.role is not BACKWARD or role is not ROUTINE or code.co_name != "pull":
                    return None
                role = RULE
        elif role in _MARKS:
            span.marks += (role,)
            return None
        elif role is watched.DEFER:
            frame.f_trace_lines = False
            return self.on_deferred
        elif (role is watched.COPY and span.role is not BARRIER) or (role is IMPORT and span.role is IMPORT):
            return None
        now = self.pause()
        call = span.call
        if role is ROUTINE or role is RULE:
            call = Call(span.where, None)
        elif role in _CALLS:
            call = Call(span.where, places.library_name(frame) if role is LIBRARY else role)
        if role is PROGRAM or role is PROFILER:
            cell = self.books.overhead
        else:
            cell = ledger.new_cell() if role is KERNEL else call.cell(self.books, _CATEGORIES[role])
        self.span = Span(span, role, call, cell, now, self.worked)
        if role is PROGRAM:
            self._move_to(frame)
        else:
            frame.f_trace_lines = False
        self.resume()
        return self.on_event

    def _move_to(self, frame: FrameType) -> Cell:
        span = self.span
        span.where = frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno
        span.cell = self.books.costs[span.where, None, OWN]
        return span.cell

    def _on_event(self, frame: FrameType, event: str, arg: Any) -> None:
        if not self.on:
            return
        self.unpaid += 1
        now = self.pause()
        if event == "line":
            self._move_to(frame)[COUNT] += 1
        elif event == "return":
            frame.f_trace = None  # a generator may be resumed where it is not followed
            span, self.span = self.span, self.span.parent
            name = self._close(span, frame, arg, self.worked - span.worked)
            for timeline in self.books.timelines if name else ():
                timeline.add(span.began, now, self.thread, name, _CATEGORIES[span.role], span.parent.where)
        self.resume()

    def _on_outer_event(self, frame: FrameType, event: str, arg: Any) -> None:
        """For the program's frames that were running before the profile began, which share one span."""
        if event == "line":
            self._on_event(frame, event, arg)
        elif event == "return":
            frame.f_trace = None

    def _on_deferred(self, frame: FrameType, event: str, arg: Any) -> None:
        self.unpaid += 2
        if event == "return" and (serial := watched.deferred_serial(arg)) is not None:
            self.books.remember(serial, self.span.call)

    def _close(self, span: Span, frame: FrameType, value: Any, time: int) -> str:
        """Book what a returning frame did, and name its span. `value` is None if it raised."""
        role, books = span.role, self.books
        if role is PROGRAM:
            return frame.f_code.co_qualname
        if role in _CALLS:
            return self._close_call(span, frame, value, time)
        if role is KERNEL:
            return self._close_kernel(span, frame, value)
        if role is watched.BUILD:
            # A lookup that misses returns 0, and one for code that is in memory links nothing.
            if not value or not (span.marks or type(value) is bytes):
                return ""
            kind = "compiled" if watched.COMPILE in span.marks else "loaded from cache"
            books.note(kind, span.where, "", (), time, 0)
            return kind
        if role is watched.HOST:
            if (name := watched.fallback_name(frame)) is None:
                return ""
            books.note(role, span.where, name, (), time, 0)
        elif value is not None and (role is watched.COPY or role in _CROSSINGS):
            kind = _CROSSINGS.get(role, "copied by barrier")
            books.note(kind, span.where, "", (), time, value.nbytes)
            if role is watched.COPY:
                span.cell[BYTES] += value.nbytes
            return kind
        return "" if role is PROFILER else role

    def _close_call(self, span: Span, frame: FrameType, value: Any, time: int) -> str:
        call, cell = span.call, span.cell
        cell[COUNT] += 1
        if span.role is BACKWARD:
            self.books.note(BACKWARD, span.where, "", (), time, 0)
        if call.name is not None:
            return call.name
        name = watched.routine_name(frame) if span.role is ROUTINE else watched.rule_name(frame)
        cell[BYTES] += watched.fresh_bytes(frame, value, call.counted)
        call.close(self.books, name)
        return name

    def _close_kernel(self, span: Span, frame: FrameType, value: Any) -> str:
        """One pass over memory has no time for each step, so its steps get equal shares."""
        books, time = self.books, span.cell[NANOSECONDS]
        if value is None:
            ledger.add(span.call.cell(books, ledger.KERNELS), span.cell)
            return KERNEL
        steps, buffers = watched.kernel_steps(frame)
        if span.call.name is None:
            span.call.counted.update(buffers)
        calls = [books.origins.get(serial, span.call) for serial, _, _ in steps]
        stored = sum(size for _, _, size in steps)
        sharers = [k for k, (_, name, _) in enumerate(steps) if name] or [len(steps) - 1]
        for k, (call, (_, _, size)) in enumerate(zip(calls, steps)):
            share = time // len(sharers) * (k in sharers) + time % len(sharers) * (k == sharers[-1])
            peak = span.cell[PEAK] * size // stored if stored else span.cell[PEAK] * (k == sharers[-1])
            ledger.add(call.cell(books, ledger.KERNELS), [share, 0, size, peak])
        detail = " ".join(steps[k][1] or "copy" for k in sharers)
        written = tuple(sorted({call.where for call in calls}))
        kind = "single step" if len(sharers) == 1 else watched.STEPWISE if watched.STEPWISE in span.marks else "fused"
        books.note(kind, span.where, detail, written, time, stored)
        if span.parent.role is BARRIER:
            books.note("forced by barrier", span.where, detail, written, time, stored)
        return f"{kind}: {detail}"
