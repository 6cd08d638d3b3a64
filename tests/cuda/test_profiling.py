"""What the profiler and `python -m npx info` say of GPUs."""

import numpy
import pytest

import npx
from npx import _info, np
from npx._kernels.cuda import compiler


def totals(profile):
    found = {}
    for event in profile.events:
        count, size = found.get(event.kind, (0, 0))
        found[event.kind] = count + event.count, size + event.bytes
    return found


@pytest.mark.usefixtures("interpreted", "state")
def test_each_crossing_is_counted_with_its_bytes():
    with npx.profile() as p:
        x = np.asarray(numpy.ones(1000), device="gpu:0")
        y = x[:500].to_device("gpu:1")
        y[:100].asnumpy()
    assert totals(p) == {"host to GPU": (1, 8000), "GPU to GPU": (1, 4000), "GPU to host": (1, 800)}
    in_order = [event.kind for event in sorted(p.events, key=lambda event: event.line)]
    assert in_order == ["host to GPU", "GPU to GPU", "GPU to host"]
    assert "npx transfers" in p.totals


@pytest.mark.usefixtures("interpreted")
def test_a_fallback_to_the_host_is_named():
    x = np.asarray(numpy.arange(8.0), device="gpu:0")
    with pytest.warns(npx.HostFallbackWarning), npx.profile() as p:
        np.frompyfunc(abs, 1, 1)(x)
    assert [event.detail for event in p.events if event.kind == "host fallback"] == ["abs (vectorized)"]
    assert totals(p)["GPU to host"] == (1, 64)


def test_compiling_is_told_from_loading(tmp_path, monkeypatch):
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path))
    for expected in ("compiled", "loaded from cache"):
        compiler._load.cache_clear()
        with npx.profile() as p:
            compiler.compile('extern "C" __global__ void nothing() {}', "nothing", 0)
        assert totals(p) == {expected: (1, 0)}


def test_info_lists_each_gpu_or_says_why_there_is_none(state):
    rows = dict(_info._gpus())
    assert [name for name in rows if name.startswith("gpu:")] == [f"gpu:{k}" for k in range(npx.num_gpus())]
    assert f"Double of a GPU, sm_{npx.get_cuda_compute_capability('gpu:0')}, " in rows["gpu:0"]
    state.driver = False
    assert "no usable NVIDIA driver" in dict(_info._gpus())["none"]
