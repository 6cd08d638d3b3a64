"""Work that a fault may cut short anywhere.

Each takes NumPy values and gives `(attempt, check)`. `check` must pass whether or not `attempt` got to its end.
"""

import numpy

import npx
from npx import autograd, np
from npx._core import loans, tape
from tests.support import assert_same

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def assert_at_rest():
    assert not tape.open_recordings and not loans.by_thread
    assert tape.mode.get() is None and not autograd.is_training()


@scenario
def fused(a):
    x = np.array(a)
    held = x * 2
    y = held * x + 1

    def check():
        assert_same(y, a * 2 * a + 1)
        assert_same(held, a * 2)

    return y.wait_to_read, check


@scenario
def reduced(a):
    x = np.array(a)
    held = x * 2

    def check():
        assert_same((held - x).max(), a.max())
        assert_same(held, a * 2)

    return lambda: (held - x).sum(), check


@scenario
def in_place(a):
    x = np.array(a)
    x.wait_to_read()
    reader, held = x - 1, x * 2

    def attempt():
        np.add(x, held * 3, out=x)

    def check():
        assert_same(x, a if numpy.array_equal(x.asnumpy(), a) else a + a * 2 * 3)
        assert_same(reader, a - 1)
        assert_same(held, a * 2)

    return attempt, check


@scenario
def shifted(a):
    """The value overlaps its target, so it is computed into scratch memory first."""
    x, want = np.array(a), a.copy()
    x.wait_to_read()
    want[1:] = a[:-1] * 2 + a[1:]

    def attempt():
        x[1:] = x[:-1] * 2 + x[1:]

    return attempt, lambda: assert_same(x, a if numpy.array_equal(x.asnumpy(), a) else want)


@scenario
def barrier_copy(a):
    w, x = np.ones(a.shape), np.array(a)
    w.attach_grad()
    with autograd.record():
        y = (w * x).sum()

    def attempt():
        x[...] = 0

    def check():
        attempt()
        y.backward()
        assert_same(w.grad, a)

    return attempt, check


@scenario
def numba_kernel(a):
    edges = numpy.linspace(-1, 1, 9)
    x, bins = np.array(a), np.array(edges)
    return lambda: np.searchsorted(bins, x), lambda: assert_same(np.searchsorted(bins, x), edges.searchsorted(a))


@scenario
def worker_threads(a):
    a = a.reshape(8, -1)
    x = np.array(a)

    def check():
        assert_same(x, a)
        assert_same(np.sort(x), numpy.sort(a))

    return lambda: np.sort(x), check


def _loss(x):
    u = x * x
    u[1:] += x[1:]
    return (u * 3).sum()


def _slope(a):
    return 6 * a + 3 * (numpy.arange(a.size) > 0)


@scenario
def gradient(a):
    x = np.array(a)
    return lambda: npx.grad(_loss)(x), lambda: assert_same(npx.grad(_loss)(x), _slope(a), 1e-12, 1e-12)


@scenario
def backward(a):
    x = np.array(a)
    x.attach_grad()
    with autograd.record():
        y = _loss(x)

    def check():
        try:
            y.backward()
        except RuntimeError as error:
            assert "an earlier backward pass has freed" in str(error)
        else:
            assert_same(x.grad, _slope(a), 1e-12, 1e-12)

    return y.backward, check


@scenario
def recording(a):
    x = np.array(a)
    x.attach_grad()

    def attempt():
        with autograd.record():
            y = _loss(x)
            with autograd.pause():
                y * 2
        return y

    def check():
        attempt().backward()
        assert_same(x.grad, _slope(a), 1e-12, 1e-12)

    return attempt, check
