"""The modules of the double. Each offers a name only if its real twin has it."""

import functools
import importlib
import inspect
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy

from . import calls, device, exchange, kernels, linalg, memory, methods, nvrtc, real, routines, sampling
from .array import ndarray
from .ufuncs import ufunc


def _named(module, *names):
    return {name: getattr(module, name) for name in names}


def _matmul(x1, x2, /, out=None, *, dtype=None, casting="same_kind", order="K", axes=None):
    calls.refuse_host_data("matmul", [x1, x2, out], False)
    if not (isinstance(x1, ndarray) and isinstance(x2, ndarray)):
        raise TypeError("matmul takes only cupy.ndarray operands")
    options = {"out": out, "dtype": dtype, "casting": casting} | ({"axes": axes} if axes else {})
    return calls.compute("matmul", numpy.matmul, (x1, x2), options)


class _Indexed:
    """`r_`, `c_`, `mgrid` and `ogrid`."""

    def __init__(self, name):
        self._name = name

    def __getitem__(self, key):
        calls.rehearse(getattr(real.cupy, self._name).__getitem__, (key,), {})
        return calls.compute(self._name, getattr(numpy, self._name).__getitem__, (key,), {})


def _get_array_module(*args):
    return sys.modules["cupy"] if any(isinstance(x, ndarray) for x in args) else numpy


_STREAMS = _named(device, "Stream", "ExternalStream", "Event", "get_current_stream")
_DEVICES = {"Device": device.Device, "get_device_id": device.current_device}
_MEMORY = _named(memory, "BaseMemory", "Memory", "UnownedMemory", "MemoryPointer", "MemoryPool", "alloc")
_FUNCTIONS = _named(kernels, "Module", "Function")
_NVRTC = ("NVRTCError", "getVersion", "getSupportedArchs", "createProgram", "compileProgram", "getPTX")

# Written for the double, and used as they are.
_OWN = {
    "cupy": {
        **_named(exchange, "array", "asarray", "asnumpy", "from_dlpack"),
        **_named(kernels, "RawKernel", "RawModule"),
        **{name: _Indexed(name) for name in ("r_", "c_", "mgrid", "ogrid")},
        "ndarray": ndarray,
        "ufunc": ufunc,
        "flatiter": methods.flatiter,
        "asanyarray": exchange.asarray,
        "empty": lambda shape, dtype=float, order="C": ndarray(shape, dtype, order=order),
        "matmul": _matmul,
        "get_array_module": _get_array_module,
        "get_default_memory_pool": lambda: memory.pool,
        "is_available": lambda: device.state.driver,
    },
    "cupy.linalg": {"matmul": _matmul},
    "cupy.random": _named(sampling, "seed", "default_rng", "Generator"),
    "cupy.cuda": {
        **_STREAMS,
        **_DEVICES,
        **_MEMORY,
        **_FUNCTIONS,
        "is_available": lambda: device.state.driver,
    },
    "cupy.cuda.stream": _STREAMS,
    "cupy.cuda.device": _DEVICES,
    "cupy.cuda.memory": {**_MEMORY, "OutOfMemoryError": memory.OutOfMemoryError},
    "cupy.cuda.function": _FUNCTIONS,
    "cupy.cuda.compiler": _named(kernels, "CompileException"),
    "cupy.cuda.driver": _named(device, "CUDADriverError"),
    "cupy.cuda.nvrtc": _named(nvrtc, *_NVRTC, "getCUBIN", "getProgramLog", "destroyProgram"),
    "cupy.cuda.runtime": {
        "CUDARuntimeError": device.CUDARuntimeError,
        "getDeviceCount": device.device_count,
        "getDeviceProperties": device.device_properties,
        "getDevice": device.current_device,
        "setDevice": device.set_device,
        "deviceSynchronize": lambda: device.Device().synchronize(),
        "streamSynchronize": device.host_waits,
        "memGetInfo": memory.memory_info,
        "pointerGetAttributes": memory.pointer_attributes,
    },
    "cupyx": _named(real.cupyx, "errstate", "geterr", "seterr"),
}

# For each module that computes: where its functions' twins are, and those that have to differ.
_REFERENCES = {
    "cupy": ("numpy", routines.TOP_LEVEL),
    "cupy.linalg": ("numpy.linalg", linalg.LINALG),
    "cupy.fft": ("numpy.fft", {}),
    "cupy.lib.stride_tricks": ("numpy.lib.stride_tricks", {}),
    "cupyx": ("builtins", {"rsqrt": lambda x: 1 / numpy.sqrt(x)}),
    "cupyx.scipy.special": ("scipy.special", {"round": numpy.round}),
    "cupyx.scipy.linalg": ("scipy.linalg", linalg.SCIPY_LINALG),
}


@functools.cache
def _ufunc(original, implementation):
    return ufunc(original, implementation)


def _member(module, name):
    """The double of a real module's attribute, or None."""
    original = getattr(real.modules[module], name)
    if name in _OWN.get(module, ()):
        return _OWN[module][name]
    if issubclass(type(original), ModuleType):  # `isinstance` would load a lazy one
        return None
    if isinstance(original, int | float | str | None):
        return original
    if isinstance(original, type) and (issubclass(original, Exception) or original.__module__ == "numpy"):
        return original
    if module == "cupy.random":
        return sampling.function(name, original) if inspect.isfunction(original) else None
    if module not in _REFERENCES:
        return None
    reference, special = _REFERENCES[module]
    twin = special.get(name) or getattr(importlib.import_module(reference), name, None)
    if twin is original or twin is None:
        return twin
    if isinstance(original, real.cupy.ufunc):
        return _ufunc(original, twin)
    if inspect.isfunction(original):
        return calls.function(name, original, twin)
    if inspect.isbuiltin(original):
        return lambda *args, **options: calls.rehearse(original, args, options)
    return None


class _Module(ModuleType):
    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(real.modules[self.__name__], name):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        member = _member(self.__name__, name)
        if member is None and name != "newaxis":
            raise AttributeError(f"CuPy has {self.__name__}.{name}, but its double does not model it")
        setattr(self, name, member)
        return member

    def __dir__(self):
        return [name for name in dir(real.modules[self.__name__]) if not name.startswith("_")]


@functools.cache
def modules():
    methods.attach()
    made = {name: _Module(name) for name in real.modules}
    for name, module in made.items():
        module.__spec__, module.__path__ = ModuleSpec(name, None, is_package=True), []
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(made[parent], child, module)
    # The version is part of the key of npx's kernel cache, where real binaries also go.
    made["cupy"].__version__ = real.cupy.__version__ + "+double"
    made["cupy"].__file__ = real.cupy.__file__
    return made
