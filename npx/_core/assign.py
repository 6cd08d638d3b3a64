"""Writing values into an array: through the barrier, fused where overlap allows, and on the tape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy

from npx._core import barrier, defer, evaluate, memory, tape
from npx._core.array import Array, foreign, ndarray, own, read, scalar, settled, storage_of, table
from npx._core.chain import Chain
from npx._core.device import CPU, Device, mixed
from npx._core.expression import Expression
from npx._core.memory import Host
from npx._core.storage import Storage, lock
from npx._core.tape import Entry, Link, Write
from npx._kernels import settings, space
from npx._kernels.buffers import Buffer, may_overlap, overlaps_itself, same_window

Adjoint = Callable[[Any, Sequence[Link | None]], Sequence[Any]]
"""Given the gradient of a written window, turns it in place into that of the window before the write,
and returns the gradients of the values written."""


def as_value(value: Any, dtype: numpy.dtype, device: Device, name: str = "assignment") -> Any:
    """What is to be written, as an npx array on `device` or a private 0-d host array."""
    if not isinstance(value, Array) and hasattr(value, "__cuda_array_interface__"):
        value = table.asarray(value)
    if isinstance(value, list | tuple) and table.holds_arrays(value):
        value = table.array(value)
    elif type(value) is Host and value.ndim:
        value = foreign(value)
    if isinstance(value, Array):
        if value.device is not device:
            raise mixed(name, device, value.device)
        return value
    if isinstance(value, int | float | complex | numpy.generic):
        box = numpy.empty((), dtype)
        box[()] = value
        return box
    made = numpy.array(value, dtype)
    return table.asarray(made, device=device) if made.ndim else made


def check_writeable(target: ndarray) -> Buffer:
    if type(target) is scalar:
        raise TypeError(f"'{target.dtype}' scalar object does not support item assignment")
    buffer = read(target)
    if not memory.is_writeable(buffer):
        raise ValueError("assignment destination is read-only")
    return buffer


def links_of_write(target: ndarray, values: Sequence[Any]) -> list[Link | None] | None:
    """The links of the values if this write is recorded, else None. Refuses one that could not be."""
    if not tape.open_recordings:
        return None
    links = [tape.link(value) if isinstance(value, Array) else None for value in values]
    owner = tape.owner_of(target)
    has_leaves = owner._storage is not None and owner._storage.leaves
    every = [*links, tape.link(target)]
    if not (tape.in_recording(every) if has_leaves else any(every)) or target.dtype.kind in "biu":
        return None
    if target.dtype.kind not in "fc" or owner._content.dtype.kind not in "fc":
        raise TypeError(f"an array of {owner._content.dtype} cannot hold a tracked value; use .detach() on the value")
    if any(links) and storage_of(target).exposed:
        raise TypeError(
            "cannot write a tracked value into memory that NumPy or another library can reach, because the "
            "tape would not see it read. Write into a copy made with np.array(...), or give up the gradient "
            "with .item(), .asnumpy() or .detach()"
        )
    if overlaps_itself(target.shape, target.strides, target.itemsize):
        raise ValueError("cannot differentiate a write into a view whose elements overlap")
    tape.window_of(owner, target._content)
    return links


def note_write(target: ndarray, links: Sequence[Link | None] | None, adjoint: Adjoint | tuple[Any, ...]) -> None:
    """Put a finished write on the tape; `links` are those from `links_of_write`."""
    owner = tape.owner_of(target)
    if links is None and owner._entry is None:
        return
    window = tape.window_of(owner, target._content)
    if links is None:
        tape.cut(owner, window, tape.zero_window if adjoint is overwritten else adjoint)
    elif window is None and adjoint is overwritten:
        owner._entry = Entry(owner._content, links) if any(links) or storage_of(owner).leaves else None
    else:
        owner._entry = Write(owner, window, links, adjoint)


def overwritten(g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
    passed = table.copy(g) if any(links) else None
    g[...] = 0
    return (passed,)


def assign(target: ndarray, value: Any, dying: Sequence[Any] = ()) -> None:
    """`target[...] = value`. `dying` are the value, or operands of it, that nothing else holds."""
    buffer = check_writeable(target)
    value = as_value(value, buffer.dtype, target.device)
    if isinstance(value, Array) and value._base is tape.owner_of(target) and same_window(value._content, buffer):
        return  # the second half of `a[key] += b`
    if value.shape != buffer.shape:
        value = _fitted(value, buffer.shape)
    links = links_of_write(target, (value,))
    store(target, value, dying)
    note_write(target, links, overwritten)


def _fitted(value: Any, shape: space.Shape) -> Any:
    """Check that the value broadcasts to `shape`, once NumPy has dropped its leading unit axes."""
    given = value.shape
    extra = len(given) - len(shape)
    if extra > 0 and set(given[:extra]) == {1}:
        value = value[(0,) * extra + (...,)]
    if value.ndim > len(shape) or any(n not in (1, m) for n, m in zip(value.shape[::-1], shape[::-1])):
        before, after = (str(s).replace(" ", "") for s in (given, shape))
        raise ValueError(f"could not broadcast input array from shape {before} into shape {after}")
    return value


def store(target: ndarray, value: Any, dying: Sequence[Any] = ()) -> None:
    """Move the bytes of an assignment, and tell the tape nothing."""
    buffer, device = read(target), target.device
    if not defer.can_convert(value.dtype, buffer.dtype, buffer.size, device) or (
        device is CPU and _is_numpys(buffer, value if type(value) is Host else value._content)
    ):
        source = value if type(value) is Host else read(value)
        settled(target)[...] = source
        return
    if not buffer.size:
        return
    spare = [x._content for x in dying if isinstance(x, Array) and type(x._content) is Expression]
    root = None if type(value) is Host else value._content
    if not (
        spare
        and root is spare[0]
        and root.args
        and not root.storage.readers
        and (root.layout.shape, root.layout.dtype, root.layout.strides)
        == _as_a_copy(buffer.shape, buffer.dtype, buffer.strides)
    ):
        root = _copy_of(value, buffer, device)
    _store_expression(root, [root, *spare], buffer, storage_of(target))


def _is_numpys(buffer: numpy.ndarray, source: Any) -> bool:
    return (
        (type(source) is Host and source.dtype is buffer.dtype and settings.is_light(buffer.nbytes))
        or not buffer.flags.aligned
        or overlaps_itself(buffer.shape, buffer.strides, buffer.itemsize)
    )


@lru_cache(maxsize=1024)
def _as_a_copy(shape: space.Shape, dtype: numpy.dtype, strides: space.Shape) -> tuple[Any, ...]:
    return shape, dtype, space.dense_strides(shape, space.memory_order(strides), dtype.itemsize)


def _copy_of(value: Any, buffer: Buffer, device: Device) -> Expression:
    """A step that walks `value` in the order of the target's memory."""
    return defer.converted(value, buffer.dtype, buffer.shape, space.memory_order(buffer.strides), device, True)._content


