"""The methods of every ufunc: `reduce`, `accumulate`, `reduceat`, `outer` and `at`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy

from npx import np
from npx._core import forward, tape
from npx._core.advanced_indexing import add_at
from npx._core.arguments import NUMBERS, ArrayLike, Operand, Out, Survey, Target, as_array
from npx._core.array import Array, asnumpy, ndarray, write
from npx._core.assign import check_writeable
from npx._core.device import CPU
from npx._core.memory import Host
from npx._core.routine import by_hand, primitive
from npx._core.rules import kernel, rule
from npx._core.tape import open_recordings
from npx._core.ufunc import ufunc
from npx._core.views import miniature
from npx._kernels import settings
from npx._kernels.space import Shape
from npx.np import _runs
from npx.np._axes import along, at_axis, axes_of
from npx.np._reductions import reduced
from npx.np._scans import is_associative, scanned
from npx.np._surrogates import with_value

Function = Callable[..., Any]


def _numpy_method(name: str) -> Function:
    """NumPy's method, as a function of our ufunc."""
    method = getattr(numpy.ufunc, name)

    @wraps(method)
    def call(self: ufunc, /, *args: Any, **kwargs: Any) -> Any:
        return method(self._numpy, *args, **kwargs)

    call.__name__, call.__module__ = f"ufunc.{name}", "numpy"
    return call


def _is_plain(*operands: Any) -> bool:
    """On the CPU and off the tape, where NumPy's own loop is the quickest way."""
    return all(x.device is CPU and tape.link(x) is None for x in operands if isinstance(x, Array))


def _reduce_by_halves(function: ufunc, a: Any, axes: Shape) -> Any:
    kept = [n for axis, n in enumerate(a.shape) if axis not in axes]
    rows = np.moveaxis(a, axes, range(len(axes))).reshape(math.prod(a.shape[axis] for axis in axes), *kept)
    if not len(rows):
        return np.full(kept, function.identity, a.dtype)
    total = a.dtype.type(function.identity)
    while len(rows) > 1:
        half = len(rows) // 2
        if len(rows) % 2:
            total = function(total, rows[-1])
        rows = function(rows[:half], rows[half : 2 * half])
    return function(total, rows[0])


def _reduce_in_turn(function: ufunc, a: Any, axis: int, initial: Any) -> Any:
    rows = np.moveaxis(a, axis, 0)
    if initial is not None:
        rows = np.concatenate([np.broadcast_to(initial, (1, *rows.shape[1:])), rows])
    return np.copy(scanned(function, rows, 0, a.dtype)[-1])[()]


