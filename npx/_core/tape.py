"""The tape: what is being recorded, and the entries that tie each value to how it was made.

An array's storage points to the entry of its last write, and a *link* is that entry with the window
of the storage that was read. The gradient of an entry has its whole storage's shape.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy

from npx._core import memory
from npx._core.expression import Expression
from npx._core.storage import Storage
from npx._kernels import settings
from npx._kernels.buffers import Buffer, address
from npx._kernels.formula import real_dtype
from npx._kernels.space import Shape


class Recording:
    """One stretch of recording."""

    __slots__ = ("open",)

    def __init__(self) -> None:
        self.open = False

    def start(self) -> None:
        """Apart from its making, so that whoever must close it holds it before an interrupt can come."""
        self.open = True
        open_recordings.append(self)

    def close(self) -> None:
        if self.open:
            self.open = False
            open_recordings.remove(self)


open_recordings: list[Recording] = []
"""Of all threads. While it is empty, no routine needs to look for tracked operands."""

mode: ContextVar[Recording | bool | None] = ContextVar("npx.recording", default=None)
"""This thread's or task's recording; False while paused; None if it has said nothing."""

next_order = itertools.count(1).__next__
"""Entries are numbered in the order of their making."""


class Window(NamedTuple):
    """Where a view lies in its storage, and (`frame`) the strides of that storage's owner."""

    offset: int
    shape: Shape
    strides: Shape
    dtype: numpy.dtype
    frame: Shape


Link = tuple["Entry", Window | None]
Parent: TypeAlias = "Entry | Link | None"


class Entry:
    """The making of one value. This base class passes its gradient to its one link unchanged."""

    __slots__ = ("dtype", "links", "order", "recording", "saved", "shape")

    def __init__(self, data: Any, links: Sequence[Link | None], saved: Any = None) -> None:
        self.shape: Shape = data.shape
        self.dtype: numpy.dtype = data.dtype
        self.links: Sequence[Link | None] | None = links
        """None once a backward pass has freed the entry."""
        self.saved = saved
        self.order = next_order()
        self.recording: Recording | None = mode.get() or open_recording_of(links)  # type: ignore[assignment]

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        """The gradient for each of `links` that is not None, given this entry's own.

        It is later summed or broadcast to the operand's shape, and cast to its dtype. In its place may
        stand None for zero, or a function that adds the gradient into an array in place.
        """
        return (g,) * len(links)

    def free(self) -> None:
        self.links = self.saved = None


class Compact(Entry):
    """An entry of the kind that loops make by the thousand. Every object that a tape holds costs the garbage
    collector time, so this keeps no sequence of links, and a *parent* entry stands for the link to all of it.
    """

    __slots__ = ("first", "more", "second")

    def __init__(self, data: Any, first: Parent, second: Parent, more: tuple[Parent, ...], saved: Any) -> None:
        self.shape, self.dtype = data.shape, data.dtype
        self.first, self.second = first, second
        self.more: tuple[Parent, ...] | None = more
        """None once the entry is freed."""
        self.saved = saved
        self.order = next_order()
        self.recording = mode.get() or open_recording_of(self.links)  # type: ignore[assignment, arg-type]

    @property
    def links(self) -> Sequence[Link | None] | None:  # type: ignore[override]
        return None if self.more is None else list(map(link_of, (self.first, self.second, *self.more)))

    def free(self) -> None:
        self.first = self.second = self.more = self.saved = None


def link_of(parent: Parent) -> Link | None:
    return (parent, None) if isinstance(parent, Entry) else parent


class Write(Entry):
    """A write into part of a storage. `pull` gets that window of the gradient, and changes it in place.

    `saved` is a function from that window and the links to their gradients, or the key of the one element written.
    """

    __slots__ = ("before", "sole", "sources", "window")
    sole: Entry | None
    sources: Sequence[Link | None] | None

    def __init__(self, owner: Any, window: Window | None, links: Sequence[Link | None], adjoint: Any) -> None:
        super().__init__(owner._content, links, adjoint)
        self.before: Entry | None = owner._entry
        self.window = window
        if self.recording is None and self.before is not None:
            self.recording = open_recording_of([(self.before, None)])

    @property
    def links(self) -> Sequence[Link | None] | None:
        return self.sources if self.sole is None else ((self.sole, None),)

    @links.setter
    def links(self, links: Any) -> None:
        """As in `Compact`, an entry stands for a sole link to all of it."""
        is_sole = links and len(links) == 1 and links[0] and links[0][1] is None
        self.sole, self.sources = (links[0][0], None) if is_sole else (None, links)

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        if callable(key := self.saved):
            return self.saved(g, links)
        passed = g[key]
        g[key] = 0
        return (passed,)

    def free(self) -> None:
        self.links = self.saved = self.before = None


class Joint(Entry):
    """The making of several values at once. Its gradient is a list, with None for each that was not used."""

    __slots__ = ()

    def __init__(self, results: Sequence[Any], links: Sequence[Link | None], saved: Any = None) -> None:
        super().__init__(results[0], links, saved)
        self.shape = (len(results),)


class Part(Entry):
    """One of the values of a `Joint`; `saved` says which."""

    __slots__ = ()

    def __init__(self, data: Any, joint: Joint, index: int) -> None:
        super().__init__(data, ((joint, None),), index)