def _store_expression(root: Expression, consumed: list[Expression], buffer: Buffer, storage: Storage) -> None:
    evaluate.wait_for_readers(storage)
    with (running := evaluate.Running()).busy:
        chain = _planned(running, root, consumed, buffer)
        overlapping = _overlapping(chain, buffer, storage)
        with lock:
            others = bool(storage.readers) and any(id(r) not in chain.numbers for r in storage.live_readers())
        # A held value is finished before its operand is written, so that an interrupt cannot lose it.
        unsettled = others or (overlapping and (chain.stored or any(node.given_up for node in chain.members)))
        if not unsettled:
            report = _write_chain(chain, overlapping, buffer, storage)
    if unsettled:
        del chain, running  # or the temporaries under a step that the barrier finishes would live, and be computed too
        barrier.settle(storage, buffer, consumed)
        with (running := evaluate.Running()).busy:
            chain = _planned(running, root, consumed, buffer)
            report = _write_chain(chain, _overlapping(chain, buffer, storage), buffer, storage)
    if report:
        evaluate.warn(report)


def _planned(running: evaluate.Running, root: Expression, consumed: list[Expression], buffer: Buffer) -> Any:
    """Another thread's `waitall` may have evaluated the root meanwhile."""
    return running.plan(root, consumed) or running.plan(_copy_of(own(root.value), buffer, root.device), ())


def _overlapping(chain: Chain, buffer: Buffer, storage: Storage) -> list[Buffer]:
    """The inputs that share memory with the target. Only exposed memory can have two storages."""
    exposed = storage.exposed
    return [
        x
        for x, source in zip(chain.inputs, chain.sources)
        if (source is storage or (exposed and source is not None)) and may_overlap(x, buffer)
    ]


def _write_chain(chain: Chain, overlapping: list[Buffer], buffer: Buffer, storage: Storage) -> list[Any]:
    if not overlapping:
        return evaluate.run(chain, buffer)[1]
    layout = chain.members[-1].layout
    try:
        if all(same_window(x, buffer) for x in overlapping):
            return evaluate.run(chain, buffer)[1]
        aside = memory.empty(layout.shape, layout.dtype, layout.strides, layout.device)
        report = evaluate.run(chain, aside)[1]
        if type(buffer) is Host and settings.is_light(buffer.nbytes):
            buffer[...] = aside
            return report
        with lock:
            copy = Chain(_copy_of(own(aside), buffer, layout.device))
        evaluate.run(copy, buffer)
        return report
    finally:
        # A step that reads another part of the storage is unharmed, and the program may still want it.
        written = set(map(id, overlapping))
        with lock:
            for node in chain.members:
                if storage in node.sources and not written.isdisjoint(map(id, node.buffers_in(storage))):
                    node.abandon()
