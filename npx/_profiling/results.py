"""A finished profile's tables."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from npx._profiling import ledger
from npx._profiling.ledger import BYTES, COUNT, NANOSECONDS, PEAK, Table, Where


@dataclass(frozen=True, kw_only=True)
class Routine:
    """A routine of npx's, or a function of another library, over all the lines that called it."""

    name: str
    seconds: float
    calls: int
    bytes: int
    peak_bytes: int


@dataclass(frozen=True, kw_only=True)
class Line:
    """A line of the program, without the program's own functions that it called."""

    file: str
    line: int
    seconds: float
    runs: int
    bytes: int
    peak_bytes: int
    routines: dict[str, float]
    """The seconds of each routine that it called, longest first. The rest is its own."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that npx did at a line, `count` times. Deferred work has the lines that wrote it in `written`."""

    kind: str
    file: str
    line: int
    detail: str
    written: tuple[Where, ...]
    count: int
    seconds: float
    bytes: int


@dataclass(frozen=True)
class Results:
    seconds: float
    totals: dict[str, float]
    routines: list[Routine]
    lines: list[Line]
    events: list[Event]
    peak_bytes: int


def totals(costs: Table, unrecorded: int) -> dict[str, float]:
    found: dict[str, float] = defaultdict(float)
    for (_, _, category), cell in costs.items():
        found[category] += cell[NANOSECONDS] / 1e9
    if unrecorded:
        found[ledger.UNRECORDED] = unrecorded / 1e9
    return _longest_first(found)


def routines(costs: Table) -> list[Routine]:
    cells: dict[str, ledger.Cell] = defaultdict(ledger.new_cell)
    for (_, name, category), cell in costs.items():
        if name is not None and category != ledger.OVERHEAD:
            ledger.add(cells[name], cell)
    rows = [
        Routine(name=name, seconds=cell[NANOSECONDS] / 1e9, calls=cell[COUNT], bytes=cell[BYTES], peak_bytes=cell[PEAK])
        for name, cell in cells.items()
    ]
    return sorted(rows, key=lambda row: -row.seconds)


def lines(costs: Table) -> list[Line]:
    cells: dict[Where, ledger.Cell] = defaultdict(ledger.new_cell)
    called: dict[Where, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (where, name, category), (time, count, size, peak) in costs.items():
        if where[0] and category != ledger.OVERHEAD:
            ledger.add(cells[where], [time, count if name is None else 0, size, peak])
            if name is not None:
                called[where][name] += time / 1e9
    rows = [
        Line(
            file=where[0],
            line=where[1],
            seconds=time / 1e9,
            runs=count,
            bytes=size,
            peak_bytes=peak,
            routines=_longest_first(called[where]),
        )
        for where, (time, count, size, peak) in cells.items()
    ]
    return sorted(rows, key=lambda row: -row.seconds)


def events(noted: Table) -> list[Event]:
    rows = [
        Event(kind=kind, file=file, line=line, detail=detail, written=written, count=n, seconds=time / 1e9, bytes=size)
        for (kind, (file, line), detail, written), (time, n, size, _) in noted.items()
    ]
    return sorted(rows, key=lambda row: -row.seconds)


def _longest_first(seconds: dict[str, float]) -> dict[str, float]:
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))
