"""The array API standard's entry point and its inspection namespace."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._core.device import CPU, Device, current_device, gpu, num_gpus, placement
from npx.np._members import method

_NUMPYS: Any = numpy.__array_namespace_info__()


@method
def __array_namespace__(self: ndarray, /, *, api_version: str | None = None) -> Any:
    """The `np` module."""
    numpy.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]
    return np


class __array_namespace_info__:
    """What the namespace supports. Every device has the standard's dtypes and NumPy's defaults."""

    __module__ = "npx.np"

    def capabilities(self) -> Any:
        return _NUMPYS.capabilities()

    def default_device(self) -> Device:
        return placement(current_device())

    def devices(self) -> Any:
        return type(_NUMPYS.devices())([CPU, *map(gpu, range(num_gpus()))])

    def default_dtypes(self, *, device: Any = None) -> Any:
        placement(CPU if device is None else device)
        return _NUMPYS.default_dtypes()

    def dtypes(self, *, device: Any = None, kind: Any = None) -> Any:
        placement(CPU if device is None else device)
        return _NUMPYS.dtypes(kind=kind)
