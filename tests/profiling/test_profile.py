"""`npx.profile`. No test here depends on how long anything takes."""

import contextlib
import functools
import gc
import importlib
import json
import os
import sys
import threading
import weakref
from collections import Counter

import numpy
import pytest

import npx
from npx import autograd, np
from npx._core import flat
from npx._core.compiled import install
from npx._profiling import ledger, tracer, watched
from tests.support import assert_same, forced_kernels, tuned

N = 40_000


def here():
    return sys._getframe(1).f_lineno


def rows(profile):
    return {row.line: row for row in profile.lines if row.file == __file__}


def calls(profile):
    return Counter({row.name: row.calls for row in profile.routines})


def events(profile, kind):
    return [event for event in profile.events if event.kind == kind]


def assert_adds_up(profile):
    assert sum(profile.totals.values()) == pytest.approx(profile.seconds, abs=1e-8)
    work = profile.seconds - profile.totals["profiler"]
    assert sum(row.seconds for row in profile.lines) == pytest.approx(work, abs=1e-8)
    assert sum(row.seconds for row in profile.routines) == pytest.approx(work - profile.totals["program"], abs=1e-8)
    assert min(row.seconds for row in (*profile.lines, *profile.routines, *profile.events)) >= 0


@pytest.mark.parametrize("module", watched.WATCHED)
def test_every_watched_function_exists(module):
    def names(code):
        yield code.co_qualname
        for constant in code.co_consts:
            yield from names(constant) if hasattr(constant, "co_qualname") else ()

    path = importlib.import_module(module).__file__
    with open(path, encoding="utf-8") as source:
        assert watched.WATCHED[module].keys() <= set(names(compile(source.read(), path, "exec")))


def test_routines_have_the_names_that_users_call_them_by():
    a, square, rng, slope = np.ones(4), np.eye(2), np.random.default_rng(0), npx.grad(np.sum)
    solve, fft, softmax = np.linalg.solve, np.fft.fft, npx.softmax
    numpy.cos(a)  # the first dispatch fills a cache, in a call of its own
    with npx.profile() as p:
        for _ in range(3):
            a[0] = (2 * a - a)[1]
        a += 1
        np.sin(a), numpy.cos(a), np.add.reduce(a), np.add.outer(a, a), a.sum(), np.sum(a), a.astype("f4"), -a
        solve(square, square @ square), fft(a), rng.normal(size=2), softmax(a), np.ravel(a), slope(a), json.dumps(1)
    once = "sin cos add.reduce add.outer astype -a linalg.solve fft.fft random.normal softmax ravel grad json.dumps"
    expected = {"a * b": 3, "a - b": 3, "a[key]": 3, "a[key] = b": 3, "a += b": 1, "a @ b": 1, "sum": 2}
    found = {name: count for name, count in calls(p).items() if not name.startswith(("backward", "import"))}
    assert found == {**expected, **dict.fromkeys(once.split(), 1)}
    assert_adds_up(p)


def test_deferred_work_is_credited_to_the_lines_that_wrote_it(device):
    a = np.linspace(0, 1, N)
    a.wait_to_read()
    with tuned(fuse="always"), npx.profile() as p:
        first = here() + 1
        held = np.sin(a)
        result = held * 2 + a
        result.wait_to_read()
    (fused,) = events(p, "fused")
    assert (fused.line, fused.detail, fused.count, fused.bytes) == (first + 2, "sin multiply add", 1, 16 * N)
    assert fused.written == ((__file__, first), (__file__, first + 1))
    assert [rows(p)[first + k].bytes for k in range(3)] == [8 * N, 8 * N, 0]
    assert rows(p)[first].routines["sin"] >= fused.seconds / 3 - 1e-8
    assert fused.seconds == pytest.approx(p.totals["npx deferred work"])
    assert_adds_up(p)


def test_fused_and_stepwise_runs_are_told_apart_as_npx_counts_them():
    a = np.ones(N)
    for fuse, kind, count in [("always", "fused", "fused"), ("never", "step by step", "unfused")]:
        with tuned(fuse=fuse) as ran, npx.profile() as p:
            for _ in range(3):
                np.any(a * 2 - 1 < 0)
        (event,) = events(p, kind)
        assert (event.count, event.detail) == (ran[count], "multiply subtract less logical_or.reduce")


def test_memory_is_counted_once_and_only_where_it_is_made():
    a, m = np.ones(N), np.ones((100, 100))
    a.attach_grad()
    with npx.profile() as p:
        first = here() + 1
        np.asarray(a), a[1:], a.reshape(2, -1), np.ravel(a), a.grad, np.cumsum(m, 0, out=m), np.add(m, 1, out=m)
        m @ m
        np.sort(a)
        np.isclose(a, 1).wait_to_read()
    assert [rows(p)[first + k].bytes for k in range(4)] == [0, 80_000, 8 * N, N]


