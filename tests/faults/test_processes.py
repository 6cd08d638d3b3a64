"""Processes, threads and the kernel cache."""

import pytest

from tests.faults.support import caches_under, needs_fork, run_python

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@needs_fork
def test_forked_child_can_compute_after_the_parent_did():
    run_python("""
        import os, signal
        def total():
            return float(np.sum(np.ones(N) * 2.0 + 1.0))
        assert total() == 3 * N
        pid = os.fork()
        if pid == 0:
            signal.alarm(30)
            os._exit(0 if total() == 3 * N else 1)
        assert os.waitpid(pid, 0)[1] == 0
    """)


def test_many_python_threads_compute_at_once():
    run_python(
        """
        from concurrent.futures import ThreadPoolExecutor
        def total(k):
            return float(np.sum(np.full(N, float(k)) * 2.0 + 1.0))
        with ThreadPoolExecutor(6) as pool:
            assert list(pool.map(total, range(36))) == [(2 * k + 1) * N for k in range(36)]
        """,
        NUMBA_THREADING_LAYER="workqueue",  # the layer of machines without OpenMP
    )


def test_works_when_no_cache_folder_can_be_written(tmp_path):
    (tmp_path / "file").write_text("")
    run_python(
        "assert float(np.sum(np.ones(N) * 2.0 + 1.0)) == 3 * N",
        **caches_under(tmp_path / "file" / "cache"),
    )


@needs_fork
def test_a_fork_while_another_thread_is_anywhere_in_its_work():
    """The other thread is stopped in turn inside each lock, a kernel's launch, the workers and a backward pass."""
    run_python("""
        import os, signal, sys, threading, warnings
        from npx._kernels import settings
        warnings.simplefilter("ignore", DeprecationWarning)
        settings.fuse, settings.threads = "always", 2
        a = numpy.linspace(0, 1, 1 << 18).reshape(8, -1)

        def work(x, pending):
            pending.wait_to_read()
            np.sort(x)
            w = np.ones(a.shape)
            w.attach_grad()
            with autograd.detect_anomaly(), autograd.record():
                y = (w * x).sum()
            y.backward()
            return w.grad

        def is_right(x, pending):
            found = work(x, pending)
            x[...] = 0
            return (found.asnumpy() == a).all() and (pending.asnumpy() == a * 2 + 1).all()

        def stop_in(name):
            def watch(frame, event, arg):
                if event == "return" and frame.f_code.co_qualname == name:
                    sys.setprofile(None)
                    stopped.set()
                    forked.wait(0.1)  # a fork waits for a lock to be free
            sys.setprofile(watch)
            work(x, pending)

        assert is_right(x := np.array(a), x * 2 + 1)
        for name in ("Chain._collect", "Pool.run", "_Batch.claim", "borrow", "borrowed"):
            x, stopped, forked = np.array(a), threading.Event(), threading.Event()
            x.wait_to_read()
            pending = x * 2 + 1
            other = threading.Thread(target=stop_in, args=(name,))
            other.start()
            assert stopped.wait(30), name
            if not (child := os.fork()):
                signal.alarm(30)
                os._exit(0 if is_right(x, pending) else 1)
            forked.set()
            other.join()
            assert os.waitpid(child, 0)[1] == 0 and is_right(x, pending), name
    """)
