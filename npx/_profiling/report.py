"""A profile as text."""

from __future__ import annotations

import linecache
import os
from collections.abc import Sequence

from npx._profiling import ledger
from npx._profiling.ledger import Where
from npx._profiling.results import Event, Line, Results

_CUT_SHORT = "Recording stopped early, as it does at Ctrl-C or in a debugger. The time after that is `unrecorded`."
_WIDTH = 64


def text(results: Results, limit: int) -> str:
    whole = sum(results.totals.values())
    # Shares are of the program's time: the profiler's own is in no line and no routine.
    work = whole - results.totals.get(ledger.OVERHEAD, 0.0)
    heading = f"npx profile: {results.seconds:.3f} s"
    if whole - results.seconds >= 0.001:
        heading += f", and {whole - results.seconds:.3f} s on other threads"
    if results.peak_bytes:
        heading += f"; the process's memory peaked at {_size(results.peak_bytes)}"
    totals = [(f"{seconds:.3f}", _share(seconds, whole), name) for name, seconds in results.totals.items()]
    routines = [
        (f"{x.seconds:.3f}", _share(x.seconds, work), f"{x.calls:,}", _size(x.bytes), _size(x.peak_bytes), x.name)
        for x in results.routines[:limit]
    ]
    lines = [
        (
            *(f"{x.seconds:.3f}", _share(x.seconds, work), f"{x.runs:,}", _size(x.bytes), _size(x.peak_bytes)),
            *(_place((x.file, x.line)), _mostly(x), _clipped(linecache.getline(x.file, x.line).strip())),
        )
        for x in results.lines[:limit]
    ]
    sections = [
        heading,
        _table("Where the time went", ("seconds", "share", ""), totals, 2),
        _table("By routine", ("seconds", "share", "calls", "made", "peak +", "routine"), routines, 5)
        + _rest([x.seconds for x in results.routines[limit:]], work),
        _table("By line", ("seconds", "share", "runs", "made", "peak +", "line", "mostly", "source"), lines, 5)
        + _rest([x.seconds for x in results.lines[limit:]], work),
        _table("What npx did", ("seconds", "times", "bytes", "", ""), _events(results.events, -(-limit // 3)), 3),
        _CUT_SHORT if ledger.UNRECORDED in results.totals else "",
    ]
    return "\n\n".join(filter(None, sections))


def _events(events: list[Event], limit: int) -> list[tuple[str, ...]]:
    """Each kind's total, and under it its longest rows."""
    rows: list[tuple[str, ...]] = []
    for kind in dict.fromkeys(event.kind for event in events):
        alike = [event for event in events if event.kind == kind]
        seconds, count = sum(x.seconds for x in alike), sum(x.count for x in alike)
        rows.append((f"{seconds:.3f}", f"{count:,}", _size(sum(x.bytes for x in alike)), kind, ""))
        rows += [
            (f"{x.seconds:.3f}", f"{x.count:,}", _size(x.bytes), "  " + _place((x.file, x.line)), _detail(x))
            for x in alike[:limit]
        ]
    return rows


def _detail(event: Event) -> str:
    steps = event.detail.split()
    detail = event.detail if len(steps) <= 6 else f"{len(steps)} steps: {' '.join(steps[:3])} ... {steps[-1]}"
    if set(event.written) <= {(event.file, event.line)}:
        return detail
    places = [str(line) if file == event.file else _place((file, line)) for file, line in event.written]
    return f"{detail}; from line{'s' * (len(places) > 1)} {_clipped(', '.join(places))}"


def _mostly(line: Line) -> str:
    """The largest part of a line's time."""
    parts = {"its own": line.seconds - sum(line.routines.values()), **line.routines}
    name = max(parts, key=parts.__getitem__)
    return f"{parts[name] / line.seconds:4.0%} {name}" if line.seconds else ""


def _rest(seconds: list[float], whole: float) -> str:
    return f"\n{sum(seconds):9.3f}  {_share(sum(seconds), whole):>5}  in {len(seconds)} more" if seconds else ""


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], numbers: int) -> str:
    """The first `numbers` columns are aligned to the right."""
    if not rows:
        return ""
    cells = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    aligned = [[x.rjust(n) if k < numbers else x.ljust(n) for k, (x, n) in enumerate(zip(r, widths))] for r in cells]
    return "\n".join([title, *("  " + "  ".join(row).rstrip() for row in aligned)])


def _printable(name: str) -> str:
    """A name must not be able to start a row or steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)


def _place(where: Where) -> str:
    return f"{os.path.basename(where[0])}:{where[1]}" if where[0] else "(no line)"


def _clipped(words: str) -> str:
    return words if len(words) <= _WIDTH else words[: _WIDTH - 3] + "..."


def _share(seconds: float, whole: float) -> str:
    return f"{seconds / whole:.0%}" if whole else "-"


def _size(count: float) -> str:
    if not count:
        return "-"
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1000:
            return f"{count:.{0 if unit == 'B' or count >= 10 else 1}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"
