"""A backward pass on one thread, and a write to what it saved on another."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

from npx import autograd, np
from npx._core import loans
from npx._core.storage import lock
from tests.faults.support import noise
from tests.support import assert_same


@pytest.mark.parametrize("operation", [np.multiply, np.matmul])
def test_a_write_at_any_moment_of_the_pass_leaves_the_gradient_right(operation, monkeypatch):
    a, stalled, is_lent = noise((30, 30)), threading.Event(), loans.is_lent
    want = a if operation is np.multiply else numpy.ones((30, 30)) @ a.T
    monkeypatch.setattr(loans, "is_lent", lambda storage: is_lent(storage) and not stalled.set())

    def write_at(moment):
        """Lets the writer run until it ends or must wait. Says whether the pass had such a moment."""
        w, x, moments, writes = np.ones((30, 30)), np.array(a), 0, []
        w.attach_grad()
        with autograd.record():
            y = operation(w, x).sum()

        def watch(frame, event, arg):
            nonlocal moments
            moments += not lock._is_owned()
            if moments == moment and not writes:
                stalled.clear()
                writes.append(writer.submit(x.fill, 0))
                writes[0].add_done_callback(lambda _: stalled.set())
                stalled.wait(1)

        sys.setprofile(watch)
        try:
            y.backward()
        finally:
            sys.setprofile(None)
        for write in writes:
            write.result()
            assert not x.any()
        assert_same(w.grad, want, 1e-12, 1e-12)
        return bool(writes)

    with ThreadPoolExecutor(1) as writer:
        moment = 1
        while write_at(moment):
            moment += 3
    assert moment > 100


def test_a_function_may_have_another_thread_write_what_the_pass_has_read():
    a = noise(1000)
    w, x = np.ones(1000), np.array(a)

    class Clearing(autograd.Function):
        def forward(self, value):
            return value

        def backward(self, g):
            writer.submit(x.fill, 0).result(60)
            return g

    w.attach_grad()
    with autograd.record():
        y = (Clearing()(w) * x).sum()
    with ThreadPoolExecutor(1) as writer:
        y.backward(retain_graph=True)
    assert_same(w.grad, a)
