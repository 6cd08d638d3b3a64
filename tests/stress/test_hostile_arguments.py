"""Indices, shapes and axes at and beyond their limits: NumPy's result or NumPy's error, and no other memory changed.

A call is the text of an expression. `make stress` runs these with bounds checks, which also see stray reads.
"""

import numpy
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import npx
from npx import np
from tests.stress.modes import native_twins
from tests.stress.support import LIMITS, assert_agree, assert_equal, assert_refused, attempt, examples
from tests.support import forced_kernels

SHAPES = [(6,), (70,), (3, 4), (5, 1), (2, 3, 2), (1,), (), (0,), (0, 3), (3, 0)]
LAYOUTS = [
    *["{}"] * 4,
    "{}.T",
    "np.flip({0}) if {0}.ndim else {0}",
    "np.lib.stride_tricks.as_strided({0}, {0}.shape, (0,) * {0}.ndim)",
    "np.lib.stride_tricks.as_strided({0}, {0}.shape, ({0}.itemsize,) * {0}.ndim)",
]
whole_numbers = st.integers(-7, 7) | st.sampled_from([69, 70, -70, -71, *LIMITS])
axes = st.integers(-2, 1) | st.sampled_from([None, 2, 3, -4, 64, (), (0, 0), (0, -1), (0, 2**31), *LIMITS])
axes = axes.filter(lambda axis: axis != -(2**31))  # which NumPy's C code takes for None


@pytest.fixture(params=["kernels", "native"])
def path(request, device):
    if request.param == "native" and device != "cpu":
        pytest.skip("the native twins are the CPU's")
    with forced_kernels() if request.param == "kernels" else native_twins():
        yield


@st.composite
def arrays(draw, dtypes=("float64", "float64", "complex128", "uint8"), shapes=SHAPES):
    shape = draw(st.sampled_from(shapes))
    values = numpy.arange(numpy.prod(shape, dtype=int)) * 7 % 11 + 1
    return values.reshape(shape).astype(draw(st.sampled_from(dtypes)))


@st.composite
def indices(draw, limits=LIMITS, dtypes=("int64", "int64", "int32", "uint64", "int8")):
    """Mostly inside, so that one bad index lies among good ones."""
    shape = draw(st.sampled_from([(3,), (3,), (40,), (2, 2), (1,), (0,), ()]))
    index = numpy.arange(numpy.prod(shape, dtype=int)).reshape(shape) % draw(st.integers(1, 3))
    index = numpy.array(index, draw(st.sampled_from(dtypes)))
    for value in draw(st.lists(st.integers(-7, 7) | st.sampled_from(limits), max_size=2 * bool(index.size))):
        if numpy.iinfo(index.dtype).min <= value <= numpy.iinfo(index.dtype).max:
            index.flat[draw(st.sampled_from([0, -1]))] = value
    return index


def outcome(module, call, layout, a, others):
    """`a` lies in the middle of a longer array, all of which is given back."""
    memory = module.array(numpy.concatenate([numpy.full(16, 99, a.dtype), a.ravel(), numpy.full(16, 99, a.dtype)]))
    scope = {name: module.array(x) if type(x) is numpy.ndarray else x for name, x in others.items()}
    scope |= {"np": module, "a": memory[16:-16].reshape(a.shape)}
    scope["a"] = eval(layout.format("a"), scope)
    return attempt(eval, call, scope), npx.asnumpy(memory)


def assert_like_numpy(call, layout, a, rtol=0, **others):
    (got, ours), (want, theirs) = (outcome(module, call, layout, a, others) for module in (np, numpy))
    if isinstance(want, Exception) and not isinstance(got, type(want)):
        # Hostile arguments are often wrong in two ways, and either error may come first.
        assert_refused(got, IndexError, ValueError, TypeError, OverflowError, MemoryError)
    else:
        assert_agree(got, want, rtol)
    if isinstance(want, Exception):  # NumPy may have written some elements by then
        ours, theirs = ours[numpy.r_[:16, -16:0]], theirs[numpy.r_[:16, -16:0]]
    assert_equal(ours, theirs)


def calls(text):
    return st.sampled_from([line.strip() for line in text.strip().splitlines()])


layouts = st.sampled_from(LAYOUTS)
# Which write to a shared element comes last is left open.
distinct_layouts = st.sampled_from(LAYOUTS[:-2])

