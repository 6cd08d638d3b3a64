"""`descending=`, which NumPy's sorts take from 2.5."""

import numpy
import pytest

import npx
from npx import np
from tests.support import assert_same, tuned

TAKES_IT = numpy.lib.NumpyVersion(numpy.__version__) >= "2.5.0"
FLOATS = numpy.array([[1, numpy.nan, 3, 1, -0.0, 0.0, -numpy.inf], [2, 2, numpy.inf, 5, numpy.nan, 0, 2]])
SAMPLES = [FLOATS, FLOATS.T, FLOATS > 1, numpy.array([3, -128, 127, 3], "int8"), numpy.array([0, 255, 7, 0], "uint8")]
SAMPLES.append(numpy.array([complex(x, y) for x in (1, numpy.nan, 2) for y in (numpy.nan, 0, 1)]))


@pytest.mark.skipif(not TAKES_IT, reason="this NumPy lacks the keyword")
@pytest.mark.parametrize("descending", [True, False])
@pytest.mark.parametrize("a", SAMPLES)
def test_sorts_as_numpy_does(a, descending, device):
    options = {"stable": True, "descending": descending}
    with tuned(large=0):
        x = np.array(a)
        assert_same(np.sort(x, **options), numpy.sort(a, **options))
        assert_same(x.argsort(0, **options), a.argsort(0, **options))
        x.sort(**options)
        assert_same(x, numpy.sort(a, **options))


@pytest.mark.skipif(not TAKES_IT, reason="this NumPy lacks the keyword")
def test_gradient(device):
    gradient = npx.grad(lambda x: np.sort(x, descending=True) @ np.arange(4.0))(np.array([2.0, 5, 2, 3]))
    assert_same(gradient, [2.0, 0, 3, 1])


@pytest.mark.skipif(TAKES_IT, reason="this NumPy has the keyword")
@pytest.mark.parametrize("large", [0, 100])
@pytest.mark.parametrize("sort", [np.sort, np.argsort, np.ndarray.sort])
def test_is_refused_at_any_size_where_numpy_refuses_it(sort, large, device):
    with tuned(large=large), pytest.raises(TypeError, match="descending"):
        sort(np.ones(3), descending=True)
