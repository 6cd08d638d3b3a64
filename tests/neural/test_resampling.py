import itertools
import math

import numpy
import pytest

import npx
from npx import np
from npx.testing import check_grad
from tests.neural.pytorch_reference import assert_matches, normals, torch
from tests.support import assert_same

F = torch.nn.functional


@pytest.mark.parametrize("corners", [True, False])
@pytest.mark.parametrize("size", [(7, 3), (1, 9), (4, 5)])
def test_bilinear_resize(device, size, corners):
    assert_matches(
        lambda x: npx.bilinear_resize2d(x, None, *size, align_corners=corners),
        lambda x: F.interpolate(x, size, mode="bilinear", align_corners=corners),
        normals((2, 2, 4, 5)),
        "float32",
    )


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"scale_height": 1.6, "scale_width": 2}, (6, 10)),
        ({"scale_height": 2, "scale_width": 2, "mode": "odd_scale"}, (8, 9)),
        ({"like": numpy.ones((1, 3, 2, 7)), "mode": "like"}, (2, 7)),
        ({"mode": "to_even_down"}, (4, 4)),
        ({"mode": "to_even_up"}, (4, 6)),
        ({"mode": "to_odd_down"}, (3, 5)),
        ({"mode": "to_odd_up"}, (5, 5)),
    ],
)
def test_resize_modes(options, size):
    assert_matches(
        lambda x: npx.bilinear_resize2d(x, **options),
        lambda x: F.interpolate(x, size, mode="bilinear", align_corners=True),
        normals((1, 2, 4, 5)),
    )


@pytest.mark.parametrize(("mode", "join"), [("concat", lambda parts: torch.cat(parts, 1)), ("sum", sum)])
def test_nearest_up_sampling(device, mode, join):
    assert_matches(
        lambda *data: npx.up_sampling(*data, scale=2, sample_type="nearest", multi_input_mode=mode),
        lambda *data: join([F.interpolate(x, (6, 12)) for x in data]),
        normals((2, 2, 3, 6), (2, 2, 2, 4)),
        "float16",
    )


@pytest.mark.parametrize(("scale", "taps"), [(2, 4), (3, 5)])
def test_bilinear_up_sampling(scale, taps):
    assert_matches(
        lambda x, w: npx.up_sampling(x, w, scale=scale, sample_type="bilinear", num_filter=2),
        lambda x, w: F.conv_transpose2d(x, w, stride=scale, padding=1, groups=2),
        normals((1, 2, 3, 4), (2, 1, taps, taps)),
    )


def compare_samplers(dtype):
    assert_matches(
        npx.bilinear_sampler,
        lambda x, grid: F.grid_sample(x, grid.movedim(1, -1), align_corners=True),
        normals((2, 3, 4, 5), (2, 2, 6, 7)),
        dtype,
    )


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_bilinear_sampler(device, dtype):
    compare_samplers(dtype)


def test_bilinear_sampler_in_kernels(kernels):
    compare_samplers("float32")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_points_far_outside_or_undefined(device):
    grid = [[[[numpy.inf, -numpy.inf, 1e30, numpy.nan]], [[0, 0, 0, 0]]]]
    assert_same(npx.bilinear_sampler(np.ones((1, 1, 3, 3)), grid), [[[[0, 0, 0, numpy.nan]]]])


def test_spatial_transformer(device):
    def theirs(x, loc):
        return F.grid_sample(x, F.affine_grid(loc.reshape(2, 2, 3), (2, 3, 3, 6), True), align_corners=True)

    assert_matches(lambda x, loc: npx.spatial_transformer(x, loc, (3, 6)), theirs, normals((2, 3, 4, 5), (2, 6)))


def test_a_flow_is_in_pixels_with_x_first(device):
    (x,), flow = normals((1, 2, 4, 5)), numpy.zeros((1, 2, 4, 5))
    flow[:, 0], flow[:, 1] = 2, 1
    want = numpy.pad(x[..., 1:, 2:], [(0, 0), (0, 0), (0, 1), (0, 2)])
    assert_same(npx.bilinear_sampler(np.array(x), npx.grid_generator(np.array(flow), "warp")), want, atol=1e-14)


