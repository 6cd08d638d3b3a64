"""Anchors, training targets and detections of a single-shot detector."""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._neural._box_geometry import converted, displaced, encoded, joined, matched, numbers, overlap, survivors
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed, widened
from npx._neural._ranking import ranking
from npx._neural._softmax import softmax

_LEAST_OVERLAP = 1e-6


def multibox_prior(
    data: Any,
    sizes: Any = (1.0,),
    ratios: Any = (1.0,),
    clip: bool = False,
    steps: Any = (-1.0, -1.0),
    offsets: Any = (0.5, 0.5),
) -> Any:
    """Corner anchors `(1, H*W*(len(sizes) + len(ratios) - 1), 4)` for the pixels of `(N, C, H, W)`, row by row.

    Each pixel has every size with the first ratio, then the first size with each later ratio. The width is
    `size * sqrt(ratio) * H / W`, the height `size / sqrt(ratio)` and the centre `(index + offset) * step`. `steps` and
    `offsets` are `(y, x)`; negative steps mean `(1/H, 1/W)`. `clip` bounds the corners to [0, 1].
    """
    check = Checks("multibox_prior", data)
    x = check.real(data, "data", shape=("N", "C", "H", "W"))
    h, w = x.shape[2:]
    if not h * w:
        raise check.error("data", f"has shape {x.shape}", "at least one pixel")
    sizes, ratios = numbers(check, sizes, "sizes", positive=True), numbers(check, ratios, "ratios", positive=True)
    steps, offsets = numbers(check, steps, "steps", 2), numbers(check, offsets, "offsets", 2)
    ys, xs = (
        (np.arange(n, device=x.device) + offset) * (step if step > 0 else 1 / n)
        for n, offset, step in zip((h, w), offsets, steps)
    )
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    half = np.array([(s * math.sqrt(r) * h / w, s / math.sqrt(r)) for s, r in kinds], device=x.device) / 2
    centres = np.stack(np.meshgrid(xs, ys), axis=-1)[:, :, None]
    anchors = joined(centres - half, centres + half).reshape(1, -1, 4)
    return narrowed(np.clip(anchors, 0, 1) if clip else anchors, x.dtype if x.dtype.kind == "f" else float)


def _hardest(logits: Any, eligible: Any, count: Any) -> Any:
    """The `count` eligible anchors of each image that are least taken for background."""
    background = np.where(eligible, softmax(logits, axis=1)[:, 0], numpy.inf)
    return eligible & (np.argsort(ranking(background, ascending=True), axis=1) < count)


def multibox_target(
    anchor: Any,
    label: Any,
    cls_pred: Any,
    overlap_threshold: float = 0.5,
    ignore_label: float = -1.0,
    negative_mining_ratio: float = -1.0,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: Any = (0.1, 0.1, 0.2, 0.2),
) -> list[Any]:
    """Training targets, which carry no gradient: `[offsets / variances (N, 4A), mask (N, 4A), class (N, A)]`.

    `anchor` is `(1, A, 4)`, `label` is `(N, M, 5)` (class, then corners; padded with rows of -1) and `cls_pred` is
    `(N, classes + 1, A)`. Anchors and boxes are first matched one to one, greedily by overlap; then each other anchor
    takes its best box if the overlap exceeds `overlap_threshold`. A match has its class plus 1, and the rest 0.

    With a positive `negative_mining_ratio`, only `int(ratio * matches)` anchors, or `minimum_negative_samples` if that
    is more, stay background: of those whose best overlap is under `negative_mining_thresh`, the ones with the lowest
    background probability. The others get `ignore_label`.
    """
    check = Checks("multibox_target", anchor, label, cls_pred)
    given = check.floating(anchor, "anchor", shape=(1, "A", 4))
    priors, count = widened(given.detach()), given.shape[1]
    labels = check.floating(label, "label", shape=("N", "M", 5), dtype=priors.dtype).detach()
    n = len(labels)
    logits = check.floating(cls_pred, "cls_pred", shape=(n, "classes + 1", count), dtype=priors.dtype).detach()
    threshold, ignored = (
        check.number(overlap_threshold, "overlap_threshold"),
        check.number(ignore_label, "ignore_label"),
    )
    ratio = check.number(negative_mining_ratio, "negative_mining_ratio")
    ceiling = check.number(negative_mining_thresh, "negative_mining_thresh")
    fewest = check.integer(minimum_negative_samples, "minimum_negative_samples", 0)
    scales = np.array(numbers(check, variances, "variances", 4, True), priors.dtype, device=priors.device)

    if not labels.shape[1]:
        labels = np.full((n, 1, 5), -1, priors.dtype, device=priors.device)
    iou = np.where(labels[:, None, :, 0] >= 0, overlap(priors[:, :, None], labels[:, None, :, 1:]), -numpy.inf)
    paired, best = matched(iou, _LEAST_OVERLAP)[0], np.max(iou, axis=2)
    used = (paired >= 0) | (best > threshold)
    chosen = np.take_along_axis(labels, np.where(paired >= 0, paired, np.argmax(iou, axis=2))[..., None], 1)
    classes = np.where(used, chosen[..., 0] + 1, 0)
    if ratio > 0:
        wanted = np.maximum(np.floor(np.sum(used, axis=1, keepdims=True) * ratio), fewest)
        classes = np.where(used | _hardest(logits, ~used & (best < ceiling), wanted), classes, ignored)
    targets = (encoded(chosen[..., 1:], priors, used[..., None]) / scales).reshape(n, 4 * count)
    return [narrowed(x, given.dtype) for x in (targets, np.repeat(used, 4, axis=1), classes)]


