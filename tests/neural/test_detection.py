"""Box and region operators against plain loops."""

import itertools
import math

import numpy
import pytest

import npx
from npx import np
from tests.neural.differences import assert_differentiable
from tests.neural.placement import OnDevice
from tests.support import assert_same

operators = OnDevice(npx)

IMAGES = numpy.random.default_rng(0).normal(size=(2, 8, 7, 9))
# Inside, over the near and far edges, outside, inverted, and padding.
ROIS = numpy.array(
    [[1, 2.2, 1, 13.4, 11], [0, -5, -3.1, 7, 6.3], [1, 9, 5.2, 25, 19], [0, 40, 40, 50, 50], [0, 8, 8, 4, 4], [-1] * 5]
)


def random_boxes(*shape):
    rng = numpy.random.default_rng(math.prod(shape))
    near = rng.uniform(0, 0.7, (*shape, 2))
    return numpy.concatenate([near, near + rng.uniform(0.05, 0.3, near.shape)], -1)


def centred(boxes):
    return numpy.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)


def iou(a, b, extra=0):
    shared = math.prod(max(min(a[k + 2], b[k + 2]) - max(a[k], b[k]) + extra, 0) for k in (0, 1))
    return shared / (sum((x[2] - x[0] + extra) * (x[3] - x[1] + extra) for x in (a, b)) - shared)


def greedy(rows, conflict):
    kept = []
    for row in rows:
        if not any(conflict(row, other) for other in kept):
            kept.append(row)
    return kept


def test_iou(device):
    a, b = random_boxes(2, 3), random_boxes(5)
    want = [[[iou(x, y) for y in b] for x in row] for row in a]
    assert_same(operators.box_iou(centred(a), centred(b), "center"), want, atol=1e-12)
    assert_same(operators.box_iou([0.0] * 4, [0.0] * 4), 0.0)
    assert_same(operators.box_iou(*[numpy.float16([0, 0, 600, 600])] * 2), numpy.float16(1))
    assert_differentiable(operators.box_iou, a, a + 0.01)


@pytest.mark.parametrize(("force", "topk"), [(False, -1), (True, -1), (False, 300)])
def test_nms_over_several_blocks(force, topk, device):
    rng = numpy.random.default_rng(0)
    rows = numpy.column_stack([random_boxes(900), rng.integers(0, 3, 900), rng.random(900).round(2)])
    candidates = sorted((r for r in rows.tolist() if r[5] > 0.1 and r[4] != 1), key=lambda r: -r[5])
    kept = greedy(candidates[: topk if topk > 0 else None], lambda a, b: (force or a[4] == b[4]) and iou(a, b) > 0.3)
    want = numpy.full_like(rows, -1)
    want[: len(kept)] = kept
    want[: len(kept), :4] = centred(want[: len(kept), :4])
    assert_same(operators.box_nms(rows, 0.3, 0.1, topk, 0, 5, 4, 1, force, out_format="center"), want)


def test_nms_frees_a_box_whose_suppressor_was_suppressed(device):
    chain = numpy.array([[0, 1 - k / 20, k, 0, k + 4, 1] for k in range(10)])
    assert_same(operators.box_nms(chain), numpy.concatenate([chain[::2], numpy.full((5, 6), -1)]))
    assert_same(operators.box_nms(chain, valid_thresh=2), numpy.full((10, 6), -1.0))
    assert operators.box_nms(np.ones((2, 0, 6))).shape == (2, 0, 6)
    assert_differentiable(operators.box_nms, chain)


@pytest.mark.parametrize(("ascend", "topk"), [(False, -1), (True, -1), (False, 2)])
def test_bipartite_matching(ascend, topk, device):
    scores, sign = numpy.random.default_rng(0).random((3, 5, 4)), -1 if ascend else 1
    columns, rows = numpy.full((3, 5), -1.0), numpy.full((3, 4), -1.0)
    for k, matrix in enumerate(sign * scores):
        pairs = sorted((p for p in numpy.ndindex(5, 4) if matrix[p] > sign * 0.6), key=lambda p: -matrix[p])
        for i, j in greedy(pairs, lambda p, q: p[0] == q[0] or p[1] == q[1])[: topk if topk > 0 else None]:
            columns[k, i], rows[k, j] = j, i
    for got, want in zip(operators.bipartite_matching(scores, ascend, 0.6, topk), [columns, rows], strict=True):
        assert_same(got, want)


