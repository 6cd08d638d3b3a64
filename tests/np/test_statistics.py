"""What the table cannot show: long rows, ties, warnings, memory and fusion."""

import tracemalloc
import warnings

import numpy
import pytest

import npx
from npx import autograd, np
from npx.np._ranks import METHODS
from tests.support import assert_same, tuned
from tests.table import integers, real

NAN = numpy.nan
LARGE = 1_000_000


def gradient(function, at):
    return npx.asnumpy(npx.grad(function)(np.array(at, dtype=float)))


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_have_numpys_bits_at_and_between_the_order_statistics(method):
    levels = numpy.concatenate([numpy.arange(25) / 24, numpy.arange(11) / 10])
    with tuned(large=0):
        for n in (1, 2, 3, 5, 6, 12):
            for a in (real(n), real(n, dtype="float32"), integers(n, dtype="int8")):
                for q in (levels, levels.astype("float32"), [0, 1], 0, 1, 0.7, numpy.float32(0.7)):
                    assert_same(np.quantile(np.array(a), q, method=method), numpy.quantile(a, q, method=method))
                for q in (70, 33.3, [10, 70], numpy.float32(70)) if n == 12 else ():
                    assert_same(np.percentile(np.array(a), q, method=method), numpy.percentile(a, q, method=method))


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_selection_in_long_rows_with_ties_and_nan(name, count, device):
    a, q = numpy.round(real(3, 900), 1), real(count, low=0, high=1)
    a[1, ::7] = -NAN
    with tuned(large=0):
        for x in (a, a[1], a[0], a.T):
            assert_same(getattr(np, name)(np.array(x), q, -1), getattr(numpy, name)(x, q, -1))


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (lambda x: np.sort(x) @ np.arange(5.0), [1, 4, 2, 0, 3]),
        (lambda x: np.median(x), [0, 0, 1, 0, 0]),
        (lambda x: np.quantile(x, 0.375), [0.5, 0, 0.5, 0, 0]),
        (lambda x: np.partition(x, 2)[2], [0, 0, 1, 0, 0]),
        (lambda x: np.sum(np.unique(x)), [1, 1, 0, 1, 0]),
        (lambda x: np.sum(np.unique(x, return_inverse=True)[0]), [1, 1, 0, 1, 0]),
    ],
)
def test_equal_values_take_their_gradients_in_stable_order(function, want, device):
    assert gradient(function, [2, 9, 2, 1, 2]).tolist() == want


def test_gradient_of_partition_follows_the_values_of_a_long_row():
    a, weights = real(2000), real(2000, seed=1)
    parted = numpy.partition(a, 700)
    wanted = [weights[numpy.flatnonzero(parted == value)[0]] for value in a]
    assert_same(gradient(lambda x: np.partition(x, 700) @ weights, a), wanted)


@pytest.mark.parametrize("name", ["std", "nanstd"])
@pytest.mark.parametrize("power", [1, 2])
def test_spread_of_equal_values_has_no_gradient(name, power, device):
    assert gradient(lambda x: getattr(np, name)(x) ** power + x[0], [2.5] * 4).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("name", ["nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmax", "nanmedian"])
def test_skipped_nan_has_no_gradient_and_spoils_no_other(name, device):
    dense = gradient(getattr(np, name.removeprefix("nan")), [1, 4, 2.5, -3])
    assert_same(gradient(getattr(np, name), [1, NAN, 4, 2.5, -3]), numpy.insert(dense, 1, 0), rtol=1e-14)


@pytest.mark.parametrize(
    "call",
    [
        lambda np, a: np.nanmean(a, 1),
        lambda np, a: np.nanmin(a, 1),
        lambda np, a: np.nanvar(a, 1),
        lambda np, a: np.nanmedian(a, 1),
        lambda np, a: np.nanquantile(a, 0.5, 1),
        lambda np, a: np.var(a[0, :1], ddof=1),
        lambda np, a: np.median(a, 1),
        lambda np, a: np.histogram(a > 0),
    ],
)
def test_warnings_are_numpys(call):
    def heard(module):
        with warnings.catch_warnings(record=True) as seen, numpy.errstate(all="ignore"):
            warnings.simplefilter("always")
            call(module, module.array([[1, NAN], [NAN, NAN], [NAN, NAN]]))
        return [(warning.category, str(warning.message)) for warning in seen]

    with tuned(large=0):
        assert heard(np) == heard(numpy)


def test_writes_in_place_settle_what_was_read_before():
    writes = [lambda x: x.sort(), lambda x: x.partition(3), lambda x: np.median(x, overwrite_input=True)]
    for write in writes:
        x, weights = np.array(real(9)), np.array(real(9, seed=1))
        x.attach_grad()
        with autograd.record():
            loss = np.sum(x * weights)
        write(weights)
        loss.backward()
        assert_same(x.grad, real(9, seed=1))


@pytest.mark.parametrize(
    ("call", "copies"),
    [
        (np.sort, 1),
        (np.median, 1),
        (lambda x: np.quantile(x, [0.1, 0.9]), 1),
        (np.var, 0),
        (np.std, 0),
        (lambda x: np.var(numpy.asarray(x)), 0),
        (lambda x: np.count_nonzero(x > 0), 0),
        (np.nanmean, 0),
        (np.nanvar, 0),
        (np.count_nonzero, 0),
    ],
)
def test_large_calls_store_no_indices_and_no_intermediates(call, copies):
    x = np.array(real(LARGE))
    with tuned(fuse="always"):
        call(x)  # compiling takes memory too
        tracemalloc.start()
        try:
            call(x)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < (copies + 0.1) * x.nbytes
