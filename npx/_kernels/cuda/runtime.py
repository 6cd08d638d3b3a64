"""Devices and their memory, with errors that name the cause and the remedy."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy
from numpy.typing import DTypeLike

from npx._kernels import settings
from npx._kernels.buffers import Buffer, address
from npx._kernels.space import Shape, dense_strides, memory_order

DTYPE_CHARS = "?bhilqBHILQefdFD"

_NO_DEVICE = 100  # cudaErrorNoDevice
_PINNED = 1  # cudaMemoryTypeHost
_used: set[int] = set()


def cupy() -> Any:
    """The CuPy module, once it is known to have a driver and a GPU."""
    try:
        import cupy as module
    except ImportError as error:
        raise RuntimeError(
            f"a GPU needs CuPy, which could not be imported ({error}); in the npx checkout, run "
            "`pip install '.[cuda12]'` or `pip install '.[cuda13]'` (the extras npx-array[cuda12] and "
            "npx-array[cuda13]), whichever matches the CUDA version that `nvidia-smi` shows"
        ) from error
    try:
        module.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        if getattr(error, "status", None) == _NO_DEVICE:
            cause = "the NVIDIA driver sees no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        else:
            cause = "no usable NVIDIA driver was found; install one as new as CuPy's CUDA version"
        raise RuntimeError(f"{cause}, or use npx.cpu() ({error})") from error
    return module


def count() -> int:
    """The number of GPUs: 0 without CuPy or a driver."""
    try:
        return cupy().cuda.runtime.getDeviceCount()
    except Exception:  # A broken CUDA installation fails in many ways, and each means no GPU.
        return 0


def on(device_id: int) -> AbstractContextManager[Any]:
    """A context in which the device is current."""
    cuda = cupy().cuda
    if device_id not in _used:
        found = cuda.runtime.getDeviceCount()
        if not 0 <= device_id < found:
            names = ", ".join(f"gpu:{k}" for k in range(found))
            raise ValueError(
                f"there is no gpu:{device_id}; this process sees {names}. "
                "Choose among those, or check CUDA_VISIBLE_DEVICES"
            )
        _used.add(device_id)
    return cuda.Device(device_id)


def check_dtype(dtype: DTypeLike) -> None:
    """Refuse a dtype that has no GPU form."""
    dtype = numpy.dtype(dtype)
    if dtype.char not in DTYPE_CHARS or not dtype.isnative:
        raise TypeError(
            f"dtype {dtype} has no GPU form; a GPU holds booleans, integers, float16 to float64, complex64 "
            "and complex128 in native byte order. Convert with astype(), or keep the array on npx.cpu()"
        )


def empty(shape: Shape, dtype: DTypeLike, strides: Shape | None, device_id: int) -> Buffer:
    """Uninitialised memory. `strides`, when given, are dense in some order of the axes."""
    check_dtype(dtype)
    with on(device_id):
        return allocating(device_id, cupy().ndarray, shape, dtype, None, None if 0 in shape else strides)


def allocating(device_id: int, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Call a function that allocates on the device, a second time if freeing the pool might help."""
    try:
        return function(*args, **options)
    except MemoryError:
        empty_cache(device_id)
    try:
        return function(*args, **options)
    except MemoryError as error:
        free, total = memory_info(device_id)
        raise MemoryError(
            f"gpu:{device_id} is out of memory, with {free:,} of {total:,} bytes free ({error}); delete "
            "arrays that are no longer needed, work in smaller pieces or a narrower dtype, or use npx.cpu()"
        ) from error


def upload(host_array: numpy.ndarray, device_id: int) -> Buffer:
    """A copy on the device, in the same memory order and in native byte order."""
    dtype = host_array.dtype if host_array.dtype.isnative else host_array.dtype.newbyteorder()
    order = _kept_order(host_array)
    buffer = empty(host_array.shape, dtype, dense_strides(host_array.shape, order, dtype.itemsize), device_id)
    if buffer.size:
        source = numpy.asarray(host_array.transpose(order), dtype, order="C")
        cuda = cupy().cuda
        with on(device_id):
            buffer.transpose(order).set(source)
            # Pageable memory has been read by now. Pinned memory is read later, when it may have changed.
            if cuda.runtime.pointerGetAttributes(source.ctypes.data).type == _PINNED:
                cuda.get_current_stream().synchronize()
    return buffer


