"""MXNet's additions to `numpy.random`. All of them draw from the global stream."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core import tape
from npx._core.arguments import Survey
from npx._core.device import Device, placement
from npx._core.forward import refusal
from npx._core.routine import deliver
from npx._kernels.space import Shape
from npx.np._host import host_values
from npx.random import _replay
from npx.random._call import is_tracked, shape_of
from npx.random._generators import global_state


def seed(seed: Any = None, device: Any = "all") -> None:
    """Seed the global stream, which is NumPy's own. Every device draws from it, whichever `device` names."""
    if device != "all":
        placement(device)
    _replay.before_draw(_replay.GLOBAL)
    numpy.random.seed(host_values(seed))
    _replay.after_seeding(_replay.GLOBAL)


def _device(asked: Any, *operands: Any) -> Device:
    return Survey(operands).device() if asked is None else placement(asked)


def bernoulli(
    prob: Any = None, logit: Any = None, size: Any = None, dtype: Any = None, device: Any = None, out: Any = None
) -> Any:
    """1 with probability `prob`, or `sigmoid(logit)`, and otherwise 0; float32 unless `dtype` or `out` differs."""
    if (prob is None) == (logit is None):
        raise ValueError(f"bernoulli: give one of prob and logit, not {'neither' if prob is None else 'both'}")
    given = logit if prob is None else prob
    if is_tracked(given):
        raise refusal("bernoulli")
    device = _device(device, given, out)
    given = np.asarray(given, device=device)
    shape = shape_of(size) if size is not None else given.shape if out is None else out.shape
    if numpy.broadcast_shapes(shape, given.shape) != shape:
        raise ValueError(f"bernoulli: parameters of shape {given.shape} do not broadcast to the size {shape}")
    if not np.all(~np.isnan(given) if prob is None else (given >= 0) & (given <= 1)):
        raise ValueError("bernoulli: " + ("logit holds NaN" if prob is None else "prob must lie between 0 and 1"))
    noise = (global_state.logistic if prob is None else global_state.random)(size=shape, device=device)
    if dtype is None:
        dtype = numpy.float32 if out is None else out.dtype
    drawn = (noise < given).astype(dtype)
    return drawn if out is None else deliver(drawn, out, "bernoulli")


def _batch(draw: Any, first: Any, second: Any, batch_shape: Any, dtype: Any, device: Any) -> Any:
    batch: Shape = () if batch_shape is None else shape_of(batch_shape)
    shape = batch + numpy.broadcast_shapes(np.shape(first), np.shape(second))
    return draw(first, second, shape, device=device).astype(numpy.float32 if dtype is None else dtype, copy=False)


def uniform_n(low: Any = 0.0, high: Any = 1.0, batch_shape: Any = None, dtype: Any = None, device: Any = None) -> Any:
    """As `uniform`, shaped `batch_shape` followed by the shape of the parameters; float32 by default."""
    return _batch(global_state.uniform, low, high, batch_shape, dtype, device)


def normal_n(loc: Any = 0.0, scale: Any = 1.0, batch_shape: Any = None, dtype: Any = None, device: Any = None) -> Any:
    """As `normal`, shaped `batch_shape` followed by the shape of the parameters; float32 by default."""
    return _batch(global_state.normal, loc, scale, batch_shape, dtype, device)


def _classes(weights: Any, count: int) -> Any:
    """`count` indices for each row, by bisecting its running sum. A class of weight 0 is never drawn."""
    rows, classes = weights.shape
    edges = np.cumsum(weights, axis=1, dtype=numpy.float64)
    total = edges[:, -1:]
    if not (np.all(weights >= 0) & np.all((total > 0) & np.isfinite(total))):
        raise ValueError("categorical: probabilities must be finite, not negative, and not all 0 along the last axis")
    edges = edges / total
    u = global_state.random((rows, count), device=weights.device)
    row, found = np.arange(rows, device=u.device)[:, None], np.zeros_like(u, numpy.intp)
    for bit in reversed(range((classes - 1).bit_length())):
        further = np.minimum(found + (1 << bit), classes)
        found = np.where(edges[row, further - 1] <= u, further, found)
    return found


def categorical(data: Any, shape: Any = (), get_prob: bool = False, dtype: Any = "int32") -> Any:
    """Indices drawn from the probabilities on the last axis, shaped `data.shape[:-1] + shape`.

    With `get_prob`, a list of those and their log-probabilities, which are differentiable.
    """
    data, shape = np.asarray(data), shape_of(shape)
    if not data.ndim or not data.shape[-1]:
        raise ValueError(f"categorical: data has shape {data.shape}; expected probabilities along a last axis")
    last = numpy.array(data.shape[-1] - 1)
    if last.astype(dtype) != last or (last and (last - 1).astype(dtype) != last - 1):
        raise ValueError(f"categorical: {numpy.dtype(dtype)} cannot hold every index up to {last}; pass a wider dtype")
    weights = data.reshape(-1, data.shape[-1])
    mode = tape.mode.get()
    try:
        tape.mode.set(False)
        found = _classes(weights, int(numpy.prod(shape)))
    finally:
        tape.mode.set(mode)
    indices = found.astype(dtype).reshape(data.shape[:-1] + shape)
    if not get_prob:
        return indices
    chosen = weights[np.arange(len(weights), device=data.device)[:, None], found]
    return [indices, np.log(chosen).reshape(indices.shape)]