def interpolated(image, y, x, clamps):
    height, width = image.shape[1:]
    if clamps:
        if not (0 <= y < height and 0 <= x < width):
            return 0 * image[:, 0, 0]
        y, x = y.clamp(max=height - 1), x.clamp(max=width - 1)
    top, left = math.floor(y.item()), math.floor(x.item())
    corners = itertools.product({top, top + 1} & set(range(height)), {left, left + 1} & set(range(width)))
    return sum((image[:, i, j] * (1 - abs(y - i)) * (1 - abs(x - j)) for i, j in corners), 0 * image[:, 0, 0])


DEFORMED = {"stride": (2, 1), "dilate": (1, 2), "pad": (1, 0), "num_group": 3, "num_deformable_group": 2}
DEFORMED_SHAPES = (2, 6, 4, 4), (2, 16, 3, 2), (3, 2, 2, 2), (3,), (2, 8, 3, 2)


def deformed_by_loops(x, offset, w, b, mask=None):
    """Lays out each position's samples as a tile, which an ordinary convolution then weighs."""
    tiles = torch.zeros(2, 6, 6, 4, dtype=x.dtype)
    for n, part, i, j, u, v in numpy.ndindex(2, 2, 3, 2, 2, 2):
        tap, channels = part * 4 + u * 2 + v, slice(3 * part, 3 * part + 3)
        dy, dx = offset[n, 2 * tap : 2 * tap + 2, i, j]
        sample = interpolated(x[n, channels], 2 * i - 1 + u + dy, j + 2 * v + dx, mask is None)
        tiles[n, channels, 2 * i + u, 2 * j + v] = sample if mask is None else sample * mask[n, tap, i, j]
    return F.conv2d(tiles, w, b, stride=2, groups=3)


def deformed(x, offset, w, b, mask=None):
    if mask is None:
        return npx.deformable_convolution(x, offset, w, b, **DEFORMED)
    return npx.modulated_deformable_convolution(x, offset, mask, w, b, **DEFORMED)


@pytest.mark.parametrize(("count", "dtype"), [(4, "float32"), (5, "float32"), (5, "float16")])
def test_deformable_convolution(device, count, dtype):
    assert_matches(deformed, deformed_by_loops, normals(*DEFORMED_SHAPES[:count]), dtype)


@pytest.mark.parametrize("multiply", [True, False])
def test_correlation(device, multiply):
    def by_loops(a, b):
        a, b, out = F.pad(a, [2] * 4), F.pad(b, [2] * 4), torch.zeros(2, 9, 2, 3, dtype=a.dtype)
        for k, (dy, dx) in enumerate(itertools.product([-2, 0, 2], repeat=2)):
            for i, j in numpy.ndindex(2, 3):
                y, x = 3 + 2 * i, 3 + 2 * j
                p, q = a[..., y : y + 3, x : x + 3], b[..., y + dy : y + dy + 3, x + dx : x + dx + 3]
                out[:, k, i, j] = (p * q if multiply else abs(p - q)).mean((1, 2, 3))
        return out

    arrays = normals((2, 2, 8, 9), (2, 2, 8, 9))
    assert_matches(lambda a, b: npx.correlation(a, b, 3, 3, 2, 2, 2, multiply), by_loops, arrays)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (deformed, DEFORMED_SHAPES),
        (lambda x, loc: npx.spatial_transformer(x, loc / 2, 3), [(1, 2, 3, 4), (1, 6)]),
        (lambda a, b: npx.correlation(a, b, pad_size=1), [(1, 2, 3, 3)] * 2),
    ],
)
def test_second_derivatives(function, shapes):
    check_grad(function, *normals(*shapes), order=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: npx.bilinear_resize2d(x, x), "bilinear_resize2d: like"),
        (lambda x: npx.bilinear_resize2d(x, scale_height=0.1), "bilinear_resize2d: the new height is 0"),
        (lambda x: npx.bilinear_sampler(x, np.ones((1, 4, 4, 2))), "bilinear_sampler: grid"),
        (lambda x: npx.grid_generator(x, "affine", 2), "grid_generator: data"),
        (lambda x: npx.up_sampling(x, x[..., :3], scale=2, sample_type="nearest"), r"up_sampling: data\[1\]"),
        (lambda x: npx.up_sampling(x, scale=2, sample_type="bilinear"), "up_sampling: data"),
        (lambda x: npx.correlation(x, x, 2), "correlation: kernel_size"),
        (lambda x: npx.correlation(x, x, 1, 2), "correlation: data1"),
        (lambda x: npx.deformable_convolution(x, x, np.ones((1, 2, 2, 2))), "deformable_convolution: offset"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        call(np.ones((1, 2, 4, 4)))
