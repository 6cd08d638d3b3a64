"""Runs Python on a real GPU: `on_gpu.py VENV test|bench PYTHON_ARGUMENTS...`. Needs only the standard library.

It uses the first interpreter that already has what is needed, and so works offline. Otherwise it installs into
VENV-gpu, apart from VENV, because the CuPy that matches the driver may not be the one that `make test-cuda` put there.
"""

from __future__ import annotations

import ctypes
import subprocess
import sys
from pathlib import Path

NEEDS = {"test": "numba, scipy, pytest, xdist, hypothesis, mpmath, markdown_it", "bench": "numba, scipy"}

# The product goes through cuBLAS, and the sum through NVRTC.
PROBE = """
import cupy, npx, {modules}
assert tuple(map(int, cupy.__version__.split(".")[:2])) >= (14, 2)
x = cupy.ones((2, 2))
(x @ x + x).get()
"""


def driver_version() -> int | None:
    """The major CUDA version that the driver supports, or None if it is absent or sees no GPU."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    count, version = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return None
    driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def is_ready(python: str, purpose: str) -> bool:
    probe = [python, "-c", PROBE.format(modules=NEEDS[purpose])]
    return Path(python).exists() and not subprocess.run(probe, capture_output=True).returncode


def main(venv: str, purpose: str, *arguments: str) -> int | str:
    version = driver_version()
    if version is None:
        return "No NVIDIA GPU was found (check `nvidia-smi`), so nothing was run. `make test-cuda` needs none."
    if version < 12:
        return f"The NVIDIA driver supports CUDA {version}, and npx needs 12 or later; update the driver."
    own = f"{venv}-gpu/bin/python"
    python = next((p for p in (own, f"{venv}/bin/python", sys.executable) if is_ready(p, purpose)), None)
    if python is None:
        python, extras = own, f"cuda{min(version, 13)}" + (",test" if purpose == "test" else "")
        print(f"Installing npx-array[{extras}] into {venv}-gpu", flush=True)
        install = [own, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"]
        for command in ([sys.executable, "-m", "venv", f"{venv}-gpu"], install):
            if subprocess.run(command).returncode:
                return f"Installing failed. Offline, set BASE_PYTHON to a Python with CuPy 14.2, {NEEDS[purpose]}."
    return subprocess.run([python, *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
