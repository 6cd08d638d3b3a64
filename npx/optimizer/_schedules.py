"""Learning rates as functions of the number of steps already taken.

A schedule is saved and pickled as its constructor's arguments, so it has no other attributes.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from npx.optimizer._options import Check, non_negative, whole


@dataclass(frozen=True)
class _Schedule(ABC):
    lr: float
    steps: Any
    _: KW_ONLY
    warmup: int = 0

    def __post_init__(self) -> None:
        checks: dict[str, Check] = {"steps": self._checked_steps, "warmup": whole}
        for name, value in vars(self).items():
            check = checks.get(name, non_negative)
            object.__setattr__(self, name, check(value, f"{type(self).__name__}: {name}"))

    def __call__(self, step: int) -> float:
        """The learning rate after `step` steps."""
        return self.lr * (step + 1) / self.warmup if step < self.warmup else self._after_warmup(step)

    def _checked_steps(self, steps: Any, name: str) -> Any:
        warmup = whole(self.warmup, f"{type(self).__name__}: warmup")
        return whole(steps, f"{name}, which includes the warm-up,", warmup + 1)

    def _progress(self, step: int) -> float:
        return min((step - self.warmup) / (self.steps - self.warmup), 1.0)

    @abstractmethod
    def _after_warmup(self, step: int) -> float:
        """The rate at a step that is past the warm-up."""


@dataclass(frozen=True)
class StepSchedule(_Schedule):
    """`lr`, times `factor` every `steps` steps, or at each of a list of `steps`, after a linear `warmup`."""

    steps: int | Sequence[int]
    factor: float = 0.1

    def _checked_steps(self, steps: Any, name: str) -> Any:
        return tuple(whole(each, name) for each in steps) if isinstance(steps, Sequence) else whole(steps, name, 1)

    def _after_warmup(self, step: int) -> float:
        drops = step // self.steps if isinstance(self.steps, int) else sum(step >= each for each in self.steps)
        return self.lr * self.factor**drops


@dataclass(frozen=True)
class PolynomialSchedule(_Schedule):
    """After a linear `warmup`, falls from `lr` to `final` at `steps`, as the share that is left to the `power`."""

    steps: int
    power: float = 1.0
    _: KW_ONLY
    final: float = 0.0

    def _after_warmup(self, step: int) -> float:
        return self.final + (self.lr - self.final) * (1 - self._progress(step)) ** self.power


@dataclass(frozen=True)
class CosineSchedule(_Schedule):
    """After a linear `warmup`, falls from `lr` to `final` at `steps`, along half a period of a cosine."""

    steps: int
    _: KW_ONLY
    final: float = 0.0

    def _after_warmup(self, step: int) -> float:
        return self.final + (self.lr - self.final) * (1 + math.cos(math.pi * self._progress(step))) / 2


SCHEDULES = {kind.__name__: kind for kind in (StepSchedule, PolynomialSchedule, CosineSchedule)}
