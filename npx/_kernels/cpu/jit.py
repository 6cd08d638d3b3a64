"""Numba kernels on the native pool. Their machine code goes through the disk cache, so a warm run never imports Numba.

Each gives exactly the result of the NumPy code that it replaces, which serves until compiling has been paid for.
"""

from __future__ import annotations

import inspect
import re
import sys
from array import array
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.buffers import address
from npx._kernels.cpu import bounds, native
from npx._kernels.cpu.pool import pool

Pointer = Any
"""Stands for the first element of a contiguous array."""

# Seconds of NumPy's work that pay for loading LLVM, for starting Numba, and for one more kernel. They are a third
# to a half of the real costs, since the result is kept on disk.
_START_LLVM, _START_NUMBA, _COMPILE = 0.04, 0.3, 0.03
_TASKS_A_THREAD = 8
_spent = 0.0
_name_of = cache(attrgetter("name"))  # NumPy works a dtype's name out in Python each time


class Kernel:
    """A function `f(first, last, *args)` that does the units from `first` up to `last`.

    An array argument arrives as a pointer, and a whole number as an int64.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.tasks: dict[tuple[str, ...], int] = {}
        """The native task for each signature, or 0 if the disk cache lacks it."""
        self.spent = 0.0

    def __call__(self, seconds: float, units: int, elements: int, *args: Any) -> bool:
        """Run `units` of so many `elements` each, and say so; or decline, and NumPy will take about `seconds`."""
        if settings.check_bounds:
            args = *args, bounds.index_limits(args)
        signature = tuple([_name_of(x.dtype) if type(x) is numpy.ndarray else "" for x in args])
        task = self._task(signature, seconds) if settings.fuse != "never" else 0
        if task and units:
            each = max(settings.chunk // max(elements, 1), -(-units // (settings.threads * _TASKS_A_THREAD)))
            words = array("q", [units, each, *[address(x) if type(x) is numpy.ndarray else x for x in args]])
            pool().run(task, words.buffer_info()[0], -(-units // each))
            settings.counts["numba_kernel"] += 1
            if settings.check_bounds and args[-1][0]:
                raise bounds.OutOfBounds(f"the kernel {self.function.__name__}", int(args[-1][0]))
        return bool(task)

    def _task(self, signature: tuple[str, ...], seconds: float) -> int:
        global _spent
        if self.tasks.get(signature):
            return self.tasks[signature]
        _spent += seconds
        self.spent += seconds
        if native.is_busy() and settings.fuse != "always":
            return 0
        paid = settings.fuse == "always" or (
            self.spent >= _COMPILE if "numba" in sys.modules else _spent >= _START_NUMBA
        )
        if paid or (signature not in self.tasks and (native.started() or _spent >= _START_LLVM)):
            origin = _source_of(self.function.__module__), _source_of(__name__), self.function.__name__, *signature
            if settings.check_bounds:
                origin += (_source_of(bounds.__name__),)
            self.tasks[signature] = native.made(origin, lambda: self._render(signature), cached_only=not paid)
        return self.tasks.get(signature, 0)

    def _render(self, signature: tuple[str, ...]) -> str:
        import numba

        types = [numba.types.CPointer(getattr(numba, name)) if name else numba.int64 for name in ("", "", *signature)]
        options = {"error_model": "numpy", "boundscheck": False, "_nrt": False}
        function = bounds.with_checked_indices(self.function) if settings.check_bounds else self.function
        compiled = numba.cfunc(numba.void(*types), **options)(function)
        # A process that loads this from the disk cache has none of Numba's runtime to link to. So the C wrapper,
        # which reports exceptions, is dropped, and the function is called as Numba calls it.
        module = re.sub(r"(?ms)^define [^\n]*@\"?cfunc\..*?^}", "", compiled.inspect_llvm())
        module = re.sub(r"(?m)^define (?:linkonce_odr |internal )?", "define internal ", module)
        if needed := [
            name for name in re.findall(r"(?m)^declare .*?@(\w+)\(", module) if module.count(f"@{name}(") > 1
        ]:
            raise RuntimeError(f"the kernel {self.function.__name__} may not call {needed}")
        lines = [
            f"define i64 {native.ENTRY}(ptr %job, i64 %task) {{",
            *(
                f"%at{k} = getelementptr i64, ptr %job, i64 {k}\n%word{k} = load {'ptr' if name else 'i64'}, ptr %at{k}"
                for k, name in enumerate(("", "", *signature))
            ),
            "%first = mul i64 %task, %word1",
            "%end = add i64 %first, %word1",
            "%over = icmp sgt i64 %end, %word0",
            "%last = select i1 %over, i64 %word0, i64 %end",
            "%result = alloca ptr\n%error = alloca ptr",
            f'call i32 @"{compiled.native_name.removeprefix("cfunc.")}"(ptr %result, ptr %error, i64 %first, i64 %last'
            + "".join(f", {'ptr' if name else 'i64'} %word{k}" for k, name in enumerate(signature, 2))
            + ")\nret i64 0\n}",
        ]
        return module + "\n".join(lines)


@cache
def _source_of(module: str) -> str:
    return inspect.getsource(sys.modules[module])


def is_plain(*buffers: numpy.ndarray) -> bool:
    """Whether a pointer can stand for each."""
    return all(x.flags.c_contiguous and x.flags.aligned and x.dtype.isnative for x in buffers)
