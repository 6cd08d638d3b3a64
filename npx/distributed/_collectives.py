"""Collectives, and their gradients.

Each is made of linear exchanges whose transposes are exchanges too, which gives derivatives of any order. What a
backward pass computes is the gradient of the sum of all ranks' losses.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import autograd, np
from npx._core import tape
from npx._core.array import Array, ndarray, own, read
from npx._core.device import CPU
from npx._core.memory import NUMERIC_DTYPES
from npx._core.saving import track
from npx.distributed import _transports
from npx.distributed._world import world
from npx.np._axes import sliced

_OPS = ("sum", "mean", "max", "min")
_TRACK_ALL = (
    "Every rank must make the same calls in the same order, with the same shapes and dtypes. "
    "An array that is tracked on one rank must be tracked on all."
)


class _Adjoint(NamedTuple):
    """`call` numbers the exchange, so that ranks cannot pair the gradients of two that look alike."""

    name: str
    call: int
    transpose: Callable[[ndarray, str], ndarray]


class _Exchanged(tape.Entry):
    """The adjoint is not among what is `saved`, as a checkpoint's second run must save the same as its first."""

    __slots__ = ("adjoint",)
    adjoint: _Adjoint

    def pull(self, g: Any, links: Sequence[tape.Link | None]) -> Sequence[Any]:
        name, call, transpose = self.adjoint
        return (transpose(np.asarray(g), f"the gradient of {name} (call {call})"),)


def _alone(kind: str, x: ndarray, *options: Any) -> ndarray:
    """An exchange that needs no message: in a world of one, or of no elements."""
    if kind == "gather":
        return np.stack([x] * world().size)
    if kind == "swap":
        return x[::-1].copy() if options[0] else np.zeros_like(x)
    return np.array(x[0] if kind == "scatter" else x, order="C")


def _exchange(kind: str, x: ndarray, name: str, transpose: Any, *options: Any) -> ndarray:
    job, link = world(), tape.link(x)
    with autograd.pause():
        buffer = read(np.asarray(x, order="C"))
        place = "the CPU" if x.device is CPU else "a GPU"
        call = f"{name}: {'tracked ' if link else ''}{x.dtype.name} of shape {x.shape} on {place}"
        with job.together(call, _TRACK_ALL if tape.open_recordings else ""):
            if job.size > 1 and x.size:
                y = own(_transports.exchange(kind, buffer, *options))
            else:
                y = _alone(kind, x, *options)
    if link is not None:
        entry = _Exchanged(y._content, (link,), (kind, options))
        entry.adjoint = _Adjoint(name, job.calls, transpose)
        track(y, entry, name)
    return y


def _widened(x: ndarray, name: str) -> tuple[ndarray, str]:
    """In a dtype that MPI and NCCL can reduce, and a name that still tells the dtypes apart."""
    if x.itemsize >= 4:
        return x, name
    return x.astype(numpy.float32 if x.dtype.kind == "f" else numpy.int32), f"{name} of {x.dtype}"


def summed(x: ndarray, name: str) -> ndarray:
    """The sum over the ranks, in the dtype of `x`."""
    wide, name = _widened(x, name)
    return _exchange("reduce", wide, name, summed, "sum").astype(x.dtype, copy=False)


def gathered(x: ndarray, name: str) -> ndarray:
    """The ranks' arrays, along a new first axis."""
    return _exchange("gather", x, name, _scattered)


def _scattered(x: ndarray, name: str) -> ndarray:
    wide, name = _widened(x, name)
    return _exchange("scatter", wide, name, gathered).astype(x.dtype, copy=False)


def from_root(x: ndarray, name: str, root: int) -> ndarray:
    """The array of one rank."""

    def transpose(g: ndarray, name: str) -> ndarray:
        # The other ranks' zeros keep a history, which takes those ranks to the same exchanges as the root.
        return np.where(np.array(world().rank == root, device=g.device), summed(g, name), 0)

    return _exchange("broadcast", x, name, transpose, root)


def _swapped(edges: ndarray, name: str, periodic: bool) -> ndarray:
    """`edges[0]` goes to the rank before, as its `[1]`, and `edges[1]` to the rank after. It is its own transpose."""
    return _exchange("swap", edges, name, lambda g, name: _swapped(g, name, periodic), periodic)


def _extreme(x: ndarray, name: str, op: str) -> ndarray:
    wide, name = _widened(x, name)
    if x.dtype.kind != "f":
        return _exchange("reduce", wide, name, None, op).astype(x.dtype, copy=False)
    name += ", tracked" if tape.link(x) else ""
    with autograd.pause():
        # MPI and NCCL leave the extreme of a NaN undefined, so NaNs travel as flags.
        missing, sign = np.isnan(wide), 1 if op == "max" else -1
        pair = np.stack([np.where(missing, 0, wide), missing.astype(wide.dtype) * sign])
        pair = _exchange("reduce", pair, name, None, op)
        best = np.where(pair[1] != 0, numpy.nan, pair[0]).astype(x.dtype, copy=False)
    if (link := tape.link(x)) is not None:
        with autograd.pause():
            chosen = np.asarray((x == best) | missing)
            ties = summed(chosen.astype(wide.dtype), name)
        entry = _Exchanged(best._content, (link,), op)
        entry.adjoint = _Adjoint(name, world().calls, lambda g, name: np.where(chosen, summed(g, name) / ties, 0))
        track(best, entry, name)
    return best


