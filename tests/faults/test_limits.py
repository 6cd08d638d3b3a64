"""Each limit in docs/limits.md is the one that the code keeps. The disk cache and recycling are tested elsewhere."""

import io
import re
import tracemalloc
from pathlib import Path

import numpy
import pytest

import npx
from npx import np
from npx._core.compiled import install, spares
from npx._core.expression import Expression
from npx._kernels import cache, settings
from npx._kernels.cpu import budget, native
from npx._kernels.cpu.pool import Pool
from tests.faults.support import noise, run_python
from tests.support import assert_same, tuned

PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
LIMITS = re.findall(r"(?m)^\| (.+?) \| ([\d,]+) (\w+) \|", PAGE)


def stated(what):
    ((number, unit),) = [(number, unit) for name, number, unit in LIMITS if what in name]
    return int(number.replace(",", "")) << (20 if unit == "MiB" else 0)


def is_pending(x):
    return type(x._content) is Expression and x._content.value is None


def test_the_page_has_no_limit_that_is_not_tested_here():
    assert len(LIMITS) == 11


def test_the_sizes_that_other_tests_scale_down():
    assert (stated("disk cache"), stated("CPU kernels")) == (cache.MAX_BYTES, native.MAX_KERNELS)
    run_python(f"assert npx._kernels.settings.max_recycled_bytes == {stated('Buffers of dead')}")


@pytest.mark.skipif(not install.is_supported(), reason="this interpreter keeps the Python paths")
def test_the_dead_results_that_the_native_paths_keep():
    assert (stated("native paths"), 1 << 20) == (spares.DEPTH, spares.MAX_BYTES)
    run_python(f"""
        import tracemalloc
        from npx._core.compiled import install
        npx._kernels.settings.eager_bytes = 32
        install.install()
        x = np.ones(130_000)
        x.wait_to_read()
        tracemalloc.start()
        results = [x[k:] + 1 for k in range(40)]
        del results
        assert round(tracemalloc.get_traced_memory()[0] / x.nbytes) == {stated("native paths")}
    """)


def test_no_chain_is_compiled_past_the_limit(monkeypatch):
    a = noise(settings.large + 100)
    x = np.array(a)
    monkeypatch.setattr(budget, "_START_LLVM", 0)
    monkeypatch.setattr(budget, "_COMPILE", -1)
    x.wait_to_read()
    assert_same(x * x - x * 3, a * a - a * 3)
    monkeypatch.setattr(native, "MAX_KERNELS", held := len(native._linked))
    with tuned() as ran:
        y = x[1:]
        assert_same(y * y - y * 3, (a * a - a * 3)[1:])
    with tuned() as beyond:
        assert_same(((x / 7 - x) / 7 - x) * x * x * x / 7, ((a / 7 - a) / 7 - a) * a * a * a / 7)
    assert len(native._linked) == held and ran["fused"] and not beyond["fused"]


def test_an_expressions_length():
    x = np.zeros(settings.large)
    x.wait_to_read()
    steps, x = 1, -x
    while is_pending(x):
        steps, x = steps + 1, -x
    assert steps == stated("length")


def test_dropped_operands_that_are_kept_alive():
    """Untouched zeros take no pages, so the real limit is cheap to reach."""
    each, total, most = 16 << 20, np.zeros(settings.large), 0
    tracemalloc.start()
    try:
        for _ in range(24):
            total = total + np.zeros(each // 8)[: settings.large]
            most = max(most, tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert stated("Dropped") / 2 < most < stated("Dropped") + 1.1 * each  # with the operand in hand


def test_threads(monkeypatch):
    pool, asked = Pool(), []
    monkeypatch.setattr(pool, "_hire", asked.append)
    monkeypatch.setattr(pool, "_run", lambda *args: 0)
    with tuned(threads=10_000):
        pool.run(0, 0, 10_000)
    assert asked == [stated("Threads") - 1]


def test_axes(kernels):
    a = noise((2, 3, *[1] * (stated("axes") - 3), 2))
    x = np.array(a)
    assert_same((x * 2 + x).max(1), (a * 2 + a).max(1))
    assert_same(np.add(x[0], 1, out=np.empty_like(x)), numpy.add(a[0], 1, out=numpy.empty_like(a)))
    assert_same(np.where(x > 0, x, 0), numpy.where(a > 0, a, 0))
    assert_same(npx.grad(lambda x: (x * x).sum())(x), 2 * a)
    with pytest.raises(ValueError, match="64"):
        x.reshape(*x.shape, 1)


def test_an_npy_header():
    def with_header(length):
        text = "{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}".ljust(length - 1) + "\n"
        return io.BytesIO(b"\x93NUMPY\x02\x00" + length.to_bytes(4, "little") + text.encode() + b"\7")

    limit = stated(".npy")
    for load in (np.load, npx.load):
        assert load(with_header(limit)).tolist() == [7]
        with pytest.raises(ValueError, match="Header info length"):
            load(with_header(limit + 1))
    assert np.load(with_header(limit + 1), max_header_size=limit + 1).tolist() == [7]


def test_a_safetensors_header():
    pytest.importorskip("safetensors")
    for length in (stated(".safetensors"), stated(".safetensors") + 1):
        with pytest.raises(ValueError, match="truncated or damaged") as caught:
            npx.load(io.BytesIO(length.to_bytes(8, "little") + b"{}"))
        assert ("too large" in str(caught.value)) == (length > stated(".safetensors"))


def test_paths():
    def staircase(paths):
        return npx.elementwise(lambda x: next((k for k in range(paths - 1) if x <= k), -1))

    assert staircase(stated("branches"))(np.array([7.0])).tolist() == [7]
    with pytest.raises(TypeError):
        staircase(stated("branches") + 1)(np.array([7.0]))
