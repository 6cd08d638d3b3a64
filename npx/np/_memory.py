"""The array's members that deal in its bytes, and the protocols through which other libraries reach them."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from typing import Any

import numpy

from npx import np
from npx._core import tape
from npx._core.array import export, expose, ndarray, on_host, own, read, scalar, write
from npx._core.device import CPU
from npx._core.temporaries import references
from npx._core.views import viewed
from npx._kernels.cuda import runtime
from npx._kernels.stand_ins import stand_in
from npx.np._members import bind, method, refuse_if_tracked

_NOT_GIVEN: Any = numpy._NoValue
_HAS_BUFFER_PROTOCOL = sys.version_info >= (3, 12)


def _reinterpreted(x: ndarray, function: Callable[[numpy.ndarray], Any]) -> ndarray:
    if x.device is not CPU:
        runtime.check_dtype(function(stand_in(x)).dtype)
    made = viewed(x, function)
    if "V" in (x.dtype.kind, made.dtype.kind):
        expose(made, None)  # a record scalar writes into its array behind the barrier's back
    return made[()] if type(x) is scalar else made


@method
def view(self: ndarray, dtype: Any = _NOT_GIVEN, type: Any = _NOT_GIVEN) -> Any:
    """The same memory with another dtype, or as a subclass of NumPy's array."""
    if type is _NOT_GIVEN and isinstance(dtype, builtins.type) and issubclass(dtype, ndarray):
        dtype, type = _NOT_GIVEN, dtype
    given = () if dtype is _NOT_GIVEN else (dtype,)
    if type is _NOT_GIVEN or type is ndarray:
        return _reinterpreted(self, lambda model: model.view(*given))
    return export(self.view(*given)).view(type=type)


@method
def getfield(self: ndarray, dtype: Any, offset: int = 0) -> Any:
    """A view of some of each element's bytes as `dtype`."""
    return _reinterpreted(self, lambda model: model.getfield(dtype, offset))


@method
def setfield(self: ndarray, val: Any, dtype: Any, offset: int = 0) -> None:
    """Write into the view that `getfield` gives."""
    self.getfield(dtype, offset)[...] = val


@method
def tobytes(self: ndarray, order: Any = "C") -> bytes:
    """A copy of the raw bytes."""
    tape.refuse_escape(self, "tobytes()")
    return on_host(self).tobytes(order)


@method
def __bytes__(self: ndarray) -> bytes:
    """Without this and the buffer protocol, `bytes(x)` would take each element for one byte."""
    tape.refuse_escape(self, "bytes()")
    return bytes(on_host(self))


@method
def byteswap(self: ndarray, inplace: bool = False) -> Any:
    """The elements with their bytes reversed."""
    tape.refuse_escape(self, "byteswap()")
    if inplace and type(self) is scalar:
        raise ValueError("cannot byteswap a scalar in-place")
    if self.device is CPU:
        if inplace:
            write(self).byteswap(True)
            return self
        swapped = own(read(self).byteswap())
    else:
        width = self.itemsize // 2 if self.dtype.kind == "c" else self.itemsize
        reversed_bytes = self.flatten().view(numpy.uint8).reshape(-1, width)[:, ::-1].flatten()
        swapped = self if inplace else np.empty_like(self, order="A")
        swapped[...] = reversed_bytes.view(self.dtype).reshape(self.shape)
    return swapped[()] if type(self) is scalar else swapped


# Changing the layout in place


def _set_dtype(self: ndarray, dtype: Any) -> None:
    refuse_if_tracked(self, "set the dtype of", "x = x.detach().view(...)")
    self._content = read(self.view(numpy.dtype(dtype)))


class _Probe:
    def resize(self, *shape: Any, refcheck: bool = True) -> int:
        return references(self)


_probe = _Probe()
_HELD_ONCE = _probe.resize()
"""The reference count, inside `resize`, of an array that has one name and no views."""


@method
def resize(self: ndarray, *shape: Any, refcheck: bool = True) -> None:
    """Change the shape and size in place; new elements are zero."""
    is_shared = references(self) > _HELD_ONCE
    if not shape or (len(shape) == 1 and shape[0] is None):
        return
    refuse_if_tracked(self, "resize", "x = np.resize(x, ...)")
    flags = self.flags
    if not flags.forc:
        raise ValueError("resize only works on single-segment arrays")
    order = "F" if flags.fnc else "C"
    made = np.zeros(shape[0] if len(shape) == 1 else shape, self.dtype, order, device=self.device)
    if made.size == self.size:
        self._content = read(self.reshape(made.shape, order=order))
        return
    storage = self._storage
    if self._base is not None or (storage is not None and storage.foreign and not flags.owndata):
        raise ValueError("cannot resize this array: it does not own its data")
    if refcheck and (is_shared or (storage is not None and storage.exports)):
        raise ValueError(
            "cannot resize an array that references or is referenced\nby another array in this way.\n"
            "Use the np.resize function or refcheck=False"
        )
    kept = min(made.size, self.size)
    made.ravel(order)[:kept] = self.ravel(order)[:kept]
    buffer = read(made)
    if not flags.writeable and self.device is CPU:
        buffer.flags.writeable = False
    self._content = buffer
    if self._storage is not None:
        self._storage.nbytes = buffer.nbytes


@method
def __sizeof__(self: ndarray) -> int:
    return object.__sizeof__(self) + (self.nbytes if self._base is None and self.device is CPU else 0)


# Handing the memory out


@method
def __array_wrap__(self: ndarray, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
    """`array` as an npx array, for code that converts its input and gives the result back in the input's kind."""
    made = np.asarray(array, device=self.device)
    return made[()] if return_scalar and not made.ndim else made


def _given_away(x: ndarray) -> numpy.ndarray:
    """For a consumer that takes a bare address, and may use it at any time."""
    exported = export(x)
    expose(x, None)
    return exported


def _array_interface(self: ndarray) -> dict[str, Any]:
    """Offered only beside the buffer protocol. Otherwise NumPy would use it, and expose every array for good."""
    is_plain = self.dtype.kind in "biufc" and not self.dtype.metadata and type(self) is not scalar
    if not is_plain or self.device is not CPU or tape.in_recording([tape.link(self)]):
        # NumPy then calls `__array__`, which keeps every dtype and explains each refusal.
        raise AttributeError("only an untracked numeric array on the CPU has __array_interface__; use .asnumpy()")
    return _given_away(self).__array_interface__


def _buffer(self: ndarray, flags: int) -> memoryview:
    exported = self.__array__()
    # NumPy tries this protocol first, so it must fail for a dtype that a format string would alter.
    if self.dtype.kind == "V" or self.dtype.metadata:
        described = numpy.asarray(numpy.empty(1, self.dtype).data).dtype
        if repr(described) != repr(self.dtype):
            raise BufferError(f"a buffer cannot describe {self.dtype!r}; use numpy.asarray(x).data")
    return exported.data


bind(
    dtype=vars(ndarray)["dtype"].setter(_set_dtype),
    data=property(lambda self: self.__array__().data, doc="A memoryview of the elements."),
    ctypes=property(lambda self: _given_away(self).ctypes, doc="The address, shape and strides, for ctypes."),
)
if _HAS_BUFFER_PROTOCOL:
    bind(__buffer__=_buffer, __array_interface__=property(_array_interface))