@primitive(_numpy_method("reduce"), falls_back="`where=` with a ufunc that is not associative")
def _reduce(
    self: ufunc,
    /,
    array: ArrayLike,
    axis: Any = 0,
    dtype: Any = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Any:
    if self._step is None:
        return NotImplemented
    folded = reduced(self, array, axis, dtype, keepdims, initial, where)
    by_halves = is_associative(self)
    if folded is not NotImplemented or not (by_halves or where is True):
        return folded
    if not by_halves and _is_plain(array, initial):
        return NotImplemented
    start: dict[str, Any] = {} if initial is None else {"initial": 1}
    dtype = self._numpy.reduce(miniature(array, 1), axis, dtype, keepdims=bool(array.ndim), **start).dtype
    if dtype.kind not in "biufc":
        return NotImplemented
    a, axes = array.astype(dtype, copy=False), axes_of(axis, array.ndim)
    initial = None if initial is None else np.asarray(initial).astype(dtype, copy=False)
    if by_halves:
        if where is not True:
            a = np.where(np.broadcast_to(where, a.shape), a, dtype.type(self.identity))
        total = _reduce_by_halves(self, a, axes)
        total = total if initial is None else self(initial, total)
    else:
        total = _reduce_in_turn(self, a, axes[0], initial) if axes else _reduce_in_turn(self, a[None], 0, initial)
    return np.expand_dims(total, axes) if keepdims and axes else total


@primitive(_numpy_method("accumulate"))
def _accumulate(self: ufunc, /, array: ArrayLike, axis: Any = 0, dtype: Any = None, out: Out = None) -> Any:
    return NotImplemented if self._step is None else scanned(self, array, axis, dtype)


def _segments(indices: numpy.ndarray, size: int, device: Any) -> tuple[Any, Any]:
    lengths = numpy.maximum(numpy.diff(indices, append=size), 1)
    return np.array(indices, device=device), np.array(lengths, device=device)


def _segments_in_steps(function: ufunc, a: Any, indices: numpy.ndarray, axis: int, dtype: numpy.dtype) -> Any:
    rows = np.moveaxis(a.astype(dtype, copy=False), axis, 0)
    starts, lengths = _segments(indices, len(rows), a.device)
    with numpy.errstate(all="ignore"):
        if is_associative(function):
            totals = _runs.combined_by_pairs(function, rows, starts, lengths)
        else:
            totals = _runs.combined_in_turn(function, rows[starts], rows, starts + 1, lengths - 1)
    return np.ascontiguousarray(np.moveaxis(totals, 0, axis)) if axis else totals


@kernel
def _segments_on_host(xp: Any, a: Any, *, function: ufunc, indices: Any, axis: int, dtype: numpy.dtype) -> Any:
    return function._numpy.reduceat(a, indices, axis, dtype)


def _pull_segment_sums(g: Any, a_shape: Shape, indices: numpy.ndarray, axis: int) -> Any:
    starts, lengths = _segments(indices, a_shape[axis], g.device)
    run, rank = _runs.members(lengths)
    return lambda shadow: add_at(shadow, at_axis(axis, starts[run] + rank), g[at_axis(axis, run)])


@rule(_pull_segment_sums)
def _segment_sums(a: Any, *, indices: numpy.ndarray, axis: int, dtype: numpy.dtype) -> Any:
    if a.device is CPU:
        return _segments_on_host(a, function=np.add, indices=indices, axis=axis, dtype=dtype)
    return _segments_in_steps(np.add, a, indices, axis, dtype)


@primitive(_numpy_method("reduceat"))
def _reduceat(self: ufunc, /, array: ArrayLike, indices: Any, axis: Any = 0, dtype: Any = None, out: Out = None) -> Any:
    if self._step is None or _is_plain(array):
        return NotImplemented
    indices = asnumpy(indices) if isinstance(indices, ndarray) else asnumpy(indices).astype(numpy.intp)
    dtype = self._numpy.reduceat(miniature(array, 1), indices[:0], axis, dtype).dtype
    if dtype.kind not in "biufc":
        return NotImplemented
    (axis,), indices = axes_of(axis, array.ndim), indices.astype(numpy.intp)
    size = array.shape[axis]
    for index in indices[(indices < 0) | (indices >= size)]:
        raise IndexError(f"index {index} out-of-bounds in {self.__name__}.reduceat [0, {size})")
    if not indices.size:
        return np.empty([n * (k != axis) for k, n in enumerate(array.shape)], dtype)
    if self is np.add and array.dtype.kind == dtype.kind:
        return _segment_sums(array, indices=indices, axis=axis, dtype=dtype)
    totals = _segments_in_steps(self, array, indices, axis, dtype)
    if array.device is not CPU:
        return totals
    return with_value(totals, _segments_on_host(array, function=self, indices=indices, axis=axis, dtype=dtype))


_numpy_outer = _numpy_method("outer")


@by_hand(_numpy_outer, "composite")
def outer(self: ufunc, /, *operands: Any, **kwargs: Any) -> Any:
    if len(operands) != 2 or self.nin != 2 or self.signature is not None:
        return self._numpy.outer(*[0] * len(operands))  # NumPy's error
    a, b = operands
    if type(a) is not ndarray or type(b) is not ndarray:
        found = Survey(operands, kwargs.values())
        if found.outsiders:
            if found.tracked():
                raise forward.refusal(f"{self.__name__}.outer")
            return forward.call(self._numpy.outer, operands, kwargs, found, [kwargs.get("out")])
        a, b = (as_array(x, found.device(), "outer") for x in operands)
    return self(a[(..., *[None] * b.ndim)], b, **kwargs)


def _selected(a: Any, key: Any) -> list[Any]:
    """For each axis, the coordinate of each element of `a[key]`."""
    lines = (along(np.arange(n), axis, a.ndim) for axis, n in enumerate(a.shape))
    return [np.asarray(np.broadcast_to(line, a.shape)[key]) for line in lines]


@kernel
def _at_on_host(xp: Any, old: Any, run: Any, *operands: Any, function: ufunc) -> Any:
    new = old.copy()
    function._numpy.at(new, run, *operands)
    return new


def _at_in_steps(function: ufunc, a: Any, key: Any, b: Any, result: numpy.dtype) -> None:
    """Sort the updates by the element that they reach, combine those of each element, and write it once."""
    coordinates = _selected(a, key)
    b = None if b is None else np.broadcast_to(b, coordinates[0].shape).ravel()
    if not coordinates[0].size:
        return
    coordinates = [x.ravel() for x in coordinates]
    order, starts, lengths = _runs.equal_runs(sum(x * math.prod(a.shape[k + 1 :]) for k, x in enumerate(coordinates)))
    reached = tuple(x[order[starts]] for x in coordinates)
    old, rows = a[reached], None if b is None else b[order]
    with numpy.errstate(all="ignore"):
        if is_associative(function) and (result == a.dtype or result.kind == a.dtype.kind in "fc"):
            new = function(old, _runs.combined_by_pairs(function, b[order].astype(result), starts, lengths))
        else:
            new = _runs.combined_in_turn(function, old.copy(), rows, starts, lengths)
    if a.device is CPU:
        operands = () if rows is None else (rows,)
        new = with_value(new, _at_on_host(old, _runs.members(lengths)[0], *operands, function=function))
    a[reached] = new


@primitive(_numpy_method("at"))
def _at(self: ufunc, a: Target, indices: Any, b: ArrayLike = None, /) -> Any:
    if self._step is None or not all(x is None or x.dtype.kind in "biufc" for x in (a, b)):
        return NotImplemented
    given = [a.dtype] if b is None else [a.dtype, b.dtype]
    if len(given) != self.nin:
        self._numpy.at(numpy.ones(1), 0, *[1] * (b is not None))  # NumPy's error
    result = self._numpy.resolve_dtypes((*given, None))[-1]
    if self in (np.add, np.subtract) and (result == a.dtype or (a.device is not CPU and result.kind == a.dtype.kind)):
        add_at(a, indices, b if self is np.add else -b.astype(result, copy=False))
    elif _is_plain(a, b) and tape.owner_of(a)._entry is None:
        return NotImplemented
    elif a.ndim:
        _at_in_steps(self, a, indices, b, result)
    else:
        _at_in_steps(self, a[None], (0, *(indices if isinstance(indices, tuple) else [indices])), b, result)
    return None


@wraps(_at)
def at(self: ufunc, /, *args: Any) -> Any:
    if args and isinstance(args[0], Array):
        check_writeable(args[0])  # NumPy's own `at` ignores the flag
    if len(args) > 1 and type(args[0]) is ndarray and not open_recordings and tape.owner_of(args[0])._entry is None:
        raw = [x._content if type(x) is ndarray else x for x in args]
        if all(type(x) in NUMBERS or (type(x) is Host and x.size < settings.large) for x in raw):
            return self._numpy.at(write(args[0]), *raw[1:])
    return _at(self, *args)


def _with_one_out(routine: Function) -> Function:
    """NumPy's dispatch gives `out` as a tuple, and `out=...` asks for an array even with no axes."""

    @wraps(routine)
    def method(*args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            out = kwargs["out"]
            if out is ...:
                return np.asanyarray(routine(*args, **{**kwargs, "out": None}))
            if type(out) is tuple:
                if len(out) != 1:
                    raise ValueError("The 'out' tuple must have exactly one entry")
                kwargs["out"] = out[0]
        return routine(*args, **kwargs)

    return method


ufunc.reduce = _with_one_out(_reduce)
ufunc.accumulate = _with_one_out(_accumulate)
ufunc.reduceat = _with_one_out(_reduceat)
ufunc.outer, ufunc.at = outer, at
