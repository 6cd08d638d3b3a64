"""Devices, and the default on which new arrays are made."""

from __future__ import annotations

import os
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy

from npx._kernels import recycling
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import runtime

_TYPES = ("cpu", "gpu", "cpu_pinned")


class Device:
    """Where an array lives. Equal to its string form, and a context manager that sets the default."""

    __slots__ = ("_id", "_is_gpu", "_type")

    def __init__(self, device_type: str | Device, device_id: int = 0) -> None:
        if isinstance(device_type, Device):
            device_id, device_type = device_type._id, device_type._type
        if device_type not in _TYPES:
            raise ValueError(f"unknown device type {device_type!r}; expected one of {', '.join(_TYPES)}")
        if not isinstance(device_id, int | numpy.integer) or device_id < 0:
            raise ValueError(f"a device's id is a whole number from 0, not {device_id!r}")
        self._type: str = device_type
        self._id: int = int(device_id)
        self._is_gpu: bool = device_type == "gpu"

    @property
    def device_type(self) -> str:
        """One of "cpu", "gpu" and "cpu_pinned"."""
        return self._type

    @property
    def device_id(self) -> int:
        """The number of the device among those of its type, from 0."""
        return self._id

    def empty_cache(self) -> None:
        """Give back the memory that the device's pool holds but no array uses."""
        if self._is_gpu:
            runtime.empty_cache(self._id)
        else:
            recycling.forget()

    @property
    def _name(self) -> str:
        return f"{self._type}:{self._id}" if self._is_gpu or self._id else self._type

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Device):
            return self._type == other._type and self._id == other._id
        return self._name == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"{self._type}({self._id})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self._type, self._id)

    def __enter__(self) -> Device:
        default.set((placement(self), self, default.get()))
        return self

    def __exit__(self, *exception: object) -> None:
        default.set(default.get()[2])


Device.__module__ = "npx"
CPU = Device("cpu")


def cpu(device_id: int = 0) -> Device:
    """The host."""
    return Device("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Device:
    """The host, under the name that MXNet gave page-locked memory. Its arrays are ordinary CPU arrays."""
    return Device("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Device:
    """A CUDA GPU. Naming an absent one is fine; using it raises."""
    return Device("gpu", device_id)


_numbered_gpu = cache(gpu)


def placement(device: Any) -> Device:
    """The one object that stands for a device's memory, so that `is` compares placements."""
    if isinstance(device, str):
        kind, colon, number = device.partition(":")
        if kind not in _TYPES or (colon and not number.isdecimal()):
            raise ValueError(f"unknown device {device!r}; expected 'cpu', 'gpu:0', 'gpu:1', ...")
        device = Device(kind, int(number or 0))
    if not isinstance(device, Device):
        raise ValueError(f"unknown device {device!r}; expected npx.cpu(), npx.gpu(0) or their string forms")
    return _numbered_gpu(device._id) if device._is_gpu else CPU


def device_of(buffer: Buffer) -> Device:
    return CPU if type(buffer) is numpy.ndarray else _numbered_gpu(buffer.device.id)


def _from_environment() -> Device:
    try:
        return placement(os.environ.get("NPX_DEVICE", "").strip() or "cpu")
    except ValueError as error:
        raise ValueError(f"NPX_DEVICE: {error}") from None


_initial = _from_environment()
default: ContextVar[tuple[Device, Device, Any]] = ContextVar("npx.device", default=(_initial, _initial, None))
"""The default's placement, the device as it was named, and the triple to go back to."""


def current_device() -> Device:
    """The device on which new arrays are made."""
    return default.get()[1]


def mixed(name: str, first: Device, second: Device) -> ValueError:
    return ValueError(
        f"{name}: operands are on {first._name} and {second._name}; move one with x.to_device(...), "
        "or np.asarray(x, device=...) for a NumPy array"
    )


def num_gpus() -> int:
    """How many GPUs can be used; 0 without CuPy or a driver."""
    return runtime.count()


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    return runtime.memory_info(device_id)


def get_cuda_compute_capability(device: Device | str) -> int:
    """A GPU's compute capability, such as 90."""
    place = placement(device)
    if place is CPU:
        raise ValueError(f"get_cuda_compute_capability: expected a GPU, not {device!r}")
    return runtime.compute_capability(place._id)
