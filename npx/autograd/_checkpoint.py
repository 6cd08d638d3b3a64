"""Trading time for memory: a function's tape is dropped after it runs, and made again for the backward pass.

The first run is recorded as usual, which shows exactly which tracked values it read and wrote. One entry then
takes the place of that tape. An array that escapes the search keeps its own tape, so its gradient is still right.
"""

from __future__ import annotations

import contextvars
import math
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

import numpy

from npx._core import loans, tape
from npx._core.array import ndarray
from npx._core.tape import Entry, Joint, Leaves, Link, Part
from npx.autograd import _graph
from npx.autograd._digest import Digest
from npx.autograd._engine import Pass
from npx.autograd._modes import is_recording, scope
from npx.autograd._reach import Reach
from npx.autograd._snapshot import Snapshot

P = ParamSpec("P")
T = TypeVar("T")


class _Run:
    """One recorded call: its value, the arrays whose history it made, and the entries between."""

    def __init__(self, call: Callable[[], Any]) -> None:
        since = tape.next_order()
        self.value = call()
        self.results: list[ndarray] = [
            x
            for x in Reach(call, self.value).arrays
            if (entry := x._entry) is not None
            and entry.links is not None
            and type(entry) is not Leaves
            and not _graph.predates(entry, since)
        ]
        self.heads: list[Any] = [x._entry for x in self.results]
        self.inside, self.edge = _graph.region(self.heads, since)
        self.digest = Digest(self.inside, self.edge, self.results)


class _Replay:
    """All that is needed to make a call again as it was made."""

    def __init__(self, call: Callable[[], Any], name: str) -> None:
        self.call, self.name = call, name
        reach = Reach(call)
        self.before = Snapshot(reach.arrays, reach.others)
        self.context = contextvars.copy_context()
        """It holds the training flag and the default device."""

    def first(self) -> _Run:
        from npx.random import _replay  # the call may be the first to name `np.random`

        with _replay.noting() as self.draws:
            run = _Run(self.call)
        self.digest = run.digest
        return run

    def again(self) -> _Run:
        present = self.before.again()
        try:
            run = self.context.copy().run(self._rewound, tape.mode.get())
        except Exception as error:
            raise self.refusal("failed") from error
        finally:
            present.restore()
        if not self.digest.matches(run.digest):
            raise self.refusal("computed something else")
        return run

    def _rewound(self, mode: Any) -> _Run:
        from npx.random import _replay

        self.before.restore()
        tape.mode.set(mode)
        with _replay.replaying(self.draws), scope(True, None), numpy.errstate(all="ignore"):
            return _Run(self.call)

    def digested(self) -> Digest:
        return self.digest

    def refusal(self, what: str) -> RuntimeError:
        return RuntimeError(
            f"checkpoint: {self.name} {what} when it was run again for the backward pass. It depends on something "
            "that cannot be rewound, such as an iterator, a file, the clock, another library's object or the "
            "contents of np.empty; pass such values in as arguments"
        )


def _identity(entry: Entry) -> Any:
    """Leaves and parts get new entries for the same value."""
    if type(entry) is Leaves:
        return entry.saved
    return (_graph.parents(entry), entry.saved) if type(entry) is Part and entry.links else entry


class _Checkpoint(Joint):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        replay, recorded = self.saved, is_recording()
        loans.give_back()
        run = replay.again()
        # A first derivative goes to the first run's operands in any case. A higher one follows the new tape.
        if recorded and list(map(_identity, run.edge)) != list(map(_identity, _graph.parents(self))):
            raise replay.refusal("read other tracked arrays")
        edge, wanted = run.edge, {entry for entry, link in zip(run.edge, links) if link is not None}
        seeds = [((head, None), part) for head, part in zip(run.heads, g) if part is not None]
        backward = Pass(recorded, wanted, _graph.leading_to(wanted, run.inside))
        del run
        return list(map(backward.run(seeds, recorded).get, edge))


def _checkpointed(call: Callable[[], T], name: str) -> T:
    if not tape.open_recordings or tape.mode.get() is False:
        return call()
    replay = _Replay(call, name)
    run = replay.first()
    if run.results:
        joint = _Checkpoint([x._content for x in run.results], [(entry, None) for entry in run.edge], replay)
        for k, x in enumerate(run.results):
            x._entry = Part(x._content, joint, k)
    return run.value


def _name_of(f: Any) -> str:
    return getattr(f, "__name__", type(f).__name__)


def checkpoint(f: Callable[P, T]) -> Callable[P, T]:
    """`f`, but keeping none of its intermediate values: the backward pass runs it again.

    For that run, the arrays, variables, objects and random generators that `f` can reach are put back as they
    were, and afterwards restored. So it may write in place, and read what changes later. If the second run
    differs from the first in spite of that, the backward pass raises.
    """

    @wraps(f)
    def checkpointed(*args: P.args, **kwargs: P.kwargs) -> T:
        return _checkpointed(partial(f, *args, **kwargs), _name_of(f))

    return checkpointed


def _advance(step: Callable[[T, Any], T], state: T, items: Any) -> T:
    for item in items:
        state = step(state, item)
    return state


def checkpoint_loop(step: Callable[[T, Any], T], state: T, steps: Any) -> T:
    """`for t in steps: state = step(state, t)`, and the final state. A whole number `steps` means `range(steps)`.

    Stretches of the loop are checkpointed, so that the memory of its gradient grows as the square root of the
    number of steps, for the price of running each step twice.
    """
    if not numpy.iterable(steps):
        steps = range(steps)
    elif not isinstance(steps, range | ndarray):
        steps = tuple(steps)
    # The best length if a step's tape is twice the size of the state.
    length = max(1, math.isqrt(len(steps) // 2))
    for start in range(0, len(steps), length):
        state = _checkpointed(partial(_advance, step, state, steps[start : start + length]), _name_of(step))
    return state
