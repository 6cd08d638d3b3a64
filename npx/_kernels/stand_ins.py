"""Host arrays that have a layout but no values, on which NumPy works out views, flags and errors for any device."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy

from npx._kernels.buffers import Exported, address, extent
from npx._kernels.space import Shape

# Nothing here reads a stand-in, but a debugger may print one. So up to this many bytes it lies on untouched
# zero pages, which cost nothing; beyond, on an address with no memory behind it.
_MOST_BACKED, _NOWHERE = 1 << 30, 1 << 40


@lru_cache(maxsize=8)
def _zero_pages(bits: int) -> numpy.ndarray:
    return numpy.zeros(1 << bits, numpy.uint8)


def stand_in(x: Any) -> numpy.ndarray:
    """A host array with the layout of an array or buffer, but not its values."""
    low, high = extent(x.shape, x.strides, x.dtype.itemsize)
    pages = _zero_pages(max((high - low).bit_length(), 20)) if high - low < _MOST_BACKED else None
    start = _NOWHERE if pages is None else address(pages) - low
    typestr = f"|V{x.dtype.itemsize}" if x.dtype.hasobject else x.dtype.str
    interface = {"version": 3, "shape": x.shape, "strides": x.strides, "typestr": typestr, "data": (start, False)}
    return numpy.asarray(Exported(interface, pages))


@lru_cache(maxsize=1024)
def layout_flags(shape: Shape, strides: Shape, itemsize: int) -> Any:
    interface = {"version": 3, "shape": shape, "strides": strides, "typestr": f"|V{itemsize}"}
    return numpy.asarray(Exported({**interface, "data": (_NOWHERE, False)}, None)).flags
