"""Devices, streams and events. Work happens at once; what would have waited is recorded in `state`."""

import itertools
import threading
from collections import deque

DEVICES = 2
TOTAL_BYTES = 16 << 30
LEGACY_STREAM = 1


class State:
    """What tests may set, and what they may assert on."""

    def __init__(self):
        self.quick = False
        """Whether npx's own kernels are interpreted, instead of being compiled. `install` sets it."""
        self.reset()

    def reset(self):
        self.driver = True
        """False: every CUDA call fails as it does with no driver."""
        self.memory_limit = None
        """Bytes that each device may have allocated."""
        self.compute_capability = "90"
        self.syncs = 0
        """Times that the host waited for a device."""
        self.waits = deque(maxlen=1000)
        """`(waiting stream, awaited stream)` as pointers. The waiting stream is "host" for a host wait."""
        self.launches = deque(maxlen=1000)
        """`(kernel name, stream pointer)`."""
        self.pool_frees = 0


state = State()


class _Local(threading.local):
    def __init__(self):
        self.device, self.devices, self.streams = 0, [], {}


local = _Local()


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status
        names = {
            35: "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
            101: "cudaErrorInvalidDevice: invalid device ordinal",
            400: "cudaErrorInvalidResourceHandle: invalid resource handle",
        }
        super().__init__(names.get(status, f"CUDA error {status}"))


class CUDADriverError(RuntimeError):
    pass


def device_count():
    if not state.driver:
        raise CUDARuntimeError(35)
    return DEVICES


def device_properties(device):
    if not 0 <= device < device_count():
        raise CUDARuntimeError(101)
    return {"name": b"Double of a GPU"}


def current_device():
    device_count()
    return local.device


def set_device(device):
    if not 0 <= device < device_count():
        raise CUDARuntimeError(101)
    local.device = device


def require_current(device_id):
    """CuPy may turn on peer access instead, with a warning; the double takes the stricter case."""
    if device_id != current_device():
        raise ValueError(
            f"The device where the array resides ({device_id}) is different from the current device "
            f"({local.device}). Peer access is unavailable between these devices."
        )


def host_waits(stream=None):
    state.syncs += 1
    state.waits.append(("host", get_current_stream().ptr if stream is None else stream))


class Device:
    def __init__(self, device=None):
        self.id = current_device() if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __hash__(self):
        return hash(self.id)

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        previous = local.device
        set_device(self.id)
        local.devices.append(previous)
        return self

    def __exit__(self, *args):
        local.device = local.devices.pop()

    def use(self):
        set_device(self.id)
        return self

    def synchronize(self):
        with self:
            host_waits()

    @property
    def compute_capability(self):
        with self:
            return state.compute_capability

    @property
    def mem_info(self):
        from .memory import memory_info

        with self:
            return memory_info()


class Event:
    done = True

    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._device_id, self._stream = current_device(), None

    def record(self, stream=None):
        stream = stream or get_current_stream()
        if self._device_id != (local.device if stream.device_id == -1 else stream.device_id):
            raise CUDARuntimeError(400)
        self._stream = stream.ptr

    def synchronize(self):
        host_waits(self._stream)


class _BaseStream:
    done = True

    def __init__(self, ptr, device_id):
        self.ptr, self.device_id = ptr, device_id

    def __eq__(self, other):
        return isinstance(other, _BaseStream) and self.ptr == other.ptr

    def __hash__(self):
        return hash(self.ptr)

    def __cuda_stream__(self):
        return 0, self.ptr

    def _stack(self):
        if self.device_id not in (-1, current_device()):
            raise RuntimeError(f"This stream was created on device {self.device_id}, not on {local.device}")
        return local.streams.setdefault(local.device, [Stream.null])

    def __enter__(self):
        self._stack().append(self)
        return self

    def __exit__(self, *args):
        self._stack().pop()

    def use(self):
        self._stack()[-1] = self
        return self

    def synchronize(self):
        host_waits(self.ptr)

    def record(self, event=None):
        event = event or Event(block=False, disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event):
        if event._stream is not None:
            state.waits.append((self.ptr, event._stream))


class Stream(_BaseStream):
    null = _BaseStream(0, -1)
    ptds = _BaseStream(2, -1)
    _pointers = itertools.count(0x1000, 0x10)

    @classmethod
    def from_external(cls, obj):
        return ExternalStream(obj.__cuda_stream__()[1])

    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        device_id = current_device()
        if null or ptds:
            super().__init__(0 if null else 2, -1)
        else:
            super().__init__(next(self._pointers), device_id)


class ExternalStream(_BaseStream):
    def __init__(self, ptr, device_id=-1):
        super().__init__(ptr, device_id)


def get_current_stream(device_id=-1):
    stack = local.streams.get(current_device() if device_id == -1 else device_id)
    return stack[-1] if stack else Stream.null