GATHERS = """
    a[i]
    a[i]
    a[i[::-1]]
    a[..., i]
    a[i, i]
    a[n, i]
    np.take(a, i)
    np.take(a, i, 0)
    np.take(a, i, axis)
    np.take(a, i, 0, mode="clip")
    np.take_along_axis(a, i, axis)
    np.choose(i, [a, a + 1])
    np.delete(a, i, axis)
    np.unravel_index(i, a.shape)
    a.flat[i]
"""


@examples(120)
@example("np.choose(i, [a, a + 1])", "{}", numpy.zeros((0, 3)), numpy.array([5]), 0, 0)
@given(calls(GATHERS), layouts, arrays(), indices(), whole_numbers, axes)
def test_gathers(path, call, layout, a, i, n, axis):
    assert_like_numpy(call, layout, a, i=i, n=n, axis=axis)


SCATTERS = """
    a.__setitem__(i, 5)
    a.__setitem__((..., i), 5)
    a.__setitem__((i, n), 5)
    a.__setitem__(i, np.full(i.shape + a.shape[1:], 5, a.dtype))
    np.add.at(a, i, np.ones(i.shape + a.shape[1:], a.dtype))
    np.add.at(a, i, np.ones(i.shape + a.shape[1:], a.dtype))
    np.add.at(a, (i, i), 1)
    np.maximum.at(a, i, 5)
    np.put(a, i, 5)
    np.put(a, i, 5, "clip")
    np.put_along_axis(a, i, 5, 0)
    np.add.reduceat(a, i)
"""


@examples(120)
@given(calls(SCATTERS), distinct_layouts, arrays(), indices(), whole_numbers)
def test_scatters(path, call, layout, a, i, n):
    assert_like_numpy(call, layout, a, i=i, n=n)


BASIC = """
    a[n]
    a[n, m]
    a[np.int64(n % 2**64 - 2**63)]
    a[n:m]
    a[n:m:k] + 1
    a[::k] * 2
    a[n, ::k]
    a[..., n::k].sum()
    a.__setitem__(n, 2.0)
    a.__setitem__((n, m), 2.0)
    a.__setitem__(slice(n, m, k), 2)
    a[n::k].__iadd__(a[m::k])
    a[::k] @ a[::m].T
"""


@examples(150)
@given(calls(BASIC), distinct_layouts, arrays(["float64"]), whole_numbers, whole_numbers, whole_numbers)
def test_basic_indices(path, call, layout, a, n, m, k):
    assert_like_numpy(call, layout, a, n=n, m=m, k=k)


MASKS = """
    a[m]
    a[..., m]
    a.__setitem__(m, 5)
    a.__setitem__(m, np.arange(np.count_nonzero(m) + extra).astype(a.dtype))
    np.nonzero(m)
    np.compress(m.ravel(), a)
    np.place(a, m, np.ones(abs(extra), a.dtype))
    np.copyto(a, 5, where=m)
"""


@examples(100)
@given(calls(MASKS), distinct_layouts, arrays(), st.none() | st.sampled_from(SHAPES), st.integers(-1, 1), st.data())
def test_masks(path, call, layout, a, shape, extra, data):
    shape = a.shape if shape is None else shape
    size = numpy.prod(shape, dtype=int)
    # A byte of a mask need not be 0 or 1.
    flags = data.draw(st.lists(st.sampled_from([0, 1, 0, 2, 128, 255]), min_size=1, max_size=5))
    mask = numpy.resize(numpy.array(flags, "uint8"), size).reshape(shape).view(bool)
    assert_like_numpy(call, layout, a, m=mask, extra=extra)


# Counts that no machine has the memory for, and none that a large one might try.
BEYOND_MEMORY = [n for n in LIMITS if abs(n) > 2**60]


@examples(60)
@given(
    indices([300, *BEYOND_MEMORY], ["int64", "uint64", "int8"]),
    st.integers(-1, 400) | st.sampled_from(BEYOND_MEMORY),
    st.sampled_from(["None", "None", "np.ones(i.shape)", "np.ones(2)"]),
)
def test_bincount(path, i, n, weights):
    assume(not (i == 2**63 - 1).any())  # which would crash the reference; it has a test of its own
    assert_like_numpy(f"np.bincount(i, {weights}, n)", "{}", numpy.zeros(1), i=i, n=n)


