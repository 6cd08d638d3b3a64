"""Data that version 0.1.0 wrote. Users have such files: never remake these, and add a folder for a new format.

tests/optimizer/test_saving.py resumes training from that version's optimiser states.
"""

import copy
import importlib
import inspect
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


def modules_named(data):
    return {text.split()[0] for op, text, _ in pickletools.genops(data) if op.name == "GLOBAL"}


def private_modules(data):
    return [name for name in modules_named(data) if name.startswith("npx") and "._" in name]


def test_pickles_name_no_module_that_may_move():
    today = pickle.dumps([np.ones(2), npx.cpu(), np.random.default_rng(0), np.add, np.sum, np.linalg.solve], 2)
    for data in (today, *((FOLDER / name).read_bytes() for name in ("protocol_2.pickle", "training.pickle"))):
        assert "npx" in modules_named(data)
        assert private_modules(data) == []


@pytest.mark.parametrize(
    "path", ["", ".autograd", ".distributed", ".fft", ".image", ".linalg", ".np", ".optimizer", ".random", ".testing"]
)
def test_every_public_function_and_class_pickles_by_its_public_name(path):
    module = importlib.import_module(f"npx{path}")
    members = [getattr(module, name) for name in dir(module) if name[0] != "_"]
    named = [value for value in members if inspect.isfunction(value) or inspect.isclass(value)]
    data = pickle.dumps(named, 2)
    assert named and pickle.loads(data) == named
    assert private_modules(data) == []


@pytest.mark.parametrize("name", ["c_", "r_", "mgrid", "ogrid"])
def test_subscripted_routines_pickle_by_their_public_names(name):
    data = pickle.dumps(getattr(npx.np, name), 2)
    assert pickle.loads(data) is getattr(npx.np, name)
    assert private_modules(data) == []


def test_a_pickled_optimiser_goes_on_training():
    """It has taken two steps on the sum of squares."""
    stored = pickle.loads((FOLDER / "training.pickle").read_bytes())
    weights, optimizer = stored["weights"], stored["optimizer"]
    assert (type(optimizer), optimizer.steps) == (npx.optimizer.Adam, 2)
    for _ in range(3):
        optimizer.step({key: 2 * w for key, w in weights.items()})
    for key, start in {"a": [1.0, -2.0, 3.0], 7: [[0.5, 0.25]]}.items():
        w, mean, square = numpy.array(start), 0, 0
        for t, lr in enumerate([0.1, 0.1, 0.1, 0.05, 0.05], 1):
            mean, square = 0.8 * mean + 0.2 * 2 * w, 0.9 * square + 0.1 * 4 * w * w
            w = w - lr * mean / (1 - 0.8**t) / (numpy.sqrt(square / (1 - 0.9**t)) + 1e-8)
        assert_same(weights[key], w, 1e-12)


def test_pickled_schedules_and_operators():
    stored = pickle.loads((FOLDER / "training.pickle").read_bytes())
    cosine, polynomial = stored["schedules"]
    assert [cosine(0), cosine(6), cosine(10), polynomial(5)] == pytest.approx([0.05, 0.055, 0.01, 0.025])
    assert stored["functions"] == [npx.relu, npx.image.resize, npx.grad, autograd.record, npx.save, npx.optimizer.SGD]


@pytest.mark.parametrize("kind", [n for n in npx.optimizer.__all__ if n != "Optimizer" and "Schedule" not in n])
def test_each_optimiser_resumes_from_its_pickle(kind):
    weights = [np.array([1.0, -2.0]), np.array([0.5], "float16"), np.array([1 + 2j])]
    optimizer = getattr(npx.optimizer, kind)(weights, lr=npx.optimizer.CosineSchedule(0.1, 5))
    optimizer._note = "a subclass's own"
    optimizer.step([2 * w for w in weights])
    data = pickle.dumps((weights, optimizer), 2)
    assert private_modules(data) == []
    runs = [(weights, optimizer), pickle.loads(data), copy.deepcopy((weights, optimizer))]
    for own, resumed in runs:
        resumed.step([2 * w for w in own])
        assert (resumed.steps, resumed._note) == (2, optimizer._note)
        for got, want in zip(own, weights, strict=True):
            assert_same(got, want.asnumpy())


def test_a_shallow_copy_of_an_optimiser_steps_as_the_original_would():
    ours, theirs = np.ones(2), np.ones(2)
    optimizer, alone = npx.optimizer.Adam([ours]), npx.optimizer.Adam([theirs])
    optimizer.step([ours * 2])
    copy.copy(optimizer).step([ours * 2])
    optimizer.step([ours * 2])
    for _ in range(3):
        alone.step([theirs * 2])
    assert_same(ours, theirs.asnumpy())


def test_an_optimiser_pickled_by_another_version():
    optimizer = npx.optimizer.SGD([np.ones(2)], lr=0.5)
    version, options, *rest = optimizer.__getstate__()
    blank = object.__new__(npx.optimizer.SGD)
    with pytest.raises(ValueError, match="format 2 by a newer npx"):
        blank.__setstate__((version + 1,))
    with pytest.raises(ValueError, match="unknown option 'dampening'"):
        blank.__setstate__((version, options | {"dampening": 0.1}, *rest))
    blank.__setstate__(vars(optimizer))
    assert repr(blank) == repr(optimizer)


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
