"""The CPU kernels behind sorting, selecting, counting, gathering, scanning and small matrices, against NumPy.

Sizes span several pieces and vectors, and each case runs compiled and threaded, and by its fallback.
"""

import numpy
import pytest

import npx
from npx import np
from tests.support import assert_same, tuned
from tests.table import integers, real

N = 20_011


@pytest.fixture(params=[("always", 4), ("never", 1)], ids=["compiled", "fallback"])
def compiled(request):
    fuse, threads = request.param
    with tuned(large=64, chunk=50, fuse=fuse, threads=threads):
        yield fuse == "always"


def like_numpy(call, *inputs, rtol=0.0):
    """Returns the counts of what ran."""
    wanted = call(numpy, *[x.copy("K") for x in inputs])
    with tuned() as ran:
        results = call(np, *map(np.array, inputs))
    for got, want in zip(*(x if isinstance(x, tuple) else [x] for x in (results, wanted)), strict=True):
        assert_same(got, want, rtol, rtol)
    return ran


def with_specials(x):
    x = x.copy()
    x.flat[::97], x.flat[5::101], x.flat[7::211], x.flat[9::223], x.flat[11::227] = (
        0.0,
        -0.0,
        numpy.nan,
        numpy.inf,
        -numpy.inf,
    )
    return x


SAMPLES = {
    "distinct": real(N),
    "special": with_specials(real(N)),
    "float32": with_specials(real(N, dtype="f")),
    "repeated": real(N).round(1),
    "clustered": numpy.append(1 + 1e-13 * real(N), [-1e300, 1e300]),
    "sorted": numpy.sort(real(N)),
    "constant": numpy.ones(N),
    "all NaN": numpy.full(N, numpy.nan),
    "wide integers": numpy.append(integers(N), [-(2**63), 2**63 - 1]),
    "int32": integers(N, low=-(10**6), high=10**6, dtype="int32"),
    "bytes": integers(N, dtype="int8"),
}
each_sample = pytest.mark.parametrize("x", SAMPLES.values(), ids=SAMPLES)


@each_sample
def test_sorting(x, compiled):
    like_numpy(lambda np, x: (np.sort(x), np.sort(x[::-2]), np.argsort(x), np.argsort(x[::-1], kind="stable")), x)
    assert npx.asnumpy(np.sort(np.array(x), stable=True)).view("u1")[: x.itemsize * (x == x).sum()].tobytes() == (
        numpy.sort(x[x == x], stable=True).tobytes()
    )
    table = x[:20_000].reshape(10, 40, 50)
    like_numpy(lambda np, x: (*(np.sort(x, k) for k in range(3)), np.argsort(x.T, 1, stable=True)), table)


@each_sample
def test_searching(x, compiled):
    for size in (0, 1, 2, 77, N):
        known = numpy.sort(x[:size])
        ran = like_numpy(lambda np, a, v: tuple(np.searchsorted(a, v, side) for side in ("left", "right")), known, x)
    assert bool(ran["numba_kernel"]) == (compiled and x.itemsize > 1)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@each_sample
def test_order_statistics(x, compiled):
    def ranks(np, x, axis=None):
        return np.median(x, axis), np.nanmedian(x, axis), np.quantile(x, [0, 0.25, 1], axis, method="lower")

    like_numpy(ranks, x)
    like_numpy(ranks, x[1:])
    like_numpy(lambda np, x: (*ranks(np, x, 1), *ranks(np, x.T, 1)), x[:20_000].reshape(40, 500))


@pytest.mark.parametrize("dtype", "df")
def test_histograms(dtype, compiled):
    x, weights = real(150_000, dtype=dtype), real(150_000, seed=1)
    x[:2000] = numpy.resize(numpy.linspace(-1, 1, 31), 2000)
    ran = like_numpy(lambda np, x, w: (*np.histogram(x, 1000), *np.histogram(x, 7, weights=w)), x, weights)
    assert bool(ran["numba_kernel"]) == compiled
    like_numpy(lambda np, x: np.histogram(x, 30, (-1, 1)), with_specials(x))


def test_bincount(compiled):
    x = integers(N, low=0, high=50)
    assert bool(like_numpy(lambda np, x: (np.bincount(x), np.bincount(x, minlength=70)), x)["numba_kernel"]) == compiled
    x[1] = 9000
    like_numpy(lambda np, x: np.bincount(x), x)
    x[1] = -1
    with pytest.raises(ValueError, match="negative"):
        np.bincount(np.array(x))


@pytest.mark.parametrize("dtype", "?efdD")
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 1])
def test_masks(dtype, share, compiled):
    def use(np, x, mask):
        picked, filled, placed = x[mask], x.copy(), x.copy()
        filled[mask], placed[mask] = 1, picked[::-1].copy()
        return picked, filled, placed, np.flatnonzero(mask)

    x = (real(7, 1001) * 9).astype(dtype)
    assert bool(like_numpy(use, x, real(7, 1001, low=0, high=1) < share)["mask_kernel"]) == compiled
    with pytest.raises(ValueError):
        np.array(x)[np.array(x == x)] = np.ones(3, dtype)


