"""The array's methods that are not simply a routine of the same name."""

from __future__ import annotations

import importlib
import operator
import sys
from typing import Any

import numpy

from npx import np
from npx._core import arguments, indexing, protocols, tape
from npx._core.array import Array, ndarray, own, read, scalar, table, view
from npx._core.device import CPU, Device, placement
from npx._core.memory import Host
from npx._core.tape import open_recordings
from npx._core.views import viewed
from npx._kernels import settings
from npx.np import _conversion
from npx.np._members import bind, method, refuse_if_tracked


@method
def __contains__(self: ndarray, value: Any) -> bool:
    return bool(np.any(self == value))


@method
def __delitem__(self: ndarray, key: Any) -> None:
    raise ValueError("cannot delete array elements")


@method
def copy(self: ndarray, order: Any = "C") -> Any:
    """A copy, in C order unless `order` says otherwise."""
    data = self._content
    small = type(data) is Host and data.size < settings.large * _conversion.COPY_REACH
    if small and not open_recordings and type(self) is ndarray:
        return own(data.copy(order))
    return self if type(self) is scalar else _conversion.copied(self, None, order or "C")


@method
def reshape(self: ndarray, *shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
    """The same elements in another shape, as `np.reshape`; the lengths may be given one by one."""
    data = self._content
    if type(data) is Host and data.flags.c_contiguous and order == "C" and not copy and type(self) is ndarray:
        return view(self, data.reshape(*shape)) if data.size else np.reshape(self, data.reshape(*shape).shape)
    if not shape:
        raise TypeError("reshape() takes exactly 1 argument (0 given)")
    return np.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@method
def transpose(self: ndarray, *axes: Any) -> Any:
    """A view with the axes permuted, as `np.transpose`; the axes may be given one by one."""
    return self if type(self) is scalar else viewed(self, lambda model: model.transpose(*axes))


@method
def flatten(self: ndarray, order: Any = "C") -> Any:
    """A copy with one axis."""
    flat = np.ravel(self, order)
    return flat.copy() if tape.owner_of(flat) is tape.owner_of(self) else flat


@method
def clip(self: ndarray, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """As `np.clip`."""
    return np.clip(self, min, max, out, **kwargs)


@method
def conjugate(self: ndarray, out: Any = None) -> Any:
    """The complex conjugate; a real array is returned as it is."""
    return self if self.dtype.kind in "biuf" and out is None else np.conjugate(self, out)


@method
def fill(self: ndarray, value: Any) -> None:
    """Set every element to one value."""
    if self.dtype.kind in "biufc" and np.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    if self.dtype == object:
        boxed = numpy.empty((), object)
        boxed[()], value = value, boxed
    self[...] = value


@method
def to_device(self: ndarray, device: Any, /, *, stream: Any = None) -> Any:
    """The array itself if it is on `device`, else a copy there. Gradients pass through."""
    if stream is not None:
        raise ValueError("to_device: stream= is not supported; make the stream current with `with stream:`")
    return self if placement(device) is self.device else _conversion.moved(self, placement(device))


@method
def copyto(self: ndarray, other: Any) -> Any:
    """A new copy on the device `other`; or, given an array of the same shape, write into that and return it."""
    if isinstance(other, Device | str):
        return np.array(self, device=other)
    if not isinstance(other, Array) or other.shape != self.shape:
        raise ValueError(f"copyto: expected a device or an npx array of shape {self.shape}, not {np.shape(other)}")
    other[...] = self.to_device(other.device)
    return other


@method
def compress(self: ndarray, condition: Any, axis: Any = None, out: Any = None) -> Any:
    """As `np.compress`."""
    return np.compress(condition, self, axis, out)


@method
def choose(self: ndarray, *choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    """As `np.choose`; the choices may be given one by one."""
    return np.choose(self, choices[0] if len(choices) == 1 else choices, out, mode)


@method
def put(self: ndarray, indices: Any, values: Any, mode: Any = "raise") -> None:
    """As `np.put`."""
    np.put(self, indices, values, mode)


def _part(name: str) -> property:
    def get(self: ndarray) -> Any:
        if self.dtype.kind == "c":
            part = viewed(self, operator.attrgetter(name))
            return part[()] if type(self) is scalar else part
        if name == "real":
            return self
        zeros = np.zeros_like(self)
        if self.device is CPU:
            zeros.flags.writeable = False
        return zeros[()] if type(self) is scalar else zeros

    def assign(self: ndarray, value: Any) -> None:
        if name == "imag" and self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        get(self)[...] = value

    return property(get, assign, doc=f"A view of the {name} part.")


def _transposed(self: ndarray) -> Any:
    data = self._content
    return view(self, data.T) if type(data) is Host and type(self) is ndarray else transpose(self)


def _set_shape(self: ndarray, shape: Any) -> None:
    try:
        reshaped = read(np.reshape(self, shape, copy=False))
    except ValueError:
        np.reshape(self, shape)  # raises if the sizes differ
        raise AttributeError(
            "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the desired shape."
        ) from None
    refuse_if_tracked(self, "set the shape of", "x = x.reshape(...)")
    self._content = reshaped


def _load_routines_for(function: Any) -> None:
    """NumPy has dispatched a function of a subpackage that may not have been imported yet."""
    package = str(getattr(function, "__module__", "")).removeprefix("numpy.").partition(".")[0]
    getattr(np, package, None)
    if isinstance(function, numpy.ufunc) and "scipy.special" in sys.modules:
        importlib.import_module("npx.np._special")


bind(
    __getitem__=indexing.getitem,
    __setitem__=indexing.setitem,
    __array_ufunc__=protocols.array_ufunc,
    __array_function__=protocols.array_function,
    astype=_conversion.astype_method,
    conj=conjugate,
    as_in_ctx=to_device,
    as_in_context=to_device,
    ctx=ndarray.device,
    context=ndarray.device,
    real=_part("real"),
    imag=_part("imag"),
    T=property(_transposed, doc="A view with the axes reversed."),
    mT=property(lambda self: viewed(self, lambda model: model.mT), doc="A view with the last two axes swapped."),
)

vars(table).update(
    arange=np.arange,
    array=np.array,
    asarray=np.asarray,
    astype=np.astype,
    copy=_conversion.copied,
    holds_arrays=arguments.holds_arrays,
    load_routines_for=_load_routines_for,
    round=np.round,
    set_shape=_set_shape,
    where=np.where,
)
