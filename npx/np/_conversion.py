"""Making arrays of existing data: copies, casts, and moves between devices."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core import defer, forward, memory, tape
from npx._core.arguments import NUMBERS, PLAIN, ArrayLike, Survey, dtype_of
from npx._core.array import Array, foreign, ndarray, own, read, scalar
from npx._core.device import CPU, Device, default, placement
from npx._core.memory import NUMERIC_DTYPES, Host
from npx._core.routine import ONE_PASS, by_hand, composite, primitive
from npx._core.saving import track
from npx._core.tape import Entry, open_recordings
from npx._core.views import axis_order, flags_of
from npx._kernels import settings
from npx.np._joining import stacked

COPY_REACH = 16
"""A plain copy gains nothing from fusion, so NumPy's is quicker up to this many times `settings.large`."""

_SHORT = 64
_NEEDS_COPY = "Unable to avoid copy while creating an array as requested."


def copied(x: Any, dtype: Any = None, order: Any = "K") -> ndarray:
    """A fresh array with the values of the npx array `x`. A large one is made when it is needed."""
    data = x._content
    if open_recordings and data.dtype == object and dtype is not None and numpy.dtype(dtype).kind in "fc":
        items = data.ravel().tolist()
        if Survey(items).tracked():
            return array(items, dtype).reshape(data.shape).copy(order)
    if type(data) is Host and (data.size < settings.large or settings.is_light(data.nbytes // 2)):
        made = own(data.astype(data.dtype if dtype is None else dtype, order or "K"))
    else:
        wanted, device = data.dtype if dtype is None else dtype_of(dtype), x.device
        if defer.can_convert(data.dtype, wanted, data.size if data.shape and data.size else -1, device):
            made = defer.converted(x, wanted, data.shape, axis_order(x, order), device)
        else:
            # NumPy fits the length of a string to the values only if it is given the class.
            made = own(read(x).astype(wanted if dtype is None or wanted.kind in "biufc" else dtype, order or "K"))
    if open_recordings and (link := tape.link(x)) is not None:
        track(made, Entry(made._content, (link,)), "astype")
    return made


def _has_order(x: Any, order: Any) -> bool:
    if order is None or order in ("K", "k"):
        return True
    flags = flags_of(x)
    return {"C": flags.c_contiguous, "F": flags.f_contiguous, "A": flags.forc}.get(str(order).upper(), False)


def astype_method(
    self: Any, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
) -> Any:
    """A copy cast to `dtype`, as `numpy.ndarray.astype`."""
    if casting == "same_value":
        self.asnumpy().astype(dtype, casting=casting)
    elif casting != "unsafe":
        numpy.empty(0, self.dtype).astype(dtype, casting=casting)
    dtype = numpy.dtype(dtype) if dtype is None else dtype
    if not copy and self.dtype == dtype and _has_order(self, order):
        return self
    made = copied(self, dtype, order)
    return made[()] if type(self) is scalar else made


class _Moved(Entry):
    __slots__ = ()

    def pull(self, g: Any, links: Any) -> Any:
        return (asarray(g, device=self.saved),)


def moved(x: Any, device: Device) -> Any:
    """A copy on `device`, through which gradients pass."""
    made = own(memory.moved(read(x), device), type(x))
    if (link := tape.link(x)) is not None:
        track(made, _Moved(made._content, (link,), x.device), "to_device")
    return read(made)[()] if type(x) is scalar and device is CPU and link is None else made


def _from_array(x: Any, dtype: Any, copy: Any, order: Any, device: Device | None) -> Any:
    if device is not None and device is not x.device:
        if copy is False:
            raise ValueError(_NEEDS_COPY)
        if device is not CPU and x.dtype not in NUMERIC_DTYPES and dtype is not None:
            x = copied(x, dtype)
        x, copy = moved(copied(x) if type(x) is scalar else x, device), None
    if copy or type(x) is scalar or (dtype is not None and x.dtype != dtype) or not _has_order(x, order):
        if copy is False:
            raise ValueError(_NEEDS_COPY)
        if dtype is not None and dtype_of(dtype).kind not in "biufc":
            tape.refuse_escape(x, f"converting to {dtype_of(dtype)}")
            return own(numpy.array(x.asnumpy(), dtype, order=order))
        return copied(x, dtype, order)
    return x


def _from_sequence(items: Any, dtype: Any, device: Device) -> ndarray:
    """Of nested lists, some of whose items are tracked or on a GPU."""
    rows = [item if isinstance(item, Array) else asarray(item, dtype, device=device) for item in items]
    if len({row.shape for row in rows}) > 1:
        raise ValueError(
            "setting an array element with a sequence. The requested array has an inhomogeneous shape: "
            f"its items have the shapes {sorted({row.shape for row in rows})}"
        )
    return stacked(*rows, dtype=dtype)


def _from_anything(value: Any, dtype: Any, copy: Any, order: Any, device: Device | None, **options: Any) -> Any:
    holds_objects = dtype is not None and dtype_of(dtype).hasobject
    if isinstance(value, list | tuple) and not holds_objects:
        # NumPy reads untracked CPU arrays in a list for itself, so a long list of numbers is not searched.
        if open_recordings or (value and type(value[0]) not in PLAIN) or (device or default.get()[0]) is not CPU:
            found = Survey(value)
        else:
            try:
                return own(numpy.array(value, dtype, copy=copy, order=order, **options))
            except TypeError:
                found = Survey(value)
        if found.tracked() or not found.on_cpu():
            return _from_array(_from_sequence(value, dtype, found.device()), dtype, None, order, device)
        device = device or (CPU if found.arrays else None)
        if found.arrays:
            options = {"dtype": dtype, "copy": copy, "order": order, **options}
            return _from_array(forward.call(numpy.array, (value,), options, found), None, None, "K", device)
    elif hasattr(value, "__cuda_array_interface__"):
        return _from_array(np.from_dlpack(value), dtype, copy, order, device)
    try:
        made = numpy.array(value, dtype, copy=copy, order=order, **options)
    except ValueError as error:
        if not forward.gave_an_npx_array(error):
            raise
        inner = [asarray(item) for item in value] if isinstance(value, list | tuple) else value.__array__()
        return _converted(inner, dtype, copy, order, device)
    if type(made) is not Host:
        return made
    device = device or (default.get()[0] if made.dtype in NUMERIC_DTYPES else CPU)
    if device is not CPU:
        if copy is False:
            raise ValueError(_NEEDS_COPY)
        return own(memory.moved(made, device))
    # An object's `__array__` may hand over its own memory even when asked for a copy.
    private = (
        type(value) in PLAIN
        or isinstance(value, list | tuple)
        or (isinstance(value, Host) and made is not value and made.base is None)
    )
    return own(made) if private else own(made.copy("K")) if copy else foreign(made)


def _converted(value: Any, dtype: Any, copy: Any, order: Any, device: Any, like: Any = None, **options: Any) -> Any:
    if device is not None:
        device = placement(device)
    elif like is not None:
        device = Survey([like]).device()
    if isinstance(value, Array):
        return _from_array(value, dtype, copy, order, device)
    return _from_anything(value, dtype, copy, order, device, **options)


@by_hand(numpy.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
    like: Any = None,
    **options: Any,
) -> Any:
    numbers = type(object) is list and len(object) <= _SHORT and NUMBERS.issuperset(map(type, object))
    if numbers and device is like is None and not options and default.get()[0] is CPU:
        return own(numpy.array(object, dtype, copy=copy, order=order, ndmin=ndmin))
    made = _converted(object, dtype, copy, order, device, like, subok=subok, **options)
    if ndmin <= made.ndim:
        return made
    numpy.array(0, ndmin=ndmin)  # NumPy's error for too many
    return made[(None,) * (ndmin - made.ndim)]


@by_hand(numpy.asarray)
def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> Any:
    if type(a) is ndarray and dtype is order is device is copy is like is None:
        return a
    return _converted(a, dtype, copy, order, device, like)


@by_hand(numpy.asanyarray)
def asanyarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Any = None,
) -> Any:
    return _converted(a, dtype, copy, order, device, like, subok=True)


@by_hand(numpy.ascontiguousarray, "composite")
def ascontiguousarray(a: Any, dtype: Any = None, *, device: Any = None, like: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1, device=device, like=like)


@by_hand(numpy.asfortranarray, "composite")
def asfortranarray(a: Any, dtype: Any = None, *, device: Any = None, like: Any = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1, device=device, like=like)


@primitive(numpy.copy, reach=COPY_REACH)
def copy(a: ArrayLike, order: Any = "K", subok: bool = False) -> Any:
    return copied(a, None, order)


@composite(numpy.astype, reach=ONE_PASS)
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    if not isinstance(x, ndarray | numpy.generic):
        raise TypeError(f"Input should be a NumPy array or scalar. It is a {type(x)} instead.")
    if isinstance(x, numpy.generic):
        return x.astype(dtype)
    there = x if isinstance(x, Array) and x.device is default.get()[0] else asarray(x, device=default.get()[0])
    return there.astype(dtype, copy=copy)
