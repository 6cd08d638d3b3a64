import numpy

from tests.table import booleans, complex_, integers, positive, real, row
from tests.table.rows_sorting import fails

A, B, V, Z, M = real(3, 4, 5), real(4, 5), real(12), complex_(4, 5), booleans(4, 5) | (numpy.arange(5) < 2)
K, H = integers(4, 5, dtype="int16"), real(4, 5, dtype="float32")
W, Q = positive(4, 5), numpy.array([0.13, 0.58, 0.91])
HOLES = numpy.array([[0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [1, 0, 0, 1, 0], [1, 1, 1, 1, 1]], bool)
METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen weibull linear
median_unbiased normal_unbiased lower higher midpoint nearest""".split()


def holed(np, a):
    """Rows with no NaN, one, two and nothing else. The input stays finite, so it can be differentiated."""
    return np.where(np.asarray(HOLES), numpy.nan, a)


def each(name, call, *inputs, **options):
    row(name, lambda np, *arrays: call(np, getattr(np, name), *arrays), *inputs, **options)


row("ptp", lambda np, a, k: [np.ptp(a), np.ptp(a, (0, 2), keepdims=True), np.ptp(k, 0)], A, K)
for name in ("var", "std", "nanvar", "nanstd"):
    each(name, lambda np, f, b: [f(b), f(b, 0, ddof=1), f(b, -1, correction=0.5, keepdims=True)], B)
    each(name, lambda np, f, b, m: [f(b, 1, where=m), f(b, 0, mean=b[:1] / 2), f(b[0], out=b[1, 0, ...])], B, M)
    each(name, lambda np, f, z, k, h: [f(z, 0), f(k, 0), f(h, 0), f(h, 0, float)], Z, K, H, rtol=1e-6)
    each(
        name, lambda np, f, b: [f(b[:0], 0), f(b, 0, ddof=5), f(b[0, 0]), f(holed(np, b))], B, no_gradient="not finite"
    )
    each(name, lambda np, f, b: f(b, ddof=1, correction=1), B)
    each(name, lambda np, f, b: f(b, 2), B)
row(
    "var",
    lambda np, b, m: [b.var(1), m.var(), np.var(b.astype("float16")).astype("float16")],
    B,
    M,
    rtol=4e-3,
    fixed=(0,),
)
row("std", lambda np, b: b.T.std(axis=0, keepdims=True), B)

row("average", lambda np, a, w: [np.average(a, 0, None, True), np.average(a, (2, 1), w.T, True, keepdims=True)], A, W)
row(
    "average", lambda np, z, k, w: [np.average(z, weights=w, returned=True), np.average(k, 1, [1, 2, 0, 1, 3])], Z, K, W
)
fails("average", *[lambda np, b, w=w, axis=axis: np.average(b, axis, w) for w, axis in [([1], None), ([1], 0)]])
fails("average", lambda np, a: np.average(a, 0, [1, 0, -1]))
row("cov", lambda np, b, z: [np.cov(b), np.cov(b[0]), np.cov(b, z, False, True), np.cov(b[0], b[1], ddof=2)], B, Z)
row("cov", lambda np, z, w: [np.cov(z, fweights=f, aweights=w[0]) for f in (None, [1, 2, 0, 1, 3])], Z, W)
row("cov", lambda np, k: [np.cov(k, fweights=[1, 2, 0, 1, 3]), np.cov(k, dtype="float32"), np.cov(k[:0])], K)
row("cov", lambda np, b: np.cov(b, ddof=7), B, no_gradient="not finite")
fails(
    "cov", lambda np, a: np.cov(a), lambda np, a: np.cov(a[0], ddof=0.5), lambda np, a: np.cov(a[0], fweights=a[0, 0])
)
fails("cov", lambda np, a: np.cov(a[0], aweights=[1]), lambda np, a: np.cov(a[0], aweights=[-1] * 5))
row("corrcoef", lambda np, b, z: [np.corrcoef(b), np.corrcoef(b[0]), np.corrcoef(z, b, rowvar=False)], B, Z)

for name in ("nansum", "nanprod", "nanmean", "nanmax", "nanmin", "nanvar", "nanstd", "nanmedian"):
    each(name, lambda np, f, b: [f(holed(np, b)), f(holed(np, b), 1), f(holed(np, b), 0, keepdims=True)], B)
    each(name, lambda np, f, z, k: [f(holed(np, z), 0), f(k, 0)], Z, K)
for name in ("nansum", "nanprod", "nanmax", "nanmin"):
    each(name, lambda np, f, b, m: f(holed(np, b), 1, initial=0.25, where=m), B, M)
row("nanmean", lambda np, h, m: [np.nanmean(holed(np, h), 1, where=m), np.nanmean(h[:0], 0, float)], H, M)
fails("nanmean", lambda np, a: np.nanmean(a, dtype=int))
fails("nanmax", lambda np, a: np.nanmax(a[:0]))
for name in ("nanargmax", "nanargmin"):
    each(name, lambda np, f, b, k: [f(holed(np, b)), f(holed(np, b), 0, keepdims=True), f(k, 1)], B, K)
    each(name, lambda np, f, b: f(holed(np, b), 1), B)

for name in ("median", "nanmedian"):
    each(name, lambda np, f, a: [f(a), f(a, 0), f(a, (2, 0), keepdims=True), f(a[0, 0, 0]), f(a, 1, a[:, 0])], A)
    each(name, lambda np, f, z, k, h, m: [f(x, 0) for x in (z, k, h, m)], Z, K, H, M)
    each(name, lambda np, f, b: [f(b[:0]), f(b[:0], 0), f(holed(np, b)[3])], B, no_gradient="not finite")
    each(name, lambda np, f, b: f(b.copy(), 1, overwrite_input=True), B)
    each(name, lambda np, f, b: f(b, (0, 0)), B)
row("median", lambda np, b: np.median(holed(np, b), 1), B)
row("median", None, real(700), rtol=0)
row("quantile", lambda np, b, q: [np.quantile(b, q, 1, method=method) for method in METHODS], B, Q, rtol=0)
row(
    "nanquantile",
    lambda np, b, q: [np.nanquantile(holed(np, b), q, 1, method=method) for method in METHODS],
    *(B, Q),
    rtol=0,
    layout=False,
)
for name, top in {"quantile": 1, "nanquantile": 1, "percentile": 100, "nanpercentile": 100}.items():
    each(
        name,
        lambda np, f, a, q, t=top: [f(a, 0.3 * t, (0, 2)), f(a, [[q[0] * t], [q[1]]], 1, keepdims=True)],
        A,
        Q,
        layout=False,
    )
    each(
        name,
        lambda np, f, k, h, t=top: [f(x, q, 0) for x in (k, h) for q in (t, 0.4, [0, t])],
        K,
        H,
        rtol=0,
        layout=False,
    )
    each(
        name,
        lambda np, f, b, w, t=top: [
            f(holed(np, b), [0.4 * t, 0, t, 0], axis, method="inverted_cdf", weights=w) for axis in (None, 1)
        ],
        *(B, W),
        layout=False,
    )
    each(name, lambda np, f, b, t=top: f(b, 1.5 * t), B)
row("quantile", lambda np, b: np.quantile(b, [0, 0.5], 0, method="inverted_cdf", weights=[0, 1, 1, 2]), B)
row("quantile", lambda np, b: np.quantile(holed(np, b), [0.2, 0.7], 1, overwrite_input=True), B)
row(
    "nanquantile",
    lambda np, b: [np.nanquantile(x, [0.5]) for x in (b[:0], holed(np, b)[3])],
    B,
    no_gradient="not finite",
)
fails("quantile", lambda np, a: np.quantile(a * 1j, 0.5), lambda np, a: np.quantile(a, 0.5, method="cubic"))
fails("quantile", lambda np, a: np.quantile(a[:0], 0.5), lambda np, a: np.quantile(a, 0.5, weights=abs(a)))
fails("quantile", lambda np, a: np.quantile(a, 0.5, method="inverted_cdf", weights=a))
if numpy.lib.NumpyVersion(numpy.__version__) >= "2.4.0":  # an earlier one divides by zero, and gives some element
    fails("quantile", lambda np, a: np.quantile(a, 0.5, method="inverted_cdf", weights=0 * a))

BINS, EDGES = integers(12, low=0, high=6, dtype="uint8"), numpy.array([-1.5, -0.25, 0.1, 1.75])
row(
    "bincount", lambda np, k, v: [np.bincount(k), np.bincount(k, v, 9), np.bincount(k > 2, k), np.bincount([])], BINS, V
)
fails("bincount", lambda np, v: np.bincount(v), lambda np, v: np.bincount([-1]), inputs=(V,))
fails("bincount", lambda np, v: np.bincount([0], v), lambda np, v: np.bincount(v > 0, v * 1j), inputs=(V,))
row("histogram", lambda np, b, w: [np.histogram(b), np.histogram(b, 3, density=True, weights=w)], B, W)
row("histogram", lambda np, b, e, z: [np.histogram(b, e, None, True), np.histogram(b, e, weights=z)], B, EDGES, Z)
row("histogram", lambda np, b, e, w: np.histogram(holed(np, b), 3, (e[0], e[-1]), True, w), B, EDGES, W)
row(
    "histogram",
    lambda np, k, h, m: (
        [np.histogram(x, 4, weights=x) for x in (k, h, k[:0], k[:1, :1])] + [np.histogram(m, [0, 1, 1])]
    ),
    *(K, H, M),
)
row("histogram", lambda np, b: np.histogram(b, "auto", (-1, 1), True), B, falls_back=True)
fails("histogram", *[lambda np, a, bins=bins: np.histogram(a, bins) for bins in (0, 2.5, [1, 0], [[0, 1]], "best")])
fails("histogram", lambda np, a: np.histogram(a, 2, (1, 0)), lambda np, a: np.histogram(a * numpy.inf))
fails("histogram", lambda np, a: np.histogram(a, weights=a[0]), lambda np, a: np.histogram(a, "fd", weights=a))
row("histogram_bin_edges", lambda np, b: [np.histogram_bin_edges(b, bins) for bins in (3, [0, 1])], B, rtol=0)
row("histogram2d", lambda np, v, w: np.histogram2d(v[:5], v[5:10], (2, 3), None, True, w[0]), V, W)
row("histogram2d", lambda np, v, e: [np.histogram2d(v, -v, e), np.histogram2d(v, v, [2, e], [(0, 1), None])], V, EDGES)
fails("histogram2d", lambda np, v: np.histogram2d(v, v[1:]), inputs=(V,))
row("histogramdd", lambda np, v, e: np.histogramdd(v.reshape(4, 3), [2, e, 1], density=True), V, EDGES)
row("histogramdd", lambda np, k: [np.histogramdd(x, 2) for x in (k[0], [k[0], k[1]], k[:0, :2])], K)
fails(
    "histogramdd", *[lambda np, a, bins=bins: np.histogramdd(a[0, :, :2], bins) for bins in ([1], 0, 1.5, [1, [1, 0]])]
)
