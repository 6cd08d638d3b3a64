"""The map template: layouts, vector accesses and their tails, and 64-bit indices."""

import numpy
import pytest

from npx._kernels import settings
from npx._kernels.cuda import arguments, launch, runtime
from npx._kernels.program import Program
from tests.cuda.support import mirror, run, viewed
from tests.kernels.support import DOUBLE, DTYPES, adding, assert_identical, copying, sample

pytestmark = pytest.mark.usefixtures("either_mode")

BYTE, SINGLE = numpy.dtype("uint8"), numpy.dtype("float32")
VIEWS = [
    lambda x: x[:5, :6, :7],
    lambda x: x[1:6, 1:7, 1:8],
    lambda x: x[4::-1, 5::-1, 6::-1],
    lambda x: x[::2, ::2, ::3],
    lambda x: x[:7, :6, :5].T,
    lambda x: x[0, :6, :1],
    lambda x: x[:5, :1, :7],
    lambda x: x[3, 4, 5, ...],
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_tail_and_alignment(dtype):
    lanes = 16 // dtype.itemsize
    x, y = (sample(dtype, 600 * lanes, seed) for seed in (1, 2))
    for size in {1, lanes - 1, lanes, lanes + 1, 256 * lanes, 256 * lanes + 1, 513 * lanes - 1} - {0}:
        for start in {0, 1, lanes - 1}:
            a, b = x[start:][:size], y[:size]
            assert_identical(run(adding(dtype), a, b)[0][0], a + b)


@pytest.mark.parametrize("dtype", [BYTE, SINGLE, numpy.dtype("complex64")], ids=str)
def test_strided_broadcast_and_reversed_operands(dtype):
    x, y = (sample(dtype, (10, 12, 21), seed) for seed in (1, 2))
    for first in VIEWS[:5]:
        for second in VIEWS:
            assert_identical(run(adding(dtype), first(x), second(y))[0][0], first(x) + second(y))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
@pytest.mark.parametrize("view", VIEWS[:5])
def test_a_strided_output_leaves_its_gaps_alone(view, order):
    whole, x = sample(SINGLE, (10, 12, 21), 1), sample(SINGLE, (5, 6, 7), 2)
    buffer = mirror(whole)
    launch.run(copying(SINGLE), [mirror(x)], [viewed(buffer, view)], x.shape, order)
    view(whole)[...] = x
    assert_identical(runtime.download(buffer), whole)


def test_more_axes_than_the_common_kernel_walks():
    x = sample(DOUBLE, (3,) * 7)
    assert_identical(run(adding(DOUBLE), x, x.T)[0][0], x + x.T)


def test_an_output_may_be_an_input():
    x = sample(SINGLE, (9, 131))[:, 1:]
    buffer = mirror(x)
    launch.run(adding(SINGLE), [buffer, buffer], [buffer], x.shape, (0, 1))
    assert_identical(runtime.download(buffer), x + x)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_scalar_fills(dtype):
    value = sample(dtype, ())
    buffer = runtime.empty((37,), dtype, None, 0)
    launch.run(copying(dtype), [value], [buffer], (37,), (0,))
    assert_identical(runtime.download(buffer), numpy.full(37, value))


def test_arrays_of_no_axes_and_of_no_elements():
    out = runtime.empty((), DOUBLE, None, 0)
    launch.run(adding(DOUBLE), [mirror(numpy.array(1.5)), numpy.array(2.0)], [out], (), ())
    assert runtime.download(out) == 3.5
    before = settings.counts["cuda_kernel"]
    assert run(adding(DOUBLE), numpy.ones((0, 3)), numpy.ones(3))[0][0].shape == (0, 3)
    assert settings.counts["cuda_kernel"] == before


def test_offsets_beyond_32_bits():
    big = runtime.empty((5 << 30,), BYTE, None, 0)
    x = sample(BYTE, (5, 40))
    rows = runtime.window(big, 4 << 30, x.shape, (-(1 << 30), 1), BYTE)
    assert arguments.layout_of(x.shape, (0, 1), [rows]).wide
    launch.run(copying(BYTE), [mirror(x)], [rows], x.shape, (0, 1))
    for k in range(5):
        assert_identical(runtime.download(runtime.window(big, (4 - k) << 30, (40,), (1,), BYTE)), x[k])


def test_sizes_beyond_32_bits_take_wide_indices():
    one = mirror(numpy.zeros(1))
    assert arguments.layout_of((2**16, 2**15), (0, 1), [one]).wide
    assert not arguments.layout_of((2**15, 2**15), (0, 1), [one]).wide


def test_one_kernel_serves_every_layout_and_nothing_waits(state):
    program = Program((SINGLE,), (), (0, 0))
    x = sample(SINGLE, (10, 12, 21))
    outputs = [runtime.empty((5, 6, 7), SINGLE, None, 0) for _ in range(2)]
    launch._kernel.cache_clear()
    for view in VIEWS[:-1]:
        launch.run(program, [mirror(view(x))], outputs, (5, 6, 7), (0, 1, 2))
    assert launch._kernel.cache_info().misses == 1
    assert state.syncs == 0
