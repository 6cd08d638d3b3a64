"""Derivatives at knots, at removable singularities and of vanishing coefficients; and the polynomial classes."""

import math
import pickle

import mpmath
import numpy
import pytest

import npx
from npx import np
from npx.np.polynomial import Chebyshev, Polynomial
from npx.np.polynomial.legendre import legder, leggauss
from tests.support import assert_same
from tests.table import real


def test_sinc_has_all_its_derivatives_at_and_near_zero(device):
    points, function = [0, 1e-10, 0.01, 0.318, 0.319, -7.2], np.sinc
    for order in range(1, 5):
        function = npx.grad(lambda x, function=function: np.sum(function(x)))
        with mpmath.workdps(40):
            wanted = [float(mpmath.diff(mpmath.sincpi, x, order)) for x in points]
        assert_same(function(np.array(points)), wanted, rtol=1e-12, atol=1e-30)


def test_interp_takes_the_slope_on_the_right_of_a_knot_and_none_outside(device):
    x = np.array([-numpy.inf, -1, 0, 1, 3, 4])
    assert_same(npx.grad(lambda x: np.sum(np.interp(x, [0, 1, 3], [0, 2, 1])))(x), [0, 0, 2, -0.5, -0.5, 0])


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda c: np.poly1d(c)(2.0), [4.0, 2, 1]),
        (lambda c: np.polyval(np.polymul(c, [1, 1]), 2.0), [12.0, 6, 3]),
        (lambda c: np.polyval(np.polydiv(c, [1, 0, 0])[1], 2.0), [0.0, 2, 1]),
    ],
)
def test_a_leading_coefficient_that_is_zero_keeps_its_derivative(function, wanted, device):
    assert_same(npx.grad(function)(np.array([0.0, 0, 3])), wanted)


def test_a_poly1d_made_before_recording_keeps_a_leading_zero_of_a_leaf(device):
    c = np.array([0.0, 1, 3])
    c.attach_grad()
    p = np.poly1d(c)
    with npx.autograd.record():
        y = p(2.0)
    y.backward()
    assert_same(c.grad, [4.0, 2, 1])


def test_composing_with_a_tracked_poly1d_gives_numpys_order(device):
    def composed(np, c):
        return np.poly1d([1.0, 0, 2])(np.poly1d(c)).coeffs

    value, pullback = npx.vjp(lambda c: composed(np, c), np.array([3.0, 5]))
    assert_same(value, composed(numpy, [3.0, 5]))
    assert_same(pullback(np.ones(3))[0], [16.0, 16])


def test_a_root_depends_on_coefficients_that_are_zero(device):
    """The root 2 of `x - 2` moves by `-2^k` for each unit of `x^k`."""
    assert_same(npx.grad(lambda p: np.roots(p)[0])(np.array([0.0, 1, -2])), [-4.0, -2, -1])


def test_poly1d_stays_one_of_ours():
    p = np.poly1d([1.0, 2, 3], variable="t")
    for made in (np.polyder(p), np.polyadd(p, [1]), np.polyder(numpy.poly1d([1, 2])), pickle.loads(pickle.dumps(p))):
        assert type(made) is np.poly1d and type(made.coeffs) is np.ndarray
    p[4] = 7
    assert str(p) == str(numpy.poly1d([7, 0, 1, 2, 3], variable="t"))


def test_a_fitted_series_differentiates_at_its_points(device):
    x = real(9)
    series = Chebyshev.fit(x, numpy.exp(x), 4)
    wanted = numpy.polynomial.Chebyshev.fit(x, numpy.exp(x), 4).deriv()(x)
    assert_same(npx.grad(lambda x: np.sum(series(x)))(np.array(x)), wanted, rtol=1e-12)
    assert pickle.loads(pickle.dumps(series)) == series


def test_gauss_nodes_are_npx_arrays_on_the_default_device(device):
    nodes, weights = leggauss(8)
    assert nodes.device == device
    assert np.sum(weights * np.cos(nodes)).item() == pytest.approx(2 * math.sin(1))


@pytest.mark.parametrize(
    "function",
    [
        lambda c: Polynomial(c)(1.0),
        lambda c: Polynomial([c[0], 1.0])(1.0),
        lambda c: Polynomial.fit(numpy.arange(3.0), c, 1)(1.0),
        lambda c: Polynomial.fromroots(c)(1.0),
        lambda c: (Polynomial([1, 2]) * c[0])(1.0),
        lambda c: (c[0] + Polynomial([1, 2]))(1.0),
        lambda c: Polynomial([1, 2]).integ(k=c[0])(1.0),
        lambda c: np.sum(legder(c)),
    ],
)
def test_the_algebra_of_series_refuses_tracked_values(function):
    with pytest.raises((TypeError, ValueError)):  # NumPy wraps our TypeError in the second when it assigns an element
        npx.grad(lambda c: function(c) + c[0])(np.ones(3))
