"""Decides when a chain is worth compiling: once the time spent on it would have paid for that."""

from __future__ import annotations

from collections.abc import Callable

from npx._kernels import settings
from npx._kernels.cpu import launch, native
from npx._kernels.cpu.launch import Job
from npx._kernels.program import Program

# Rough costs in seconds, on a 2 GHz Xeon.
_START_LLVM = 0.1
_LOOK_UP = 0.002
_COMPILE, _COMPILE_A_STEP = 0.015, 0.003
_STEP_AN_ELEMENT = 1.5e-9

_MAX_TRACKED = 10_000
_spent: dict[Program, float] = {}
_spent_in_all = 0.0


def spend(program: Program, seconds: float) -> None:
    """Note a step-by-step run."""
    global _spent_in_all
    if len(_spent) >= _MAX_TRACKED:
        _spent.clear()
    _spent[program] = _spent.get(program, 0.0) + seconds
    _spent_in_all += seconds


def use_kernel(job: Job) -> bool:
    if settings.fuse != "auto":
        return settings.fuse == "always"
    if job.loaded:
        return True
    steps = job.program.steps
    if len(steps) == 1 and not steps[0][0].exact:
        return True
    if native.is_full() or (native.is_busy() and all(op.exact for op, _ in steps)):
        return launch.is_held(job)
    coming = job.size * max(len(steps), 1) * _STEP_AN_ELEMENT
    if not native.started() and _spent_in_all + coming < _START_LLVM and all(op.exact for op, _ in steps):
        return False
    spent = _spent.get(job.program, 0.0) + coming
    if spent >= _COMPILE + _COMPILE_A_STEP * len(steps):
        return True
    if spent >= _LOOK_UP and not job.looked_up:
        job.looked_up = True
        return job.load(cached_only=True)
    return False


class Purchase:
    """Machine code with exactly NumPy's results, which NumPy stands in for until it has been paid for."""

    def __init__(self, build: Callable[[bool], int]) -> None:
        """`build(cached_only)` gives the code's address, or 0."""
        self.build, self.address, self.spent, self.looked_up = build, 0, 0.0, False

    def get(self, seconds: float) -> int:
        """The address, or 0 if NumPy is to take its `seconds` once more."""
        global _spent_in_all
        if settings.fuse == "never":
            return 0
        if not self.address:
            self.spent += seconds
            _spent_in_all += seconds
            may_start = (native.started() or _spent_in_all >= _START_LLVM) and not native.is_busy()
            if settings.fuse == "always" or (may_start and self.spent >= _COMPILE):
                self.address = self.build(False)
            elif may_start and self.spent >= _LOOK_UP and not self.looked_up:
                self.looked_up = True
                self.address = self.build(True)
        return self.address
