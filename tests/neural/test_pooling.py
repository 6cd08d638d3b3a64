import numpy
import pytest

import npx
from npx import np
from npx.testing import check_grad
from tests.neural.pytorch_reference import assert_matches, normals, torch
from tests.support import assert_same

F = torch.nn.functional

# data, kernel, stride, pad, whether the size is rounded up
WINDOWS = {
    "overlapping": ((2, 2, 7, 6), 3, 2, 1, False),
    "overhanging": ((2, 2, 8), 3, 2, 1, True),
    "volume": ((1, 2, 4, 5, 3), (2, 3, 1), (1, 2, 2), (1, 0, 0), False),
    "large": ((1, 2, 9, 8), 6, 2, 1, False),
    "single": ((1, 2, 4), 1, 1, 0, False),
    "whole": ((2, 2, 3, 4), (3, 4), 1, 0, False),
}


def compare(name, kind, dtype="float32"):
    data, kernel, stride, pad, ceil = WINDOWS[name]
    pool_type, padded = kind[:3], kind != "avg inside"
    options = {"count_include_pad": padded} if pool_type == "avg" else {}
    assert_matches(
        lambda x: npx.pooling(x, kernel, stride, pad, pool_type, "full" if ceil else "valid", **options),
        lambda x: getattr(F, f"{pool_type}_pool{x.ndim - 2}d")(x, kernel, stride, pad, ceil_mode=ceil, **options),
        [numpy.round(normals(data)[0]) - 1],  # with ties, and maxima below 0
        dtype,
    )


@pytest.mark.parametrize("kind", ["max", "avg", "avg inside"])
@pytest.mark.parametrize("name", WINDOWS)
def test_pooling(device, name, kind):
    compare(name, kind)


@pytest.mark.parametrize("kind", ["max", "avg inside"])
def test_pooling_in_kernels(kernels, kind):
    compare("overhanging", kind)


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_half_precision(device, kind):
    compare("overhanging", kind, "float16")
    x = numpy.full((1, 1, 2), 60000, "float16")
    assert_same(npx.pooling(np.array(x), pool_type=kind, global_pool=True), x[..., :1])


@pytest.mark.parametrize("power", [1, 2, 3])
def test_norms_with_channels_last(power):
    assert_matches(
        lambda x: npx.pooling(x, 2, pool_type="lp", p_value=power, layout="NHWC"),
        lambda x: F.lp_pool2d(x.movedim(-1, 1), power, 2, 1).movedim(1, -1),
        [abs(normals((2, 4, 3, 2))[0])],
    )
    gradient = npx.grad(lambda x: npx.pooling(x, 2, pool_type="lp", p_value=power).sum())(np.zeros((1, 1, 2)))
    assert_same(gradient, numpy.full((1, 1, 2), float(power == 1)))


def test_maxima_that_are_not_finite(device):
    x = np.array([[[-numpy.inf, -numpy.inf, 1, numpy.nan, 2]]])
    y, pullback = npx.vjp(lambda x: npx.pooling(x, 3, 2, 1), x)
    assert_same(y, [[[-numpy.inf, numpy.nan, numpy.nan]]])
    assert_same(pullback([[[1.0, 2, 4]]] * np.ones_like(y))[0], [[[1.0, 0, 0, 6, 0]]])


@pytest.mark.parametrize(("pool_type", "empty"), [("max", -numpy.inf), ("sum", 0), ("avg", 0)])
def test_a_window_of_padding_alone(pool_type, empty):
    y, pullback = npx.vjp(lambda x: npx.pooling(x, 1, pad=1, pool_type=pool_type), numpy.array([[[3.0]]]))
    assert_same(y, [[[empty, 3.0, empty]]])
    assert_same(pullback(np.ones_like(y))[0], [[[1.0]]])


@pytest.mark.parametrize("options", [{"kernel": 2}, {"global_pool": True}])
@pytest.mark.parametrize("pool_type", ["max", "avg"])
def test_no_images(pool_type, options):
    y, pullback = npx.vjp(lambda x: npx.pooling(x, pool_type=pool_type, **options), np.ones((0, 2, 3, 3)))
    assert y.shape[:2] == (0, 2)
    assert pullback(y)[0].shape == (0, 2, 3, 3)


@pytest.mark.parametrize("pool_type", ["max", "avg", "lp"])
def test_higher_derivatives(pool_type):
    check_grad(lambda x: np.sin(npx.pooling(x, 3, 2, 1, pool_type, p_value=2)), *normals((1, 2, 5, 4)), order=3)


@pytest.mark.parametrize("size", [1, (2, 3), (4, 5), (9, 1)])
def test_adaptive_pooling(device, size):
    arrays = normals((2, 2, 6, 9))
    assert_matches(lambda x: npx.adaptive_avg_pooling2d(x, size), lambda x: F.adaptive_avg_pool2d(x, size), arrays)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "kernel is missing"),
        ({"kernel": 6}, "kernel spans"),
        ({"kernel": (2, 2, 2)}, "kernel is"),
        ({"kernel": 2, "pool_type": "mean"}, "pool_type is"),
        ({"kernel": 2, "pool_type": "lp"}, "p_value is"),
        ({"kernel": 2, "pooling_convention": "same"}, "pooling_convention is"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=f"^pooling: {message}"):
        npx.pooling(np.ones((1, 2, 5, 5)), **options)
