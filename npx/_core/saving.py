"""Keeping operands for a derivative rule, and giving them back as they were."""

from __future__ import annotations

from typing import Any

from npx._core import loans, memory, tape
from npx._core.array import Array, own, read, scalar, storage_of
from npx._core.memory import Host
from npx._core.storage import Storage, lock
from npx._core.tape import Entry, Link, Saved
from npx._kernels import settings
from npx._kernels.buffers import overlaps_itself

# Up to this size, a copy is cheaper than becoming a reader.
_COPY_AT_ONCE = 512


def save(x: Any, link: Link | None = None) -> Any:
    """Anything but an array is kept as it is."""
    if not isinstance(x, Array):
        return Saved(x.copy("K"), None, None) if type(x) is Host else x
    data = x._content
    if type(data) is Host and data.size <= _COPY_AT_ONCE and data.size < settings.large:
        return Saved(data if type(x) is scalar else data.copy("K"), None, link)
    storage = storage_of(x)
    if storage.exposed:
        return Saved(memory.copied(read(x)), None, link)
    return Saved(data, storage, link)


def borrowed(saved: Saved) -> tuple[Any, Storage | None]:
    """The data, and its storage unless it is a private copy. No other thread writes it during this backward pass."""
    with lock:
        if saved.storage is not None:
            loans.borrow(saved.storage)
        return saved.data, saved.storage


def restore(saved: Any, made_by: Entry | None = None) -> Any:
    """The saved value, to be read and not written. It has its history if the backward pass is recorded.

    A saved result cannot hold its own entry without a cycle, so that comes as `made_by`.
    """
    if type(saved) is not Saved:
        return saved
    data, storage = (saved.data, None) if saved.storage is None else borrowed(saved)
    link = (saved.link if made_by is None else (made_by, None)) if tape.mode.get() else None
    if link is None and storage is None and type(data) is Host:
        return own(data) if data.ndim else data[()]
    if link is None and type(data) is Host and not data.ndim:
        return data[()]
    if link is not None and overlaps_itself(data.shape, data.strides, data.dtype.itemsize):
        return restore(Saved(memory.copied(data), None, link))  # its gradient needs an element for each
    x = own(data) if data.ndim else own(data, scalar)
    x._storage = storage
    if link is not None:
        x._entry = link[0] if link[1] is None else Entry(data, (link,))
    return x


def track(result: Any, entry: Entry, name: str) -> None:
    """Make `entry` the history of a fresh result, if that is of a dtype that has gradients."""
    kind = entry.dtype.kind
    if kind in "fc":
        result._entry = entry
    elif kind not in "biu":
        raise TypeError(f"{name}: a {entry.dtype} result cannot carry a gradient; use .detach() on the operands")
