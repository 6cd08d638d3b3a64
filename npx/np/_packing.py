"""Packing bits into bytes. CuPy's own routines take no axis, so a GPU shifts the bits itself."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike
from npx._core.array import ndarray
from npx._core.device import CPU
from npx._core.routine import primitive
from npx._core.rules import kernel
from npx.np._axes import with_axis

_INTEGERS = "takes and gives integers"


def _shifts(bitorder: str) -> ndarray:
    return np.asarray(range(8)[:: 1 if bitorder.startswith("l") else -1], numpy.uint8)


def _fitted(lines: ndarray, length: int) -> ndarray:
    """The last axis cut short, or filled up with zeros."""
    missing = length - lines.shape[-1]
    return np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, missing)]) if missing > 0 else lines[..., :length]


def _ordered_like(a: ndarray, lines: ndarray, axis: int) -> ndarray:
    return np.asarray(np.moveaxis(lines, -1, axis), order="F" if a.flags.fnc else "C")


@kernel
def _pack_on_host(xp: Any, a: Any, *, axis: Any, bitorder: str) -> Any:
    return xp.packbits(a, axis, bitorder)


@primitive(numpy.packbits, constant=_INTEGERS)
def packbits(a: ArrayLike, /, axis: Any = None, bitorder: Any = "big") -> Any:
    if a.device is CPU:
        return _pack_on_host(a, axis=axis, bitorder=bitorder)
    numpy.packbits(numpy.empty(0, a.dtype), bitorder=bitorder)  # NumPy's errors
    a, axis = with_axis(a, axis)
    count = -(-a.shape[axis] // 8)
    bits = _fitted(np.moveaxis(a != 0, axis, -1), 8 * count)
    octets = bits.reshape(*bits.shape[:-1], count, 8)
    return _ordered_like(a, np.sum(octets << _shifts(bitorder), -1, numpy.uint8), axis)


@kernel
def _unpack_on_host(xp: Any, a: Any, *, axis: Any, count: Any, bitorder: str) -> Any:
    return xp.unpackbits(a, axis, count, bitorder)


@primitive(numpy.unpackbits, constant=_INTEGERS)
def unpackbits(a: ArrayLike, /, axis: Any = None, count: Any = None, bitorder: Any = "big") -> Any:
    if a.device is CPU:
        return _unpack_on_host(a, axis=axis, count=count, bitorder=bitorder)
    numpy.unpackbits(numpy.empty(0, a.dtype), bitorder=bitorder)  # NumPy's errors
    a, axis = with_axis(a, axis)
    length = 8 * a.shape[axis]
    if count is not None and count < -length:
        raise ValueError("-count larger than number of elements")
    octets = (np.moveaxis(a, axis, -1)[..., None] >> _shifts(bitorder)) & 1
    bits = octets.reshape(*octets.shape[:-2], length)
    return _ordered_like(a, bits if count is None else _fitted(bits, count if count >= 0 else length + count), axis)
