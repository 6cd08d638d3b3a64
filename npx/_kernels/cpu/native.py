"""Turns LLVM IR into callable machine code, through the disk cache."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from npx._kernels import cache, settings
from npx._kernels.interrupts import uninterrupted

ENTRY = "@npx_entry"
"""What a module calls the one function that it exports."""

_INLINING = 30
"""LLVM's usual threshold takes a third longer to compile."""

MAX_KERNELS = 1024
"""Machine code is never unloaded, so no more chains are compiled once a process holds this many kernels."""


class Target:
    """The CPU that code is generated for: the host's, unless `NPX_CPU` names another, such as `generic`."""

    def __init__(self) -> None:
        import llvmlite
        from llvmlite import binding

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        self.llvm = binding
        self.triple = binding.get_process_triple()
        self.cpu = os.environ.get("NPX_CPU") or binding.get_host_cpu_name()
        self.features = "" if os.environ.get("NPX_CPU") else _host_features(binding)
        if os.environ.get("NPX_CPU") and self.triple.startswith("x86_64"):
            _check_x86_name(binding, self.triple, self.cpu)
        has = set(self.features.split(","))
        self.vector_bytes = 64 if "+avx512f" in has else 32 if "+avx2" in has else 16
        self.fast_fma = "+fma" in has or self.triple.startswith(("aarch64", "arm64", "powerpc64"))
        self.identity = f"{llvmlite.__version__} {self.triple} {self.cpu} {self.features}"
        self.machine = self._machine()
        self.engine = binding.create_mcjit_compiler(binding.parse_assembly(""), self._machine())
        # Pool threads run this code until the process ends, so it must outlive the interpreter's objects.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.engine))
        self.engine.detach = self.engine.close = lambda: None

    def _machine(self) -> Any:
        # Numba's choices: the JIT loader on x86 cannot relocate position-independent code.
        reloc = "static" if self.triple.startswith("x86") else "pic" if "powerpc" in self.triple else "default"
        return self.llvm.Target.from_triple(self.triple).create_target_machine(
            self.cpu, self.features, opt=2, reloc=reloc, codemodel="jitdefault", jit=True
        )

    def object_code(self, source: str, optimize: bool) -> bytes:
        # The global context would keep each module's constants and types for ever. The module is closed here, since
        # the garbage collector could free it after its context.
        with self.llvm.create_context() as context, self.llvm.parse_assembly(source, context) as module:
            module.triple, module.data_layout = self.triple, str(self.machine.target_data)
            module.verify()
            if optimize:
                tuning = self.llvm.create_pipeline_tuning_options(speed_level=1)
                # These loops are over a few axes, or have vectors already. Widening them only takes time.
                tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
                tuning.inlining_threshold = _INLINING
                passes = self.llvm.create_pass_builder(self.machine, tuning)
                passes.getModulePassManager().run(module, passes)
            return self.machine.emit_object(module)

    def link(self, code: bytes, name: str) -> int:
        self.engine.add_object_file(self.llvm.ObjectFileRef.from_data(code))
        self.engine.finalize_object()
        return self.engine.get_function_address(name)


def _check_x86_name(binding: Any, triple: str, cpu: str) -> None:
    """LLVM takes a name that it does not know for a CPU with no features, and ends the process on compiling for it.

    It has no list to ask, but only such a CPU needs a library for a 64-bit atomic.
    """
    probe = binding.parse_assembly("define void @f(ptr %p) { store atomic i64 0, ptr %p seq_cst, align 8\nret void }")
    if "__atomic" in binding.Target.from_triple(triple).create_target_machine(cpu, "+64bit").emit_assembly(probe):
        raise ValueError(f"NPX_CPU is {cpu!r}; expected one of LLVM's names of a CPU, such as 'generic' or 'haswell'")


def _host_features(binding: Any) -> str:
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot probe every platform
        return ""


lock = threading.RLock()
_target: Target | None = None
_background: threading.Thread | None = None
_linked: dict[str, int] = {}


def started() -> bool:
    return _target is not None


def in_background(work: Callable[[], None]) -> None:
    """Compile on another thread. With none to be had, nothing is compiled."""
    global _background
    _background = threading.Thread(target=work, name="npx compiler")
    with suppress(RuntimeError):
        _background.start()


def is_busy() -> bool:
    """Whether a kernel that is asked for now would have to wait its turn."""
    return _background is not None and _background.is_alive()


def is_full() -> bool:
    return len(_linked) >= MAX_KERNELS


def target() -> Target:
    return _target or uninterrupted(_start)


def _start() -> Target:
    global _target
    with lock:
        _target = _target or Target()
        return _target


def function(source: str, *, optimize: bool = False, cached_only: bool = False) -> int:
    """The address of the module's `ENTRY`; 0 if `cached_only` and it would have to be compiled."""
    return made([source], lambda: source, optimize=optimize, cached_only=cached_only)


def made(origin: Sequence[str], render: Callable[[], str], *, optimize: bool = False, cached_only: bool = False) -> int:
    """As `function`, for a module that is costly to write. `origin` is all that `render()` depends on."""
    host = target()
    key = cache.digest(host.identity, *origin)
    # Ctrl-C inside llvmlite or Numba can leave a lock held, or a module half imported.
    return _linked.get(key) or uninterrupted(lambda: _link(host, key, render, optimize, cached_only))


def _link(host: Target, key: str, render: Callable[[], str], optimize: bool, cached_only: bool) -> int:
    with lock:
        if key not in _linked:
            name = f"npx_{key}"
            code = cache.load(key)
            if code is not None:
                settings.counts["loaded"] += 1
            elif cached_only:
                return 0
            else:
                code = host.object_code(render().replace(ENTRY, f"@{name}"), optimize)
                settings.counts["compiled"] += 1
                cache.store(key, code)
            _linked[key] = host.link(code, name)
        return _linked[key]


if hasattr(os, "register_at_fork"):
    # A child must not inherit LLVM in the middle of another thread's compilation.
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
