"""Sharing memory with other libraries, through DLPack and `__cuda_array_interface__`."""

from __future__ import annotations

from typing import Any

import numpy

from npx._core import memory, tape
from npx._core.array import Array, export, expose, foreign, ndarray, own, read, scalar
from npx._core.device import CPU, Device, device_of, placement
from npx._core.routine import by_hand
from npx._kernels.buffers import Buffer
from npx._kernels.cuda import exchange, runtime
from npx.np._conversion import asarray
from npx.np._members import bind

# DLPack's device types: kDLCPU, kDLCUDA and kDLCUDAManaged.
DL_CPU, DL_CUDA = 1, 2
DL_ON_GPU = (DL_CUDA, 13)


class _Guard:
    """Memory stays exposed while this lives."""


def refuse_history(x: ndarray) -> None:
    """Consumers ignore a read-only flag, and their write would leave the old history on the new values."""
    tape.refuse_escape(x, "handing memory to another library")
    entry = tape.owner_of(x)._entry
    if entry is not None and entry.links:
        raise TypeError(
            "this array is the result of a recording, and another library could change it behind the tape; "
            "share x.detach() instead, or call backward() first"
        )


def _dlpack_device(self: ndarray) -> tuple[int, int]:
    """DLPack's type and number for the array's device."""
    return (DL_CPU, 0) if self.device is CPU else (DL_CUDA, self.device.device_id)


def _dlpack(
    self: ndarray, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
) -> Any:
    """A DLPack capsule of the array's memory. On a GPU, `stream` is made to wait for the work on it."""
    tape.refuse_escape(self, "handing memory to another library")
    device = target = self.device
    if dl_device is not None and dl_device != _dlpack_device(self):
        if device is CPU or dl_device != (DL_CPU, 0):
            # NumPy's errors for a malformed or an unsupported device
            numpy.empty(0).__dlpack__(dl_device=dl_device)
        target = CPU
    if copy or target is not device or type(self) is scalar:
        if copy is False:
            raise BufferError("a scalar, or an array on another device, cannot be exported with copy=False")
        if device is CPU:
            return read(self).__dlpack__(stream=stream, max_version=max_version, copy=True)
        buffer = memory.moved(read(self), target)
    else:
        refuse_history(self)
        guard = _Guard()
        buffer = export(self) if device is CPU else exchange.guarded(expose(self, guard), guard)
    if target is CPU:
        return buffer.__dlpack__(stream=stream if device is CPU else None, max_version=max_version)
    with runtime.on(device.device_id):
        return buffer.__dlpack__(stream=stream, max_version=max_version)


def _cuda_array_interface(self: ndarray) -> dict[str, Any]:
    """The array's GPU memory and its stream. Nothing tells when a consumer is done, so it stays exposed."""
    if self.device is CPU:
        raise AttributeError("an array on the CPU has no __cuda_array_interface__; move it with x.to_device('gpu:0')")
    refuse_history(self)
    buffer = expose(self, None)
    with runtime.on(self.device.device_id):
        interface = buffer.__cuda_array_interface__
    return {**interface, "data": (interface["data"][0], type(self) is scalar or not memory.is_writeable(buffer))}


def _imported(x: Any, device: Device | None, copy: bool | None) -> tuple[Buffer, bool]:
    """The memory of another library's array, and whether npx must copy it."""
    if not hasattr(x, "__dlpack__") and hasattr(x, "__cuda_array_interface__"):
        interface = x.__cuda_array_interface__
        # A GPU array cannot be marked read-only.
        return exchange.from_interface(interface, x), bool(copy or interface["data"][1])
    kind, number = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else (DL_CPU, 0)
    if kind in DL_ON_GPU:
        return exchange.from_dlpack(x, number), bool(copy)
    asked: Any = "cpu" if device is CPU and kind != DL_CPU else None
    return numpy.from_dlpack(x, device=asked, copy=None if copy else copy), bool(copy)


@by_hand(numpy.from_dlpack)
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    device = None if device is None else placement(device)
    if isinstance(x, Array):
        numpy.empty(0, x.dtype).__dlpack__()  # NumPy's error for a dtype that DLPack lacks
        made = asarray(x, device=device, copy=copy)
        return x[...] if made is x else made
    buffer, copies = _imported(x, device, copy)
    device = device or device_of(buffer)
    if not copies and device is device_of(buffer):
        return foreign(buffer)
    if copy is False:
        raise ValueError(
            f"from_dlpack: this memory on {device_of(buffer)._name} is {'read-only' if copies else 'elsewhere'}, "
            f"so an array on {device._name} needs a copy; leave out copy=False"
        )
    return own(memory.moved(buffer, device))


bind(
    __dlpack__=_dlpack,
    __dlpack_device__=_dlpack_device,
    __cuda_array_interface__=property(_cuda_array_interface),
)
