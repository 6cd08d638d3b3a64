import numpy
import pytest

import npx
from npx import np
from tests.autograd.support import close


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("f", "at", "gradient"),
    [
        (lambda x: abs(x) + np.fabs(x) + npx.relu(x), [0], [0]),
        (lambda x: np.sign(x) + np.floor(x) + np.ceil(x) + np.round(x) + x // 1 + np.heaviside(x, 1), [0], [0]),
        (lambda x: x[0] % x[1] + np.fmod(x[0], x[1]), [4, 2], [2, -4]),
        (lambda x: np.maximum(*x) + np.fmin(*x), [1, 1], [1, 1]),
        (max, [1, 1], [1, 0]),
        (lambda x: np.clip(*x), [1, 1, 2], [1, 0, 0]),
        (lambda x: np.sqrt(x[0]) + np.log(x[1]) + np.cbrt(x[2]), [0, 0, 0], [numpy.inf] * 3),
        (lambda x: np.sqrt(x) ** 2, [0], [0]),
        (lambda x: x[0] ** 0 + 0 ** x[1], [0, 2], [0, 0]),
        (lambda x: np.sort(x)[0] + np.unique(x)[0], [1, 1], [2, 0]),
        (lambda x: np.interp(x, [0, 1, 2], [0, 1, 4]), [-1, 1, 2], [0, 3, 3]),
    ],
)
def test_conventions_at_kinks(f, at, gradient):
    close(npx.grad(lambda x: np.sum(f(x)))(numpy.array(at, float)), gradient)
