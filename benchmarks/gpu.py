"""npx beside plain CuPy and a device-to-device copy, on gpu:0. Run it with `make bench-gpu`."""

from __future__ import annotations

import sys

import numpy

import npx
from benchmarks.harness import Case, check, measure, report
from npx import np


def chain(xp, a, b):
    return (a * b + 2.0) * (a - b) / (1.0 + a * a)


def stencil(xp, a, b):
    b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
    return b


def reduction(xp, a, b):
    return xp.sum(xp.exp(-a * a) * xp.sin(9 * b))


def gradient(xp, a, b):
    """Of `reduction` with respect to `a`. CuPy has no gradients, so it gets the derivative written out."""
    if xp is np:
        return npx.grad(lambda a: reduction(np, a, b))(a)
    return -2 * a * xp.exp(-a * a) * xp.sin(9 * b)


WORK = [
    # The number is that of the arrays that must be read or written at the least, or 0 for work too small to tell.
    ("7-operation chain", chain, 3),
    ("five-point stencil into a slice", stencil, 2),
    ("sum(exp(-a*a) * sin(9*b))", reduction, 2),
    ("its gradient (CuPy: by hand)", gradient, 3),
    ("a + a, 16 elements", lambda xp, a, b: a + a, 0),
]


class Finished:
    """A result of CuPy's, waited for as the harness waits for npx's, and downloaded only to be checked."""

    def __init__(self, value):
        self.value = value
        value.device.synchronize()

    def __array__(self, dtype=None, copy=None):
        return self.value.get()


def case(cupy, name, program, passes, side, dtype):
    data = numpy.random.default_rng(0).random((2, side, side) if passes else (2, 4, 4), dtype)
    ours, theirs = [np.array(x, device="gpu:0") for x in data], [cupy.array(x) for x in data]
    contenders = {"cupy": lambda: Finished(program(cupy, *theirs)), "npx": lambda: program(np, *ours)}
    made = Case(f"{name}, {dtype}", contenders, rtol=200 * numpy.finfo(dtype).eps, moved=passes * data[0].nbytes)
    check(made, "npx", contenders["npx"](), [program(numpy, *data.astype("float64"))])
    return made


def copy_bandwidth(cupy, side, **options):
    """The bytes that a device-to-device copy reads and writes in a second."""
    source, target = cupy.ones((side, side)), cupy.empty((side, side))

    def copy():
        target.data.copy_from_device_async(source.data, source.nbytes)
        return Finished(target)

    return 2 * source.nbytes / measure(Case("copy", {"cupy": copy}), **options).seconds["cupy"]


def main(side=6000, **options):
    if not npx.num_gpus():
        return "No GPU was found, or CuPy is not installed, so nothing was timed. See docs/gpu.md."
    import cupy

    capability, total = npx.get_cuda_compute_capability("gpu:0"), npx.gpu_memory_info()[1]
    bandwidth = copy_bandwidth(cupy, side, **options)
    print(f"gpu:0 has compute capability {capability} and {total / 2**30:.0f} GiB; CuPy {cupy.__version__}.")
    print(f"Arrays are {side} x {side}. A copy moves {bandwidth / 1e9:.0f} GB/s.\n")
    report((case(cupy, *work, side, dtype) for work in WORK for dtype in ("float32", "float64")), bandwidth, **options)
    return None


if __name__ == "__main__":
    sys.exit(main())
