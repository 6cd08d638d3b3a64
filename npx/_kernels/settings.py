"""Thresholds that choose an implementation, and counts of what ran. Tests override both."""

from __future__ import annotations

import os
from collections import Counter
from typing import Literal


def _threads() -> int:
    text = os.environ.get("NPX_NUM_THREADS", "").strip()
    if not text:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"NPX_NUM_THREADS is {text!r}; expected a whole number of 1 or more")
    return int(text)


def _switch(name: str) -> bool:
    text = os.environ.get(name, "").strip()
    if text not in ("", "0", "1"):
        raise ValueError(f"{name} is {text!r}; expected 0 or 1")
    return text == "1"


threads = _threads()

check_bounds = _switch("NPX_CHECK_BOUNDS")
"""Whether CPU kernels check every load and store (`cpu/bounds.py`). It cannot change once the process has started."""

large = 32_768
"""Elements from which a CPU result is deferred and uses npx's kernels; smaller ones go to NumPy."""

eager_bytes = 32
"""Below this many bytes times `large`, a cheap step on stored operands runs at once: it takes less than deferring."""

GAPS = 4
"""There, an operand with gaps counts so many times over: NumPy copies it through a buffer, and a stencil has many."""

chunk = 16_384
"""Elements in the least piece of work that a thread claims."""

block = 1024
"""Elements that a reduction folds at once. It fixes the order of a sum; at most 1024."""

max_steps = 48
"""The length at which a chain is evaluated. It may end up twice this, when two long ones meet."""

max_kept_bytes = 128 << 20
"""Memory that a pending expression may keep alive after the program has dropped it."""

max_recycled_bytes = 128 << 20
"""Memory of dead results that may be kept for reuse."""

fuse: Literal["auto", "always", "never"] = "auto"
"""`auto` compiles a chain once that pays for itself."""

counts: Counter[str] = Counter()
"""Events by name: `kernel`, `fused`, `threaded`, `unfused`, `compiled`, `loaded`, `saved_copy`."""


def is_light(nbytes: float) -> bool:
    """Whether a cheap pass over so many bytes is NumPy's to make at once."""
    return nbytes < large * eager_bytes
