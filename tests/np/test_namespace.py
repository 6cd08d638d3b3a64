"""Every public name of NumPy is there, and the support modules take npx arrays."""

import ctypes
import importlib
import pickle
import pkgutil
import pydoc
import subprocess
import sys

import numpy
import pytest

import npx
from npx import autograd, np
from npx._core.expression import Expression
from npx.np import _names
from tests.support import assert_same, tuned

MIRRORED = """char ctypeslib dtypes exceptions lib lib.array_utils lib.format lib.introspect lib.mixins lib.npyio
lib.recfunctions lib.scimath lib.stride_tricks lib.user_array ma ma.core ma.extras ma.mrecords ma.testutils rec strings
testing testing.overrides typing""".split()


def public(thing):
    return set(getattr(thing, "__all__", None) or (name for name in dir(thing) if not name.startswith("_")))


@pytest.mark.parametrize("name", ["", ".linalg", ".fft", ".random"])
def test_no_public_name_is_missing(name):
    ours, theirs = {}, importlib.import_module(f"numpy{name}")
    exec(f"from npx.np{name} import *", ours)
    assert ours.keys() >= set(theirs.__all__)
    assert set(theirs.__all__) <= set(dir(importlib.import_module(f"npx.np{name}")))


def test_no_public_member_of_the_array_is_missing():
    missing = public(numpy.ndarray) - public(np.ndarray)
    assert [name for name in missing if hasattr(numpy.ones((2, 2)), name)] == []  # NumPy 2.3 lists some that raise


@pytest.mark.parametrize("name", MIRRORED)
def test_a_support_module_has_numpys_names(name):
    names = {}
    exec(f"from npx.np.{name} import *", names)
    assert public(importlib.import_module(f"numpy.{name}")) == names.keys() - {"__builtins__"}


def test_every_public_submodule_of_lib_is_there():
    theirs = {found.name for found in pkgutil.iter_modules(numpy.lib.__path__) if found.name[0] != "_"}
    assert theirs - {"tests"} == {found.name for found in pkgutil.iter_modules(np.lib.__path__)}


def test_a_removed_name_says_what_to_use():
    with pytest.raises(AttributeError, match=r"np\.nan"):
        _ = np.NaN
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = np.no_such_name


def test_constants_and_types_are_numpys():
    assert np.__version__ == numpy.__version__
    assert np.exceptions.AxisError is numpy.exceptions.AxisError
    assert np.typing.NDArray[np.float64] == numpy.typing.NDArray[numpy.float64]
    assert hasattr(np, "float128") == hasattr(numpy, "float128")


def test_help_shows_numpys_text():
    assert "Sum of array elements" in pydoc.render_doc(np.sum)
    assert "flatten" in pydoc.render_doc(np.ndarray)


def test_importing_npx_leaves_the_slow_libraries_alone():
    code = "import npx, sys; print(*{'numba', 'scipy', 'numpy.ma', 'numpy.testing'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    "check", ["assert_equal", "assert_array_equal", "assert_allclose", "assert_almost_equal", "assert_array_max_ulp"]
)
def test_assertions_take_tracked_arrays(check, device):
    x = np.array([1.0, 2.0])
    x.attach_grad()
    with autograd.record():
        getattr(np.testing, check)(x * 2, [2.0, 4.0])
        getattr(np.testing, check)(x.sum(), 3.0)
        with pytest.raises(AssertionError):
            getattr(np.testing, check)(x * 2, x)


def test_assertions_look_inside_containers(device):
    np.testing.assert_equal({"a": [np.ones(2)]}, {"a": [numpy.ones(2)]})
    with pytest.raises(AssertionError):
        np.testing.assert_equal({"a": [np.ones(2)]}, {"a": [np.zeros(2)]})


def test_printing_honours_the_options(device):
    x, plain = np.linspace(0, 1, 7), numpy.linspace(0, 1, 7)
    with np.printoptions(precision=2, threshold=3, edgeitems=1):
        assert str(x) == np.array_str(x) == str(plain) == "[0. ... 1.]"
        assert np.array_repr(x) == repr(plain)
    assert np.array2string(x, formatter={"float": "{:.1f}".format}) == "[0.0 0.2 0.3 0.5 0.7 0.8 1.0]"


def test_tracked_and_gpu_scalars_are_scalars(device):
    x = np.ones(3)
    x.attach_grad()
    with autograd.record():
        assert np.isscalar(x.sum())
        assert not np.isscalar(x[0, ...])
        assert not np.iterable(x.sum())


def test_questions_about_layout_leave_a_result_pending(device, kernels):
    x = np.ones((3, 4), order="F") * 2
    assert np.isfortran(x) and np.isrealobj(x) and not np.iscomplexobj(x) and np.can_cast(x, complex)
    assert np.common_type(x) is np.float64 and np.min_scalar_type(x) == "f8" and np.mintypecode([x]) == "d"
    assert np.broadcast(x, 1).shape == (3, 4)
    assert not np.shares_memory(x, np.ones(3))
    assert type(x._content) is Expression


