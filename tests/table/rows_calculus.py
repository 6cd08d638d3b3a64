"""Differences and integrals, comparisons of whole arrays, and elementwise routines that are not ufuncs."""

import numpy

from tests.table import booleans, complex_, integers, positive, real, row

INF, NAN = numpy.inf, numpy.nan
ODD = numpy.array([1.5, NAN, INF, -INF, 0.25])
COORDINATES = numpy.cumsum(positive(5))

row("diff", lambda np, a, b: (np.diff(a, 2), np.diff(a, axis=0, prepend=1, append=b)), real(3, 4), real(2, 4))
row("diff", lambda np, a: (np.diff(a), np.diff(a, 0), np.diff(a, 9)), booleans(5))
row("diff", lambda np, a: np.diff(a, -1), real(3))
row("ediff1d", lambda np, a, b: (np.ediff1d(a), np.ediff1d(a, b, 7)), real(2, 3), real(2))
row("ediff1d", lambda np, a: np.ediff1d(a, 0.5), integers(3))
row(
    "gradient",
    lambda np, a, h: (np.gradient(a), np.gradient(a, h, axis=1, edge_order=2)),
    real(3, 5),
    positive(),
    rtol=0,
)
row("gradient", lambda np, a, x: np.gradient(a, 2, x, edge_order=2), real(3, 5), COORDINATES, rtol=0)
row("gradient", lambda np, a, x: np.gradient(a, x), complex_(5), numpy.arange(5.0))
row("gradient", lambda np, a: np.gradient(a, [0, 1, 3, 7]), integers(4, low=0, dtype="u1"))
row("gradient", lambda np, a: np.gradient(a, edge_order=2), real(2))
row("trapezoid", lambda np, y, x: (np.trapezoid(y, x, axis=0), np.trapezoid(y, dx=x[0])), real(5, 3), COORDINATES)
row("trapezoid", None, complex_(2, 4), real(2, 4))
row("unwrap", lambda np, p, n: (np.unwrap(p), np.unwrap(p, 2.5, 0, period=n)), real(3, 5, low=-9, high=9), positive())
row("unwrap", lambda np, p: (np.unwrap(p, period=4), np.unwrap(p, period=5)), integers(12))

row("isclose", lambda np, a: (np.isclose(a, a + 1e-9), np.isclose(a, a, equal_nan=True), np.isclose(a[0], 1, 1)), ODD)
row("isclose", lambda np, a, t: np.isclose(a, a[::-1], 0, t), integers(4, dtype="i1"), positive(4))
row("allclose", lambda np, a: (np.allclose(a, a), np.allclose(a, a, equal_nan=True)), ODD)
row("array_equal", lambda np, a: [np.array_equal(a, b, n) for b in (a, a[1:], [1, [2]]) for n in (False, True)], ODD)
row("array_equiv", lambda np, a: [np.array_equiv(a, b) for b in (np.stack([a, a]), a[1:], 1)], integers(3))
row("isposinf", None, ODD)
row("isposinf", None, complex_(2))
row("isneginf", lambda np, a, out: np.isneginf(a, out), ODD, booleans(5))
row("iscomplex", lambda np, a: (np.iscomplex(a), np.iscomplex(a.real)), numpy.array([1, 1j]), no_gradient="booleans")
row("isreal", lambda np, a: (np.isreal(a), np.isreal(a.real)), numpy.array([1, 1j]), no_gradient="booleans")

row("angle", lambda np, z: (np.angle(z), np.angle(z, deg=True), np.angle(z.real)), complex_(4))
row("nan_to_num", lambda np, a, b: (np.nan_to_num(a, nan=b, posinf=2, neginf=-3), np.nan_to_num(a[1])), ODD, real(5))
row("nan_to_num", lambda np, a: np.nan_to_num(a, False, 1, 2, 3), numpy.array([complex(NAN, 1), complex(2, -INF)]))
row("nan_to_num", lambda np, a, k: (np.nan_to_num(a), np.nan_to_num(k)), ODD.astype("f4"), integers(3))
row("real_if_close", lambda np, a: (np.real_if_close(a), np.real_if_close(a.real + 1e-15j)), complex_(3))
row("sinc", None, numpy.array([0, 1e-9, 0.3, -0.33, 2.5]))
row("sinc", lambda np, z, k: (np.sinc(z), np.sinc(k)), numpy.append(complex_(3), [0, 0.1j]), integers(3))

POINTS = real(2, 4, low=0, high=9)
row(
    "interp",
    lambda np, x, xp, fp: (np.interp(x, xp, fp), np.interp(x[0, 0], xp[:1], fp[:1])),
    POINTS,
    COORDINATES,
    real(5),
)
row(
    "interp",
    lambda np, x, xp, fp, a: np.interp(x.T - 1, xp, fp, a, 2),
    2 * POINTS - 5,
    COORDINATES,
    complex_(5),
    real(),
)
row("interp", lambda np, x, xp, fp, n: np.interp(x, xp, fp, period=n), real(6), real(4), real(4, seed=1), positive())
row("interp", lambda np, x: (np.interp(x, [0, 1, 1, 2], [1, 2, 4, 0]), np.interp(x[:0], [1], [2])), ODD)
row("interp", None, real(3), real(3), real(2))
row("interp", None, complex_(3), COORDINATES, real(5))

MODES = ("full", "same", "valid")
row("convolve", lambda np, a, v: [np.convolve(*pair, m) for m in MODES for pair in ((a, v), (v, a))], real(7), real(4))
row("convolve", lambda np, a, v: (np.convolve(a, v), np.convolve(v, v), np.convolve(a, 2)), integers(4), booleans(3))
row("convolve", None, real(5), ODD[[0, 2]], no_gradient="an infinite weight")
row("convolve", None, real(2, 2), real(2))
row(
    "correlate",
    lambda np, a, v: [np.correlate(*p, m) for m in MODES for p in ((a, v), (v, a))],
    complex_(5),
    complex_(2),
)
row("correlate", None, real(3), real(0))

for window in ("bartlett", "blackman", "hamming", "hanning"):
    row(window, lambda np, name=window: [getattr(np, name)(n) for n in (-1, 1, 6, 7)])
    row(window, lambda np, x, window=window: getattr(np, window)(5.3 + x[0].real / 100), real(1))
row("kaiser", lambda np, beta: [np.kaiser(n, beta) for n in (0, 1, 6)], positive())
row("i0", lambda np, x, k: (np.i0(x), np.i0(k), np.i0(x[0])), real(4, low=-12, high=12), integers(3, dtype="i1"))
row("i0", None, complex_(2))