def download(buffer: Buffer) -> numpy.ndarray:
    """A copy on the host, in the same memory order. Waits for the device."""
    order = _kept_order(buffer)
    strides = dense_strides(buffer.shape, order, buffer.itemsize) if buffer.size else None
    host_array = numpy.ndarray(buffer.shape, buffer.dtype, strides=strides)
    if buffer.size:
        with on(buffer.data.device_id):
            _packed(buffer, order).get(out=host_array.transpose(order))
    return host_array


def transfer(buffer: Buffer, device_id: int) -> Buffer:
    """A copy on any GPU, in the same memory order. The two devices wait for each other; the host does not."""
    order = _kept_order(buffer)
    target = empty(buffer.shape, buffer.dtype, dense_strides(buffer.shape, order, buffer.itemsize), device_id)
    if not buffer.size:
        return target
    current_stream = cupy().cuda.get_current_stream
    with on(buffer.data.device_id):
        source = _packed(buffer, order)
        written = current_stream().record()
        with on(device_id):
            current_stream().wait_event(written)
            target.data.copy_from_device_async(source.data, source.nbytes)
            copied = current_stream().record()
        # Later work on the source's device may overwrite or reuse the memory that is being read.
        current_stream().wait_event(copied)
    return target


def window(buffer: Buffer, offset_bytes: int, shape: Shape, strides: Shape, dtype: DTypeLike) -> Buffer:
    """A view at a byte offset from the first element of `buffer`. The caller vouches for the bounds."""
    # An empty array has a null pointer, to which CuPy refuses to add.
    pointer = buffer.data + offset_bytes if buffer.data.ptr else buffer.data
    return cupy().ndarray(shape, dtype, pointer, strides)


def window_like(buffer: Buffer, model: numpy.ndarray, view: numpy.ndarray) -> Buffer:
    """The view that is to `buffer` what `view` is to `model`, the buffer's stand-in."""
    return window(buffer, address(view) - address(model) if view.size else 0, view.shape, view.strides, view.dtype)


def start(
    kernel: Callable[..., None], device_id: int, blocks: int, threads: int, *arguments: Any, event: str = "cuda_kernel"
) -> None:
    """Launch one of npx's own kernels on the device's current stream, and count it."""
    with on(device_id):
        kernel((blocks,), (threads,), arguments)
    settings.counts[event] += 1


def synchronize(device_id: int | None = None) -> None:
    """Wait for one device, or for every device used so far."""
    for each in tuple(_used) if device_id is None else [device_id]:
        with on(each) as device:
            device.synchronize()


def memory_info(device_id: int) -> tuple[int, int]:
    """Free and total bytes, as the driver sees them: what CuPy's pool keeps for reuse is not free."""
    with on(device_id):
        return cupy().cuda.runtime.memGetInfo()


def empty_cache(device_id: int) -> None:
    """Give the pool's unused memory back to the driver."""
    with on(device_id):
        cupy().get_default_memory_pool().free_all_blocks()


def compute_capability(device_id: int) -> int:
    """90 for sm_90."""
    with on(device_id) as device:
        return int(device.compute_capability)


def _kept_order(array: Buffer) -> Shape:
    """The axis order of a copy made with NumPy's `order="K"`."""
    axes = tuple(range(array.ndim))
    if array.flags.c_contiguous:
        return axes
    return axes[::-1] if array.flags.f_contiguous else memory_order(array.strides)


def _packed(buffer: Buffer, order: Shape) -> Buffer:
    """The elements of a buffer on the current device, contiguous in `order`."""
    view = buffer.transpose(order)
    return view if view.flags.c_contiguous else allocating(buffer.data.device_id, view.copy)
