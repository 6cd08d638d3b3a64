"""Devices, transfers, compilation, and the errors that name a cause and a remedy."""

import importlib
import sys

import numpy
import pytest

from npx._kernels import settings
from npx._kernels.cuda import compiler, launch, runtime
from npx._kernels.cuda.render import Variant, render
from tests.cuda import double
from tests.cuda.support import mirror, viewed
from tests.kernels.support import DOUBLE, DTYPES, FLOATS, adding, assert_identical, sample, side_by_side

LAYOUTS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x.transpose(1, 2, 0),
    lambda x: x[::-1, 1:, ::2],
    lambda x: x[:, None, 2].T,
    lambda x: x[:0],
    lambda x: x[1, 1, 1, ...],
    lambda x: numpy.broadcast_to(x[0, 0], (2, 5)),
]
DOUBLING = 'extern "C" __global__ void twice(double* x) { x[threadIdx.x] *= 2; }'


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_round_trip_keeps_values_and_memory_order(dtype):
    for layout in LAYOUTS:
        x = layout(sample(dtype, (3, 4, 5)))
        buffer = runtime.upload(x, 0)
        for back in map(runtime.download, (buffer, runtime.transfer(mirror(x), runtime.count() - 1))):
            assert_identical(back, x)
            assert back.strides == x.copy("K").strides or 1 in x.shape


def test_an_upload_swaps_bytes():
    x = numpy.arange(5, dtype=">i4")
    assert_identical(runtime.download(runtime.upload(x, 0)), x.astype("int32"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_views_have_numpy_strides(layout):
    x = sample(DOUBLE, (3, 4, 5))
    view = viewed(mirror(x), layout)
    assert view.strides == layout(x).strides
    assert_identical(runtime.download(view), layout(x))


def test_a_transfer_orders_the_two_devices_without_the_host(cupy, state):
    with cupy.cuda.Device(1):
        other = cupy.cuda.Stream().use()
    try:
        runtime.transfer(mirror(numpy.ones(3)), 1)
    finally:
        with cupy.cuda.Device(1):
            cupy.cuda.Stream.null.use()
    assert list(state.waits) == [(other.ptr, 0), (0, other.ptr)]


def test_a_kernel_goes_on_the_current_stream(cupy, state):
    x = mirror(numpy.ones(3))
    with cupy.cuda.Stream() as stream:
        launch.run(adding(DOUBLE), [x, x], [x], (3,), (0,))
    assert list(state.launches) == [("npx_map", stream.ptr)]


def test_no_cupy(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cupy", None)
        assert runtime.count() == 0
        with pytest.raises(RuntimeError, match=r"needs CuPy.*cuda13"):
            runtime.empty((1,), DOUBLE, None, 0)


def test_no_driver(state):
    state.driver = False
    assert runtime.count() == 0
    with pytest.raises(RuntimeError, match=r"no usable NVIDIA driver.*npx\.cpu"):
        runtime.empty((1,), DOUBLE, None, 0)


@pytest.mark.parametrize("device_id", [-1, 99])
def test_no_such_gpu(device_id):
    with pytest.raises(ValueError, match=f"there is no gpu:{device_id}; this process sees gpu:0"):
        runtime.empty((1,), DOUBLE, None, device_id)


@pytest.mark.parametrize("dtype", ["U3", "O", "M8[s]", "longdouble", "i4,f4", ">f8"])
def test_no_gpu_form(dtype):
    with pytest.raises(TypeError, match=r"has no GPU form.*astype"):
        runtime.empty((1,), dtype, None, 0)


def test_running_out_of_memory_leaves_arrays_usable():
    x = mirror(numpy.ones(3))
    with pytest.raises(MemoryError, match=r"gpu:0 is out of memory.*delete arrays"):
        runtime.empty((1 << 40,), DOUBLE, None, 0)
    launch.run(adding(DOUBLE), [x, x], [x], (3,), (0,))
    assert runtime.download(x).tolist() == [2, 2, 2]


def test_the_pool_is_emptied_before_giving_up(state):
    state.memory_limit = 1 << 20
    with pytest.raises(MemoryError):
        runtime.empty((1 << 20,), DOUBLE, None, 0)
    assert state.pool_frees == 1


def test_mixed_devices(state):
    x, y = mirror(numpy.ones(3), 0), mirror(numpy.ones(3), 1)
    with pytest.raises(ValueError, match="operands are on gpu:0 and gpu:1"):
        launch.run(adding(DOUBLE), [x, y], [x], (3,), (0,))


def test_unaligned_elements_are_refused():
    x = runtime.window(mirror(numpy.zeros(40, "uint8")), 1, (3,), (8,), DOUBLE)
    with pytest.raises(ValueError, match="not aligned to 8 bytes"):
        launch.run(adding(DOUBLE), [x, x], [x], (3,), (0,))


def test_source_that_does_not_compile_or_lacks_the_kernel():
    with pytest.raises(compiler.CompileError, match="undeclared"):
        compiler.compile(DOUBLING.replace("2", "undeclared"), "twice", 0)
    with pytest.raises(compiler.CompileError, match="no kernel named 'thrice'"):
        compiler.compile(DOUBLING, "thrice", 0)


def test_a_binary_is_compiled_once_and_then_loaded(monkeypatch, tmp_path):
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path / "cache"))
    before, x = settings.counts.copy(), mirror(numpy.ones(3))
    for _ in range(2):
        compiler._load.cache_clear()
        compiler.compile(DOUBLING, "twice", 0)((1,), (3,), (x,))
    assert settings.counts - before == {"cuda_compiled": 1, "cuda_loaded": 1}
    assert runtime.download(x).tolist() == [4, 4, 4]


@pytest.mark.parametrize("capability", [75, 90, 999])
def test_real_nvrtc_gives_vector_accesses_without_contraction_or_flushing(capability, monkeypatch, tmp_path):
    """Through CuPy's own bindings. The host cannot show any of this by running the source."""
    double.uninstall()
    cupy = importlib.import_module("cupy")
    nvrtc = cupy.cuda.nvrtc
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(runtime, "cupy", lambda: cupy)
    program = side_by_side([FLOATS[0]] * 3, [(lambda x, y, z: x * y + z, FLOATS[0])])
    source = render(Variant(program, (False,) * 3, 4, False)).source
    binary = compiler._binary(source, (), capability)
    if capability in nvrtc.getSupportedArchs():
        assert binary.startswith(b"\x7fELF")
    else:
        assert b"mul.rn.f32" in binary
        assert b"fma" not in binary and b".ftz" not in binary and b".local" not in binary
        assert b"ld.global.v" in binary and b"st.global.v" in binary