def test_decoding_undoes_encoding(device):
    anchors, refs, stds = random_boxes(1, 3), random_boxes(1, 2), [0.1, 0.2, 0.3, 0.4]
    targets, mask = operators.box_encode([[1, 1, -1]], [[1, 0, -1]], anchors, refs, [0] * 4, stds)
    assert_same(mask, numpy.repeat([[[1.0], [1], [0]]], 4, 2))
    want = numpy.array([[refs[0, 1], refs[0, 0], anchors[0, 2]]])
    assert_same(operators.box_decode(targets, anchors, *stds, format="corner"), want, atol=1e-12)
    assert_differentiable(operators.box_decode, targets.asnumpy() / 10, anchors)


def test_prior_with_steps_offsets_and_clipping(device):
    anchors = operators.multibox_prior(np.ones((1, 1, 1, 2)), [0.5], [4], True, (0.5, 0.25), (0.5, 0))
    assert_same(anchors, [[[0, 0.125, 0.25, 0.375], [0, 0.125, 0.5, 0.375]]])


@pytest.mark.parametrize("fewest", [0, 9])
def test_negative_mining(fewest, device):
    anchors, logits = random_boxes(1, 30), numpy.random.default_rng(0).normal(size=(2, 3, 30))
    labels = numpy.full((2, 3, 5), -1.0)
    labels[0, :2] = [[1, *anchors[0, 4] + 0.01], [0, *anchors[0, 9] - 0.01]]
    want = operators.multibox_target(anchors, labels, logits)[2].asnumpy()
    assert (want[0, 4], want[0, 9], want[1].any()) == (2, 1, False)
    for row, label, logit in zip(want, labels, numpy.exp(logits)):
        far = [a for a in range(30) if all(iou(anchors[0, a], box[1:]) < 0.1 for box in label) and not row[a]]
        hardest = sorted(far, key=lambda a: logit[0, a] / logit[:, a].sum())[: max(int(2.5 * (row > 0).sum()), fewest)]
        row[row == 0] = -2
        row[hardest] = 0
    assert_same(operators.multibox_target(anchors, labels, logits, 0.5, -2, 2.5, 0.1, fewest)[2], want)
    assert not any(x.any() for x in operators.multibox_target(anchors, labels[:, :0], logits))


def test_detection_options(device):
    anchors = [[[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.25], [0.5, 0.5, 1, 1], [0, 0, 1, 1]]]
    probabilities = [[[0.9, 0.1, 0.7, 0], [0.1, 0.8, 0.1, 0], [0, 0.1, 0.2, 1]]]

    def classes(**options):
        found = operators.multibox_detection(probabilities, np.zeros((1, 16)), anchors, background_id=2, **options)
        assert_same(found[0, :, 1], [0.9, 0.8, 0.7, -1])
        return found[0, :, 0].tolist()

    assert classes() == [0, 1, 0, -1]
    assert classes(force_suppress=True) == [0, -1, 0, -1]
    assert classes(force_suppress=True, nms_threshold=0) == [0, 1, 0, -1]
    assert classes(nms_topk=2) == [0, 1, -1, -1]


def plain_proposals(scores, deltas, info, iou_loss):
    # The sides of the published anchors for a stride of 16, at ratios 0.5, 1 and 2 and scale 1.
    sides = [(w * scale, h * scale) for w, h in [(23, 12), (16, 16), (11, 22)] for scale in (1, 2)]
    rows = []
    for y, x, k in numpy.ndindex(*scores.shape[1:], 6):
        centre, size, d = 7.5 + 16 * numpy.array([x, y]), numpy.array(sides[k]), deltas[4 * k : 4 * k + 4, y, x]
        if not iou_loss:
            centre, size = centre + d[:2] * size, size * numpy.exp(d[2:])
        box = numpy.concatenate([centre - (size - 1) / 2, centre + (size - 1) / 2]) + d * iou_loss
        box = numpy.clip(box, 0, numpy.array([info[1], info[0]] * 2) - 1)
        small = min(box[2:] - box[:2] + 1) < 8 * info[2]
        score = -1 if small or y >= info[0] // 16 or x >= info[1] // 16 else scores[6 + k, y, x]
        rows.append([*box + small * 4 * info[2] * numpy.array([-1, -1, 1, 1]), score])
    kept = greedy(sorted(rows, key=lambda r: -r[4])[:50], lambda a, b: iou(a, b, 1) > 0.4)
    return list(itertools.islice(itertools.cycle(kept), 40))


