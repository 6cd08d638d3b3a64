"""The array's members that deal in its bytes, and its iterators."""

import hashlib
import numbers
import sys

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npx import autograd, np
from npx._core.array import storage_of
from tests.support import assert_same

WRITES = {
    "view": lambda x: x.view(np.int64).fill(0),
    "record scalar": lambda x: x.view([("a", float)])[0].__setitem__("a", 0),
    "subclass view": lambda x: x.view(np.matrix).fill(0),
    "setfield": lambda x: x.setfield(0, np.int32, 4),
    "byteswap": lambda x: x.byteswap(True),
    "flat": lambda x: x.flat.__setitem__(0, 0),
    "data": lambda x: x.data.__setitem__(0, 0.0),
    "nditer": lambda x: next(np.nditer(x, op_flags=["readwrite"])).fill(0),
    "nested_iters": lambda x: next(np.nested_iters(x[None], [[0], [1]], op_flags=["readwrite"])[1]).fill(0),
    "asmatrix": lambda x: np.asmatrix(x).fill(0),
    "masked array": lambda x: np.ma.array(x).fill(0),
    "resize": lambda x: (x.resize(1, refcheck=False), x.fill(0)),
}


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("name", WRITES)
def test_a_write_settles_what_was_written_before(name, kernels):
    x = np.array([1.0, 1.0, 1.0])
    before = x * 2
    WRITES[name](x)
    assert x[0] != 1
    assert_same(before, [2.0, 2.0, 2.0])


@pytest.mark.parametrize(
    "escape",
    [
        lambda x: x.view(np.int64) * 1.0,
        lambda x: x.view(np.matrix),
        lambda x: x.view([("a", float)]),
        lambda x: x.tobytes(),
        lambda x: x.byteswap(),
        lambda x: x.data,
        lambda x: x.ctypes,
        lambda x: x.sum().as_integer_ratio(),
        lambda x: numpy.asarray(x.flat),
        bytes,
        numpy.asarray,
        np.nditer,
    ],
)
def test_the_bytes_of_a_tracked_array_are_refused(escape):
    x = np.ones(2)
    x.attach_grad()
    with autograd.record(), pytest.raises(TypeError, match="detach"):
        escape(x * 2)


def test_converting_exposes_only_while_the_result_lives():
    x = np.ones(3)
    numpy.asarray(x).flags.writeable = True  # as SciPy and scikit-learn do
    part = numpy.asarray(x)[1:]
    assert storage_of(x).exposed
    del part
    assert not storage_of(x).exposed


def test_a_bare_address_exposes_for_good():
    x = np.ones(3)
    assert x.ctypes.data == numpy.asarray(x).ctypes.data
    assert storage_of(x).exposed


@pytest.mark.parametrize(
    "dtype",
    [
        "f8",
        ">i2",
        "q",
        "?",
        "U3",
        "M8[s]",
        "O",
        "V4",
        "T",
        numpy.dtype("u1,f8,u1", align=True),
        [(("title", "a"), "f4")],
    ],
)
def test_converting_keeps_the_dtype_and_the_memory(dtype):
    x = np.zeros(3, dtype)
    assert repr(numpy.asarray(x).dtype) == repr(x.dtype)
    assert np.shares_memory(numpy.asarray(x), x)


def test_bytes_are_the_raw_bytes(device):
    assert bytes(np.arange(3)) == bytes(numpy.arange(3))


@pytest.mark.skipif(sys.version_info < (3, 12), reason="a Python class cannot offer a buffer")
def test_the_buffer_protocol(kernels):
    x = np.array([1.0, 2.0])
    assert hashlib.sha1(x).digest() == hashlib.sha1(x.asnumpy()).digest()
    before = x + 1
    with memoryview(x) as raw:
        during = x + 2
        raw[0] = 5.0
    assert_same(np.stack([before, during, x]), [[2.0, 3.0], [3.0, 4.0], [5.0, 2.0]])
    assert x.__array_interface__ == numpy.asarray(x).__array_interface__


def test_flags_are_numpys(device):
    for make in (lambda x: x, lambda x: x.T, lambda x: x[:, ::2], lambda x: numpy.broadcast_to(x, (2, 3, 4))):
        ours, theirs = make(np.ones((3, 4))).flags, make(numpy.ones((3, 4))).flags
        assert repr(ours) == repr(theirs)
        assert [ours[key] for key in "CFOWA"] == [theirs[key] for key in "CFOWA"]
        assert (ours.owndata, ours.forc, ours.writeable) == (theirs.owndata, theirs.forc, theirs.writeable)


def test_making_an_array_read_only(device):
    x = np.ones(3)
    if device != "cpu":
        with pytest.warns(UserWarning, match="no read-only flag"):
            x.setflags(write=False)
        return
    x.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        x.flat[0] = 2
    x.flags.writeable = True
    x.flat[0] = 2
    assert x[0] == 2


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3, 2), (2, 2), (3, 4), (0,), ()])
def test_resize(shape, order, device):
    ours, theirs = (module.array([[1, 2, 3], [4, 5, 6]], order=order) for module in (np, numpy))
    ours.resize(shape)
    theirs.resize(shape, refcheck=False)
    assert_same(ours, theirs)


