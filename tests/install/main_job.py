"""What an installation must be able to do. Prints where npx is and what was compiled, as JSON.

It needs only npx and its dependencies, so it also checks a new platform: `python tests/install/main_job.py`.
"""

import json
import tempfile
from pathlib import Path

import numpy
from numpy.testing import assert_allclose, assert_array_equal

import npx
from npx import autograd, np
from npx._core.compiled import install
from npx._kernels import settings

rng = numpy.random.default_rng(0)
A, B = rng.standard_normal((2, 1000, 1000))


def fused_chains():
    a, b = np.array(A), np.array(B)
    assert_array_equal((2 * a + b * b - a / 3).asnumpy(), 2 * A + B * B - A / 3)
    assert_array_equal(((a + 1) % 0.7).asnumpy(), (A + 1) % 0.7)
    assert_allclose((np.exp(-a * a) * np.sin(b)).asnumpy(), numpy.exp(-A * A) * numpy.sin(B), rtol=1e-14)
    assert_allclose(((a - b) ** 2).sum(axis=0).asnumpy(), ((A - B) ** 2).sum(axis=0), rtol=1e-13)
    a[1:-1] = 0.5 * (a[2:] + a[:-2])
    assert_array_equal(a[1:-1].asnumpy(), 0.5 * (A[2:] + A[:-2]))


def numba_kernels():
    assert_array_equal(np.cumsum(np.array(A), axis=1).asnumpy(), numpy.cumsum(A, axis=1))


def gradient():
    x = np.array(A[:100].ravel())
    x.attach_grad()
    with autograd.record():
        u = np.zeros_like(x)
        u[1:] += np.sin(x[:-1])
        y = (u * u).sum()
    y.backward()
    assert_allclose(x.grad.asnumpy(), [*numpy.sin(2 * A[:100].ravel()[:-1]), 0], atol=1e-14)


def operator():
    assert_allclose(npx.softmax(np.array(A)).asnumpy(), numpy.exp(A) / numpy.exp(A).sum(1, keepdims=True), rtol=1e-13)


def training_step():
    weight = np.array([1.0, -2.0])
    npx.optimizer.SGD(weight, lr=0.25).step(npx.grad(lambda w: (w * w).sum())(weight))
    assert weight.tolist() == [0.5, -1.0]


def files():
    with tempfile.TemporaryDirectory() as folder:
        for values in (A, B):
            npx.save(Path(folder, "arrays.npz"), {"x": np.array(values)})
            assert_array_equal(npx.load(Path(folder, "arrays.npz"))["x"].asnumpy(), values)


def native_small_arrays():
    install.install()
    a, small = np.array(A[:3, :3]), A[:3, :3]
    assert_array_equal((a @ a + a[0] * 2 - a[1, 2]).asnumpy(), small @ small + small[0] * 2 - small[1, 2])


if __name__ == "__main__":
    settings.fuse = "always"
    for job in (fused_chains, numba_kernels, gradient, operator, training_step, files, native_small_arrays):
        job()
    print(json.dumps({"package": str(Path(npx.__file__).parent), **settings.counts}))