@pytest.mark.parametrize("iou_loss", [False, True])
def test_proposals(iou_loss, device):
    rng = numpy.random.default_rng(0)
    inputs = rng.random((2, 12, 3, 4)), rng.normal(0, 0.4, (2, 24, 3, 4)), numpy.array([[48, 64, 1], [40, 50, 1.5]])
    options = 50, 40, 0.4, 8, (1, 2), (0.5, 1, 2), 16
    want = numpy.array([[k, *row] for k, image in enumerate(zip(*inputs)) for row in plain_proposals(*image, iou_loss)])
    rois, scores = operators.multi_proposal(*inputs, *options, True, iou_loss)
    assert_same(rois, want[:, :5], atol=1e-12)
    assert_same(scores, want[:, 5:])
    assert_same(operators.proposal(*[x[:1] for x in inputs], *options, iou_loss=iou_loss), want[:40, :5], atol=1e-12)


def each_bin(value, channels, bins):
    """`value(region, image, corners as (y, x) pairs, channel, bin)` for every result."""
    out = numpy.zeros((len(ROIS), channels, *bins))
    for r, c, i, j in numpy.ndindex(out.shape):
        if ROIS[r, 0] >= 0:
            corners = ROIS[r, [2, 1, 4, 3]].reshape(2, 2)
            out[r, c, i, j] = value(r, IMAGES[int(ROIS[r, 0])], corners, c, numpy.array([i, j]))
    return out


def rounded(x):
    return numpy.sign(x) * numpy.floor(abs(x) + 0.5)


def reduced(reduce, plane, start, stop):
    (top, left), (bottom, right) = numpy.maximum([numpy.floor(start), numpy.ceil(stop)], 0).astype(int)
    window = plane[top:bottom, left:right]
    return reduce(window) if window.size else 0


def sample(plane, point):
    y, x = point
    return numpy.interp(y, range(len(plane)), [numpy.interp(x, range(len(row)), row) for row in plane])


def check_pooling(operator, want, *others):
    assert_same(operator(IMAGES, ROIS, *others), want, atol=1e-12)
    assert operator(IMAGES.astype("float16"), ROIS, *others).dtype == "float16"
    assert operator(IMAGES, ROIS[:0], *[x[:0] for x in others]).shape == (0, *want.shape[1:])
    assert_differentiable(lambda x, *rest: operator(x, ROIS, *rest), IMAGES, *others)


def test_a_corner_just_below_a_half_rounds_down(device):
    rois = numpy.array([[0, 0, 0, numpy.nextafter(0.5, 0), 0]])
    assert operators.roi_pooling(numpy.array([[[[1.0, 2.0]]]]), rois, 1, 1.0).item() == 1


def test_roi_pooling(device):
    def value(r, image, corners, c, at):
        near, far = rounded(corners / 2)
        size = numpy.maximum(far - near + 1, 1) / (2, 4)
        return reduced(numpy.max, image[c], near + at * size, near + (at + 1) * size)

    check_pooling(lambda x, rois: operators.roi_pooling(x, rois, (2, 4), 0.5), each_bin(value, 8, (2, 4)))


@pytest.mark.parametrize(("ratio", "sensitive", "aligned"), [(-1, False, False), (2, False, True), (-1, True, True)])
def test_roi_align(ratio, sensitive, aligned, device):
    def value(r, image, corners, c, at):
        near, far = corners / 2 - aligned / 2
        size = (far - near if aligned else numpy.maximum(far - near, 1)) / 2
        counts = (ratio, ratio) if ratio > 0 else tuple(max(math.ceil(n), 1) for n in size)
        points = [near + (at + (numpy.array(k) + 0.5) / counts) * size for k in numpy.ndindex(counts)]
        plane = image[4 * c + 2 * at[0] + at[1] if sensitive else c]
        return numpy.mean([sample(plane, p) * (min(p) >= -1 and all(p <= plane.shape)) for p in points])

    want = each_bin(value, 2 if sensitive else 8, (2, 2))
    check_pooling(lambda x, rois: operators.roi_align(x, rois, 2, 0.5, ratio, sensitive, aligned), want)


