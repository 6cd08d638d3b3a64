"""A profile in Chrome's trace event format, which Perfetto opens too."""

from __future__ import annotations

import json
import os

from npx._profiling.ledger import Timeline
from npx.np._files.atomic import replacing

_OPENING = b'{"traceEvents":'


def would_lose_data(path: str) -> bool:
    """Whether `path` is a file that holds something other than a trace."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as opened:
            return not _OPENING.startswith(opened.read(len(_OPENING)))
    except OSError:
        return True


def save(path: str | os.PathLike[str], timeline: Timeline, began: int, ended: int, thread: int) -> None:
    """Times are microseconds from `began`. The profile itself is a span of `thread`, which opened it."""
    process = os.getpid()

    def span(name: str, category: str, start: int, end: int, thread: int, args: dict[str, object]) -> dict[str, object]:
        start, end = (min(max(time, began), ended) - began for time in (start, end))
        timing = {"ph": "X", "ts": start / 1000, "dur": (end - start) / 1000}
        return {"name": name, "cat": category, **timing, "pid": process, "tid": thread, "args": args}

    events = [span("profile", "profiler", began, ended, thread, {})]
    for start, end, its_thread, name, category, (file, line) in timeline.spans():
        events.append(span(name, category, start, end, its_thread, {"file": file, "line": line}))
    trace = {"traceEvents": events, "otherData": {"dropped_spans": timeline.offered - len(timeline.heap)}}
    with replacing(os.fspath(path)) as draft, open(draft, "w", encoding="ascii") as opened:
        opened.write(json.dumps(trace, separators=(",", ":")))
