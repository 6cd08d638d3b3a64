import tracemalloc

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import npx
from npx import autograd, np
from npx._neural import _patch_products
from npx.testing import check_grad
from tests.neural.pytorch_reference import assert_matches, normals, torch
from tests.support import assert_same

F = torch.nn.functional

# data, weight, stride, dilate, pad, groups
CASES = {
    "plain": ((3, 2, 6, 5), (3, 2, 3, 3), 1, 1, 1, 1),
    "strided": ((2, 3, 9, 8), (4, 3, 3, 2), (2, 3), (1, 2), (2, 1), 1),
    "grouped": ((2, 4, 9), (6, 2, 3), 1, 2, 5, 2),
    "depthwise": ((2, 3, 5, 6), (3, 1, 3, 2), 1, 1, 1, 3),
    "strided depthwise": ((2, 3, 7), (3, 1, 3), 2, 1, 1, 3),
    "multiplier": ((2, 2, 5, 4), (6, 1, 2, 2), 1, 1, 0, 2),
    "pointwise": ((3, 4, 3, 2), (6, 2, 1, 1), 1, 1, 0, 2),
    "strided pointwise": ((2, 3, 4, 5), (2, 3, 1, 1), 2, 1, 0, 1),
    "volume": ((2, 2, 4, 5, 3), (2, 2, 2, 3, 1), (1, 2, 1), 1, (1, 0, 1), 1),
}


def pair(stride, dilate, pad, groups):
    return (
        lambda x, w, b: npx.convolution(x, w, b, stride=stride, dilate=dilate, pad=pad, num_group=groups),
        lambda x, w, b: getattr(F, f"conv{x.ndim - 2}d")(x, w, b, stride, pad, dilate, groups),
    )


def compare(data, weight, *options, dtype="float64"):
    assert_matches(*pair(*options), normals(data, weight, weight[:1]), dtype)


@pytest.mark.parametrize("name", CASES)
def test_convolution(device, name):
    compare(*CASES[name], dtype="float32")


@pytest.mark.parametrize("name", ["plain", "strided", "strided depthwise"])
def test_convolution_in_kernels(kernels, name):
    compare(*CASES[name], dtype="float32")


@pytest.mark.parametrize("columns", [1, 4, 13, 70])
@pytest.mark.parametrize("name", ["plain", "strided", "grouped", "pointwise", "volume"])
def test_any_block_size(monkeypatch, name, columns):
    monkeypatch.setattr(_patch_products, "CPU_PATCH_ELEMENTS", 0)
    monkeypatch.setattr(_patch_products, "LEAST_COLUMNS", columns)
    compare(*CASES[name])


AXIS = st.tuples(st.integers(0, 4), st.integers(1, 3), st.integers(1, 4), st.integers(1, 3), st.integers(0, 4))


@settings(max_examples=60)
@given(st.lists(AXIS, min_size=1, max_size=3), st.tuples(*[st.integers(1, 3)] * 4))
def test_any_geometry(axes, counts):
    (spare, kernel, stride, dilate, pad), (images, groups, channels, filters) = zip(*axes), counts
    size = [max(d * (k - 1) + 1 - 2 * p, 1) + n for n, k, d, p in zip(spare, kernel, dilate, pad)]
    compare((images, groups * channels, *size), (groups * filters, channels, *kernel), stride, dilate, pad, groups)


@pytest.mark.parametrize(
    ("data", "weight", "stride", "dilate", "pad", "adj", "groups"),
    [
        ((2, 4, 3, 4), (4, 3, 3, 2), (2, 3), 1, (1, 0), (1, 2), 2),
        ((2, 3, 5), (3, 2, 3), 1, 2, 1, 1, 1),
        ((2, 3, 5), (3, 2, 1), 1, 1, 1, 0, 1),
        ((1, 2, 2, 3, 2), (2, 1, 2, 2, 2), 2, 1, 0, 0, 2),
    ],
)
def test_deconvolution(device, data, weight, stride, dilate, pad, adj, groups):
    assert_matches(
        lambda x, w, b: npx.deconvolution(x, w, b, None, stride, dilate, pad, adj, num_group=groups),
        lambda x, w, b: getattr(F, f"conv_transpose{x.ndim - 2}d")(x, w, b, stride, pad, adj, groups, dilate),
        normals(data, weight, weight[1] * groups),
        "float32",
    )


