"""All that the profiler knows of npx's insides: which functions it watches, and what it reads in their frames.

A frame's variables may be read only as it returns. Before that, reading them adds a reference to each, and a
temporary would then count as held.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from types import FrameType
from typing import Any, Final

from npx._core import flat
from npx._core.array import Array, ndarray
from npx._core.expression import Expression, still_pending
from npx._core.ufunc import ufunc

# The roles of frames. The first three follow from the file, and `RULE` is a `pull` method in a backward pass.
PROGRAM: Final = "program"
LIBRARY: Final = "library"
ROUTINE: Final = "routine"
RULE: Final = "rule"
BACKWARD: Final = "backward pass"
BARRIER: Final = "write barrier"
BUILD: Final = "build"
COMPILE: Final = "compile"
COPY: Final = "copy"
DEFER: Final = "defer"
DOWNLOAD: Final = "download"
HOST: Final = "host fallback"
IMPORT: Final = "import"
KERNEL: Final = "kernel"
LINK: Final = "link"
PREPARE: Final = "prepare"
PROFILER: Final = "profiler"
STEPWISE: Final = "step by step"
TRANSFER: Final = "transfer"
UPLOAD: Final = "upload"

WATCHED: Final[dict[str, dict[str, str]]] = {
    "importlib._bootstrap": {"_find_and_load": IMPORT},
    "npx._core.barrier": {"settle": BARRIER},
    "npx._core.defer": {"pending": DEFER},
    "npx._core.evaluate": {"run": KERNEL},
    "npx._core.forward": {"through_host": HOST},
    "npx._core.lazy": {"members.<locals>.attribute": IMPORT, "submodules.<locals>.attribute": IMPORT},
    "npx._core.memory": {"copied": COPY},
    "npx._kernels.cpu.launch": {"_kernel": PREPARE},
    "npx._kernels.cpu.native": {
        "Target.__init__": PREPARE,
        "made": BUILD,
        "Target.object_code": COMPILE,
        "Target.link": LINK,
    },
    "npx._kernels.cuda.compiler": {"_load": PREPARE, "_binary": BUILD, "_run_nvrtc": COMPILE},
    "npx._kernels.cuda.runtime": {"upload": UPLOAD, "download": DOWNLOAD, "transfer": TRANSFER},
    "npx._kernels.execute": {"_stepwise": STEPWISE},
    "npx._launcher": {"_Swap.statement": IMPORT, "_Swap.import_module": IMPORT},
    "npx.autograd._engine": {"Pass.run": BACKWARD},
}
"""Each module's watched functions, by qualified name."""

LEAST_BYTES = 4096
"""Results that are smaller are not counted."""

_GENERATOR = 0x20  # inspect.CO_GENERATOR
_VARIADIC = 0x04  # inspect.CO_VARARGS
_FAMILIES = ("linalg", "fft", "random")
_BINARY = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@"},
    **{"and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
}
_OPERATORS = {
    **{name: f"a {sign} b" for name, sign in _BINARY.items()},
    **{f"i{name.rstrip('_')}": f"a {sign}= b" for name, sign in _BINARY.items()},
    **{"eq": "a == b", "ne": "a != b", "lt": "a < b", "le": "a <= b", "gt": "a > b", "ge": "a >= b"},
    **{"neg": "-a", "pos": "+a", "invert": "~a", "getitem": "a[key]", "setitem": "a[key] = b"},
}


def suspend_native_paths() -> Callable[[], None]:
    """Put the small path's Python form in the place of its native twins, which have no frames. Gives the undoing."""
    calls_left, flat.calls_left = flat.calls_left, -1
    for thread in threading.enumerate():
        if thread.name == "npx compiler":
            thread.join()
    installer: Any = sys.modules.get("npx._core.compiled.install")
    were_on = installer is not None and installer.installed
    if were_on:
        installer.install(False)

    def resume() -> None:
        flat.calls_left = calls_left
        if were_on:
            installer.install()

    return resume


