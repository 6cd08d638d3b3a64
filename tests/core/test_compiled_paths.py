"""The native flat paths against NumPy."""

import gc
import itertools
import operator
import subprocess
import sys
import tracemalloc
import warnings
import weakref

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import npx
from npx import np
from npx._core.compiled import install
from tests.core.programs import inputs, programs, run
from tests.support import assert_same, tuned
from tests.table import all_rows, checks, real

pytestmark = pytest.mark.skipif(not install.is_supported(), reason="this interpreter keeps the Python paths")


@pytest.fixture(autouse=True, scope="module")
def compiled():
    install.install()
    assert install.installed
    yield
    install.install(on=False)


def outcome(compute, module, *given):
    """The result or the type of error, and the warnings, and the operands afterwards."""
    operands = [module.array(x, order="K") if type(x) is numpy.ndarray else x for x in given]
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            value = compute(*operands)
        except Exception as error:
            value = type(error)
    described = [
        (isinstance(x, np.ndarray), x.dtype, x.shape, x.flags.c_contiguous, x.flags.f_contiguous, repr(x.tolist()))
        if hasattr(x, "dtype")
        else x
        for x in (value, *operands)
    ]
    return described, [str(warning.message) for warning in seen]


def assert_like_numpy(compute, *given):
    assert outcome(compute, np, *given) == outcome(compute, numpy, *given)


OPERATORS = "add sub mul truediv floordiv mod pow lt eq and_ iadd isub imul itruediv".split()
NUMBERS = [0, -1, 2, 3, 2**24 + 1, 2**31, -(2**31), 2**53 + 1, 2**63, 10**400, 0.1, -0.0, 1e-40, 1e308, True, 1j]
NUMBERS += [numpy.dtype(code).type(2) for code in "dflibD"]


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_with_numbers(name):
    operate = getattr(operator, name)
    for dtype, number in itertools.product("dfliD?B", NUMBERS):
        x = numpy.array([0, 1, 5, 100]).astype(dtype)
        assert_like_numpy(operate, x, number)
        assert_like_numpy(lambda x, number: operate(number, x), x, number)


@settings(max_examples=600)
@given(st.data(), st.sampled_from(OPERATORS), st.sampled_from("ddddflD"), st.sampled_from("...dfli"), st.booleans())
def test_operators_on_any_two_windows(data, name, dtype, other, shared):
    shape = data.draw(st.sampled_from([(40,), (3, 20), (20, 20), (2, 3, 18), (5, 7, 3), (2, 1, 2, 2, 1, 2, 17)]))
    x = (real(*shape) * 9).astype(dtype)
    keys = arrays.basic_indices(shape, allow_newaxis=True)
    first = data.draw(keys)
    second = data.draw(st.one_of(st.just(first), keys))
    turn = data.draw(st.sampled_from([lambda x: x, lambda x: x, numpy.flip, lambda x: x.T]))
    y = x + 1 if other == "." else (x.real + 1).astype(other)
    assert_like_numpy(lambda x, y: getattr(operator, name)(x[first], turn((x if shared else y)[second])), x, y)


KEYS = [
    0,
    -1,
    -3,
    3,
    -4,
    2**70,
    numpy.int64(1),
    numpy.uint8(2),
    True,
    (1, 2),
    (1, -1),
    (1, 4),
    (1, 2, 3),
    (),
    None,
    1.0,
]


@pytest.mark.parametrize("dtype", ["d", "f", "l", "D", "?", ">f8", "U3", "O"])
def test_indexing(dtype):
    for key in [*KEYS, numpy.s_[1:, 2], numpy.s_[..., 0], numpy.array([2, 0]), numpy.array([True, False, True])]:
        for x in (numpy.arange(12).reshape(3, 4).astype(dtype), numpy.arange(3).astype(dtype)):
            assert_like_numpy(operator.getitem, x, key)
            for value in (7, 2.5, numpy.float64(1.5), numpy.int64(4), numpy.ones(1)):
                if dtype != "O" or not numpy.ndim(value):
                    assert_like_numpy(operator.setitem, x, key, value)


