"""Sharing memory with NumPy, CuPy and PyTorch."""

import gc
import importlib

import numpy
import pytest

import npx
from npx import autograd, np
from npx._core.array import storage_of
from tests.support import assert_same

pytestmark = pytest.mark.usefixtures("kernels")
VALUES = numpy.arange(12.0).reshape(3, 4)


@pytest.fixture
def other(device):
    """The library whose arrays live on the device under test."""
    return importlib.import_module("numpy" if device == "cpu" else "cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", list("?bHiQefdFD"))
@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x.T, lambda x: x[1:, ::2], lambda x: x[:0]])
def test_a_round_trip_keeps_values_and_layout(other, device, dtype, layout):
    want = layout(VALUES.astype(dtype))
    back = np.from_dlpack(other.from_dlpack(layout(np.array(VALUES.astype(dtype)))))
    assert_same(back, want)
    assert back.device == device
    assert back.strides == want.strides or not want.size


def test_an_export_is_exposed_while_any_view_of_it_lives(other):
    x = np.array(VALUES) + 0
    before = x * 2
    theirs = other.from_dlpack(x)[1]
    during = x * 3
    theirs[...] = -1
    assert_same(before, VALUES * 2)
    assert_same(during, VALUES * 3)
    assert x[1].tolist() == [-1] * 4
    del theirs
    gc.collect()
    assert not storage_of(x).exposed


def test_an_export_outlives_its_array(other):
    theirs = other.from_dlpack(np.array(VALUES) + 1)
    gc.collect()
    np.zeros((3, 4)).wait_to_read()
    assert theirs.tolist() == (VALUES + 1).tolist()


def test_an_import_is_shared_and_exposed(other):
    theirs = other.array(VALUES)
    x, copy = np.from_dlpack(theirs), np.from_dlpack(theirs, copy=True)
    doubled = x * 2
    theirs[0] = 7
    x[1] = 8
    assert_same(doubled, VALUES * 2)
    assert_same(copy, VALUES)
    assert x.tolist() == theirs.tolist() == [[7] * 4, [8] * 4, [8, 9, 10, 11]]


def test_the_tape_copies_what_it_saves_from_shared_memory(other):
    theirs, x = other.array(VALUES), np.ones((3, 4))
    x.attach_grad()
    with autograd.record():
        y = np.sum(x * np.from_dlpack(theirs))
    theirs[...] = 0
    y.backward()
    assert_same(x.grad, VALUES)


@pytest.mark.parametrize(
    "leave",
    [lambda x: x.__dlpack__(), lambda x: x[1:].__dlpack__(), npx.to_dlpack_for_read, npx.to_dlpack_for_write],
)
def test_a_tracked_value_refuses_to_leave(device, leave):
    x = np.ones(3)
    x.attach_grad()
    with autograd.record():
        y = x * x
        for tracked in (x, y):
            with pytest.raises(TypeError, match=r"lose the gradient.*detach"):
                leave(tracked)
        leave(y.detach())
    with pytest.raises(TypeError, match=r"result of a recording.*detach"):
        leave(y)
    y.backward()
    assert x.grad.tolist() == [2, 2, 2]
    leave(x)


def test_copies_on_request_and_of_scalars(device):
    x = np.array(VALUES)
    for theirs in (numpy.from_dlpack(x, device="cpu", copy=True), np.from_dlpack(x, copy=True)):
        assert_same(theirs, VALUES)
        theirs[...] = 0
    assert_same(npx.from_dlpack(x.__dlpack__(copy=True)), VALUES)
    assert not storage_of(x).exposed
    x.attach_grad()
    with autograd.record():
        total = x.sum()
    npx.from_dlpack(total.__dlpack__())[...] = 0
    assert total.item() == 66


@pytest.mark.parametrize("export", [npx.to_dlpack_for_write, lambda x: x.__dlpack__(max_version=(1, 0))])
def test_a_capsule_shares_memory_and_is_used_once(device, export):
    x = np.array(VALUES)
    before, capsule = x + 1, export(x)
    y = npx.from_dlpack(capsule)
    y[...] = 5
    assert (y.device, x.min().item()) == (device, 5)
    assert_same(before, VALUES + 1)
    with pytest.raises(ValueError, match="used up"):
        npx.from_dlpack(capsule)


def test_read_only_memory_is_never_written_through_a_capsule(device):
    x = np.arange(3.0)
    wide = np.broadcast_to(x, (2, 3))
    npx.from_dlpack(npx.to_dlpack_for_read(wide))[...] = 9
    shared = npx.from_dlpack(npx.to_dlpack_for_read(x))
    x += 1
    assert shared.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="read-only"):
        npx.to_dlpack_for_write(wide)


def test_from_numpy_stays_on_the_cpu(device):
    theirs = VALUES.copy()
    shared, copy = npx.from_numpy(theirs), npx.from_numpy(theirs, zero_copy=False)
    theirs += 1
    assert shared.device == copy.device == "cpu"
    assert_same(shared, VALUES + 1)
    assert_same(copy, VALUES)


def test_wrong_arguments():
    for call in (npx.from_numpy, npx.from_dlpack, npx.to_dlpack_for_read, npx.to_dlpack_for_write):
        with pytest.raises(TypeError, match="expected"):
            call([1, 2])
    with pytest.raises(TypeError, match="mask"):
        npx.from_numpy(numpy.ma.array([1, 2]))
    with pytest.raises(BufferError):
        np.from_dlpack(np.array(["a"]))
    with pytest.raises((BufferError, ValueError)) as numpys:  # the latter before NumPy 2.4
        numpy.ones(2).__dlpack__(dl_device=(2, 0))
    with pytest.raises(numpys.type):
        np.ones(2).__dlpack__(dl_device=(2, 0))
    assert not hasattr(np.ones(2), "__cuda_array_interface__")


def test_a_read_only_import_stays_read_only():
    with pytest.raises(ValueError, match="read-only"):
        np.from_dlpack(numpy.broadcast_to(VALUES, (3, 4)))[0] = 1


def test_pytorch_in_both_directions(torch):
    x = np.array(VALUES)
    pending = x + 1
    for tensor in (torch.from_dlpack(x.T), torch.utils.dlpack.from_dlpack(npx.to_dlpack_for_write(x))):
        tensor *= 2
    assert_same(x, VALUES * 4)
    assert_same(pending, VALUES + 1)
    tensor = torch.zeros(2, 3)
    for y in (np.from_dlpack(tensor.T), npx.from_dlpack(torch.utils.dlpack.to_dlpack(tensor))):
        y += 1
    assert tensor.tolist() == [[2] * 3] * 2
