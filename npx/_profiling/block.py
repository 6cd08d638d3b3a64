"""`npx.profile`."""

from __future__ import annotations

import os
import sys
from time import perf_counter_ns
from typing import Self

from npx._profiling import chrome, ledger, recording, report, results
from npx._profiling.ledger import NANOSECONDS
from npx._profiling.results import Event, Line, Results, Routine


class profile:
    """Measure a `with` block: its time and memory by routine and by line, and what npx did for it.

    The results can be read once the block has ended, however it ended. `print(p)` shows them.
    """

    __module__ = "npx"

    def __init__(self) -> None:
        self._timeline = ledger.Timeline()
        self._used = False
        self._results: Results | None = None

    def __enter__(self) -> Self:
        if self._used:
            raise RuntimeError("this profile has been used; make another with npx.profile()")
        self._used = True
        self._recording = recording.join(self._timeline)
        self._thread = self._recording.follow_this_thread(sys._getframe(1))
        books, tracer = self._recording.books, self._thread.tracer
        # Untraced, so that the copies and the clock agree.
        sys.settrace(None)
        tracer.pause()
        tracer.resume()
        self._before = ledger.copied(books.costs), ledger.copied(books.events), tracer.recorded
        self._began = tracer.since
        sys.settrace(tracer.on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        books, tracer, followed = self._recording.books, self._thread.tracer, self._thread.is_followed()
        try:
            if followed:
                sys.settrace(None)
                tracer.pause()
                tracer.resume()
            self._ended = tracer.since if followed else perf_counter_ns()
            costs, events = ledger.since(books.costs, self._before[0]), ledger.since(books.events, self._before[1])
            wall = self._ended - self._began
            # An interrupted tracer has also lost what its open spans held.
            recorded = min(tracer.recorded - self._before[2], sum(cell[NANOSECONDS] for cell in costs.values()))
            self._results = Results(
                seconds=wall / 1e9,
                totals=results.totals(costs, 0 if followed else wall - recorded),
                routines=results.routines(costs),
                lines=results.lines(costs),
                events=results.events(events),
                peak_bytes=ledger.peak_memory(),
            )
        finally:
            if followed:
                sys.settrace(tracer.on_call)
            self._thread.release()
            recording.leave(self._recording, self._timeline)
            self._thread_id = tracer.thread
            del self._recording, self._thread, self._before

    def _finished(self) -> Results:
        if self._results is None:
            raise RuntimeError("a profile has no results until its `with` block has ended")
        return self._results

    @property
    def seconds(self) -> float:
        """The block's wall time."""
        return self._finished().seconds

    @property
    def totals(self) -> dict[str, float]:
        """Seconds by category. They add up to `seconds`, plus the time of any threads that the block started."""
        return self._finished().totals

    @property
    def routines(self) -> list[Routine]:
        """Longest first. Each has `name`, `seconds`, `calls`, `bytes` and `peak_bytes`."""
        return self._finished().routines

    @property
    def lines(self) -> list[Line]:
        """Longest first. Each has `file`, `line`, `seconds`, `runs`, `bytes`, `peak_bytes` and `routines`."""
        return self._finished().lines

    @property
    def events(self) -> list[Event]:
        """Longest first. Each has `kind`, `file`, `line`, `detail`, `written`, `count`, `seconds` and `bytes`."""
        return self._finished().events

    def report(self, limit: int = 12) -> str:
        """The results as text, with the `limit` longest routines and lines."""
        if not isinstance(limit, int) or limit < 1:
            raise ValueError(f"report: limit is {limit!r}; expected a whole number of 1 or more")
        return report.text(self._finished(), limit)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, for chrome://tracing or Perfetto."""
        self._finished()
        chrome.save(path, self._timeline, self._began, self._ended, self._thread_id)

    def __str__(self) -> str:
        return repr(self) if self._results is None else self.report()
