"""The table against the declarations: nothing that a routine claims goes unchecked."""

import inspect
import warnings
from collections import defaultdict
from dataclasses import replace

import numpy
import pytest
from scipy.special import _ufuncs

import npx
from npx import np
from npx.np import _names
from tests.support import forced_kernels
from tests.table import all_rows, checks, real, routine_named
from tools import coverage_table

NUMPY = numpy.lib.NumpyVersion(numpy.__version__)
DECLARED = coverage_table.routines()
# One name for each routine, since some have several.
ROUTINES = {declaration: name for name, declaration in sorted(DECLARED.items(), reverse=True)}
ROWS = defaultdict(list)
for _row in all_rows():
    ROWS[getattr(routine_named(np, _row.name), "_declaration", None)].append(_row)

# tests/np/test_binary_files.py and test_text_files.py test these, and tests/random the draws.
FILES = "frombuffer fromfile fromregex fromstring genfromtxt load loadtxt save savetxt savez savez_compressed".split()
# These make or describe objects other than numeric arrays.
UNDECLARED = """asmatrix bmat datetime_data get_include get_printoptions getbufsize geterr geterrcall info isdtype
    issubdtype iterable nested_iters printoptions promote_types set_printoptions setbufsize seterr seterrcall
    show_config show_runtime typename""".split()
# Like `range`, these tell their arguments apart by counting them.
BY_COUNT = ("arange", "where")


def differentiated(declaration):
    return [row for row in ROWS[declaration] if checks.variables(row) and not checks.raises(row)]


def with_complex_inputs(row, positions):
    inputs = list(row.inputs)
    for k in positions:
        inputs[k] = inputs[k].astype(complex, order="K")
        inputs[k].imag = real(*inputs[k].shape, low=0.1, high=0.9, seed=(k, "twin"))
    return replace(row, inputs=tuple(inputs))


def numpy_takes(row):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", numpy.exceptions.ComplexWarning)
        try:
            row.call(numpy, *checks.copies(row, numpy))
        except Exception:
            return False
    return True


def complex_twin(declaration):
    """For a routine whose rows are all real: the first that NumPy takes with all its inputs complex, or else one."""
    rows = differentiated(declaration)
    if any(row.inputs[k].dtype.kind == "c" for row in rows for k in checks.variables(row)):
        return None
    twins = [with_complex_inputs(row, checks.variables(row)) for row in rows]
    twins += [with_complex_inputs(row, [k]) for row in rows for k in checks.variables(row)]
    return next(filter(numpy_takes, twins), None)


DIFFERENTIABLE = [
    declaration for declaration, name in ROUTINES.items() if not declaration.constant and name not in FILES
]
TWINS = {ROUTINES[declaration]: twin for declaration in DIFFERENTIABLE if (twin := complex_twin(declaration))}


def test_every_function_is_declared():
    for prefix, module in (("", np), ("linalg.", np.linalg), ("fft.", np.fft)):
        names = [name for name in module.__all__ if name[0] != "_" and name not in _names.PASSED_ON]
        names = [name for name in names if name != "row_stack" or NUMPY < "2.5.0"]  # a plain alias from then on
        functions = [name for name in names if callable(x := getattr(module, name)) and not isinstance(x, type)]
        assert {prefix + name for name in functions} - DECLARED.keys() == (set() if prefix else set(UNDECLARED))


def test_every_routine_has_a_row():
    assert {name for declaration, name in ROUTINES.items() if not ROWS[declaration]} == set(FILES)


def test_a_routine_has_a_derivative_or_a_reason():
    assert [ROUTINES[declaration] for declaration in DIFFERENTIABLE if declaration.kind == "forwarded"] == []


def test_every_derivative_is_checked():
    assert [ROUTINES[declaration] for declaration in DIFFERENTIABLE if not differentiated(declaration)] == []


@pytest.mark.parametrize("name", sorted(TWINS))
def test_real_rows_hold_in_complex_numbers(name, device):
    if TWINS[name].cpu_only and device != "cpu":
        pytest.skip("the dtype has no GPU form")
    if name == "linalg.cond" and NUMPY < "2.4.0":
        pytest.skip("this NumPy gives a complex condition number")
    with forced_kernels(fuse="never"):
        checks.check_against_numpy(TWINS[name], device)
    checks.check_gradient(TWINS[name], device)


def parameters(function):
    """`device` and `like` are handled outside a body, which also takes what only a later NumPy has."""
    deprecated = {"newshape", "interpolation", *(("bias", "ddof") if function.__name__ == "corrcoef" else ())}
    later = ["descending"] if NUMPY < "2.5.0" else []
    listed = inspect.signature(function).parameters.values()
    return [(p.name, p.kind) for p in listed if p.name not in ("device", "like", *later, *deprecated)]


def test_a_body_has_numpys_parameters():
    wrong = [
        name
        for declaration, name in ROUTINES.items()
        if inspect.isfunction(declaration.body) and not isinstance(declaration.function, numpy.ufunc)
        if name not in (*FILES, *BY_COUNT) and not name.startswith("ufunc.")
        if NUMPY >= "2.4.0" or not inspect.isbuiltin(inspect.unwrap(declaration.function))  # which had no signatures
        if parameters(declaration.body) != parameters(declaration.function)
    ]
    assert wrong == []


@pytest.mark.skipif(not hasattr(numpy, "row_stack"), reason="the page lists a routine that this NumPy has dropped")
def test_the_coverage_page_is_current():
    assert coverage_table.PAGE.read_text() == coverage_table.page(), "run python tools/coverage_table.py"


def test_rows_fall_back_where_the_coverage_page_says_so():
    """On a GPU, each row fails unless it warns exactly when it is marked as falling back."""
    marked = {name for declaration, name in ROUTINES.items() if any(row.falls_back for row in ROWS[declaration])}
    stated = {
        name
        for declaration, name in ROUTINES.items()
        if (declaration.falls_back or declaration.gpu == "warn") and not all(row.cpu_only for row in ROWS[declaration])
    }
    assert marked == stated


def test_only_what_has_no_numeric_body_goes_to_the_host_unannounced():
    assert {declaration.kind for declaration in ROUTINES if declaration.gpu in ("host", "layout")} == {"forwarded"}


@pytest.mark.parametrize("name", sorted(coverage_table.special_functions()))
def test_special_functions_fall_back_where_the_coverage_page_says_so(name, device):
    declaration = coverage_table.special_functions()[name]
    function = getattr(_ufuncs, declaration.name)
    for loop in (loop for loop in function.types if set(loop) <= set("dD->")):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always", npx.HostFallbackWarning)
            npx.asnumpy(function(*[np.full(2, 1.5, code) for code in loop[: function.nin]]))
        warned = any(warning.category is npx.HostFallbackWarning for warning in seen)
        assert warned == (device != "cpu" and "D" in loop and declaration.falls_back is not None)