def test_shares_memory(device):
    x = np.arange(10.0)
    assert np.shares_memory(x, x) and np.shares_memory(x[2:], x[::-3])
    assert np.may_share_memory(x[::2], x[1::2]) and not np.shares_memory(x[::2], x[1::2])
    assert not np.may_share_memory(x[:5], x[5:]) and not np.shares_memory(x, x.copy())
    assert not np.shares_memory(x, x[3]) and not np.shares_memory(x, x.asnumpy())
    low, high = np.lib.array_utils.byte_bounds(x[2:5])
    assert (low - np.lib.array_utils.byte_bounds(x)[0], high - low) == (16, 24)


def test_the_array_api_namespace(device):
    x = np.ones(2)
    assert x.__array_namespace__() is np
    with pytest.raises(ValueError, match="not supported"):
        x.__array_namespace__(api_version="2000.01")
    info = np.__array_namespace_info__()
    assert info.default_device() == x.device and x.device in info.devices()
    assert info.dtypes(device=device, kind="bool") == {"bool": np.bool}
    assert info.default_dtypes(device=device) == numpy.__array_namespace_info__().default_dtypes()


def test_forwarded_functions_can_be_pickled():
    for function in (np.char.upper, np.strings.replace, np.testing.assert_allclose, np.rec.fromarrays, np.isscalar):
        assert pickle.loads(pickle.dumps(function)) is function


def test_c_functions_write_past_the_barrier():
    pointer = np.ctypeslib.ndpointer(np.float64, ndim=1, flags="C")
    clear = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda address: ctypes.memset(address, 0, 8) and None)
    with tuned(large=0):
        for change in (
            lambda x: clear(x.ctypes.data),
            lambda x: clear(pointer.from_param(x)),
            lambda x: np.ctypeslib.as_ctypes(x).__setitem__(0, 0.0),
        ):
            x = np.ones(3)
            before = x * 2
            change(x)
            assert_same(before, [2.0, 2.0, 2.0])
            assert_same(x, [0.0, 1.0, 1.0])
    with pytest.raises(TypeError, match="data type"):
        pointer.from_param(np.ones(3, np.float32))


def test_npy_format_functions_take_any_device(device, tmp_path):
    with open(tmp_path / "x.npy", "wb") as file:
        np.lib.format.write_array(file, np.arange(3.0))
    with open(tmp_path / "x.npy", "rb") as file:
        assert_same(npx.asnumpy(np.lib.format.read_array(file)), numpy.load(tmp_path / "x.npy"))


def test_the_export_list_is_numpys():
    assert sorted(np.__all__) == sorted({*numpy.__all__, "row_stack"})  # which NumPy 2.5 has dropped


@pytest.mark.skipif(not hasattr(numpy, "trapz"), reason="NumPy 2.4 has dropped them")
def test_deprecated_functions_take_our_arrays():
    with pytest.warns(DeprecationWarning):
        area, found = np.trapz(np.array([[1.0, 3.0]])), np.in1d(np.arange(3), [1])
    assert type(area) is type(found) is np.ndarray
    assert (area.tolist(), found.tolist()) == ([2.0], [False, True, False])


def test_a_type_checker_sees_every_name(tmp_path):
    api = pytest.importorskip("mypy.api")
    names = sorted(set(numpy.__all__) - set(_names.PASSED_ON))
    lines = [
        "from npx import np",
        *(f"np.{name}" for name in names),
        "np.linalg.solve, np.random.default_rng, np.fft.fft",
    ]
    program = "\n".join([*lines, "np.no_such_name"])
    options = ["--config-file=", "--follow-imports=silent", "--no-implicit-reexport", f"--cache-dir={tmp_path}"]
    report, _, _ = api.run([*options, "--no-error-summary", "-c", program])
    assert [line.split(":")[1] for line in report.splitlines() if "error" in line] == [str(len(lines) + 1)], report


def test_lib_gives_npxs_file_classes(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.ones(2))
    with np.load(tmp_path / "a.npz") as archive:
        assert type(archive) is np.lib.npyio.NpzFile
    mapped = np.lib.format.open_memmap(tmp_path / "b.npy", "w+", shape=(2,))
    assert type(mapped) is np.memmap
    mapped[:] = 3
    mapped.flush()
    assert numpy.load(tmp_path / "b.npy").tolist() == [3, 3]


def test_memmap_can_be_subclassed(tmp_path):
    class Mapped(np.memmap):
        pass

    x = Mapped(tmp_path / "raw", float, "w+", shape=3)
    x += 2
    assert type(x) is Mapped
    assert x.sum() == 6
