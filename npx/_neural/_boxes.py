"""Overlap, suppression, matching and coding of boxes.

A `"corner"` box is `(x1, y1, x2, y2)` and a `"center"` box is `(cx, cy, w, h)`; a width is `x2 - x1`.
"""

from __future__ import annotations

import math
from typing import Any

from npx import np
from npx._neural._box_geometry import FORMATS, box_array, converted, displaced, encoded, matched, overlap, survivors
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed, widened
from npx._neural._ranking import ranking


def box_iou(lhs: Any, rhs: Any, format: str = "corner") -> Any:
    """The intersection over union of every pair of boxes, with shape `lhs.shape[:-1] + rhs.shape[:-1]`.

    `format` is `"corner"` for `(x1, y1, x2, y2)` or `"center"` for `(cx, cy, w, h)`. A width is `x2 - x1`.
    """
    check = Checks("box_iou", lhs, rhs)
    a, b = box_array(check, lhs, "lhs"), box_array(check, rhs, "rhs")
    check.option(format, "format", FORMATS)
    left, right = (converted(widened(x), format, "corner") for x in (a, b))
    return narrowed(overlap(left.reshape(a.shape[:-1] + (1,) * (b.ndim - 1) + (4,)), right), np.result_type(a, b))


def box_nms(
    data: Any,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: str = "corner",
    out_format: str = "corner",
) -> Any:
    """Non-maximum suppression of `(..., rows, fields)`. Gives that shape: survivors by falling score, then rows of -1.

    Candidates score above `valid_thresh` and have a class other than `background_id`; a positive `topk` limits them
    before suppression. A row goes if its overlap with a survivor exceeds `overlap_thresh`. Only a survivor of the same
    class counts when `id_index >= 0`, unless `force_suppress`. The formats are as in `box_iou`.
    """
    check = Checks("box_nms", data)
    x = check.floating(data, "data")
    check.at_least(x, "data", 2)
    rows, fields = x.shape[-2:]
    for argument, value, least, width in (
        ("coord_start", coord_start, 0, 4),
        ("score_index", score_index, 0, 1),
        ("id_index", id_index, -1, 1),
    ):
        if check.integer(value, argument, least) + width > fields:
            raise check.error(argument, f"is {value}", f"room for {width} of the {fields} fields of data from there")
    threshold, floor = check.number(overlap_thresh, "overlap_thresh"), check.number(valid_thresh, "valid_thresh")
    topk, background = check.integer(topk, "topk"), check.integer(background_id, "background_id")
    check.option(in_format, "in_format", FORMATS)
    check.option(out_format, "out_format", FORMATS)

    coordinates = slice(coord_start, coord_start + 4)
    images = x.reshape(math.prod(x.shape[:-2]), rows, fields)
    out = np.full(images.shape, -1, x.dtype, device=x.device)
    for k, image in enumerate(widened(images.detach())):
        scores = image[:, score_index]
        classes = None if id_index < 0 else np.trunc(image[:, id_index])
        order = np.flatnonzero(scores > floor if classes is None else (scores > floor) & (classes != background))
        order = order[ranking(scores[order])[: topk if topk > 0 else None]]
        boxes = converted(image[:, coordinates], in_format, "corner")
        kept = images[k][survivors(boxes, order, threshold, None if force_suppress else classes)]
        out[k, : len(kept)] = kept
        if in_format != out_format:
            out[k, : len(kept), coordinates] = converted(widened(kept[:, coordinates]), in_format, out_format)
    return out.reshape(x.shape)


def bipartite_matching(data: Any, is_ascend: bool = False, threshold: float | None = None, topk: int = -1) -> list[Any]:
    """Greedy one-to-one matching on scores `(..., rows, columns)`, best first.

    Gives `[column of each row, row of each column]`, with -1 for the unmatched, as floats of at least 32 bits. A score
    must be above `threshold`, which is required, or below it with `is_ascend`. A positive `topk` limits the pairs.
    """
    check = Checks("bipartite_matching", data)
    x, bound = widened(check.floating(data, "data")), check.number(threshold, "threshold")
    check.at_least(x, "data", 2)
    limit = topk if check.integer(topk, "topk") > 0 else None
    scores = x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:])
    pairs = matched(-scores, -bound, limit) if is_ascend else matched(scores, bound, limit)
    return [found.astype(x.dtype).reshape(x.shape[:-2] + found.shape[1:]) for found in pairs]


def box_encode(samples: Any, matches: Any, anchors: Any, refs: Any, means: Any, stds: Any) -> list[Any]:
    """Gives `[targets, masks]`, each `(N, A, 4)`, for corner `anchors` `(N, A, 4)` and `refs` `(N, M, 4)`.

    `samples` and `matches` are `(N, A)`. Where `samples > 0.5` the mask is 1 and the target is
    `(offsets - means) / stds` to the matched box; elsewhere both are 0. The offsets of box `g` from anchor `a` are
    `((gx - ax) / aw, (gy - ay) / ah, log(gw / aw), log(gh / ah))`, from their centres.
    """
    check = Checks("box_encode", samples, matches, anchors, refs, means, stds)
    priors = check.floating(anchors, "anchors", shape=("N", "A", 4))
    dtype = accumulator(priors.dtype)
    boxes = check.floating(refs, "refs", shape=(len(priors), "M", 4), dtype=dtype)
    used = check.real(samples, "samples", shape=priors.shape[:2])[..., None] > 0.5
    at = np.where(used, check.indices(matches, "matches", shape=priors.shape[:2])[..., None], 0)
    mean = check.floating(means, "means", shape=(4,), dtype=dtype)
    std = check.floating(stds, "stds", shape=(4,), dtype=dtype)
    check.within(at[used], "matches", 0, boxes.shape[1] - 1, IndexError)
    chosen = np.take_along_axis(boxes, at, 1) if boxes.shape[1] else widened(priors)
    targets = np.where(used, (encoded(chosen, widened(priors), used) - mean) / std, 0)
    return [narrowed(targets, priors.dtype), np.broadcast_to(used, priors.shape).astype(priors.dtype, order="C")]


def box_decode(
    data: Any,
    anchors: Any,
    std0: float = 1.0,
    std1: float = 1.0,
    std2: float = 1.0,
    std3: float = 1.0,
    clip: float = -1.0,
    format: str = "center",
) -> Any:
    """The corner boxes at offsets `data` `(N, A, 4)`, times the four stds, from `anchors` `(1, A, 4)` in `format`.

    A positive `clip` caps the two scaled logarithms. The offsets are as in `box_encode`.
    """
    check = Checks("box_decode", data, anchors)
    x = check.floating(data, "data", shape=("N", "A", 4))
    dtype = accumulator(x.dtype)
    priors = check.floating(anchors, "anchors", shape=(1, x.shape[1], 4), dtype=dtype)
    stds = [check.number(std, f"std{k}") for k, std in enumerate((std0, std1, std2, std3))]
    clip, format = check.number(clip, "clip"), check.option(format, "format", FORMATS)
    scaled = x * np.array(stds, dtype, device=x.device)
    log_scale = np.minimum(scaled[..., 2:], clip) if clip > 0 else scaled[..., 2:]
    return narrowed(displaced(converted(priors, format, "center"), scaled[..., :2], log_scale), x.dtype)