@pytest.mark.parametrize("call", ["i", "i, minlength=3", "i, np.ones(2)", "i.astype('uint64')", "i.tolist()"])
@pytest.mark.parametrize("large", [0, 32_768])
def test_bincount_of_the_largest_index(large, call):
    """NumPy's count of bins overflows here, and it writes before the start of its result."""
    with forced_kernels(large=large), pytest.raises(ValueError, match="more bins than an array can have"):
        eval(f"np.bincount({call})", {"np": np, "i": np.array([1, 2**63 - 1])})


@pytest.mark.parametrize("counts", ["2**62", "np.int64(2**62)", "[2**62] * 4", "np.full(4, 2**62)"])
@pytest.mark.parametrize("call", ["np.repeat(a, {})", "a.repeat({})", "np.tile(a[:, None], {})"])
@pytest.mark.parametrize("large", [0, 32_768])
def test_repeats_whose_total_wraps(large, call, counts):
    """NumPy makes an empty result, and then fills it."""
    with forced_kernels(large=large), pytest.raises(ValueError, match="more elements than an array can have"):
        eval(call.format(counts), {"np": np, "a": np.ones(4)})


reals = st.sampled_from([0.0, 1.0, 5.5, -3.0, 11.0, 5e-324, 1e-300, 1e308, -1e308, 1 + 2e-16, numpy.inf, numpy.nan])
BINS = """
    np.histogram(a, n)
    np.histogram(a, n, (x, y))
    np.histogram(a, n, (x, y), weights=np.ones(a.shape))
    np.histogram(a, np.sort(np.array([x, y, 2.0])))
    np.searchsorted(np.sort(a, None), np.array([x, y, 2.0]), "right")
    np.searchsorted(np.sort(np.array([x, y, 2.0])[:n]), a)
    np.searchsorted(np.sort(a, None), np.array([x]), sorter=np.full(a.size, n))
    np.digitize(a, np.sort(np.nan_to_num(np.array([x, y]))))
    np.searchsorted(np.array([x, 2.0, y]), a) // 4
"""


@examples(100)
@given(calls(BINS), layouts, arrays(["float64"]), st.integers(-1, 9) | st.sampled_from([2**61, -(2**63)]), st.data())
def test_bins(path, call, layout, a, n, data):
    x, y, odd = data.draw(st.tuples(reals, reals, reals))
    a.flat[-1:] = odd
    assert_like_numpy(call, layout, a, n=n, x=x, y=y)


AXES = """
    np.sum(a + 1, axis)
    np.max(a, axis)
    np.cumsum(a, axis)
    np.multiply.accumulate(a / 8, axis)
    np.argmax(a, axis)
    np.argmin(a, axis, keepdims=True)
    np.sort(a, axis)
    np.argsort(a, axis, stable=True)
    np.sort(np.partition(a, n, axis), axis)
    np.median(a, axis)
    np.percentile(a, n * 20, axis)
    np.roll(a, n, axis)
    np.diagonal(a, n) + 1
"""


@examples(150)
@given(calls(AXES), layouts, arrays(["float64"]), whole_numbers, axes)
def test_axes_and_ranks(path, call, layout, a, n, axis):
    assume("diagonal" not in call or n != -(2**31))  # NumPy is no reference there; it has a test of its own
    assert_like_numpy(call, layout, a, n=n, axis=axis)


SIZES = """
    a.reshape(n, m) + 1
    a.reshape(n, -1, m) + 1
    np.ones((n, m)) + 1
    (np.ones((n, 0, m)) + 1).sum((0, 2))
    np.broadcast_to(a, (n, m, *a.shape)) * 2
    np.broadcast_to(1.0, (n, 1)) + np.broadcast_to(2.0, (m,))
    np.repeat(a, n)
    np.tile(a, (n, m))
    np.pad(a, n)
    np.eye(3, 4, n)
"""
sizes = st.integers(-2, 6) | st.sampled_from([2**50, *BEYOND_MEMORY])


