"""Memory and threads that the system refuses. The refusals are real: the process's address space is capped."""

import sys
import textwrap

import pytest

from tests.faults.support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")

ROOM = """
import contextlib, os, resource
from npx._kernels import settings
from tests.support import assert_same

@contextlib.contextmanager
def room(nbytes):
    before = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + int(nbytes), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)

a = numpy.random.default_rng(0).uniform(-1, 1, 1 << 20)
"""


def run_with_room(code):
    # So that glibc keeps no freed array for reuse, which would hide it from the cap.
    run_python(ROOM + textwrap.dedent(code), MALLOC_MMAP_THRESHOLD_="65536", MALLOC_ARENA_MAX="1")


def test_each_allocation_may_fail():
    run_with_room("""
        from tests.faults.scenarios import SCENARIOS, assert_at_rest
        a = a[: 1 << 18]
        settings.max_recycled_bytes = 0
        for name, make in SCENARIOS.items():
            failures = 0
            for settings.fuse in ("always", "never"):
                for step in make(a):
                    step()
                for arrays in range(20):
                    attempt, check = make(a)
                    failed = False
                    try:
                        with room((arrays + 0.6) * a.nbytes):
                            attempt()
                    except MemoryError:
                        failed = True
                    assert_at_rest()
                    check()
                    failures += failed
                    if not failed:
                        break
                assert not failed, name
            assert failures, name
    """)


def test_recycled_buffers_give_way():
    run_with_room("""
        from tests.faults.scenarios import barrier_copy
        settings.fuse = "always"
        x = np.array(a)

        def leave_dead_buffers():
            results = [x[1:] * k for k in range(4)]
            npx.waitall()

        for step in barrier_copy(a):
            step()
        (x * 2).wait_to_read()
        npx.cpu().empty_cache()
        leave_dead_buffers()
        y = x * 2
        with room(a.nbytes / 2):
            y.wait_to_read()
        assert_same(y, a * 2)

        overwrite, check = barrier_copy(a)
        leave_dead_buffers()
        with room(a.nbytes / 2):
            overwrite()
        check()
    """)


def test_work_is_done_when_no_thread_can_start():
    run_with_room("""
        import threading
        settings.fuse, settings.threads = "always", 1
        x, rows = np.array(a), np.array(a.reshape(64, -1))
        (x * 2 + 1).wait_to_read(), np.sort(rows)
        before = len(os.listdir("/proc/self/task"))
        settings.threads = 4
        threading.stack_size(1 << 30)
        with room(100 << 20):
            y, ordered = (x * 2 + 1).asnumpy(), np.sort(rows)
        assert len(os.listdir("/proc/self/task")) == before
        assert_same(y, a * 2 + 1)
        assert_same(ordered, numpy.sort(a.reshape(64, -1)))
    """)


def test_an_impossible_result_is_an_error_and_stays_pending():
    run_with_room("""
        x = np.array(a)
        y = x[:, None] * x
        for _ in range(2):
            try:
                with room(1 << 30):
                    y.wait_to_read()
            except MemoryError as error:
                assert "8.00 TiB" in str(error), error
            else:
                raise AssertionError
        del y
        x += 1
        assert_same(x, a + 1)
    """)