def test_the_barrier_is_seen_forcing_and_copying(device):
    a = np.linspace(0, 1, N)
    a.wait_to_read()
    a.attach_grad()
    with tuned() as ran, npx.profile() as p:
        first = here() + 1
        twice = a * 2
        a[0] = 1
        with autograd.record():
            b = a + twice
            loss = np.sin(b).sum()
            b[:] = 0
        loss.backward()
    (forced,), (copied,), (backward,) = (
        events(p, kind) for kind in ("forced by barrier", "copied by barrier", "backward pass")
    )
    assert (forced.line, forced.detail, forced.written) == (first + 1, "multiply", ((__file__, first),))
    assert (copied.line, copied.count, copied.bytes) == (first + 5, ran["saved_copy"], 8 * N)
    assert (backward.line, backward.count) == (first + 6, 1)
    assert "backward: sin" in rows(p)[first + 6].routines
    assert_adds_up(p)


def mixed_program():
    """Each statement fuses differently if its temporaries seem to be held."""
    a, b = np.linspace(0, 1, 50), np.ones(50)
    a[1:-1] = a[2:] * 0.5 + b[1:-1]
    a += np.sin(b) * a
    held = a * 3
    b -= held
    total = np.sum(a * b + 1) + (a - b).max()
    gradient = npx.grad(lambda x: npx.softmax(np.tanh(x * b) + x)[3])(a)
    a.resize(60)
    return [npx.asnumpy(x) for x in (a, b, held, total, gradient)]


def test_profiling_changes_no_bit_and_no_kernel():
    outcomes = []
    for block in (contextlib.nullcontext(), contextlib.nullcontext(), npx.profile()):
        with forced_kernels() as ran, block:
            values = mixed_program()
        outcomes.append((values, ran))
    (want, plain), (got, profiled) = outcomes[1:]
    assert profiled == plain and plain["fused"] > 3
    for pair in zip(got, want, strict=True):
        assert_same(*pair)
    # A temporary that seemed held would be stored, by the same number of kernels.
    first = mixed_program.__code__.co_firstlineno
    assert [rows(block)[first + k].bytes for k in (3, 4, 5, 7)] == [0, 0, 400, 0]


def test_no_array_is_kept_alive():
    gc.disable()
    try:
        with npx.profile():
            a = np.ones(N)
            b = (a * 2).reshape(2, -1)
            b.sum()
            dead = weakref.ref(a), weakref.ref(b)
            del a, b
            assert [ref() for ref in dead] == [None, None]
    finally:
        gc.enable()


def test_warnings_keep_their_line():
    with pytest.warns(RuntimeWarning, match="divide") as caught, npx.profile():
        np.log(np.zeros(N)).wait_to_read()
    assert (caught[0].filename, caught[0].lineno) == (__file__, here() - 1)


@pytest.mark.skipif(not install.is_supported(), reason="no native twins here")
def test_native_twins_are_counted_and_come_back():
    a = np.ones(3)
    install.install()
    try:
        with npx.profile() as p:
            for _ in range(5):
                np.sin(a + a)[0]
        assert install.installed
    finally:
        install.install(False)
    assert calls(p) == {"a + b": 5, "sin": 5, "a[key]": 5}


def test_native_twins_do_not_start_in_the_middle(monkeypatch):
    a = np.ones(3)
    monkeypatch.setattr(flat, "calls_left", 2)
    with npx.profile() as p:
        for _ in range(5):
            a + a
    assert (calls(p), flat.calls_left) == ({"a + b": 5}, 2)


def test_profiles_nest():
    a = np.ones(3)
    with npx.profile() as outer:
        np.sin(a)
        with npx.profile() as inner:
            np.cos(a)
        np.tan(a)
    assert (calls(inner), calls(outer)) == ({"cos": 1}, {"sin": 1, "cos": 1, "tan": 1})
    assert_adds_up(inner)
    assert_adds_up(outer)


def test_profiles_may_end_in_any_order_and_in_another_frame():
    a, first, second, before = np.ones(3), contextlib.ExitStack(), contextlib.ExitStack(), sys.gettrace()
    p = first.enter_context(npx.profile())
    np.sin(a)
    q = second.enter_context(npx.profile())
    first.close()
    np.cos(a)
    second.close()
    assert [(calls(x)["sin"], calls(x)["cos"]) for x in (p, q)] == [(1, 0), (0, 1)]
    assert sys.gettrace() is before


def test_callbacks_and_generators_have_their_own_lines():
    def rows_of(m):
        for row in m:
            yield np.sin(row)

    def spread(row):
        return np.ptp(row)

    with npx.profile() as p:
        np.apply_along_axis(spread, 1, np.stack(list(rows_of(np.ones((4, 3))))))
    for function, offset, name in [(rows_of, 2, "sin"), (spread, 1, "ptp")]:
        row = rows(p)[function.__code__.co_firstlineno + offset]
        assert (row.runs, list(row.routines)) == (4, [name])
    assert_adds_up(p)


