"""The array class, and the only ways to its memory: `read` and `write`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import repeat
from math import prod
from operator import getitem
from types import GenericAlias, SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy

from npx._core import barrier, evaluate, memory, tape
from npx._core.device import CPU, Device, default, device_of
from npx._core.expression import Expression
from npx._core.memory import Host
from npx._core.storage import Storage, lock
from npx._kernels.buffers import Buffer, Exported
from npx._kernels.cuda import runtime
from npx._kernels.space import Shape

if TYPE_CHECKING:
    from npx._core.methods import Methods
else:
    Methods = object

table: Any = SimpleNamespace()
"""Routines of the layers above, by name, for the few places where the core calls up."""


class _State(Methods):
    __slots__ = ("__weakref__", "_base", "_content", "_entry", "_storage")

    _content: Any
    """A NumPy array, a CuPy array or a pending `Expression`. Not named `_data`, which `numpy.ma` would read."""
    _base: Any
    """The array that owns the memory, or None. The next two are set only on an owner."""
    _storage: Storage | None
    _entry: tape.Entry | None


class _ArrayType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return super().__instancecheck__(instance) or (cls is ndarray and isinstance(instance, Host))


class ndarray(_State, metaclass=_ArrayType):
    """NumPy's n-dimensional array, on any device, fused and differentiable.

    Make one with `np.array`, `np.zeros` and the like; the arguments here are those of `numpy.ndarray`.
    """

    __slots__ = ()
    __module__ = "npx.np"
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 1.0
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __new__(
        cls,
        shape: Any,
        dtype: Any = float,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: Any = None,
    ) -> Any:
        if buffer is not None:
            source = export(buffer) if isinstance(buffer, Array) else buffer
            return foreign(Host(shape, dtype, source, offset, strides, order))
        made = Host(shape, dtype, None, offset, strides, order)
        device = default.get()[0]
        return own(made if device is CPU else memory.empty(made.shape, made.dtype, made.strides, device))

    # Layout. None of this evaluates a pending result.

    @property
    def shape(self) -> Shape:
        return self._content.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        table.set_shape(self, shape)

    @property
    def dtype(self) -> numpy.dtype:
        return self._content.dtype

    @property
    def strides(self) -> Shape:
        return self._content.strides

    @property
    def ndim(self) -> int:
        return self._content.ndim

    @property
    def size(self) -> int:
        return self._content.size

    @property
    def itemsize(self) -> int:
        return self._content.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return prod(self._content.shape) * self._content.dtype.itemsize

    @property
    def base(self) -> Any:
        """The array that owns this one's memory, or None if this one does."""
        return self._base

    @property
    def device(self) -> Device:
        """The `npx.Device` that holds the array. Asking does not evaluate pending work."""
        data = self._content
        return CPU if type(data) is Host else data.layout.device if type(data) is Expression else device_of(data)

    def __len__(self) -> int:
        shape = self._content.shape
        if not shape:
            raise TypeError("len() of unsized object")
        return shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self._content.shape:
            raise TypeError("iteration over a 0-d array")
        return map(getitem, repeat(self), range(len(self)))

    # Values on the host

    def asnumpy(self) -> numpy.ndarray:
        """A copy on the host, as a plain NumPy array with no gradient."""
        return memory.moved(read(self), CPU)

    def wait_to_read(self) -> None:
        """Finish the pending work of this array."""
        if type(read(self)) is not Host:
            runtime.synchronize(self.device.device_id)

    def item(self, *index: Any) -> Any:
        """One element as a Python number, with no gradient."""
        return on_host(self).item(*index)

    def tolist(self) -> Any:
        """Nested lists of Python numbers; while it is recorded, of tracked scalars."""
        if tape.in_recording([tape.link(self)]):
            return [row.tolist() for row in self] if self.ndim else self[()]
        return on_host(self).tolist()

    def __bool__(self) -> bool:
        return bool(on_host(self))

    def __int__(self) -> int:
        return int(on_host(self))

    def __index__(self) -> int:
        if self._content.shape:
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return on_host(self).__index__()

    def __float__(self) -> float:
        tape.refuse_escape(self, "float()")
        return float(on_host(self))

    def __complex__(self) -> complex:
        tape.refuse_escape(self, "complex()")
        return complex(on_host(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray:
        if copy or (dtype is not None and dtype != self.dtype) or isinstance(self, scalar):
            tape.refuse_escape(self, "converting to a NumPy array")
            if copy is False:
                raise ValueError("Unable to avoid copy while creating an array as requested.")
            if isinstance(self, scalar) or self.device is CPU:
                return numpy.array(on_host(self), dtype)
        return export(self)

    def __repr__(self) -> str:
        text = repr(on_host(self))
        return text if self.device is CPU else f"{text[:-1]}, device='{self.device._name}')"

    def __str__(self) -> str:
        return str(on_host(self))

    def __format__(self, spec: str) -> str:
        return format(on_host(self), spec)

    # Copies

    def __copy__(self) -> Self:
        return table.copy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return own(read(self).__deepcopy__(memo)) if self.dtype.hasobject else self.__copy__()

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        tape.refuse_escape(self, "pickling")
        return _unpickle, (PICKLE_FORMAT, on_host(self), self.device._name)


# Testing for `Array` is quick, and false for NumPy's arrays. Every instance of it is an `ndarray`.
if TYPE_CHECKING:
    Array = ndarray
else:
    Array = _State


class scalar(ndarray):
    """A tracked or GPU value where NumPy gives a scalar: never a view, and `s += 1` rebinds the name."""

    __slots__ = ()
    __module__ = "npx.np"

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())

    def __repr__(self) -> str:
        return repr(on_host(self)[()])

    def __copy__(self) -> Self:
        return self

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else table.round(self, ndigits)

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return self.item().__floor__()

    def __ceil__(self) -> int:
        return self.item().__ceil__()

    def __reduce__(self) -> Any:
        tape.refuse_escape(self, "pickling")
        return on_host(self)[()].__reduce__()


PICKLE_FORMAT = 1


def _unpickle(version: int, values: numpy.ndarray, device: str) -> ndarray:
    """Pickles name this function as `npx._unpickle`, so it keeps that name and these arguments."""
    if version > PICKLE_FORMAT:
        raise ValueError(f"this array was pickled in format {version} by a newer npx; upgrade to open it")
    return table.array(values, device=device)


_unpickle.__module__ = "npx"
new: Callable[[type], Any] = object.__new__


def own(data: Any, kind: type[ndarray] = ndarray) -> ndarray:
    """The array of memory that nothing else can reach."""
    x = new(kind)
    x._content = data
    x._base = x._storage = x._entry = None
    return x


def foreign(buffer: Buffer) -> ndarray:
    """The array of memory that outside code can write."""
    x = own(buffer)
    x._storage = Storage(x, buffer.nbytes)
    x._storage.foreign = True
    return x


def view(x: ndarray, buffer: Buffer) -> ndarray:
    """The array of `buffer`, which lies in the memory of `x`."""
    result = new(ndarray)
    result._content = buffer
    result._base = x if x._base is None else x._base
    result._storage = result._entry = None
    return result


def result(value: Any, tracked: bool = False) -> Any:
    """A routine's fresh result, which is a scalar if it has no axes, as in NumPy."""
    if getattr(value, "ndim", 0):
        return own(value)
    if isinstance(value, Host | numpy.generic):
        return own(numpy.asarray(value), scalar) if tracked else numpy.asarray(value)[()]
    return own(value, scalar) if hasattr(value, "device") else value


def storage_of(x: ndarray) -> Storage:
    owner = x if x._base is None else x._base
    if owner._storage is None:
        with lock:
            if owner._storage is None:
                owner._storage = Storage(owner, owner._content.nbytes)
    return owner._storage


def read(x: ndarray) -> Buffer:
    """The buffer, to be read now and not kept."""
    data = x._content
    if type(data) is Expression:
        data = x._content = evaluate.force(data)
    return data


def settled(x: ndarray) -> Buffer:
    """The buffer, past the barrier. The caller tells the tape about what it writes."""
    buffer = read(x)
    storage = (x if x._base is None else x._base)._storage
    if storage is not None and storage.readers:
        barrier.settle(storage, buffer)
    return buffer


def write(x: ndarray) -> Buffer:
    """The buffer, to be overwritten now in a way that the tape does not record."""
    if type(x) is scalar:
        raise TypeError("a scalar cannot be written to")
    buffer = settled(x)
    owner = tape.owner_of(x)
    if owner._entry is not None and memory.is_writeable(buffer):
        tape.cut(owner, tape.window_of(owner, buffer))
    return buffer


def on_host(x: ndarray) -> numpy.ndarray:
    """The values on the host, to be read now and not kept."""
    buffer = read(x)
    return buffer if type(buffer) is Host else runtime.download(buffer)


def expose(x: ndarray, guard: Any) -> Buffer:
    """The buffer, for outside code that may write it while `guard` lives, or for good if that is None."""
    tape.refuse_escape(x, "handing memory to NumPy or another library")
    buffer, storage = read(x), storage_of(x)
    if guard is None:
        storage.foreign = True
    else:
        storage.add_export(guard)
    # Outside code can reach the whole storage from any part of it.
    settled(tape.owner_of(x))
    return buffer


def export(x: ndarray) -> numpy.ndarray:
    """A NumPy array of the same memory."""
    if x.device is not CPU:
        raise TypeError(f"an array on {x.device._name} cannot be used as a NumPy array; copy it with .asnumpy()")
    if x.dtype.kind not in "biufc" or x.dtype.metadata:  # the array interface would alter other dtypes
        return expose(x, None).view()
    guard = Exported({}, None)
    guard.keep = buffer = expose(x, guard)
    guard.__array_interface__ = interface = buffer.__array_interface__
    entry = tape.owner_of(x)._entry
    if entry is not None and entry.links:
        # A write from outside would leave the recorded history in place of the new values.
        interface["data"] = interface["data"][0], True
    return numpy.asarray(guard).view(buffer.dtype)


def asnumpy(value: Any) -> numpy.ndarray:
    """A copy on the host, as a plain NumPy array, of an array on any device, a number or a nested list."""
    if isinstance(value, list | tuple) and table.holds_arrays(value):
        return numpy.array([asnumpy(item) for item in value])
    return value.asnumpy() if isinstance(value, Array) else numpy.array(value)