def sensitive_bin(image, corners, c, at, bins):
    near, far = rounded(corners) / 2
    row, column = at * 2 // bins
    return image[4 * c + 2 * row + column], near, numpy.maximum(far + 0.5 - near, 0.1)


@pytest.mark.parametrize("bins", [2, 4])
def test_psroi_pooling(bins, device):
    def value(r, image, corners, c, at):
        plane, near, size = sensitive_bin(image, corners, c, at, bins)
        return reduced(numpy.mean, plane, near + at * size / bins, near + (at + 1) * size / bins)

    check_pooling(lambda x, rois: operators.psroi_pooling(x, rois, 0.5, 2, bins, 2), each_bin(value, 2, (bins, bins)))


@pytest.mark.parametrize("fixed", [False, True])
def test_deformable_psroi_pooling(fixed, device):
    trans = numpy.random.default_rng(0).normal(size=(len(ROIS), 4, 2, 2))

    def value(r, image, corners, c, at):
        plane, near, size = sensitive_bin(image, corners, c, at, 4)
        near = near - 0.5 + (not fixed) * 0.1 * size * trans[r, [2 * c + 1, 2 * c], at[0] // 2, at[1] // 2]
        points = [near + (at + numpy.array(k) / 2) * size / 4 for k in numpy.ndindex(2, 2)]
        return numpy.mean([sample(plane, p) for p in points if min(p) >= -0.5 and all(p + 0.5 <= plane.shape)] or 0)

    def operator(x, rois, shifts=None):
        return operators.deformable_psroi_pooling(x, rois, shifts, 0.5, 2, 2, 4, 2, 2, 0.1, fixed)

    check_pooling(operator, each_bin(value, 2, (4, 4)), *([] if fixed else [trans]))


BOXES = random_boxes(1, 3)


@pytest.mark.parametrize(
    ("name", "args", "kind", "argument"),
    [
        ("box_iou", (BOXES, ROIS), ValueError, "rhs"),
        ("box_iou", (BOXES, BOXES, "centre"), ValueError, "format"),
        ("box_nms", (ROIS,), ValueError, "coord_start"),
        ("bipartite_matching", (ROIS,), TypeError, "threshold"),
        ("box_encode", ([[1, 0, 0]], [[3, 0, 0]], BOXES, BOXES, [0] * 4, [1] * 4), IndexError, "matches"),
        ("box_decode", (BOXES, BOXES[:, :2]), ValueError, "anchors"),
        ("multibox_prior", (IMAGES, [1], [0]), ValueError, "ratios"),
        ("multibox_target", (BOXES, BOXES, BOXES), ValueError, "label"),
        ("multibox_detection", (numpy.ones((1, 2, 3)), BOXES, BOXES), ValueError, "loc_pred"),
        ("proposal", (IMAGES, IMAGES, ROIS), ValueError, "cls_prob"),
        ("roi_pooling", (IMAGES[:1], ROIS, 2, 1), IndexError, "rois"),
        ("roi_align", (IMAGES, ROIS + numpy.inf, 2, 1), ValueError, "rois"),
        ("roi_align", (IMAGES, ROIS, 0, 1), ValueError, "pooled_size"),
        ("psroi_pooling", (IMAGES, ROIS, 1, 2, 3), ValueError, "data"),
        ("deformable_psroi_pooling", (IMAGES, ROIS, numpy.ones((6, 3, 2, 2)), 1, 2, 2, 2), ValueError, "trans"),
    ],
)
def test_errors_name_the_operator_and_argument(name, args, kind, argument, device):
    with pytest.raises(kind, match=rf"^{name}: {argument}\b.*; expected "):
        getattr(operators, name)(*args)
