"""`make soak`: a long loop whose shapes, dtypes and expressions never repeat. Every round is checked against NumPy.

It fails unless resident memory is flat over the second half, and the disk cache stays within its limit. The first half
is for filling every bounded cache, so chains are compiled at first sight and the disk cache is made small.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from itertools import count

import numpy

import npx
from npx import autograd, np, optimizer
from npx._kernels import cache, settings
from npx._kernels.cpu import budget, native
from tests.faults.support import resident_mb
from tests.support import assert_same

CACHE_BYTES = 1 << 20
ALLOWED_GROWTH_MB = 10
FULL_MINUTES = 20
ROUNDS_TO_FILL = 3000
"""About as many as fill the tables of plans. Memory grows until then."""

STEPS = [
    lambda xp, a, b: a + b,
    lambda xp, a, b: a - b,
    lambda xp, a, b: a * b,
    lambda xp, a, b: a * 3 - b,
    lambda xp, a, b: abs(a) + b,
    lambda xp, a, b: a / (abs(b) + 1),
    lambda xp, a, b: xp.maximum(a, b),
    lambda xp, a, b: xp.where(a > b, b, -a),
]


def expression(rng):
    shape = tuple(rng.integers(190, 330, 2))
    dtypes = rng.choice(["float64", "float32", "int64", "int16"], 3)
    given = [rng.uniform(-3, 3, own).astype(dtype) for own, dtype in zip([shape, shape, shape[1:]], dtypes)]
    given[1] = numpy.asarray(given[1], order=rng.choice(["C", "F"]))
    steps = [(STEPS[rng.integers(len(STEPS))], rng.integers(3)) for _ in range(rng.integers(2, 7))]

    def evaluate(xp):
        arrays = [xp.array(x) for x in given]
        value = arrays[0]
        for step, k in steps:
            value = step(xp, value, arrays[k])
        return value

    assert_same(evaluate(np), evaluate(numpy))


def simulation(rng):
    start = rng.random(rng.integers(8, 400, 2)).astype(rng.choice(["float64", "float32"]))
    rate = float(rng.uniform(0.05, 0.2))

    def diffuse(xp):
        u = xp.array(start)
        for _ in range(4):
            u[1:-1, 1:-1] += rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
            u[0] = u[-2]
        return u, u.max(0), xp.sort(u, 1), u[u > 0.5], xp.searchsorted(xp.linspace(0, 1, len(u)), u)

    for got, want in zip(diffuse(np), diffuse(numpy)):
        assert_same(got, want)


def training(rng):
    rows, inputs, hidden, classes = rng.integers([2, 2, 2, 2], [500, 40, 200, 12])
    dtype = rng.choice(["float64", "float32"])
    x, labels = rng.normal(size=(rows, inputs)).astype(dtype), numpy.eye(classes, dtype=dtype)
    labels = labels[rng.integers(classes, size=rows)]
    weights = [np.array(rng.normal(0, 0.1, shape), dtype) for shape in [(inputs, hidden), (hidden, classes)]]
    for w in weights:
        w.attach_grad()
    adam = optimizer.Adam(weights, lr=float(rng.uniform(1e-3, 1e-2)))
    for _ in range(3):
        with autograd.record():
            loss = -(npx.log_softmax(np.tanh(np.array(x) @ weights[0]) @ weights[1]) * np.array(labels)).sum() / rows
        loss.backward()
        first, second = (w.asnumpy() for w in weights)
        h = numpy.tanh(x @ first)
        p = numpy.exp(h @ second)
        error = (p / p.sum(1, keepdims=True) - labels) / int(rows)
        assert_same(weights[0].grad, x.T @ (error @ second.T * (1 - h * h)), 1e-3, 1e-5)
        assert_same(weights[1].grad, h.T @ error, 1e-3, 1e-5)
        adam.step()


def adjoint(rng):
    """A loop of short in-place writes, differentiated. It is linear, so its gradient is the loop run backwards."""
    x, decay = rng.normal(size=(rng.integers(2, 12), rng.integers(1, 2000))), float(rng.uniform(0.1, 0.9))

    def filtered(x):
        y = np.zeros_like(x)
        for t in range(1, len(x)):
            y[t] = decay * y[t - 1] + x[t]
        return y[-1].sum()

    want = numpy.ones_like(x) * decay ** numpy.arange(len(x))[::-1, None]
    want[0] = 0
    assert_same(npx.grad(filtered)(np.array(x)), want, 1e-12)


def soak(seconds, seed):
    """Gives the number of rounds, the resident megabytes in each tenth of the time, and the cache's largest size."""
    rng, began, tenths, largest = numpy.random.default_rng(seed), time.monotonic(), [[] for _ in range(10)], 0
    for rounds in count():
        tenth = int(10 * (time.monotonic() - began) / seconds)
        if tenth >= 10:
            return rounds, tenths, largest
        for work in (expression, simulation, training, adjoint):
            work(rng)
            largest = max(largest, sum(entry.stat().st_size for entry in os.scandir(cache.folder())))
        tenths[tenth].append(resident_mb())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=FULL_MINUTES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cache.MAX_BYTES = CACHE_BYTES
    # A short run gets a lower cap on kernels, so that it too reaches the cap early in its first half.
    native.MAX_KERNELS = max(int(native.MAX_KERNELS * min(options.minutes / FULL_MINUTES, 1) ** 2), 300)
    budget._COMPILE = budget._COMPILE_A_STEP = 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NPX_CACHE_DIR"] = folder
        rounds, tenths, largest = soak(60 * options.minutes, options.seed)
        evicted = settings.counts["compiled"] - len(os.listdir(folder))
    if not all(tenths[5:]):
        sys.exit("too short a run to measure")
    resident = [statistics.median(tenth or [0]) for tenth in tenths]
    growth = statistics.mean(resident[8:]) - statistics.mean(resident[5:7])
    print(f"{rounds:,} rounds in {options.minutes:g} minutes, all as NumPy's")
    print(f"kernels: {settings.counts['compiled']:,} compiled (cap {native.MAX_KERNELS:,}), {evicted:,} evicted")
    print(f"disk cache: at most {largest:,} of {CACHE_BYTES:,} bytes")
    print("resident MB by tenth of the run:", *(f"{mb:.0f}" for mb in resident))
    print(f"growth over the second half: {growth:+.1f} MB (at most {ALLOWED_GROWTH_MB} allowed)")
    faults = {
        "memory grew": growth > ALLOWED_GROWTH_MB,
        "the first half did not fill the tables, so run for longer": sum(map(len, tenths[:5])) < ROUNDS_TO_FILL,
        "the cache passed its limit": largest > CACHE_BYTES,
        "nothing was evicted, so run for longer": evicted <= 0,
    }
    if any(faults.values()):
        sys.exit("FAILED: " + "; ".join(fault for fault, found in faults.items() if found))


if __name__ == "__main__":
    main()