def operand(value: Any, name: str) -> ndarray:
    """A numeric array in native byte order. An array of another library stays on the CPU."""
    x = np.asarray(value, device=CPU if isinstance(value, numpy.ndarray) else None)
    dtype = x.dtype if x.dtype.isnative else x.dtype.newbyteorder()
    if dtype not in NUMERIC_DTYPES:
        raise TypeError(f"{name}: the array has dtype {x.dtype}; expected booleans, or numbers up to complex128")
    return x.astype(dtype, copy=False)


def _for_sum(x: ndarray, op: str) -> ndarray:
    """In the dtype that `np.sum` or `np.mean` adds in."""
    if op == "mean":
        return x.astype(numpy.float64 if x.dtype.kind in "biu" else numpy.promote_types(x.dtype, "f"), copy=False)
    return x.astype({"b": "i8", "i": "i8", "u": "u8"}.get(x.dtype.kind, x.dtype), copy=False)


def _total(exchange: Callable[[ndarray, str], ndarray], x: ndarray, name: str, op: str) -> Any:
    terms = _for_sum(x, op)
    total = exchange(terms, name if terms.dtype == x.dtype else f"{name} of {x.dtype}")
    if op == "sum":
        return total
    return (total / world().size).astype(x.dtype if x.dtype.kind in "fc" else float, copy=False)


def _finished(y: Any) -> Any:
    """As from NumPy's reductions, a result with no axes is a scalar."""
    return y[()] if isinstance(y, Array) and not y.ndim else y


def _check_op(op: str, allowed: Sequence[str], name: str) -> None:
    if op not in allowed:
        raise ValueError(f"{name}: op is {op!r}; expected one of {', '.join(map(repr, allowed))}")


def all_reduce(x: Any, op: str = "sum") -> Any:
    """The elementwise "sum", "mean", "max" or "min" of the ranks' arrays, as a new array on every rank.

    Its dtype is that of NumPy's reduction. Ranks that tie for an extreme share its gradient equally.
    """
    with world().checking("all_reduce"):
        x = operand(x, "all_reduce")
        _check_op(op, _OPS[:2] if x.dtype.kind == "c" else _OPS, "all_reduce")
    name = f"all_reduce({op})"
    return _finished(_total(summed, x, name, op) if op in _OPS[:2] else _extreme(x, name, op))


def broadcast(x: Any, root: int = 0) -> Any:
    """A copy of rank `root`'s array. The other ranks pass one of the same shape and dtype, whose values are unused."""
    with world().checking("broadcast"):
        x, root = operand(x, "broadcast"), operator.index(root)
        if not 0 <= root < world().size:
            raise ValueError(f"broadcast: root is {root}; expected a rank from 0 to {world().size - 1}")
    return _finished(from_root(x, f"broadcast(root={root})", root))


def all_gather(x: Any, axis: int = 0) -> ndarray:
    """The ranks' arrays, joined along `axis` in the order of the ranks. Scalars give a vector."""
    with world().checking("all_gather"):
        x = np.atleast_1d(operand(x, "all_gather"))
        axis = normalize_axis_index(axis, x.ndim, "all_gather")
    blocks = np.moveaxis(gathered(x, f"all_gather(axis={axis})"), 0, axis)
    return blocks.reshape(*x.shape[:axis], world().size * x.shape[axis], *x.shape[axis + 1 :])


def reduce_scatter(x: Any, op: str = "sum", axis: int = 0) -> ndarray:
    """This rank's block of the "sum" or "mean" of the ranks' arrays, split equally along `axis`."""
    size = world().size
    with world().checking("reduce_scatter"):
        x = operand(x, "reduce_scatter")
        _check_op(op, _OPS[:2], "reduce_scatter")
        axis = normalize_axis_index(axis, x.ndim, "reduce_scatter")
        if x.shape[axis] % size:
            raise ValueError(
                f"reduce_scatter: axis {axis} has length {x.shape[axis]}; pad it to a multiple of the {size} ranks"
            )
    blocks = x.reshape(*x.shape[:axis], size, x.shape[axis] // size, *x.shape[axis + 1 :])
    return _total(_scattered, np.moveaxis(blocks, axis, 0), f"reduce_scatter({op}, axis={axis})", op)


def exchange_halos(x: Any, width: int = 1, axis: int = 0, periodic: bool = False) -> tuple[ndarray, ndarray]:
    """`(before, after)`: the last `width` slices along `axis` of the rank before, and the first of the rank after.

    Past the first and last ranks they are zeros, unless `periodic`. The ranks' lengths along `axis` may differ.
    """
    with world().checking("exchange_halos"):
        x, width, periodic = operand(x, "exchange_halos"), operator.index(width), bool(periodic)
        axis = normalize_axis_index(axis, x.ndim, "exchange_halos")
        length = x.shape[axis]
        if not 0 <= width <= length:
            raise ValueError(f"exchange_halos: width is {width}; expected 0 to {length}, the length of axis {axis}")
    edges = np.stack([x[sliced(axis, width)], x[sliced(axis, length - width, None)]])
    halos = _swapped(edges, f"exchange_halos(axis={axis}, periodic={periodic})", periodic)
    return halos[0], halos[1]
