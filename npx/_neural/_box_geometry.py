"""Box formats, overlaps, and the two greedy searches that the detection operators share."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import ndarray
from npx._neural._checks import Checks

FORMATS = ("corner", "center")
_BLOCK = 256


def box_array(check: Checks, value: Any, argument: str) -> ndarray:
    x = check.floating(value, argument)
    if x.shape[-1:] != (4,):
        raise check.error(argument, f"has shape {x.shape}", "a last axis of 4 coordinates")
    return x


def numbers(check: Checks, value: Any, argument: str, count: int | None = None, positive: bool = False) -> list[float]:
    """`count` numbers, or at least one."""
    found = [check.number(n, argument) for n in (value if numpy.iterable(value) else [value])]
    if not found or len(found) != (count or len(found)) or (positive and min(found) <= 0):
        raise check.error(argument, f"is {value!r}", f"{count or 'one or more'} {'positive ' * positive}numbers")
    return found


def joined(first: Any, second: Any) -> Any:
    """Boxes from two pairs of coordinates."""
    return np.concatenate(np.broadcast_arrays(first, second), axis=-1)


def converted(boxes: Any, source: str, target: str) -> Any:
    if source == target:
        return boxes
    first, second = boxes[..., :2], boxes[..., 2:]
    if target == "corner":
        return joined(first - second / 2, first + second / 2)
    return joined((first + second) / 2, second - first)


def offsets(boxes: Any, anchors: Any) -> Any:
    """Of centre boxes from centre anchors."""
    size = anchors[..., 2:]
    return joined((boxes[..., :2] - anchors[..., :2]) / size, np.log(boxes[..., 2:] / size))


def displaced(anchors: Any, shift: Any, log_scale: Any) -> Any:
    """The corner boxes at these offsets from centre anchors."""
    size = anchors[..., 2:]
    centre, half = anchors[..., :2] + shift * size, np.exp(log_scale) * size / 2
    return joined(centre - half, centre + half)


def overlap(a: Any, b: Any) -> Any:
    """Intersection over union of corner boxes that broadcast together. Empty and inverted boxes overlap nothing."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = ([x[..., k] for k in range(4)] for x in (a, b))
    width = np.maximum(np.minimum(ax2, bx2) - np.maximum(ax1, bx1), 0)
    height = np.maximum(np.minimum(ay2, by2) - np.maximum(ay1, by1), 0)
    shared = width * height
    union = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared
    return shared / np.where(shared == 0, 1, union)


def survivors(
    boxes: Any, order: Any, threshold: float, classes: Any = None, inclusive: bool = False, limit: int | None = None
) -> Any:
    """The entries of `order`, indices into corner boxes `(n, 4)`, that no earlier survivor overlaps too much.

    It settles a block of candidates at a time, so that memory grows with `n` and not with its square.
    """
    boxes = boxes.detach()

    def conflicts(rows: Any, columns: Any) -> Any:
        iou = overlap(boxes[rows][:, None], np.asfortranarray(boxes[columns]))
        found = iou >= threshold if inclusive else iou > threshold
        return found if classes is None else found & (classes[rows][:, None] == classes[columns])

    kept = order[:0]
    for start in range(0, len(order), _BLOCK):
        if limit is not None and len(kept) >= limit:
            break
        block = order[start : start + _BLOCK]
        if start:
            block = block[~np.any(conflicts(kept, block), axis=0)]
        earlier = np.triu(conflicts(block, block), 1)
        # After k rounds the first k entries are final, so the only fixed point is the greedy answer.
        alive = ~np.any(earlier, axis=0)
        while not np.array_equal(alive, following := ~np.any(earlier & alive[:, None], axis=0)):
            alive = following
        kept = np.concatenate([kept, block[alive]])
    return kept[:limit]


def matched(scores: Any, threshold: float, limit: int | None = None) -> tuple[Any, Any]:
    """Greedy pairs in `(N, rows, columns)`, best first: each row's column and each column's row, or -1."""
    n, rows, columns = scores.shape
    device = scores.device
    scores = np.where(scores > threshold, scores.detach(), -numpy.inf)
    column_of, row_of = np.full((n, rows), -1, device=device), np.full((n, columns), -1, device=device)
    each = np.arange(n, device=device)
    for _ in range(min(rows, columns, rows if limit is None else limit)):
        best = np.argmax(scores.reshape(n, rows * columns), axis=1)
        row, column = best // columns, best % columns
        found = scores[each, row, column] > -numpy.inf
        if not np.any(found):
            break
        column_of[each, row] = np.where(found, column, column_of[each, row])
        row_of[each, column] = np.where(found, row, row_of[each, column])
        scores[each, row, :] = -numpy.inf
        scores[each, :, column] = -numpy.inf
    return column_of, row_of


def encoded(boxes: Any, anchors: Any, used: Any) -> Any:
    """The offsets of corner boxes from corner anchors where `used`, and 0 elsewhere, even for padding."""
    boxes, anchors = (np.where(used, converted(x, "corner", "center"), 1) for x in (boxes, anchors))
    return offsets(boxes, anchors)
