"""Arrays just over `settings.large`, where the default settings choose between NumPy and the kernels."""

import operator
import warnings

import numpy
import pytest

import npx
from npx import autograd, np
from npx._core import defer
from tests.support import tuned


@pytest.fixture(autouse=True)
def light_steps():
    with tuned(eager_bytes=32):
        yield


def values(size, dtype="D", seed=0):
    real, imaginary = numpy.random.default_rng(seed).normal(size=(2, size))
    return (real + 1j * imaginary if dtype == "D" else real).astype(dtype)


def pending(x):
    return defer.converted(x, x.dtype, x.shape, (0,), x.device)


def warnings_of(compute, *operands, **options):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        compute(*operands, **options)
    return [str(warning.message) for warning in seen]


COMPLEX_PRODUCTS = {
    "imul": (40_000, lambda m, a, b: operator.imul(a, b)),
    "multiply into": (40_000, lambda m, a, b: m.multiply(b, b, out=a)),
    "square into": (40_000, lambda m, a, b: m.square(b, out=a)),
    "trapezoid": (40_000, lambda m, a, b: m.trapezoid(a, b)),
    "kron": (70_000, lambda m, a, b: m.kron(a, b[:2])),
    "outer": (70_000, lambda m, a, b: m.outer(a, b[:2])),
    "polyval": (70_000, lambda m, a, b: m.polyval(b[:4], a)),
}


@pytest.mark.parametrize("name", COMPLEX_PRODUCTS)
def test_a_pending_array_changes_no_bit_of_a_complex_product(name):
    size, compute = COMPLEX_PRODUCTS[name]
    a, b = values(size), values(size, seed=1)
    expected = compute(numpy, a.copy(), b)
    np.multiply(pending(np.array(a)), np.array(b))  # leaves a plan for the short paths to find
    for make in (np.asarray, pending):
        numpy.testing.assert_array_equal(npx.asnumpy(compute(np, make(np.array(a)), np.array(b))), expected)


@pytest.mark.parametrize("dtype", "fdD")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_recording_changes_no_bit_of_a_norm(dtype, axis):
    a = values(70_000, dtype).reshape(70, -1)
    x = np.array(a)
    x.attach_grad()
    with autograd.record():
        recorded = np.linalg.norm(x, axis=axis)
    for found in (recorded, np.linalg.norm(x, axis=axis)):
        numpy.testing.assert_array_equal(npx.asnumpy(found), numpy.linalg.norm(a, axis=axis))


@pytest.mark.parametrize("size", [3, 40_000])
@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_out_by_name_is_not_deprecated(name, size):
    x = np.full(size, 2.0)
    for _ in range(2):
        assert not warnings_of(getattr(np, name), x, 2.0, out=x)


def test_a_number_that_overflows_warns_once():
    a = numpy.ones(40_001, "f")
    for _ in range(2):
        assert warnings_of(operator.sub, np.array(a), 1e300) == warnings_of(operator.sub, a, 1e300)