def test_read_only_arrays_stay_unwritten():
    x = np.ones(4)
    x.flags.writeable = False
    for write in (lambda: x.__setitem__(0, 2.0), lambda: x.__iadd__(2.0), lambda: x.__setitem__(slice(2), x[2:])):
        with pytest.raises(ValueError, match="read-only"):
            write()


def test_errstate_is_honoured():
    with np.errstate(all="raise"):
        for fault in (lambda: np.ones(3) / 0.0, lambda: np.full(3, 1e-300) * 1e-300):
            with pytest.raises(FloatingPointError):
                fault()


def test_wrong_numbers_of_arguments():
    x = np.ones(3)
    for call in (lambda: x.__setitem__(0), lambda: x.__setitem__(0, 1, 2, 3), lambda: np.add(*[x] * 40), np.sin):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("thresholds", [{}, {"large": 4, "eager_bytes": 32}], ids=["small", "light"])
def test_the_routine_table(thresholds):
    with tuned(**thresholds):
        for row in all_rows():
            checks.check_against_numpy(row, "cpu")


@settings(max_examples=150)
@given(programs, st.sampled_from([(20, 0), (6, 32)]))
def test_the_barrier_holds_when_only_some_arrays_are_small(program, thresholds):
    with tuned(large=thresholds[0], eager_bytes=thresholds[1]):
        results = run(np, program, inputs(), rounded=False)
    for got, want in zip(results, run(numpy, program, inputs(), rounded=False), strict=True):
        assert_same(got, want)


def test_tracked_values_are_recorded():
    def f(x):
        y = np.zeros(2)
        y[0] = x[0] * x[1]
        y += numpy.float64(2) * x
        return np.dot(y, -x) + np.sin(x) @ x

    x = numpy.array([2.0, 3.0])
    assert_same(npx.grad(f)(np.array(x)), [-20, -16] + numpy.sin(x) + x * numpy.cos(x), rtol=1e-14)


def test_no_reference_is_lost_or_leaked():
    x, y, s, big = np.ones(20), np.ones((20, 20)), numpy.float64(2), 10**30
    index = np.arange(20)
    watched = (np.ndarray, index, x, y, s, big, x._content, y._content, numpy.add, np.sum)
    shared = (numpy.float64, x.dtype)  # the few dead objects that are kept refer to these

    def work():
        for _ in range(2000):
            y[1] += 3 * x * s + s * x / big - y[2, 3]
            y[1, 2], y[:2, 0] = s, x[:2]
            np.add(-x, y), np.sum(y, axis=0), np.flip(x), np.split(x, 2), np.asarray(x), x @ x, x[x > 0]
            y.T**2, y.max(1), y.mean(), np.sqrt(s), x[index], x * index, np.diff(y), np.where(x > 0, x, 1)
            y[None, ..., 1], np.dot(x, x), operator.lt(x, s)
            with pytest.raises(ValueError):
                x + x[1:]

    work()
    counts, before = list(map(sys.getrefcount, watched)), list(map(sys.getrefcount, shared))
    tracemalloc.start()
    work()
    growth = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert list(map(sys.getrefcount, watched)) == counts
    assert list(map(sys.getrefcount, shared)) == pytest.approx(before, abs=50)
    assert growth < 2000 * 16