def routine_name(frame: FrameType) -> str:
    """What the user calls the npx function that is returning. Most are closures, which share their code's name."""
    code = frame.f_code
    name, home, free = code.co_name, frame.f_globals.get("__name__", ""), code.co_freevars
    if (free or code.co_varnames[:1] == ("self",)) and not code.co_flags & _GENERATOR:
        names = frame.f_locals
        owner, function = names.get("self"), names.get("function")
        if "operate" in free:
            name = names["operate"].__name__
        elif "declaration" in free:
            declaration = names["declaration"]
            name, home = declaration.name, getattr(declaration.function, "__module__", None) or ""
        elif "routine" in free and names.get("args") and type(names["args"][0]) is ufunc:
            name = f"{names['args'][0].__name__}.{names['routine'].__name__.rpartition('.')[2]}"
        elif name.startswith("array_") or (name == "draw" and "function" in free):
            name = getattr(function, "__name__", name)
        elif type(owner) is ufunc:
            name = owner.__name__ if name == "__call__" else f"{owner.__name__}.{name}"
        elif "name" in free and type(names.get("name")) is str:
            name = names["name"]
        elif name in ("__init__", "__call__", "__enter__", "__exit__") and owner is not None:
            name = type(owner).__name__
    return _public_name(name, home)


@lru_cache(maxsize=4096)
def _public_name(name: str, home: str) -> str:
    family = home.partition(".")[2].partition(".")[0]
    name = name.strip("_") if name.startswith("_") else name.removesuffix("_method")
    if family in _FAMILIES:
        return f"{family}.{name}"
    return _OPERATORS.get(name, name) if home in ("npx._core.operators", "npx._core.indexing") else name


def rule_name(frame: FrameType) -> str:
    """What a returning `pull` method is the derivative of."""
    names = frame.f_locals
    rule = names.get("step") or names.get("rule")
    name = getattr(rule, "name", None) or type(names.get("self")).__name__.strip("_").lower()
    return f"backward: {name.removesuffix('_on_host')}"


def fresh_bytes(frame: FrameType, value: Any, counted: set[int]) -> int:
    """The memory of a returning routine's results, unless it is an argument's, is pending or is `counted`."""
    total = 0
    for x in value[:8] if issubclass(type(value), tuple) else (value,):
        if not issubclass(type(x), Array):
            continue
        owner = x if x._base is None else x._base
        data = owner._content
        if type(data) is Expression or data.nbytes < LEAST_BYTES or id(data) in counted:
            continue
        if not (owner._storage is not None and owner._storage.foreign) and not _is_given(frame, owner):
            counted.add(id(data))
            total += data.nbytes
    return total


def _is_given(frame: FrameType, owner: ndarray) -> bool:
    code = frame.f_code
    if code.co_flags & _GENERATOR or code.co_name == "_grad":  # that is `x.grad`, which makes nothing
        return True
    names = frame.f_locals
    given: list[Any] = [names.get(name) for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
    if code.co_flags & _VARIADIC and type(rest := names.get(code.co_varnames[len(given)])) is tuple:
        given += rest
    for keywords in (names.get("kwargs"), names.get("options")):
        if type(keywords) is dict:
            given += keywords.values()
    return any(issubclass(type(x), Array) and (x is owner or x._base is owner) for x in given)


def deferred_serial(value: Any) -> int | None:
    """The number of the step that `DEFER` returns, if that is still pending."""
    data = getattr(value, "_content", None)
    return data.serial if type(data) is Expression else None


def pending_serials() -> set[int]:
    return {expression.serial for expression in still_pending()}


def kernel_steps(frame: FrameType) -> tuple[list[tuple[int, str, int]], list[int]]:
    """For a `KERNEL` that has run: each step's number, name and stored bytes; and the `id` of each new buffer.

    A step that only copies has no name.
    """
    names = frame.f_locals
    chain, folding = names["chain"], names["folding"]
    steps, buffers = [], []
    for node in chain.members:
        operation = node.plan.operation
        name = "" if operation.name == "cast" and operation.takes[0] == operation.gives else operation.name
        name = name.removesuffix("_on_host")
        if node.value is not None:
            buffers.append(id(node.value))
        steps.append((node.serial, name, 0 if node.value is None else node.layout.nbytes))
    if folding is not None:
        steps[-1] = steps[-1][0], f"{folding[1].operation.name}.reduce", 0
    return steps, buffers


def fallback_name(frame: FrameType) -> str | None:
    """The routine that `HOST` warned of. None if it works on the host by nature."""
    return frame.f_locals["warn_as"]
