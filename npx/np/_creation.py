"""Making arrays from a shape or a range."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy

from npx import np
from npx._core import memory
from npx._core.arguments import Operand, dtype_of
from npx._core.array import Array, ndarray, own
from npx._core.device import CPU, default
from npx._core.routine import composite, primitive
from npx._core.views import axis_order, hollow
from npx._kernels.cuda import runtime
from npx._kernels.space import Shape, dense_strides
from npx.np._axes import along, shape_of
from npx.np._host import host_copies

_SHAPE_ONLY = "uses only a shape and a dtype"
# One pass of NumPy's is hard to beat until the result has outgrown the cache.
_REACH = 16
_FILLING: dict[str, Any] = {
    "reach": 4 * _REACH,
    "size": lambda shape, *_: prod(shape) if type(shape) is tuple else shape,
}
_ROW = 1024
_COUNTED = tuple(map(numpy.dtype, "dfl"))


def allocated(shape: Shape, dtype: Any, order: Shape) -> ndarray:
    """Uninitialised memory on the default device, its axes lying in `order`. Other dtypes stay on the CPU."""
    dtype = dtype_of(dtype)
    if dtype.kind not in "biufc":
        return own(numpy.empty(shape, dtype, "C" if order == tuple(sorted(order)) else "F"))
    return own(memory.empty(shape, dtype, dense_strides(shape, order, dtype.itemsize), default.get()[0]))


@primitive(numpy.empty, constant=_SHAPE_ONLY)
def empty(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None) -> Any:
    shape = shape_of(shape)
    axes = tuple(range(len(shape)))
    return allocated(shape, dtype, axes if numpy.empty((2, 2), order=order).flags.c_contiguous else axes[::-1])


def _filled(x: ndarray, value: Any) -> ndarray:
    x[...] = numpy.array(value).astype(x.dtype) if isinstance(value, float | complex | numpy.number) else value
    return x


@composite(numpy.zeros, constant=_SHAPE_ONLY)
def zeros(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None) -> Any:
    if default.get()[0] is CPU or dtype_of(dtype).kind not in "biufc":
        return own(numpy.zeros(shape_of(shape), dtype, order))  # fresh pages are zero already
    return _filled(empty(shape, dtype, order), 0)


@composite(numpy.ones, constant=_SHAPE_ONLY, **_FILLING)
def ones(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None) -> Any:
    return _filled(empty(shape, dtype, order), numpy.ones((), dtype))


@composite(numpy.full, **_FILLING)
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
) -> Any:
    if dtype is None:
        dtype = (
            np.asarray(fill_value) if isinstance(fill_value, Array | list | tuple) else numpy.asarray(fill_value)
        ).dtype
    return _filled(empty(shape, dtype, order), fill_value)


@primitive(numpy.empty_like, constant=_SHAPE_ONLY, reach=1 << 16)
def empty_like(
    prototype: Any,
    /,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Any:
    model = (
        prototype if isinstance(prototype, Array) else np.asarray(prototype, device=None if np.ndim(prototype) else CPU)
    )
    if model.device is not CPU and dtype is not None and default.get()[0] is not CPU:
        runtime.check_dtype(dtype_of(dtype))
    shape = model.shape if shape is None else shape_of(shape)
    axes = axis_order(model, order)
    if len(shape) != model.ndim:
        reverse = str(order).upper() == "F" or (str(order).upper() == "A" and axes != tuple(sorted(axes)))
        axes = tuple(range(len(shape)))[:: -1 if reverse else 1]
    return allocated(shape, model.dtype if dtype is None else dtype, axes)


@composite(numpy.zeros_like, constant=_SHAPE_ONLY, reach=4 * _REACH)
def zeros_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Any:
    made = empty_like(a, dtype, order, subok, shape, device=default.get()[0])
    return _filled(made, numpy.zeros((), made.dtype))


@composite(numpy.ones_like, constant=_SHAPE_ONLY, reach=4 * _REACH)
def ones_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Any:
    made = empty_like(a, dtype, order, subok, shape, device=default.get()[0])
    return _filled(made, numpy.ones((), made.dtype))


@composite(numpy.full_like, reach=4 * _REACH)
def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Any:
    return _filled(empty_like(a, dtype, order, subok, shape, device=default.get()[0]), fill_value)


def counting(length: int, dtype: Any = numpy.intp) -> ndarray:
    """0, 1, 2 and so on, on the default device."""
    device = default.get()[0]
    if device is CPU:
        return own(numpy.arange(length, dtype=dtype))
    with runtime.on(device.device_id):
        counted = runtime.allocating(device.device_id, runtime.cupy().arange, length, dtype=numpy.int64)
    return own(counted).astype(dtype, copy=False)


def _of_counts(length: int, dtype: numpy.dtype, formula: Callable[[Any], Any]) -> ndarray:
    """`formula(counting(length, dtype))` in one pass: each count is made as the sum of a row's and a column's."""
    if length < 4 * _ROW or dtype not in _COUNTED:
        return formula(counting(length, dtype))
    made, rows = empty(length, dtype), length // _ROW
    columns = counting(_ROW, dtype)
    made[: rows * _ROW].reshape(rows, _ROW)[...] = formula((counting(rows, dtype) * _ROW)[:, None] + columns)
    made[rows * _ROW :] = formula(rows * _ROW + columns[: length % _ROW])
    return made


@composite(numpy.arange, reach=_REACH, size=lambda a, b=0, step=1, *_: abs((b - a) / step))
def arange(*args: Any, **kwargs: Any) -> Any:
    named = dict(zip(("start", "stop", "step", "dtype"), args), **kwargs)
    dtype = named.pop("dtype", None)
    if named.get("stop") is None:
        named["start"], named["stop"] = 0, named.get("start")
    given: list[Any] = [named.get("start", 0), named["stop"], 1 if named.get("step") is None else named["step"]]
    start, stop, step = host_copies(given)
    numbers = all(isinstance(x, int | float | numpy.integer | numpy.floating) for x in (start, stop, step))
    usual = numbers and step and all(abs(x) < 2**62 for x in (start, stop, step))
    if not usual or (default.get()[0] is CPU and dtype is not None and dtype_of(dtype) not in _COUNTED):
        made = np.array(numpy.arange(start, stop, step, dtype=dtype))
    else:
        # NumPy rounds the first two elements to the dtype, and steps by their difference.
        dtype = (
            numpy.arange(start, start, step, dtype=dtype).dtype
            if dtype
            else numpy.result_type(numpy.intp, *map(numpy.asarray, (start, stop, step)))
        )
        length = max(int(numpy.ceil((stop - start) / step)), 0)
        first, second = numpy.array([start, start + step]).astype(dtype)
        with numpy.errstate(over="ignore"):
            made = _of_counts(length, dtype, lambda counts: first + counts * (second - first))
        made[:2] = np.array([first, second][:length], dtype)
    for x, slope in ((given[0], None), (given[2], made.size)):
        if isinstance(x, Array) and made.dtype.kind == "f":
            change = x - x.detach()
            made = (made + (change if slope is None else counting(slope) * change)).astype(made.dtype, copy=False)
    return made


@composite(numpy.linspace, reach=_REACH, size=lambda start, stop, num=50, *_: num)
def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    working = numpy.result_type(*(hollow(x) if isinstance(x, Array) else x for x in (start, stop)), 1.0)
    start, stop = (x.astype(working, copy=False) if hasattr(x, "dtype") else working.type(x) for x in (start, stop))
    span, parts = stop - start, num - 1 if endpoint else num
    step = span / parts if parts > 0 else numpy.nan
    underflows = parts > 0 and bool(np.any(step == 0))

    def placed(counts: Any) -> Any:
        return (counts * span if parts <= 0 else counts / parts * span if underflows else counts * step) + start

    points = placed(along(counting(num, working), 0, 1 + span.ndim)) if span.ndim else _of_counts(num, working, placed)
    if endpoint and num > 1:
        points[-1, ...] = stop
    if axis:
        points = np.moveaxis(points, 0, axis)
    if dtype is not None:
        points = (np.floor(points) if numpy.dtype(dtype).kind in "iu" else points).astype(dtype, copy=False)
    return (points, step) if retstep else points


@composite(numpy.eye, constant=_SHAPE_ONLY)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> Any:
    made = zeros((N, N if M is None else M), dtype, order)
    k = operator.index(k)
    corner = made[max(-k, 0) :, max(k, 0) :]
    steps = counting(min(corner.shape))
    corner[steps, steps] = 1
    return made


@composite(numpy.identity, constant=_SHAPE_ONLY)
def identity(n: int, dtype: Any = None, *, like: Any = None) -> Any:
    return eye(n, dtype=dtype)
