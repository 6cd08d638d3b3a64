"""Questions about an array's shape, type and memory. None of them copies it from a GPU."""

from __future__ import annotations

from typing import Any

import numpy

from npx._core.arguments import replaced
from npx._core.array import Array, read, scalar
from npx._core.device import CPU
from npx._core.expression import Expression
from npx._core.memory import Host
from npx._core.routine import by_hand, forwarded
from npx._core.views import hollow
from npx._kernels.buffers import Exported, address
from npx._kernels.stand_ins import stand_in
from npx.np._host import host_values

_LAYOUT: dict[str, Any] = {"gpu": "layout", "constant": "reads no element"}

shape = forwarded(numpy.shape, **_LAYOUT)
ndim = forwarded(numpy.ndim, **_LAYOUT)
size = forwarded(numpy.size, **_LAYOUT)
result_type = forwarded(numpy.result_type, **_LAYOUT)
can_cast = forwarded(numpy.can_cast, **_LAYOUT)
common_type = forwarded(numpy.common_type, **_LAYOUT)
iscomplexobj = forwarded(numpy.iscomplexobj, **_LAYOUT)
isrealobj = forwarded(numpy.isrealobj, **_LAYOUT)
mintypecode = forwarded(numpy.mintypecode, **_LAYOUT)


@by_hand(numpy.isscalar, "forwarded", **_LAYOUT)
def isscalar(element: Any) -> bool:
    return type(element) is scalar or numpy.isscalar(element)


@by_hand(numpy.isfortran, "forwarded", **_LAYOUT)
def isfortran(a: Any) -> bool:
    is_raw = not isinstance(a, Array) or type(a._content) is Host
    return (a if is_raw else stand_in(a)).flags.fnc


@by_hand(numpy.min_scalar_type, "forwarded", gpu="host", constant="gives a dtype")
def min_scalar_type(a: Any, /) -> numpy.dtype:
    return numpy.min_scalar_type(replaced(a, lambda x: hollow(x) if x.ndim else host_values(x)))


def placed(x: Any) -> Any:
    """A host array at the address of `x`, which on a GPU is only to be measured: reading it would crash."""
    if not isinstance(x, Array):
        return x
    buffer = read(x)
    if type(buffer) is Host:
        return buffer
    interface = {**stand_in(buffer).__array_interface__, "data": (address(buffer), False)}
    return numpy.asarray(Exported(interface, buffer)) if buffer.size else hollow(x)


def _overlap(test: Any, a: Any, b: Any, *args: Any, **kwargs: Any) -> bool:
    devices = {x.device if isinstance(x, Array) else CPU for x in (a, b)}
    # A pending result has no views yet, so it can share memory only with itself.
    pending = a is not b and any(isinstance(x, Array) and type(x._content) is Expression for x in (a, b))
    if len(devices) > 1 or pending or scalar in (type(a), type(b)):
        return test(0, 0, *args, **kwargs)
    return test(replaced(a, placed), replaced(b, placed), *args, **kwargs)


@by_hand(numpy.shares_memory, "forwarded", **_LAYOUT)
def shares_memory(a: Any, b: Any, /, *args: Any, **kwargs: Any) -> bool:
    return _overlap(numpy.shares_memory, a, b, *args, **kwargs)


@by_hand(numpy.may_share_memory, "forwarded", **_LAYOUT)
def may_share_memory(a: Any, b: Any, /, *args: Any, **kwargs: Any) -> bool:
    return _overlap(numpy.may_share_memory, a, b, *args, **kwargs)
