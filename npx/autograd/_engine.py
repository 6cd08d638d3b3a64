"""The backward pass: visit the reachable entries newest first, pulling each one's gradient to its links."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from contextvars import copy_context
from heapq import heappop, heappush
from threading import get_ident
from types import FunctionType
from typing import Any

import numpy

from npx import np
from npx._core import loans
from npx._core.array import Array, ndarray
from npx._core.device import CPU, default
from npx._core.elementwise import Pointwise
from npx._core.indexing import Element
from npx._core.memory import Host
from npx._core.tape import Entry, Leaves, Link, Part, Write
from npx._kernels.buffers import overlaps_itself
from npx._kernels.space import Shape
from npx.autograd import _anomaly, _graph
from npx.autograd._modes import scope
from npx.autograd._shadows import add_into, covers, fitted, has_frame, rearranged, shadow, window_of

_DOUBLE = numpy.float64


class Pass:
    """One backward pass. `found` ends with the gradient of each wanted entry that was reached.

    It goes no further than the `wanted` entries, and with `among`, visits no entry but those. Without `wanted`
    entries, it is the `Leaves` that are wanted, and the entries whose numbers are `watched`.
    """

    def __init__(
        self,
        retain: bool,
        wanted: Collection[Entry] | None = None,
        among: Collection[Entry] | None = None,
        watched: Collection[int] = (),
    ) -> None:
        self.retain, self.wanted, self.among, self.watched = retain, wanted, among, watched
        # Nothing older than every wanted entry can lead to one.
        self.since = min((entry.order for entry in wanted or ()), default=0)
        self.gradients: dict[Entry, Any] = {}
        self.private: set[Entry] = set()
        """Entries whose gradient is a shadow, which may be changed in place."""
        self.waiting: list[tuple[int, Entry]] = []
        self.found: dict[Entry, Any] = {}

    def run(self, seeds: Sequence[tuple[Link, Any]], recorded: bool) -> dict[Entry, Any]:
        thread = get_ident()
        outermost = thread not in loans.by_thread
        try:
            loans.by_thread.setdefault(thread, set())
            # In a context of its own, so that no interrupt can leave its device or its errstate in force.
            copy_context().run(self._run, seeds, recorded)
        finally:
            if outermost:
                loans.by_thread.pop(thread, None)
        return self.found

    def _run(self, seeds: Sequence[tuple[Link, Any]], recorded: bool) -> None:
        checked = _anomaly.is_wanted([link[0] for link, _ in seeds])
        visit = self._visit_and_check if checked else self._visit
        with (
            scope(recorded, None),
            numpy.errstate(all="ignore"),
            _anomaly.detect_anomaly() if checked else nullcontext(),
        ):
            for link, g in seeds:
                if checked:
                    _anomaly.check(g, None)
                if self._matters(link[0]):
                    _follow(g)
                    self.add(link, g)
            if not (checked or recorded or self.watched):
                self._visit_all()
            while self.waiting:
                visit(heappop(self.waiting)[1])

    def _matters(self, entry: Entry) -> bool:
        return entry.order >= self.since and (self.among is None or entry in self.among)

    def _visit_all(self) -> None:
        """`_visit` for every entry, with the steps of loops over scalars and short arrays done in this one frame."""
        gradients, private, waiting, since, among = self.gradients, self.private, self.waiting, self.since, self.among
        wanted, current = frozenset(self.wanted or ()), default.get
        entry: Any
        parent: Any
        while waiting:
            entry = heappop(waiting)[1]
            kind, g = type(entry), gradients[entry]
            parents: Any = None
            if type(g) is _DOUBLE or (type(g) is ndarray and type(g._content) is Host):
                if kind is Pointwise or kind is Element:
                    parents = (entry.first, entry.second) if entry.more == () else None
                elif kind is Write and entry.window is None and entry.sole is not None:
                    parents = (entry.sole,)
            for parent in parents or ():
                if parent is not None and (
                    type(parent) is tuple or parent.order < since or (among is not None and parent not in among)
                ):
                    parents = None
            if parents is None or entry in wanted or current()[0] is not CPU:
                del g
                self._visit(entry)
                continue
            if kind is Write:
                pulled = self._undo(entry, parents)
            elif kind is Element and parents[0] in private:
                gradients[parents[0]][entry.saved] += g
                pulled = ()
            else:
                pulled = entry.pull(g, parents)
            del gradients[entry]
            private.discard(entry)
            for parent, g in zip(parents, pulled):
                if parent is None or g is None:
                    continue
                content = g._content if type(g) is ndarray else g
                fits = (type(content) is _DOUBLE or type(content) is Host) and parent not in private
                if not (fits and content.dtype is parent.dtype and content.shape == parent.shape):
                    self.add((parent, None), g)
                elif parent in gradients:
                    gradients[parent] = gradients[parent] + g
                else:
                    gradients[parent] = g
                    heappush(waiting, (-parent.order, parent))
            g = content = pulled = None
            if not self.retain:
                entry.free()

    def _visit_and_check(self, entry: Entry) -> None:
        parents = _graph.parents(entry)
        self._visit(entry)
        for parent in parents:
            _anomaly.check(self.gradients.get(parent), entry)

    def _visit(self, entry: Entry) -> None:
        g, links, kind = self.gradients[entry], entry.links, type(entry)
        _follow(next(part for part in g if part is not None) if type(g) is list else g)
        if (kind is Leaves or entry.order in self.watched) if self.wanted is None else entry in self.wanted:
            self.found[entry] = g
            self.private.discard(entry)
            if self.wanted is not None:
                return
        if links is None:
            del self.gradients[entry]
            _refuse_freed(g)
            return
        if self.among is not None:
            links = [link if link is not None and link[0] in self.among else None for link in links]
        elif self.since:
            links = [link if link is not None and link[0].order >= self.since else None for link in links]
        if kind is Write:
            pulled = self._undo(entry, links)  # type: ignore[arg-type]
        elif kind is Part:
            if links[0] is not None:
                self._add_part(entry, g)
            pulled = ()
        else:
            pulled = entry.pull(g, links) if any(links) else ()
        del self.gradients[entry], g
        self.private.discard(entry)
        for link, gradient in zip(links, pulled):
            if link is not None and gradient is not None:
                self.add(link, gradient)
        if not self.retain:
            entry.free()

    def _undo(self, entry: Write, links: Any) -> Any:
        """The shadow itself moves on to the version before, so a write costs only its window."""
        window, before = entry.window, entry.before
        whole = self._shadow(entry, None if window is None else window.frame)
        pulled = entry.pull(whole if window is None else window_of(whole, window), links)
        if before is not None and self._matters(before):
            if before in self.gradients:
                self.add((before, None), whole)
            else:
                self._start(before, whole)
                self.private.add(before)
        return pulled

    def _add_part(self, entry: Entry, g: Any) -> None:
        joint = entry.links[0][0]  # type: ignore[index]
        if joint not in self.gradients:
            self._start(joint, [None] * joint.shape[0])
        parts = self.gradients[joint]
        parts[entry.saved] = g if parts[entry.saved] is None else parts[entry.saved] + g

    def _start(self, entry: Entry, g: Any) -> None:
        self.gradients[entry] = g
        heappush(self.waiting, (-entry.order, entry))

    def _shadow(self, entry: Entry, frame: Shape | None) -> ndarray:
        g = self.gradients.get(entry)
        if entry in self.private and (frame is None or has_frame(g, frame)):
            return g  # type: ignore[return-value]
        made = shadow(g, entry.shape, entry.dtype, frame)
        if g is None:
            self._start(entry, made)
        self.gradients[entry] = made
        self.private.add(entry)
        return made

    def add(self, link: Link, g: Any) -> None:
        entry, window = link
        if type(g) is FunctionType:
            if window is None:
                g(self._shadow(entry, None))
                return
            # An in-place function cannot be trusted with a window that overlaps itself.
            if _may_overlap(window):
                g(dense := shadow(None, window.shape, window.dtype, None))
                add_into(self._shadow(entry, window.frame), window, dense)
            else:
                g(window_of(self._shadow(entry, window.frame), window))
        elif window is not None:
            g = fitted(g, window.shape, window.dtype)
            _follow(g)
            if entry not in self.private and covers(window, entry.shape, entry.dtype):
                self.add((entry, None), rearranged(g, window, entry.shape))
            else:
                add_into(self._shadow(entry, window.frame), window, g)
        else:
            if getattr(g, "dtype", None) is not entry.dtype or g.shape != entry.shape:
                g = fitted(g, entry.shape, entry.dtype)
            if entry not in self.gradients:
                self._start(entry, g)
            elif entry in self.private:
                self.gradients[entry] += g
            else:
                self.gradients[entry] = self.gradients[entry] + g


def _may_overlap(window: Any) -> bool:
    return overlaps_itself(window.shape, window.strides, window.dtype.itemsize)


def _follow(g: Any) -> None:
    """What a rule creates belongs on the device of its gradient."""
    device = g.device if isinstance(g, Array) and type(g._content) is not numpy.ndarray else CPU
    if default.get()[0] is not device:
        default.set((device, device, None))


def _refuse_freed(g: Any) -> None:
    """A buffer that is overwritten in each round still links to the last round, but no gradient gets there."""
    if any(part is not None and np.any(part != 0) for part in (g if isinstance(g, list) else [g])):
        raise RuntimeError(
            "this gradient needs a part of the tape that an earlier backward pass has freed. Pass "
            "retain_graph=True to that pass, or cut the history of what you carry over with .detach()"
        )