def test_threads_started_in_the_block_are_followed_until_it_ends():
    a, ready, go_on, after = np.ones(3), threading.Barrier(4), threading.Event(), []

    def work():
        for _ in range(50):
            np.sin(a)
        ready.wait()
        go_on.wait()
        np.cos(a)
        after.append(sys.gettrace())

    threads, hook = [threading.Thread(target=work) for _ in range(3)], threading.gettrace()
    with npx.profile() as p:
        for thread in threads:
            thread.start()
        ready.wait()
    go_on.set()
    for thread in threads:
        thread.join()
    assert (calls(p)["sin"], calls(p)["cos"], after, threading.gettrace()) == (150, 0, [None] * 3, hook)
    assert sum(p.totals.values()) > p.seconds


def test_npxs_own_workers_are_not_counted_twice():
    a = np.linspace(1, 0, 1000)
    with forced_kernels(threads=5) as ran, npx.profile() as p:
        np.sort(a)
    assert ran["shared"]
    assert_adds_up(p)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt, SystemExit])
def test_an_exception_passes_through_and_leaves_results(error):
    def fail(row):
        raise error

    before = sys.gettrace()
    with pytest.raises(error), npx.profile() as p:
        with contextlib.suppress(ValueError):
            np.ones(2) + np.ones(3)
        np.apply_along_axis(fail, 0, np.ones(2))
    assert (calls(p)["a + b"], calls(p)["apply_along_axis"], sys.gettrace()) == (1, 1, before)
    assert_adds_up(p)


def test_ctrl_c_inside_the_profiler_is_reported_and_spoils_no_later_profile(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    a = np.ones(3)
    with npx.profile() as p:
        np.sin(a)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(tracer.Tracer, "_close_kernel", interrupt)
            (b := np.ones(N) * 2).wait_to_read()
        np.cos(a)
    assert_same(b, numpy.full(N, 2.0))
    assert (calls(p)["sin"], calls(p)["cos"]) == (1, 0)
    assert sum(p.totals.values()) == pytest.approx(p.seconds, abs=1e-8)
    assert "unrecorded" in p.totals and "stopped early" in p.report()
    with npx.profile() as p:
        np.cos(a)
    assert calls(p) == {"cos": 1}


def test_another_tracer_gets_its_place_back():
    seen, before = [], sys.gettrace()

    def trace(frame, event, arg):
        if frame.f_code is traced.__code__:
            seen.append(frame.f_lineno)
            return trace

    def traced():
        with npx.profile():
            np.ones(2)
        return here()

    sys.settrace(trace)
    try:
        last = traced()
        assert sys.gettrace() is trace
    finally:
        sys.settrace(before)
    assert last in seen


def test_a_long_run_stays_within_its_limits_and_loses_no_total(monkeypatch, tmp_path):
    for name, limit in {"MAX_SPANS": 5, "MAX_EVENTS": 3, "PRUNE_ORIGINS": 4}.items():
        monkeypatch.setattr(ledger, name, limit)
    a = np.ones(N)
    with tuned(fuse="never"), npx.profile() as p:
        patient, written = a - 1, here()
        for steps in range(2, 12):
            functools.reduce(np.add, [a] * (steps + 1)).wait_to_read()
        remembered = len(p._recording.books.origins)
        patient.wait_to_read()
    p.save_trace(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    assert len(trace["traceEvents"]) == 6 and trace["otherData"]["dropped_spans"] > 0
    assert remembered < 30 and len(p._timeline.labels) <= 10 and len(p.events) == 5
    assert rows(p)[written].bytes == 8 * N
    assert (calls(p)["add"], sum(event.count for event in p.events)) == (65, 11)
    assert_adds_up(p)


def test_the_trace_nests_and_holds_names_only_as_text(tmp_path):
    name = 'we"ird\\\n\x1b[2J</script>\udcff{0}%s'
    names = {"np": np}
    exec(compile("def f():\n    return np.any(np.ones(40_000) * 2 < 0)", name, "exec"), names)
    names["f"].__code__ = names["f"].__code__.replace(co_qualname=name)
    with npx.profile() as p:
        names["f"]()
    p.save_trace(tmp_path / "trace.json")
    spans = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    assert {(span["ph"], span["pid"], span["tid"]) for span in spans} == {("X", os.getpid(), threading.get_native_id())}
    kernel = next(span["name"] for span in spans if span["cat"] == "npx deferred work")
    path = [next(span for span in spans if span["name"] == each) for each in ("profile", name, "any", kernel)]
    for outer, inner in zip(path, path[1:]):  # noqa: RUF007
        assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"] + 1e-6
    assert path[2]["args"] == {"file": name, "line": 2}
    assert all(line.isprintable() for line in p.report().split("\n"))


def test_misuse_is_explained(tmp_path):
    with npx.profile() as p:
        for read in (p.report, lambda: p.lines, lambda: p.save_trace(tmp_path / "trace.json")):
            with pytest.raises(RuntimeError, match="until its `with` block has ended"):
                read()
    with pytest.raises(RuntimeError, match="has been used"), p:
        pass
    with pytest.raises(ValueError, match="limit is 0"):
        p.report(0)
    with pytest.raises(FileNotFoundError):
        p.save_trace(tmp_path / "absent" / "trace.json")
    assert str(p) == p.report() and not os.listdir(tmp_path)
