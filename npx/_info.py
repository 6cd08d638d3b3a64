"""`python -m npx info`. It is wanted most when something is broken, so no part's failure stops the rest."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import platform
import textwrap
from collections.abc import Callable, Iterator

import numpy

import npx
from npx._kernels import cache, settings
from npx._kernels.cpu import native
from npx._kernels.cuda import runtime

Rows = Iterator[tuple[str, str]]
_MIB = 1 << 20


def text() -> str:
    parts: dict[str, Callable[[], Rows]] = {
        "Versions": _versions,
        "CPU": _cpu,
        "GPUs": _gpus,
        "Kernel cache": _cache,
        "Environment": _environment,
    }
    lines = []
    for title, part in parts.items():
        lines.append(title)
        try:
            for name, value in part():
                lines.append(f"  {name:<15} {value}".rstrip().replace("\n", "\n" + " " * 18))
        except Exception as error:
            lines.append(f"  {'failed':<15} {type(error).__name__}: {error}")
    return "\n".join(lines)


def _installed(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _versions() -> Rows:
    yield "npx", f"{npx.__version__} in {os.path.dirname(npx.__file__)}"
    yield "Python", f"{platform.python_version()} ({platform.python_implementation()}) on {platform.platform()}"
    yield "NumPy", numpy.__version__
    for name in ("Numba", "llvmlite", "SciPy"):
        yield name, _installed(name.lower())
    # Each CUDA version has a distribution of its own, and two of them at once break each other.
    names = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
    found = [f"{version} ({name})" for name in names if (version := _installed(name))[0].isdigit()]
    yield "CuPy", ", ".join(found) or "not installed"
    blas = numpy.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    yield "BLAS", f"{blas.get('name', 'unknown')} {blas.get('version', '')}"


def _cpu() -> Rows:
    yield "threads", f"{settings.threads}, on {os.cpu_count() or 'an unknown number of'} logical cores"
    yield "model", _model()
    target = native.target()
    yield "kernels for", f"{target.cpu} ({target.triple}), with vectors of {8 * target.vector_bytes} bits"
    features = sorted(name[1:] for name in target.features.split(",") if name.startswith("+"))
    yield "features", textwrap.fill(" ".join(features), 96) or f"those that LLVM assumes of {target.cpu}"


def _model() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", errors="replace") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _gpus() -> Rows:
    yield "default device", npx.current_device()._name
    try:
        cuda = runtime.cupy().cuda.runtime
    except Exception as error:  # a broken CUDA installation fails in many ways
        yield "none", textwrap.fill(str(error) or type(error).__name__, 96)
        return
    for k in range(cuda.getDeviceCount()):
        (free, total), capability = runtime.memory_info(k), runtime.compute_capability(k)
        name = os.fsdecode(cuda.getDeviceProperties(k)["name"])
        yield f"gpu:{k}", f"{name}, sm_{capability}, {free // _MIB:,} of {total // _MIB:,} MiB free"


def _cache() -> Rows:
    yield "folder", cache.folder()
    yield "limit", f"{cache.MAX_BYTES / _MIB:g} MiB"
    if (refusal := cache.refusal()) is not None:
        yield "state", f"not used: {refusal}"
        return
    nearest = os.path.abspath(cache.folder())
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        yield "state", f"not used: {nearest} is not a folder"
        return
    sizes = []
    with contextlib.suppress(FileNotFoundError), os.scandir(cache.folder()) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # another process may have just evicted it
                sizes += [entry.stat().st_size] if entry.name.endswith(cache._SUFFIX) else []
    yield "size", f"{sum(sizes) / _MIB:.1f} MiB in {len(sizes):,} entries"
    problem = _write_problem(nearest)
    yield "state", "in use" if problem is None else f"no new kernel can be stored in {nearest}: {problem}"


def _write_problem(folder: str) -> str | None:
    """Only a real write shows a full disk or a read-only mount."""
    import tempfile

    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        return error.strerror
    return None


def _environment() -> Rows:
    names = sorted(name for name in os.environ if name.startswith("NPX_"))
    yield from ((name, ascii(os.environ[name])) for name in names)
    if not names:
        yield "no NPX_* variable is set", ""