class Leaf:
    """A window with a gradient buffer attached."""

    __slots__ = ("__weakref__", "grad", "request", "window")

    def __init__(self, window: Window | None, grad: Any, request: str) -> None:
        self.window, self.grad, self.request = window, grad, request


class Leaves(Entry):
    """One version of a storage that has leaves, which are `saved`. Its link is the history before that."""

    __slots__ = ()

    def __init__(self, owner: Any, before: Entry | None, leaves: tuple[Leaf, ...] | None = None) -> None:
        """`leaves` are those that start a version here; by default, all."""
        links = () if before is None else ((before, None),)
        super().__init__(owner._content, links, owner._storage.leaves if leaves is None else leaves)
        self.recording = None if before is None else before.recording

    def free(self) -> None:
        """A leaf can be differentiated any number of times."""


def open_recording_of(links: Sequence[Link | None]) -> Recording | None:
    for link in links:
        if link is not None and (recording := link[0].recording) is not None and recording.open:
            return recording
    return None


def owner_of(x: Any) -> Any:
    return x if x._base is None else x._base


def is_unwatched(x: Any) -> bool:
    """Whether a write into an npx array needs neither the barrier nor the tape."""
    owner = x if x._base is None else x._base
    return owner._entry is None and (owner._storage is None or not owner._storage.readers)


def window_of(owner: Any, buffer: Buffer) -> Window | None:
    """None stands for the whole of the owner, as it is laid out."""
    whole = owner._content
    if buffer is whole:
        return None
    if type(whole) is Expression:
        whole = owner._content = whole.value
    dtype = buffer.dtype
    if dtype != whole.dtype and (real_dtype(dtype) != real_dtype(whole.dtype) or dtype.kind not in "fc"):
        raise TypeError(
            f"a gradient cannot pass between {whole.dtype} memory and a {dtype} view of it; "
            "use .astype() to convert values, or .detach() to give up the gradient"
        )
    offset, shape, strides = address(buffer) - address(whole), buffer.shape, buffer.strides
    if not offset and shape == whole.shape and strides == whole.strides and dtype == whole.dtype:
        return None
    return Window(offset, shape, strides, dtype, whole.strides)


def history(x: Any) -> Link | None:
    """What made the present value of an npx array, whether or not anything is being recorded."""
    owner = x if x._base is None else x._base
    entry = owner._entry
    if entry is None:
        return None
    if entry.links is None and owner._storage is not None and owner._storage.leaves:
        entry = owner._entry = Leaves(owner, None)
    return entry, None if owner is x else window_of(owner, x._content)


def link(x: Any) -> Link | None:
    """The link with which a read of the npx array `x` is recorded, or None if it is not."""
    entry = (x if x._base is None else x._base)._entry
    if entry is None or not open_recordings or mode.get() is False:
        return None
    return (entry, None) if x._base is None and (x._storage is None or entry.links is not None) else history(x)


def in_recording(links: Sequence[Link | None]) -> bool:
    """Whether these belong to a recording for certain.

    A thread that has opened none may be a helper of one that has, so its reads of leaves are recorded
    in case; but it may as well be updating or printing its own, which must go on working.
    """
    return any(links) and (bool(mode.get()) or open_recording_of(links) is not None)


def refuse_escape(x: Any, action: str) -> None:
    if open_recordings and in_recording([link(x)]):
        raise TypeError(
            f"{action} would lose the gradient of a tracked value. Use np's functions and arrays on it "
            "(np.exp for math.exp), or give up the gradient with .item(), .asnumpy() or .detach()"
        )


def zero_window(g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
    g[...] = 0
    return ()


def cut(owner: Any, window: Window | None, adjoint: Any = zero_window) -> None:
    """Note an unrecorded write: no gradient passes through what it changed, and leaves start a new version."""
    entry = owner._entry
    leaves = owner._storage.leaves if owner._storage is not None else ()
    if type(entry) is Leaves:
        entry = entry.links[0][0] if entry.links else None  # type: ignore[index]
    if (
        (window is None and adjoint is zero_window)
        or any(leaf.window is None for leaf in leaves)
        or (entry is not None and entry.links is None and leaves)
    ):
        entry = None
    if entry is not None and entry.links is not None:
        for changed, how in [(window, adjoint), *((leaf.window, zero_window) for leaf in leaves)]:
            owner._entry = entry
            entry = Write(owner, changed, (), how)
    owner._entry = Leaves(owner, entry) if leaves else entry


class Saved:
    """A value that a rule will need. It shares the array's memory until that is about to be written."""

    __slots__ = ("__weakref__", "data", "link", "storage")

    def __init__(self, data: Any, storage: Storage | None, link: Link | None) -> None:
        """`storage` is None if `data` is a private copy."""
        self.data, self.storage, self.link = data, storage, link
        if storage is not None:
            storage.add_reader(self)

    def reads(self, storage: Storage) -> bool:
        return self.storage is storage

    def buffers_in(self, storage: Storage) -> list[Buffer]:
        buffer = self.data.value if type(self.data) is Expression else self.data
        return [] if buffer is None else [buffer]

    def detach(self, copies: dict[Any, Buffer]) -> None:
        """Take a copy. Values of one storage that are detached together share `copies`, by window."""
        if self.storage is not None:
            buffer = self.buffers_in(self.storage)[0]
            window = address(buffer), buffer.shape, buffer.strides, buffer.dtype
            if window not in copies:
                copies[window] = memory.copied(buffer)
                settings.counts["saved_copy"] += 1
            self.data, self.storage = copies[window], None
