"""The settings at which random programs run. A seed decides both the mode and the program."""

import faulthandler
import traceback
from contextlib import contextmanager
from random import Random

import numpy

import npx
from npx import np
from npx._core import flat
from npx._core.compiled import install
from npx._kernels.cpu import native
from tests.core import programs
from tests.stress import wide_programs
from tests.support import assert_same, forced_kernels, tuned

_RECYCLED_BYTES = 128 << 20
_HUNG_SECONDS = 600


@contextmanager
def native_twins():
    install.install()
    try:
        yield
    finally:
        install.install(on=False)


def forced(seed, random):
    """Small arrays, all of them through kernels."""
    choices = {"chunk": [1, 2, 7, 64], "block": [2, 8, 100, 1024], "threads": [1, 2, 3], "max_steps": [3, 48, 48]}
    with forced_kernels(**{name: random.choice(values) for name, values in choices.items()}):
        wide_programs.check(seed, random.choice([1, 7, 40, 130, 700, 5000]))


def mid_sized(seed, random):
    """What a user's program meets: the usual thresholds, the native twins and recycled buffers."""
    with native_twins(), tuned(max_recycled_bytes=_RECYCLED_BYTES, fuse=random.choice(["auto", "always"])):
        wide_programs.check(seed, random.choice([32_768, 40_000, 70_000, 140_000, 270_000, 800_000]))


def small(seed, random):
    """The native twins, with some arrays on each side of the threshold."""
    with native_twins(), tuned(large=random.choice([20, 32_768, 32_768])):
        wide_programs.check(seed, random.choice([1, 5, 30, 200]))


def differentiated(seed, random):
    """Programs with exported memory have NumPy's bits, and fusion changes no bit of their gradients."""
    steps = [(random.choice(programs.ACTIONS), *random.choices(range(22), k=4)) for _ in range(random.randint(4, 14))]
    with forced_kernels():
        results = programs.run(np, steps, programs.inputs(), False)
        for got, want in zip(results, programs.run(numpy, steps, programs.inputs(), False), strict=True):
            assert_same(got, want)
    gradients = []
    for fuse in "always", "never":
        with forced_kernels(fuse=fuse):
            start = np.array(numpy.stack(programs.inputs()))
            gradients.append(npx.grad(lambda x: programs.loss(np, steps, x))(start).asnumpy())
    assert_same(*gradients)


MODES = [forced, small, forced, mid_sized, forced, small, differentiated, small]


def mode_of(seed):
    return MODES[seed % len(MODES)]


def run(seed):
    mode_of(seed)(seed, Random(f"mode {seed}"))


def trial(seed, known):
    """For a process of its own. Gives any failure, and the keys of the machine code beyond the `known` first."""
    flat.calls_left = -1  # each mode decides on the native twins
    faulthandler.enable()
    faulthandler.dump_traceback_later(_HUNG_SECONDS, exit=True)
    failure = None
    try:
        run(seed)
    except Exception:
        failure = traceback.format_exc(-4)
    faulthandler.cancel_dump_traceback_later()
    return failure, list(native._linked)[known:]
