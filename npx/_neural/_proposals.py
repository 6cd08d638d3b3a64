"""The region proposals of Faster R-CNN. Their corners are inclusive pixels, so a width is `x2 - x1 + 1`."""

from __future__ import annotations

import math
from typing import Any

from npx import np
from npx._neural._box_geometry import converted, displaced, joined, numbers, survivors
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed
from npx._neural._ranking import ranking


def _cell_anchors(stride: int, scales: list[float], ratios: list[float]) -> list[list[float]]:
    """Each ratio with each scale, about the first cell. Sides are rounded to whole pixels before scaling."""
    anchors = []
    for ratio in ratios:
        width = math.floor(math.sqrt(math.floor(stride * stride / ratio)) + 0.5)
        height = math.floor(width * ratio + 0.5)
        anchors += [[(stride + side * scale) / 2 for side in (-width, -height, width, height)] for scale in scales]
    return anchors


def _proposals(
    name: str,
    cls_prob: Any,
    bbox_pred: Any,
    im_info: Any,
    before: int,
    after: int,
    threshold: float,
    min_size: float,
    scales: Any,
    ratios: Any,
    stride: int,
    output_score: bool,
    iou_loss: bool,
) -> Any:
    check = Checks(name, cls_prob, bbox_pred, im_info)
    stride = check.integer(stride, "feature_stride", 1)
    cell = _cell_anchors(
        stride, numbers(check, scales, "scales", None, True), numbers(check, ratios, "ratios", None, True)
    )
    kinds = len(cell)
    given = check.floating(cls_prob, "cls_prob", shape=(1 if name == "proposal" else "N", 2 * kinds, "H", "W"))
    (n, _, h, w), dtype, device = given.shape, accumulator(given.dtype), given.device
    if not h * w:
        raise check.error("cls_prob", f"has shape {given.shape}", "at least one cell")
    deltas = check.floating(bbox_pred, "bbox_pred", shape=(n, 4 * kinds, h, w), dtype=dtype).detach()
    info = check.floating(im_info, "im_info", shape=(n, 3), dtype=dtype).detach()[:, None, None, None]
    before, after = check.integer(before, "rpn_pre_nms_top_n"), check.integer(after, "rpn_post_nms_top_n", 1)
    threshold, min_size = check.number(threshold, "threshold"), check.number(min_size, "rpn_min_size", 0)

    # Until the end, the far corner is exclusive: it is one more than in the result.
    cells = np.stack(np.meshgrid(*(np.arange(m, dtype=dtype, device=device) for m in (w, h))), axis=-1)[:, :, None]
    anchors = np.array(cell, dtype, device=device) + stride * joined(cells, cells)
    deltas = deltas.reshape(n, kinds, 4, h, w).transpose(0, 3, 4, 1, 2)
    centred = converted(anchors, "corner", "center")
    boxes = anchors + deltas if iou_loss else displaced(centred, deltas[..., :2], deltas[..., 2:])
    extent, least = info[..., 1::-1], min_size * info[..., 2:]
    near, far = np.clip(boxes[..., :2], 0, extent - 1), np.clip(boxes[..., 2:], 1, extent)
    small = np.any(far - near < least, axis=-1)
    growth = small[..., None] * least / 2
    boxes = joined(near - growth, far + growth).reshape(n, h * w * kinds, 4)
    outside = np.any(cells >= np.floor(extent / stride), axis=-1)
    scores = np.where(small | outside, -1, given.detach()[:, kinds:].transpose(0, 2, 3, 1)).reshape(n, h * w * kinds)

    rois = np.empty((n, after, 5), dtype, device=device)
    chosen = np.empty((n, after), given.dtype, device=device)
    for k in range(n):
        kept = survivors(boxes[k], ranking(scores[k])[: before if before > 0 else None], threshold, limit=after)
        kept = kept[np.arange(after, device=device) % len(kept)]
        rois[k, :, 0], rois[k, :, 1:], chosen[k] = k, boxes[k][kept], scores[k][kept]
    rois[..., 3:] -= 1
    out = narrowed(rois.reshape(-1, 5), given.dtype)
    return [out, chosen.reshape(-1, 1)] if output_score else out


def proposal(
    cls_prob: Any,
    bbox_pred: Any,
    im_info: Any,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: float = 0.7,
    rpn_min_size: int = 16,
    scales: Any = (4, 8, 16, 32),
    ratios: Any = (0.5, 1, 2),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
) -> Any:
    """`multi_proposal` for a batch of one image."""
    limits = rpn_pre_nms_top_n, rpn_post_nms_top_n, threshold, rpn_min_size
    anchors = scales, ratios, feature_stride
    return _proposals("proposal", cls_prob, bbox_pred, im_info, *limits, *anchors, output_score, iou_loss)


def multi_proposal(
    cls_prob: Any,
    bbox_pred: Any,
    im_info: Any,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: float = 0.7,
    rpn_min_size: int = 16,
    scales: Any = (4, 8, 16, 32),
    ratios: Any = (0.5, 1, 2),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
) -> Any:
    """Faster R-CNN's proposals, with no gradient: `rpn_post_nms_top_n` rows `(image, x1, y1, x2, y2)` an image.

    Each cell has `K` anchors, one for each ratio and scale. `cls_prob` is `(N, 2K, H, W)`, background scores first;
    `bbox_pred` is `(N, 4K, H, W)`, offsets as in `box_encode`, or shifts of the corners with `iou_loss`; a row of
    `im_info` is height, width and scale. Corners are inclusive and clipped to the image. A box from a cell outside the
    image scores -1; so does one with a side under `rpn_min_size * scale`, which is also widened by that much. The best
    `rpn_pre_nms_top_n` are suppressed at an overlap above `threshold`, and the survivors repeat to fill the rows.
    `output_score` gives `[rows, scores]`.
    """
    limits = rpn_pre_nms_top_n, rpn_post_nms_top_n, threshold, rpn_min_size
    anchors = scales, ratios, feature_stride
    return _proposals("multi_proposal", cls_prob, bbox_pred, im_info, *limits, *anchors, output_score, iou_loss)
