"""Ctrl-C leaves right answers or a clear error, wherever it strikes."""

import os
import signal
import sys
import threading
import time
from contextlib import ExitStack

import numpy
import pytest

import npx
from npx import autograd, np
from npx._kernels.cpu import workers
from tests.faults.scenarios import SCENARIOS, assert_at_rest
from tests.faults.support import noise, run_python
from tests.support import assert_same, forced_kernels, tuned

# Python reports, and drops, an interrupt that strikes in a finaliser.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(autouse=True)
def default_handler():
    """A shell starts background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def interrupted(attempt, at):
    """Send SIGINT at one of the places where Python handles signals: entering a function, or leaving a built-in.

    Gives the exception, whose traceback keeps the frames alive as a prompt's would, and the places passed.
    """
    places = 0

    def watch(frame, event, arg):
        nonlocal places
        if event in ("call", "c_return"):
            places += 1
            if places == at:
                signal.raise_signal(signal.SIGINT)

    try:
        sys.setprofile(watch)
        attempt()
    except KeyboardInterrupt as error:
        return error, places
    finally:
        sys.setprofile(None)
    return None, places


def sweep(make, most):
    """Strike at `most` places, evenly spread, or with EVERY_INTERRUPT set, at all."""
    errors = numpy.geterr(), numpy.geterrcall()
    places = min(interrupted(make()[0], 0)[1] for _ in range(4))  # some runs compile, or tidy up
    sent = struck = 0
    chosen = range(1, places + 1, 1 if os.environ.get("EVERY_INTERRUPT") else -(-places // most))
    for at in chosen:
        attempt, check = make()
        error, passed = interrupted(attempt, at)
        sent += passed >= at  # a run is shorter when other threads take more of its work
        struck += error is not None
        assert_at_rest()
        assert (numpy.geterr(), numpy.geterrcall()) == errors
        check()
    assert struck > 0.8 * sent > 0


@pytest.mark.parametrize("fuse", ["always", "never"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_an_interrupt_anywhere(name, fuse):
    with forced_kernels(fuse=fuse):
        sweep(lambda: SCENARIOS[name](noise(64)), 60)


@pytest.mark.parametrize("name", ["gradient", "recording"])
def test_no_interrupt_leaves_a_recording_open(name):
    sweep(lambda: SCENARIOS[name](noise(4)), 10_000)


def test_an_interrupt_that_is_caught_while_recording_does_not_pause_it():
    x = np.array([1.0, 2.0])
    x.attach_grad()

    def attempt():
        u = np.cumsum(x)
        u += np.argsort(x)
        u += npx.softmax(x).detach()

    with autograd.record():
        attempt()
        for at in range(1, interrupted(attempt, 0)[1]):
            interrupted(attempt, at)
            assert autograd.is_recording()


def test_a_block_still_serves_as_a_decorator_and_on_an_exit_stack():
    @autograd.record()
    def nested(depth):
        return autograd.is_recording() and (not depth or nested(depth - 1))

    assert nested(2) and nested(0)
    with ExitStack() as stack:
        stack.enter_context(block := autograd.record())
        assert hasattr(block, "__exit__") and autograd.is_recording()
    assert_at_rest()


def test_no_worker_is_still_running_after_an_interrupt():
    running = set()

    def work(item):
        if threading.current_thread() is threading.main_thread():
            while not running and time.monotonic() < deadline:
                time.sleep(0.001)
        else:
            running.add(item)
            time.sleep(0.01)
            running.remove(item)

    with tuned(threads=2):
        for at in range(1, 45):
            deadline = time.monotonic() + 0.01
            interrupted(lambda: workers.share(work, range(2)), at)
            assert not running
        assert_same(workers.share(abs, [-1, -2, -3]), [1, 2, 3])


def test_an_interrupt_while_compiling_comes_when_that_is_over(tmp_path):
    run_python(
        """
        import signal, sys, threading
        from npx._kernels import settings
        settings.fuse = "always"
        a = numpy.linspace(0, 1, 100_000)
        x = np.array(a)

        def strike_in(package, attempt, number=signal.SIGINT):
            signal.signal(number, signal.default_int_handler)
            def watch(frame, event, arg):
                if event == "call" and frame.f_globals.get("__name__", "").startswith(package):
                    sys.setprofile(None)
                    signal.raise_signal(number)
            sys.setprofile(watch)
            try:
                attempt()
            except KeyboardInterrupt:
                return
            raise AssertionError("the interrupt was lost")

        y = x * 2 + 1
        strike_in("llvmlite.binding.ffi", y.wait_to_read)
        strike_in("llvmlite.binding.executionengine", y.wait_to_read)
        assert (y.asnumpy() == a * 2 + 1).all()
        strike_in("numba.core.typing", lambda: np.searchsorted(x, x), signal.SIGTERM)
        compiled = settings.counts["compiled"]
        assert (np.searchsorted(x, x).asnumpy() == a.searchsorted(a)).all()
        assert settings.counts["numba_kernel"] and settings.counts["compiled"] == compiled
        # A lock left held would stop any other thread from compiling.
        other = threading.Thread(target=(x / 3 - x).wait_to_read)
        other.start()
        other.join()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        """,
        NPX_CACHE_DIR=str(tmp_path),
    )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_signal_in_the_middle_of_a_native_kernel():
    a = noise()
    x, step = np.zeros(a.shape), np.array(a)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with tuned(fuse="always", threads=2):
            for k in range(12):
                x[...] = 0
                with pytest.raises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, 0.002 + k * 0.001)
                    for _ in range(10_000):
                        np.subtract(step, x, out=x)
                assert_same(x, a if x[0] else 0 * a)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