def test_a_long_loop_switches_by_itself():
    code = """
from npx import np
x = np.zeros(2)
for _ in range(150_000):
    x[0] += 1
import threading
[thread.join() for thread in threading.enumerate()[1:]]
print(x[0], type(vars(np.ndarray)["__getitem__"]).__name__)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["150000.0", "method_descriptor"]


@settings(max_examples=400)
@given(arrays.basic_indices((4, 3, 5), allow_newaxis=True), st.booleans())
def test_slices_are_numpys_views(key, writeable):
    theirs, ours = real(5, 3, 4).T, np.array(real(5, 3, 4)).T
    theirs.flags.writeable = ours.flags.writeable = writeable
    got, want = ours[key], theirs[key]
    assert_same(got, want)
    if want.ndim:
        assert got._content.ctypes.data - ours._content.ctypes.data == want.ctypes.data - theirs.ctypes.data
        assert (got.strides, got.flags.num) == (want.strides, want.flags.num)
        assert got.base is ours.base


@pytest.mark.parametrize("dtype", "dfliD")
def test_products(dtype):
    windows = [0, (slice(None), 1), (2, slice(None, None, -1)), ..., slice(1), slice(0), (slice(None), slice(0, 6, 2))]
    x = (real(6, 6) * 9).astype(dtype)
    for left, right, turn in itertools.product(windows, windows, [numpy.asarray, numpy.transpose]):
        assert_like_numpy(lambda x, y, a=left, b=right: x[a] @ y[b], x, turn(x))
    assert_like_numpy(lambda x: x @ x, numpy.full(3, 1e200))


UFUNCS = sorted(
    name
    for name, value in vars(numpy).items()
    if type(value) is numpy.ufunc and value.__name__ == name and value.nout == 1
)


@pytest.mark.parametrize("dtype", "dfliD?")
def test_every_ufunc_has_numpys_bits_and_warnings(dtype):
    x = real(4, 19) * 5
    x = (x + 1j * x[::-1] if dtype == "D" else x).astype(dtype)
    if dtype in "dfD":
        x[0, :7] = 0, -0.0, numpy.inf, -numpy.inf, numpy.nan, 1e30, 1e-30
    pairs = [(..., ...), (0, 1), (numpy.s_[0, ::-2], numpy.s_[1, ::2]), (numpy.s_[:, 1:], numpy.s_[0, 1:])]
    pairs += [(1, (2, 3)), ((2, 3), (1, 1)), ((0, 0), (0, 4)), (numpy.s_[1, :1], numpy.s_[2, :1])]
    for name, keys in itertools.product(UFUNCS, pairs):

        def compute(x, name=name, keys=keys):
            function = getattr(numpy if type(x) is numpy.ndarray else np, name)
            return function(*[x[key] for key in keys[: function.nin]])

        assert_like_numpy(compute, x)


@settings(max_examples=1000)
@given(st.data(), st.sampled_from(["sum", "sum", "mean", "max", "min"]), st.sampled_from("ddfl"), st.booleans())
def test_reductions_have_numpys_bits(data, name, dtype, keepdims):
    shape = data.draw(st.sampled_from([(9,), (9000,), (300, 3), (3, 300), (40, 1), (4, 5, 1, 9), (2, 20, 3, 2)]))
    x = (real(*shape) * data.draw(st.sampled_from([1e3, 1e3, 0.0, -0.0]))).astype(dtype)
    if dtype != "l":
        x.flat[:2] = data.draw(st.sampled_from([-0.0, -0.0, numpy.nan, numpy.finfo(dtype).max]))
    key = data.draw(st.one_of(st.just(...), st.just(numpy.s_[..., 1:]), arrays.basic_indices(shape)))
    axis = data.draw(st.one_of(st.none(), st.integers(-4, 4), arrays.valid_tuple_axes(len(shape))))
    assert_like_numpy(lambda x: getattr(x[key], name)(axis, keepdims=keepdims), x)
    assert_like_numpy(lambda x: getattr(numpy if type(x) is numpy.ndarray else np, name)(x[key], axis=axis), x)


@settings(max_examples=400)
@given(st.data(), st.sampled_from("ddfliD?"), st.booleans())
def test_windows_are_assigned(data, dtype, shared):
    x = (real(4, 3, 9) * 9).astype(dtype)
    keys = arrays.basic_indices(x.shape, allow_newaxis=True)
    first = data.draw(keys)
    second = data.draw(st.one_of(st.just(first), st.just((0, 0)), keys))
    assert_like_numpy(lambda x, y: operator.setitem(x, first, (x if shared else y)[second]), x, x[::-1] * 2)
    assert_like_numpy(operator.setitem, x, first, data.draw(st.sampled_from(NUMBERS)))


@pytest.mark.parametrize("dtype", ["i8", "i4", "u4", "u1"])
def test_index_vectors_and_numpys_integers(dtype):
    for code, index in itertools.product("dfhD?", ([0, 4, 4], [-1, -5], [5], [-6], [])):
        x, index = (real(10) * 9).astype(code), numpy.array(index, "i8").astype(dtype)
        assert_like_numpy(lambda x, index: x[::-2][index], x, index)
        assert_like_numpy(lambda x, index: x[index[0] : index[-1]], x, index)
        assert_like_numpy(lambda x, index: x[:5][index[0]], x, index)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (), 3, (1, 1)])
def test_flips_and_transposes_are_views(axis):
    def compute(x):
        turned = (numpy if type(x) is numpy.ndarray else np).flip(x[1:].T, axis)
        turned[0] += 1
        return turned

    assert_like_numpy(compute, real(3, 4, 2))


def test_what_the_program_holds_is_never_reused():
    x = np.arange(40.0)
    scalars, exports, views = [x[k] for k in range(40)], [numpy.asarray(x + k) for k in range(40)], []
    references = [weakref.ref(x + 1), weakref.ref(x[1:])]
    for k in range(40):
        views.append((x * k)[2:])
        (x - 1)[3], (x - 2)[1:]
    assert [reference() for reference in references] == [None, None]
    assert_same(scalars, numpy.arange(40.0))
    assert_same(exports, numpy.arange(40.0) + numpy.arange(40)[:, None])
    assert_same(views, numpy.arange(2.0, 40) * numpy.arange(40)[:, None])


def test_a_dead_view_lets_its_memory_go():
    x = np.ones(10)
    memory, part = weakref.ref(x._content), x[1:][1:]
    del x, part
    assert memory() is None


def test_cycles_are_collected():
    x = np.empty(1, object)
    y = np.ones(3) + 1
    y._entry, reference = [y, x], weakref.ref(y)
    del y
    gc.collect()
    assert reference() is None


@settings(max_examples=400)
@given(st.data(), st.sampled_from("ddfliD"), st.one_of(st.none(), st.integers(-4, 3)))
def test_where_and_diff(data, dtype, axis):
    x = (real(3, 4, 11) * 9).astype(dtype)
    first = data.draw(st.one_of(st.just(...), arrays.basic_indices(x.shape)))
    choices = st.one_of(st.just(first), st.just((0, 0)), st.just(numpy.s_[:, :1]), st.sampled_from(NUMBERS))
    keys = data.draw(choices), data.draw(choices)

    def where(x, y):
        operands = [key if numpy.isscalar(key) else each[key] for each, key in zip((x, y), keys)]
        return (numpy if type(x) is numpy.ndarray else np).where((x.real > 0)[first], *operands)

    assert_like_numpy(where, x, x[::-1] + 1)
    options = {} if axis is None else {"axis": axis}
    assert_like_numpy(lambda x: (numpy if type(x) is numpy.ndarray else np).diff(x[first], **options), x)


@pytest.mark.parametrize("shape", [5, (2, 3), (), 0, -1, (2, -1), 2.0, True, numpy.int64(3), (1,) * 7, (2**40, 2**40)])
def test_full(shape):
    for value in (0.5, 2, numpy.float32(1)):
        assert outcome(np.full, np, shape, value) == outcome(numpy.full, numpy, shape, value)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "flip", "diff", "dot", "where"])
def test_routines_with_a_native_form_take_numbers_too(name):
    for args in ((2.5,), (2, 3), (True, 1.0, 2.0), (None,)):
        assert outcome(getattr(np, name), np, *args) == outcome(getattr(numpy, name), numpy, *args)


@pytest.mark.parametrize("dtype", "d?O")
def test_copies(dtype):
    x = real(3, 4).astype(dtype)
    for copy in (lambda x: x.T.copy(), lambda x: x.T.copy("K"), lambda x: x.copy(order="F"), lambda x: x.copy(1, 2)):
        assert_like_numpy(copy, x)
    assert_like_numpy(lambda x: x[0, 0, ...].copy().fill(1), x)
    assert_same(npx.grad(lambda x: (x.copy() * 2).sum())(np.ones(2)), [2.0, 2.0])
