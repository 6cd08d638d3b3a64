"""Choosing and reordering the elements of tracked or GPU arrays: NumPy draws the indices, and npx moves the values."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from npx import np
from npx._core import tape
from npx._core.arguments import Survey, as_target
from npx._core.array import Array, write
from npx._core.assign import assign, check_writeable
from npx._core.device import CPU
from npx._core.views import hollow
from npx._kernels.stand_ins import stand_in
from npx.np._axes import at_axis
from npx.random._call import Call, is_tracked, placed


def _stays_with_npx(x: Any) -> bool:
    return is_tracked(x) or not Survey([x]).on_cpu()


def _is_plain_target(x: Any) -> bool:
    return not isinstance(x, Array) or (x.device is CPU and tape.owner_of(x)._entry is None)


def _taken(x: Any, indices: Any, axis: int) -> Any:
    key = placed(numpy.asarray(indices), x.device)
    return x[at_axis(normalize_axis_index(axis, x.ndim), key)]


def choice(call: Call) -> Any:
    a = call.arguments["a"]
    if not _stays_with_npx(a) or not (a := np.asarray(a)).ndim or not a.size:
        return call.on_host()
    call.refuse_tracked("a")
    if "axis" not in call.arguments and a.ndim > 1:
        raise ValueError("a must be 1-dimensional")
    axis = call.arguments.get("axis", 0)
    chosen = _taken(a, call.numpy(a=a.shape[axis]), axis).to_device(call.device)
    return chosen if call.arguments["size"] is None else np.asarray(chosen)


def permutation(call: Call) -> Any:
    x = call.arguments["x"]
    if not _stays_with_npx(x) or not (x := np.asarray(x)).ndim or not x.size:
        return call.on_host()
    axis = normalize_axis_index(call.arguments.get("axis", 0), x.ndim)
    return _taken(x, call.source.permutation(x.shape[axis]), axis).to_device(call.device)


def shuffle(call: Call) -> None:
    x = call.arguments["x"]
    options = {name: value for name, value in call.arguments.items() if name != "x"}
    if _is_plain_target(x):
        call.source.shuffle(write(x) if isinstance(x, Array) else x, **options)
    elif not x.ndim or not x.size:
        call.source.shuffle(hollow(x), **options)
    else:
        check_writeable(x)
        axis = normalize_axis_index(options.get("axis", 0), x.ndim)
        assign(x, _taken(x, call.source.permutation(x.shape[axis]), axis))


def permuted(call: Call) -> Any:
    x, out = call.arguments["x"], call.arguments["out"]
    if not _stays_with_npx(x) and _is_plain_target(out):
        return call.on_host()
    target = None if out is None else as_target(out, call.device, "permuted")
    x = np.asarray(x, device=call.device)
    if target is not None:
        if target.shape != x.shape:
            raise ValueError("out must have the same shape as x")
        numpy.empty(0, x.dtype).astype(target.dtype, casting="safe")  # NumPy's error
    # With no axis, NumPy shuffles in the order of the result's memory.
    layout = stand_in(x if target is None else target)
    positions = numpy.empty_like(layout, numpy.intp, "K" if target is None else "A")
    positions[...] = numpy.arange(x.size).reshape(x.shape)
    call.numpy(x=positions, out=positions)
    result = np.empty_like(x) if target is None else target
    assign(result, _taken(np.ravel(x), positions, 0))
    return result if out is None else out
