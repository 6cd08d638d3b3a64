"""The argument types of `np.ctypeslib.ndpointer`, taught to take npx arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from npx._core.array import Array, export, expose


@functools.wraps(numpy.ctypeslib.ndpointer, ("__doc__",))
def ndpointer(*args: Any, **kwargs: Any) -> type:
    return _taking_npx_arrays(numpy.ctypeslib.ndpointer(*args, **kwargs))


@functools.cache
def _taking_npx_arrays(pointer: Any) -> type:
    def from_param(cls: type, value: Any) -> Any:
        if not isinstance(value, Array):
            return pointer.from_param(value)
        expose(value, None)  # C may keep the address
        return pointer.from_param(export(value))

    return type(pointer)(pointer.__name__, (pointer,), {"from_param": classmethod(from_param)})