@pytest.mark.parametrize("shape", [(500,), (500, 37)])
@pytest.mark.parametrize("dtype", "fD")
def test_index_arrays(shape, dtype, compiled):
    def use(np, x, index):
        total = x.copy()
        np.add.at(total, index, x[index[::-1]])
        return x[index], x.take(index.astype("int32"), 0), total

    x, index = real(*shape).astype(dtype), integers(30, 40, low=-500, high=500)
    assert bool(like_numpy(use, x, index)["numba_kernel"]) == compiled
    for outside in (500, -501, -(2**63)):
        index[7, 7] = outside
        with pytest.raises(IndexError):
            np.array(x)[np.array(index)]
        with pytest.raises(IndexError):
            np.add.at(np.array(x), np.array(index), np.ones(index.shape + shape[1:], dtype))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_scans_and_positions(axis, compiled):
    x = real(5, 9, 600, low=0.9, high=1.1)
    for given in (x, x.astype("f"), (x * 50).astype(int), with_specials(x)):
        like_numpy(lambda np, x: tuple(f(x, axis) for f in (np.cumsum, np.cumprod, np.argmax, np.argmin)), given)


@pytest.mark.parametrize("dtype", "df")
@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_small_matrices(n, dtype):
    def algebra(np, a, b):
        return np.linalg.inv(a), np.linalg.det(a), np.linalg.solve(a, b), a @ b, a @ b[0, 0]

    a, b = real(3, 50, n, n, dtype=dtype), real(3, 50, n, 2, dtype=dtype)
    a += 5 * numpy.eye(n, dtype=dtype)[::-1]
    a[1, 7] *= 1e-8
    with tuned(large=64):
        assert like_numpy(algebra, a, b, rtol=200 * numpy.finfo(dtype).eps)["kernel"] >= 4
        a[2, 9] = numpy.outer(range(n), range(1, n + 1))
        assert np.linalg.det(np.array(a))[2, 9] == 0
        with pytest.raises(np.linalg.LinAlgError):
            np.linalg.inv(np.array(a))


@pytest.mark.parametrize("dtype", "bfdD")
def test_transposed_operands(dtype, compiled):
    x = (real(3, 131, 197) * 9).astype(dtype)
    like_numpy(lambda np, x: (x[0].T.copy(), x.T.copy(), x[:, :, :131] + x[:, ::-1, :131].transpose(0, 2, 1)), x)


@pytest.mark.parametrize("dtype", [None, "f", int])
def test_ranges(dtype, compiled):
    like_numpy(lambda np: (np.linspace(-1.1, 7e3, N, dtype=dtype), np.arange(0.3, 9e3, 1.7, dtype=dtype), np.arange(N)))


@pytest.mark.parametrize(("dtype", "rtol"), [("d", 1e-13), ("f", 1e-4)])
@pytest.mark.parametrize("shape", [(2, 128, 256), (3, 135, 16_391), (4, 391, 300)])
def test_a_few_rows_times_a_large_matrix(shape, dtype, rtol):
    rows, depth, columns = shape
    a, b = real(depth, rows, dtype=dtype).T, real(depth, columns, dtype=dtype, seed=1)
    results = []
    for threads in (1, 3):
        with tuned(large=64, threads=threads):
            assert like_numpy(lambda np, a, b: (a @ b, np.dot(b.T, a.T)), a, b, rtol=rtol)["kernel"] == 2
            results.append(np.array(a) @ np.array(b))
    assert_same(*results)
    b[3, 3] = a[0, 3] = numpy.finfo(dtype).max
    with tuned(large=64), numpy.errstate(all="ignore"):
        assert numpy.isinf((np.array(a) @ np.array(b))[0, 3])


@pytest.mark.parametrize("dtype", "dD")
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle(dtype, upper):
    root = real(30, 30) + (1j * real(30, 30, seed=1) if dtype == "D" else 0)
    a = root @ root.conj().T + numpy.eye(30)
    a = numpy.triu(a) if upper else numpy.tril(a)
    with tuned(large=64):
        like_numpy(lambda np, a: np.linalg.cholesky(a, upper=upper), a, rtol=1e-12)
        with pytest.raises(numpy.linalg.LinAlgError):
            np.linalg.cholesky(np.array(-a), upper=upper)


@pytest.mark.parametrize("large", [0, 64, 1000])
def test_a_ufunc_writes_into_out(large):
    def use(np, x, y):
        for _ in range(3):
            before = x * 2
            assert np.multiply(x, y, x) is x and np.subtract(x[::-1], 1, out=y) is y
        return x, y, before

    with tuned(large=large):
        like_numpy(use, real(100), real(100, seed=1))