@examples(100)
@given(calls(SIZES), layouts, arrays(["float64"]), sizes, sizes)
def test_sizes(path, call, layout, a, n, m):
    assume("0, m" not in call or max(n, m) < 10)  # NumPy may loop over the empty rows
    assume("pad" not in call or a.ndim)  # with no axis to pad, npx does not look at the widths
    assume("tile" not in call or (a.size and max(abs(n), abs(m)) <= 2**50))  # NumPy's counts go unread, or wrap
    assume(call != "np.repeat(a, n)" or -(2**63) <= n * max(a.size, 1) < 2**63)  # NumPy's own total would wrap
    assert_like_numpy(call, layout, a, n=n, m=m)


@examples(100)
@given(st.lists(st.tuples(st.integers(0, 4), whole_numbers), max_size=3), st.integers(0, 19))
def test_a_window_is_refused_unless_it_lies_inside(path, layout, start):
    shape, steps = [n for n, _ in layout], [step for _, step in layout]
    reach = [(n - 1) * step for n, step in layout]
    inside = start + sum(r for r in reach if r < 0) >= 0 and start + sum(r for r in reach if r > 0) < 20
    call = f"np.lib.stride_tricks.as_strided(np.arange(20.0)[{start}:], {shape}, {[8 * step for step in steps]}) * 2"
    got = attempt(eval, call, {"np": np})
    if inside or 0 in shape:
        assert_agree(got, attempt(eval, call, {"np": numpy}))
    else:
        assert_refused(got, ValueError)


STACKS = [(3, 2, 2), (17, 2, 2), (2, 1, 3, 3), (3, 1, 1), (3, 2, 3), (0, 2, 2), (3, 0, 0), (3, 2, 0), (2, 2), (2,)]
MATRICES = """
    np.linalg.inv(a)
    np.linalg.det(a)
    np.linalg.solve(a, b)
    np.linalg.solve(a, a[..., :1])
    a @ b
    a @ a
"""


@examples(60)
@given(calls(MATRICES), st.sampled_from(LAYOUTS[3:6]), *[arrays(["float64"], STACKS)] * 2)
def test_small_matrices(path, call, layout, a, b):
    a += 40 * numpy.eye(*a.shape[-2:]) if a.ndim > 1 else 0
    assume(layout != "{}.T" or call.startswith("a @"))  # the others would be singular but for rounding
    assert_like_numpy(call, layout, a, rtol=1e-9, b=b)


def softmax(x, axis):
    powers = numpy.exp(x - x.max(axis, keepdims=True, initial=0))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(x, gamma, beta):
    return (x - x.mean(-1, keepdims=True)) / numpy.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


@examples(60)
@given(arrays(["float64"], SHAPES[:6]), st.integers(-3, 2) | st.sampled_from(LIMITS), *[st.integers(-1, 1)] * 2)
def test_rows(path, a, axis, more_gamma, more_beta):
    got = attempt(npx.softmax, np.array(a), axis=axis)
    if -a.ndim <= axis < a.ndim:
        assert_equal(got, softmax(a, axis), 1e-12)
    else:
        assert_refused(got, ValueError, OverflowError)
    gamma, beta = numpy.arange(a.shape[-1] + more_gamma) + 1.0, numpy.ones(a.shape[-1] + more_beta)
    got = attempt(npx.layer_norm, np.array(a), np.array(gamma), np.array(beta), eps=1e-5)
    if more_gamma or more_beta:
        assert_refused(got, ValueError)
    else:
        assert_equal(got, layer_norm(a, gamma, beta), 1e-9)


@pytest.mark.parametrize("offset", [-(2**31), numpy.int32(-(2**31)), numpy.array(-(2**31))])
def test_the_offset_that_numpy_cannot_negate(offset):
    x = np.ones((3, 3))
    diagonals = np.diagonal(x, offset), x.diagonal(offset=offset), np.diag(x, k=offset)
    assert [d.shape for d in (*diagonals, np.linalg.diagonal(x, offset=offset))] == [(0,)] * 4
    assert np.trace(x, offset) == x.trace(offset=offset) == np.linalg.trace(x, offset=offset) == 0


def test_counts_that_overflow_are_refused_by_keyword_too():
    x = np.ones(4)
    for call in (lambda: np.repeat(x, repeats=2**62), lambda: x.repeat(repeats=[2**62] * 4)):
        with pytest.raises(ValueError, match="more elements"):
            call()
    with pytest.raises(ValueError, match="more elements"):
        np.tile(A=[1.0] * 4, reps=2**62)
    assert np.repeat(x[:0], 2**63 - 1).shape == (0,)
