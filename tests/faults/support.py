"""For tests of the faults that array and autograd libraries are known to develop.

Forward results must equal NumPy's. Gradients must equal the analytic value; at a kink, the value on which
PyTorch and JAX agree.
"""

import math
import os
import signal
import subprocess
import sys
import textwrap

import numpy
import pytest

import npx
from npx import np
from tests.support import assert_same as same

N = 2_000_003  # large enough for threaded and fused kernels; splits unevenly
INF, NAN = math.inf, math.nan


def noise(shape=N, dtype="float64", seed=1):
    return numpy.random.default_rng(seed).uniform(-1, 1, shape).astype(dtype)


def like_numpy(f, *inputs, rtol=0):
    """Run f(module, *arrays) with NumPy and with npx, each on its own copies."""
    want = f(numpy, *[a.copy() for a in inputs])
    got = f(np, *[np.array(a) for a in inputs])
    if not isinstance(want, tuple):
        got, want = (got,), (want,)
    for g, w in zip(got, want, strict=True):
        same(g, w, rtol)


def close(got, want):
    got, want = numpy.asarray(got), numpy.asarray(want, dtype="float64")
    assert got.shape == want.shape
    assert got.dtype.kind == "f"
    numpy.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-7)


def check_grad(f, at, want):
    close(npx.grad(f)(np.array(at, dtype="float64")), want)


def check_hessian(f, at, want):
    close(npx.hessian(f)(np.array(at, dtype="float64")), want)


def resident_mb():
    if not sys.platform.startswith("linux"):
        pytest.skip("resident memory is only measured on Linux")
    with open("/proc/self/statm") as f:
        return int(f.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def run_python(code, **env):
    """Run code in a new interpreter; a hang, a crash or an exception fails."""
    source = f"import numpy, npx\nfrom npx import autograd, np\nN = {N}\n"
    source += "npx._kernels.settings.eager_bytes = 0\n"  # as in `conftest.py`
    source += textwrap.dedent(code) + "\nprint('finished')\n"
    with subprocess.Popen(
        [sys.executable, "-c", source],
        env={**os.environ, **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as child:
        try:
            output, _ = child.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            if hasattr(os, "killpg"):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            pytest.fail("the interpreter hung")
    assert child.returncode == 0 and "finished" in output, output[-2000:]


def caches_under(folder):
    """Environment in which every cache lives under folder, none in the package."""
    names = {"HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "NUMBA_CACHE_DIR"}
    names |= {k for k in os.environ if k.startswith("NPX_") and k.endswith("_DIR")}
    env = dict.fromkeys(names, str(folder))
    env["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator,UserWideCacheLocator"
    return env


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
