"""Large draws, made on several threads or on the GPU.

A PCG stream can jump ahead, so its uniform numbers are made in pieces and are still NumPy's. A native
generator takes only a key from its stream, and makes each draw from that.
"""

from __future__ import annotations

from math import prod
from typing import Any

import numpy
from numpy.random import PCG64, PCG64DXSM, SFC64, Generator

from npx._core import memory, tape
from npx._core.array import Array, own, write
from npx._core.assign import assign
from npx._core.device import CPU, Device
from npx._kernels import settings
from npx._kernels.cpu.workers import share
from npx._kernels.cuda import random as kernels
from npx._kernels.stand_ins import stand_in
from npx.random import _seeding
from npx.random._call import Call, shape_of

# Not their subclasses in general, which may give other numbers.
_JUMPING = (PCG64, PCG64DXSM, _seeding.PCG64, _seeding.PCG64DXSM)
STANDARD = ("random", "standard_normal", "standard_exponential")

# It fixes a native generator's CPU stream, which must not depend on the number of threads.
_NATIVE_PIECE = 1 << 17
# Setting up a piece's generator is cheap beside this many chunks of draws.
_CHUNKS_IN_A_PIECE = 8


def can_jump(source: Any) -> bool:
    return type(getattr(source, "bit_generator", None)) in _JUMPING


def least_shared() -> int:
    """Fewer elements than this are drawn on the CPU by one call of NumPy's method."""
    return 2 * min(_CHUNKS_IN_A_PIECE * settings.chunk, _NATIVE_PIECE)


def _ahead(kind: Any, state: dict[str, Any], count: int, dtype: numpy.dtype) -> Generator:
    """A generator in the state that follows `count` uniform numbers."""
    bits = kind(0)
    bits.state = state
    generator = Generator(bits)
    if dtype == numpy.float64:
        # A jump forgets the spare half of a word, which drawing doubles leaves alone.
        bits.state = {**state, "state": bits.advance(count).state["state"]}
    elif (halves := count - state["has_uint32"]) > 0:
        bits.advance((halves - 1) // 2)
        generator.random(2 - halves % 2, dtype)
    else:
        generator.random(count, dtype)
    return generator


def _claim(bits: Any, count: int, dtype: numpy.dtype) -> dict[str, Any]:
    """Move a stream past `count` uniform numbers, and give the state from which to make them."""
    with bits.lock:
        state = bits.state
        bits.state = _ahead(type(bits), state, count, dtype).bit_generator.state
    return state


def _fill_in_order(bits: Any, flat: numpy.ndarray, bounds: tuple[Any, ...]) -> None:
    state, length = _claim(bits, flat.size, flat.dtype), _CHUNKS_IN_A_PIECE * settings.chunk
    if not bounds:  # `uniform` makes a temporary, which should stay in cache
        length = max(length, -(-flat.size // (2 * settings.threads)))

    def fill(start: int) -> None:
        generator, piece = _ahead(type(bits), state, start, flat.dtype), flat[start : start + length]
        if bounds:
            piece[...] = generator.uniform(bounds[0], bounds[1], piece.size)
        else:
            generator.random(None, flat.dtype, piece)

    share(fill, range(0, flat.size, length))


def _fill_natively(bits: Any, flat: numpy.ndarray, name: str) -> None:
    key = bits.random_raw(2).tolist()

    def fill(start: int) -> None:
        draw = getattr(Generator(SFC64([*key, start])), name)
        draw(dtype=flat.dtype, out=flat[start : start + _NATIVE_PIECE])

    share(fill, range(0, flat.size, _NATIVE_PIECE))


def _serves(call: Call, count: int, device: Device) -> bool:
    if call.generator._native:
        return count >= (2 * _NATIVE_PIECE if device is CPU else 1)
    if call.name not in ("random", "uniform") or not can_jump(call.source):
        return False
    return settings.threads > 1 and count >= 2 * least_shared() if device is CPU else count > 0


def _takes_in_order(out: Any, size: Any, dtype: numpy.dtype) -> bool:
    """Whatever else is given as `out` is for NumPy to fill or refuse."""
    if not isinstance(out, Array) or out.dtype != dtype or (size is not None and shape_of(size) != out.shape):
        return False
    return (out.flags if out.device is CPU else stand_in(out).flags).carray


def standard(call: Call) -> Any:
    """`random`, `standard_normal` and `standard_exponential`."""
    size, device = call.arguments["size"], call.device
    out: Any = call.arguments.get("out")
    dtype = numpy.dtype(call.arguments.get("dtype", float))
    if dtype not in (numpy.float32, numpy.float64) or not (
        size is not None if out is None else _takes_in_order(out, size, dtype)
    ):
        return call.on_host()
    shape = shape_of(size) if out is None else out.shape
    device = device if out is None else out.device
    if not _serves(call, prod(shape), device):
        return call.on_host()
    bits = call.source.bit_generator
    if device is CPU:
        direct = out is not None and tape.owner_of(out)._entry is None
        buffer = write(out) if direct else numpy.empty(shape, dtype)
        if call.generator._native:
            _fill_natively(bits, buffer.reshape(-1), call.name)
        else:
            _fill_in_order(bits, buffer.reshape(-1), ())
        if direct:
            return out
    else:
        buffer = memory.empty(shape, dtype, None, device)
        if call.generator._native:
            kernels.fill_from_key(buffer, call.name, int(bits.random_raw()), int(bits.random_raw()))
        else:
            kernels.fill_from_pcg(buffer, _claim(bits, buffer.size, dtype))
    if out is None:
        return own(buffer)
    assign(out, own(buffer))
    return out


def uniform_between_numbers(call: Call) -> Any:
    low, high, size = call.arguments.values()
    if size is None or not _serves(call, prod(shape := shape_of(size)), CPU):
        return call.on_host()
    call.numpy(size=0)  # NumPy's errors
    buffer = numpy.empty(shape)
    _fill_in_order(call.source.bit_generator, buffer.reshape(-1), (low, high))
    return own(buffer)