def test_resize_refuses_what_others_can_see(device):
    x = np.zeros(4)
    part = x[1:]
    with pytest.raises(ValueError, match="referenced"):
        x.resize(8)
    with pytest.raises(ValueError, match="does not own"):
        part.resize(8)
    with pytest.raises(ValueError, match="single-segment"):
        x[::2].resize(2)
    x.attach_grad()
    with pytest.raises(ValueError, match="tracked"):
        x.resize(8, refcheck=False)


def test_setting_the_dtype(device):
    x = np.array([1.0, 2.0])
    x.dtype = np.complex128
    assert_same(x, [1 + 2j])


def test_getsizeof_counts_owned_memory():
    x = np.zeros(1000)
    assert sys.getsizeof(x) - sys.getsizeof(x[:]) == x.nbytes


def test_scalars_have_the_members_of_their_type(device):
    x = np.array([0.5, 1.0])
    x.attach_grad()
    with autograd.record():
        total = x.sum()
        assert isinstance(total, numbers.Number) and not total.is_integer() and x[1].is_integer()
    assert total.as_integer_ratio() == (3, 2) and total.hex() == (1.5).hex()
    assert not hasattr(total, "bit_count")
    assert np.array([3, 4]).sum().bit_count() == 3


LAYOUTS = [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1:], lambda x: x[1], lambda x: x[:0], lambda x: x[1, 1, ...]]
POSITIONS = st.integers(-14, 14)
KEYS = st.one_of(
    POSITIONS,
    st.just(...),
    st.slices(14),
    st.lists(POSITIONS, max_size=4, unique_by=lambda k: k % 3),
    st.just(numpy.array([[0], [2]])),
    st.sampled_from([numpy.arange(n) % 2 == 0 for n in (9, 12)]),
)


def outcome(action):
    try:
        return action()
    except (IndexError, ValueError):
        return None


@pytest.mark.parametrize("layout", LAYOUTS)
@given(key=KEYS, count=st.integers(1, 5))
def test_flat_indexing_is_numpys(layout, key, count, device):
    theirs, ours = (layout(module.arange(12.0).reshape(3, 4)) for module in (numpy, np))
    if isinstance(key, numpy.ndarray) and key.dtype == bool and key.size != theirs.size:
        return
    mine = np.array(key) if isinstance(key, numpy.ndarray) else key
    want, got = outcome(lambda: theirs.flat[key]), outcome(lambda: ours.flat[mine])
    assert (want is None) == (got is None)
    if want is not None:
        assert_same(got, want)
        assert not np.shares_memory(got, ours)
        values = [-1.0 - k for k in range(count)] if want.ndim else -1.0
        theirs.flat[key], ours.flat[mine] = values, values
        assert_same(ours, theirs)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_iterators_are_numpys(layout, device):
    theirs, ours = (layout(module.arange(12.0).reshape(3, 4)) for module in (numpy, np))
    assert list(ours.flat) == list(theirs.flat) and len(ours.flat) == len(theirs.flat)
    assert list(np.ndenumerate(ours)) == list(numpy.ndenumerate(theirs))
    got, want = np.broadcast(ours, [[[1]], [[2]]]), numpy.broadcast(theirs, [[[1]], [[2]]])
    assert list(got) == list(want)
    assert (got.shape, got.size, got.nd, got.numiter, got.index) == (want.shape, want.size, want.nd, 2, want.index)
    assert isinstance(ours.flat, np.flatiter) and isinstance(theirs.flat, np.flatiter)


def test_gradients_pass_through_iterators(device):
    x = np.array([[1.0, 2.0], [3.0, 4.0]])
    x.attach_grad()
    with autograd.record():
        total = sum(v * v for v in x.T.flat) + sum(i * v for (i, _), v in np.ndenumerate(x))
        total += sum(a * b for a, b in np.broadcast(x, [10.0, 20.0])) + np.sum(x.flat[:]) + x.flat[0]
    total.backward()
    assert_same(x.grad, [[14.0, 25.0], [18.0, 30.0]])


def test_flat_refuses_a_write_with_an_empty_index(device):
    x = np.arange(4)
    with pytest.raises(IndexError, match="0-D index"):
        x.flat[()] = 7
    assert x.tolist() == [0, 1, 2, 3]


def test_an_index_may_be_an_object_that_converts_to_an_npx_array(device):
    class Rows:
        def __array__(self, dtype=None, copy=None):
            return np.array([2, 0])

    x = np.arange(6).reshape(3, 2)
    assert x[Rows()].tolist() == [[4, 5], [0, 1]]
    x[Rows(), 1] = -1
    assert x.tolist() == [[0, -1], [2, 3], [4, -1]]