def test_target_shape_cuts_the_odd_element_from_the_front():
    x, w = normals((1, 2, 4), (2, 1, 3))
    assert_same(npx.deconvolution(x, w, pad=2, target_shape=3), npx.deconvolution(x, w).asnumpy()[..., 2:5], 1e-14)


@pytest.mark.parametrize("layout", ["NWC", "NHWC", "NDHWC"])
@pytest.mark.parametrize(("ours", "theirs"), [("convolution", "conv"), ("deconvolution", "conv_transpose")])
def test_channels_last(layout, ours, theirs):
    rank = len(layout) - 2
    theirs = getattr(F, f"{theirs}{rank}d")
    assert_matches(
        lambda x, w: getattr(npx, ours)(x, w, stride=2, num_group=2, layout=layout),
        lambda x, w: theirs(x.movedim(-1, 1), w.movedim(-1, 1), stride=2, groups=2).movedim(1, -1),
        normals((2, *(5, 4, 3)[:rank], 4), (4, *(3, 2, 1)[:rank], 2)),
    )


def test_half_precision_accumulates_in_single(device):
    compare(*CASES["plain"], dtype="float16")
    x = np.array([[[60000, 60000, -60000]]], "float16")
    assert_same(npx.convolution(x, [[[1, 1, 1]]]), numpy.float16([[[60000]]]))


@pytest.mark.parametrize("name", ["plain", "strided", "strided depthwise", "pointwise"])
def test_higher_derivatives(name):
    data, weight, *options = CASES[name]
    check_grad(lambda *args: np.sin(pair(*options)[0](*args) / 4), *normals(data, weight, weight[:1]), order=3)


@pytest.mark.parametrize(("data", "weight"), [((0, 2, 4), (3, 2, 2)), ((2, 0, 4), (3, 0, 2)), ((2, 2, 4), (0, 2, 2))])
def test_empty(device, data, weight):
    x, w, b = normals(data, weight, weight[:1])
    y, pullback = npx.vjp(npx.convolution, *map(np.array, (x, w, b)))
    assert_same(y, numpy.zeros((len(x), len(w), 3)) + b[:, None])
    for got, want in zip(pullback(np.ones_like(y)), [0 * x, 0 * w, 0 * b + 3 * len(x)]):
        assert_same(got, want)


def test_patches_are_never_held_whole():
    x, w = np.ones((16, 32, 56, 56), "float32"), np.ones((32, 32, 5, 5), "float32")
    w.attach_grad()

    def step():
        with autograd.record():
            y = npx.convolution(x, w, pad=2)
        y.backward()

    step()
    tracemalloc.start()
    try:
        step()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5 * x.nbytes  # the patch matrix is 25 times the input
    assert w.grad[0, 0, 2, 2] == 16 * 56 * 56


@pytest.mark.parametrize(
    ("name", "weight", "options", "message"),
    [
        ("convolution", (2, 3, 3, 3), {}, "weight has 3 input channels; expected 4"),
        ("convolution", (2, 4, 3), {}, "weight has shape"),
        ("convolution", (2, 4, 0, 3), {}, "weight has shape"),
        ("convolution", (2, 4, 3, 3), {"kernel": (3, 2)}, "kernel is"),
        ("convolution", (2, 4, 3, 3), {"num_filter": 3}, "num_filter is 3"),
        ("convolution", (2, 4, 3, 3), {"no_bias": False}, "no_bias"),
        ("convolution", (2, 4, 3, 3), {"bias": [1, 2, 3]}, "bias has shape"),
        ("convolution", (3, 2, 3, 3), {"num_group": 2}, "num_group is 2"),
        ("convolution", (2, 4, 3, 3), {"stride": 0}, "stride is 0"),
        ("convolution", (2, 4, 3, 3), {"pad": (1, 1, 1)}, "pad is"),
        ("convolution", (2, 4, 3, 3), {"dilate": 3}, "kernel spans"),
        ("convolution", (2, 4, 3, 3), {"layout": "NWC"}, "layout is"),
        ("deconvolution", (2, 4, 3, 3), {}, "weight has 2 rows"),
        ("deconvolution", (4, 2, 3, 3), {"adj": 1}, "adj is"),
        ("deconvolution", (4, 2, 3, 3), {"pad": 4}, "pad is"),
        ("deconvolution", (4, 2, 3, 3), {"target_shape": (8, 7)}, "target_shape is"),
    ],
)
def test_errors(name, weight, options, message):
    with pytest.raises(ValueError, match=f"^{name}: {message}"):
        getattr(npx, name)(np.ones((1, 4, 5, 5)), np.ones(weight), **options)
