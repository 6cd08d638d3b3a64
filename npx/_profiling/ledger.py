"""The running totals that all threads add to. A profile is the difference between two copies of them."""

from __future__ import annotations

import heapq
import itertools
import struct
import sys
from collections import defaultdict
from typing import Any, Final

from npx._profiling import watched

MAX_SPANS = 100_000
"""A trace keeps this many spans: the longest, so that whatever encloses a kept span is kept too."""
MAX_EVENTS = 10_000
"""Distinct events. Further ones are counted by kind and line alone."""
PRUNE_ORIGINS = 2048
"""New deferred steps between two sweeps for those that have run or died."""

# Where time goes.
OWN: Final = "program"
LIBRARIES: Final = "other libraries"
IMPORTS: Final = "imports"
ROUTINES: Final = "npx routines"
KERNELS: Final = "npx deferred work"
COMPILING: Final = "npx compiling"
SETTLING: Final = "npx write barrier"
TRANSFERS: Final = "npx transfers"
OVERHEAD: Final = "profiler"
UNRECORDED: Final = "unrecorded"

Where = tuple[str, int]
"""A file and a line."""
Cell = list[int]
NANOSECONDS, COUNT, BYTES, PEAK = range(4)
"""What a cell holds. `PEAK` is how far the process's peak memory rose."""
Table = dict[tuple[Any, ...], Cell]


def new_cell() -> Cell:
    return [0, 0, 0, 0]


def add(cell: Cell, more: Cell) -> None:
    cell[NANOSECONDS] += more[NANOSECONDS]
    cell[COUNT] += more[COUNT]
    cell[BYTES] += more[BYTES]
    cell[PEAK] += more[PEAK]


def copied(table: Table) -> Table:
    return {key: cell[:] for key, cell in table.copy().items()}


def since(table: Table, before: Table) -> Table:
    nothing = new_cell()
    changes = {key: [a - b for a, b in zip(cell, before.get(key, nothing))] for key, cell in copied(table).items()}
    return {key: cell for key, cell in changes.items() if any(cell)}


if sys.platform == "win32":

    def peak_memory() -> int:
        return 0

else:
    import resource

    def peak_memory() -> int:
        """The most bytes that the process has ever had resident."""
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Timeline:
    """One profile's spans. They are packed, or they would show in the peak memory of the program's lines."""

    _RECORD = struct.Struct(">QQI")  # duration, start and label; big-endian, so that bytes sort by duration

    def __init__(self) -> None:
        self.heap: list[bytes] = []
        self.labels: dict[tuple[int, str, str, Where], int] = {}
        self.numbers = itertools.count()
        self.offered = 0

    def add(self, began: int, ended: int, thread: int, name: str, category: str, where: Where) -> None:
        self.offered += 1
        is_full = len(self.heap) >= MAX_SPANS
        if is_full and self._RECORD.pack(ended - began, began, 0) < self.heap[0]:
            return
        label = self.labels.get((thread, name, category, where))
        if label is None:
            if len(self.labels) >= 2 * MAX_SPANS:
                used = {number for _, _, number in map(self._RECORD.unpack, self.heap[:])}
                self.labels = {key: number for key, number in self.labels.copy().items() if number in used}
            label = self.labels.setdefault((thread, name, category, where), next(self.numbers))
        (heapq.heappushpop if is_full else heapq.heappush)(self.heap, self._RECORD.pack(ended - began, began, label))

    def spans(self) -> list[tuple[int, int, int, str, str, Where]]:
        """Each one's start, end, thread, name, category and line, in order of their starts."""
        labels = {number: key for key, number in self.labels.copy().items()}
        records = map(self._RECORD.unpack, self.heap[:])
        return sorted((began, began + duration, *labels[k]) for duration, began, k in records if k in labels)


class Ledger:
    def __init__(self) -> None:
        self.costs: Table = defaultdict(new_cell)
        """By line, routine (None for the line's own work) and category."""
        self.events: Table = defaultdict(new_cell)
        """By kind, line, detail and the lines that wrote the work."""
        self.origins: dict[int, Any] = {}
        """The call that made each deferred step, by the step's number."""
        self.prune_at = PRUNE_ORIGINS
        self.timelines: tuple[Timeline, ...] = ()
        self.peak = peak_memory()
        self.overhead = self.costs[("", 0), None, OVERHEAD]

    def note(self, kind: str, where: Where, detail: str, written: tuple[Where, ...], time: int, size: int) -> None:
        key = kind, where, detail, written
        if len(self.events) >= MAX_EVENTS and key not in self.events:
            key = kind, where, "", ()
        add(self.events[key], [time, 1, size, 0])

    def remember(self, serial: int, call: Any) -> None:
        self.origins[serial] = call
        if len(self.origins) >= self.prune_at:
            for finished in self.origins.copy().keys() - watched.pending_serials():
                self.origins.pop(finished, None)
            self.prune_at = 2 * len(self.origins) + PRUNE_ORIGINS
