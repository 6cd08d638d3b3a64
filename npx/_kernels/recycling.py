"""Reuses the host buffers of dead results, since fresh pages can cost more than the kernel that fills them."""

from __future__ import annotations

import sys
from typing import Any

import numpy

from npx._kernels import interpreter, settings
from npx._kernels.space import Shape

_LEAST_BYTES = 1 << 18
_MOST_ALIKE = 32

_made: dict[tuple[Any, ...], list[numpy.ndarray]] = {}
"""Recent buffers by layout, dead or alive; the layout that was used longest ago comes first."""


def _unused(buffers: list[Any], references: int) -> Any:
    """Every view and export holds a reference. So does a thread that is looking, so no two take the same."""
    for buffer in buffers:
        if sys.getrefcount(buffer) == references:
            return buffer
    return None


_UNUSED = next((n for n in range(6) if interpreter.COUNTS_REFERENCES and _unused([object()], n)), None)


def empty(shape: Shape, dtype: numpy.dtype, strides: Shape, nbytes: int) -> numpy.ndarray:
    """An array that owns its memory, with dense strides in any axis order."""
    if not _LEAST_BYTES <= nbytes <= settings.max_recycled_bytes or _UNUSED is None or dtype.hasobject:
        return _fresh(shape, dtype, strides)
    key = shape, dtype, strides, nbytes
    alike = _made[key] = _made.pop(key, [])
    buffer = _unused(alike, _UNUSED)
    if buffer is not None and (buffer.shape, buffer.dtype, buffer.strides) == key[:3] and buffer.flags.writeable:
        return buffer
    if buffer is not None:  # it was changed in place
        alike.clear()
    del alike[: 1 - _MOST_ALIKE], buffer
    _trim(settings.max_recycled_bytes - nbytes)
    del alike  # or `forget` could not free them
    made = _fresh(shape, dtype, strides)
    _made.setdefault(key, []).append(made)
    return made


def _fresh(shape: Shape, dtype: numpy.dtype, strides: Shape) -> numpy.ndarray:
    try:
        return numpy.ndarray(shape, dtype, strides=strides)
    except MemoryError:
        forget()
    return numpy.ndarray(shape, dtype, strides=strides)


def _trim(room: int) -> None:
    layouts = list(_made.items())
    excess = sum(key[3] * len(alike) for key, alike in layouts) - room
    for key, alike in layouts:
        while excess > 0 and alike:
            del alike[:1]
            excess -= key[3]
        if not alike:
            _made.pop(key, None)


def forget() -> None:
    """Let go of every dead buffer."""
    _made.clear()
