"""Data that version 0.1.0 wrote. Users have such files: never remake these, and add a folder for a new format.

tests/optimizer/test_saving.py resumes training from that version's optimiser states.
"""

import io
import pickle
import pickletools
from pathlib import Path

import numpy
import pytest

import npx
from npx import autograd, np
from tests.support import assert_same

FOLDER = Path(__file__).with_name("version_0_1_0")
GRID = numpy.arange(12).reshape(3, 4)
ARRAYS = {
    **{name: GRID.astype(name) for name in "bool int8 uint16 int32 int64 uint64 float16 float32 >f8".split()},
    "special": numpy.array([0.1, -0.0, 5e-324, numpy.inf, numpy.nan]),
    "complex": (GRID - 0.5j).astype("complex64"),
    "fortran": numpy.asfortranarray(GRID / 7),
    "0-d": numpy.array(2.5),
    "empty": numpy.empty((0, 3)),
    "text": numpy.array(["one", "två"]),
    "dates": numpy.array(["2000-02-29", "NaT"], "datetime64[D]"),
    "records": numpy.array([(1, 0.5), (2, 1.5)], [("count", "<i4"), ("weight", "<f8")]),
}


@pytest.fixture(params=range(2, 6))
def pickled(request):
    return (FOLDER / f"protocol_{request.param}.pickle").read_bytes()


def assert_holds(got, want):
    assert type(got) is np.ndarray
    # NumPy itself unpickles swapped bytes as native ones, before protocol 5.
    assert (got.shape, got.dtype.newbyteorder("=")) == (want.shape, want.dtype.newbyteorder("="))
    assert got.asnumpy().astype(want.dtype).tobytes() == want.tobytes()


def test_pickled_arrays(pickled):
    stored = pickle.loads(pickled)
    for name, want in ARRAYS.items():
        assert_holds(stored[name], want)
    assert stored["fortran"].flags.f_contiguous
    assert_holds(stored["view"], GRID[::-1, 1::2])
    assert_holds(stored["pending"], numpy.arange(3.0) * 2 + 1)
    assert stored["objects"].tolist() == [None, "a", (1, 2)]
    assert stored["twice"][0] is stored["twice"][1]
    stored["int64"] += 1
    assert_same(stored["int64"], GRID + 1)


def test_a_pickled_leaf_has_its_values_and_can_be_trained_again(pickled):
    leaf = pickle.loads(pickled)["leaf"]
    assert leaf.grad is None
    leaf.attach_grad()
    with autograd.record():
        loss = (leaf * leaf).sum()
    loss.backward()
    assert_same(leaf.grad, [2.0, -4.0, 6.0])


@pytest.mark.parametrize(("name", "kind"), [("generator", "default_rng"), ("random_state", "RandomState")])
def test_pickled_generators_go_on_with_their_streams(pickled, name, kind):
    """Each was seeded with 7, and had drawn 3 numbers."""
    assert_holds(pickle.loads(pickled)[name].random(4), getattr(numpy.random, kind)(7).random(7)[3:])


def test_pickled_devices_and_functions(pickled):
    stored = pickle.loads(pickled)
    assert stored["devices"] == [npx.cpu(), npx.Device("gpu", 1)]
    assert stored["functions"] == [np.add, np.sum, np.zeros, np.linalg.solve]


def test_pickles_name_no_module_that_may_move():
    today = pickle.dumps([np.ones(2), npx.cpu(), np.random.default_rng(0), np.add, np.sum, np.linalg.solve], 2)
    for data in (today, (FOLDER / "protocol_2.pickle").read_bytes()):
        modules = {text.split()[0] for op, text, _ in pickletools.genops(data) if op.name == "GLOBAL"}
        assert "npx" in modules
        assert [name for name in modules if name.startswith("npx") and "._" in name] == []


def test_saved_files():
    assert_holds(npx.load(FOLDER / "array.npy"), ARRAYS["fortran"])
    named = npx.load(io.BytesIO((FOLDER / "dict.npz").read_bytes()))
    assert list(named) == list(ARRAYS)
    for name, want in ARRAYS.items():
        assert_holds(named[name], want)
    listed = npx.load(FOLDER / "list.npz")
    assert type(listed) is list
    for got, want in zip(listed, ARRAYS.values(), strict=True):
        assert_holds(got, want)


def test_saved_safetensors():
    pytest.importorskip("safetensors")
    named = npx.load(FOLDER / "dict.safetensors")
    assert sorted(named) == ["float16", "fortran", "int64"]
    for name, got in named.items():
        assert_holds(got, ARRAYS[name])