def multibox_detection(
    cls_prob: Any,
    loc_pred: Any,
    anchor: Any,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Any = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
) -> Any:
    """Rows `(N, A, 6)` of class, score and corners, from inputs `(N, classes + 1, A)`, `(N, 4A)` and `(1, A, 4)`.

    Each anchor takes its best class, counted from 0 with the background left out. Those that score at least
    `threshold` come first, by falling score; the other rows are all -1. A row is suppressed by an overlap of at least
    `nms_threshold`, if that is positive, with a survivor of its class (of any class with `force_suppress`), or by
    coming after the first `nms_topk`. It then stays in place, with only its class set to -1.
    """
    check = Checks("multibox_detection", cls_prob, loc_pred, anchor)
    given = check.floating(cls_prob, "cls_prob", shape=("N", "classes + 1", "A"))
    (n, kinds, count), dtype = given.shape, accumulator(given.dtype)
    shifts = check.floating(loc_pred, "loc_pred", shape=(n, 4 * count), dtype=dtype).reshape(n, count, 4)
    priors = check.floating(anchor, "anchor", shape=(1, count, 4), dtype=dtype)
    if kinds < 2:
        raise check.error("cls_prob", f"has shape {given.shape}", "the background and at least one class on axis 1")
    if check.integer(background_id, "background_id", 0) >= kinds:
        raise check.error("background_id", f"is {background_id}", f"0 to {kinds - 1}")
    floor, limit = check.number(threshold, "threshold"), check.number(nms_threshold, "nms_threshold")
    nms_topk = check.integer(nms_topk, "nms_topk")
    shifts = shifts * np.array(numbers(check, variances, "variances", 4, True), dtype, device=given.device)

    boxes = displaced(converted(priors, "corner", "center"), shifts[..., :2], shifts[..., 2:])
    boxes = np.clip(boxes, 0, 1) if clip else boxes
    foreground = np.delete(widened(given), background_id, axis=1)
    classes = np.argmax(foreground, axis=1)
    scores = np.take_along_axis(foreground, classes[:, None], 1)[:, 0]
    out = np.full((n, count, 6), -1, given.dtype, device=given.device)
    for k in range(n):
        order = np.flatnonzero(scores[k] >= floor)
        order = order[ranking(scores[k][order])]
        found, named = boxes[k][order], classes[k][order]
        kept = np.arange(len(order), device=given.device)[: nms_topk if nms_topk > 0 else None]
        if limit > 0:
            kept = survivors(found, kept, limit, None if force_suppress else named, inclusive=True)
        out[k, :, 0][kept] = named[kept]
        out[k, : len(order), 1] = scores[k][order]
        out[k, : len(order), 2:] = found
    return out
