"""Scaled dot-product attention, a block of scores at a time.

A block holds whole rows, so its softmax is an ordinary one. The backward pass computes each block again, and the
tape saves only the operands.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from npx import np
from npx._core.device import CPU
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._dropout import fresh_seed, thinned, uniform
from npx._neural._precision import narrowed, widened
from npx._neural._softmax import peak_of
from npx.autograd import is_training
from npx.autograd._shadows import fitted

_ALL = slice(None)
# The most scores in a block, and the most rows of a causal one: taller blocks hold more that the mask removes.
# A CPU's block is to stay in cache, and a GPU's is to outlast its launches.
_CPU_BLOCK, _GPU_BLOCK = (1 << 19, 128), (1 << 25, 1024)


class _Plan(NamedTuple):
    shape: tuple[int, ...]
    """That of all the scores."""
    scale: float
    causal: bool
    dropout: float
    seed: int


class _Block(NamedTuple):
    number: int
    batch: tuple[slice, ...]
    rows: slice
    columns: slice

    def _part(self, x: Any, *last: slice) -> Any:
        """Along an axis where `x` is broadcast, it is taken whole."""
        key = (*self.batch, *last)[-x.ndim :]
        return x[tuple(_ALL if n == 1 else part for n, part in zip(x.shape, key))]

    def of_queries(self, x: Any) -> Any:
        return self._part(x, self.rows, _ALL)

    def of_keys(self, x: Any) -> Any:
        return self._part(x, self.columns, _ALL)

    def of_scores(self, x: Any) -> Any:
        return self._part(x, self.rows, self.columns)


def _blocks(plan: _Plan, on_cpu: bool) -> Iterator[_Block]:
    if 0 in plan.shape:
        return
    *sizes, keys = plan.shape
    most, tallest = _CPU_BLOCK if on_cpu else _GPU_BLOCK
    room = most // keys
    cuts: list[list[slice]] = []
    for size in reversed(sizes):
        step = max(min(size, room, tallest if plan.causal and not cuts else size), 1)
        cuts.insert(0, [slice(start, min(start + step, size)) for start in range(0, size, step)])
        room //= step
    for number, (*batch, rows) in enumerate(itertools.product(*cuts)):
        yield _Block(number, tuple(batch), rows, slice(0, min(rows.stop, keys) if plan.causal else keys))


def _powers(scaled: Any, key: Any, mask: Any, block: _Block, causal: bool) -> tuple[Any, Any]:
    """A block's weights before they are normalised, and the reciprocal of each row's sum."""
    scores = scaled @ block.of_keys(key).mT
    if mask is not None:
        part = block.of_scores(mask)
        scores = np.where(part, scores, -numpy.inf) if mask.dtype == bool else scores + part
    if causal:
        rows = block.rows
        scores = np.where(np.tri(rows.stop - rows.start, block.columns.stop, rows.start, bool), scores, -numpy.inf)
    powers = np.exp(scores - peak_of(scores, axis=-1))
    total = np.sum(powers, -1, keepdims=True)
    return powers, 1 / np.where(total == 0, 1, total)


def _kept(plan: _Plan, block: _Block, device: Any) -> Any:
    """Which weights dropout keeps. Each block has its own seed, so the backward pass can draw them again."""
    if not plan.dropout:
        return None
    shape = [part.stop - part.start for part in (*block.batch, block.rows, block.columns)]
    return uniform([plan.seed, block.number], shape, device) >= plan.dropout


def _dropped(x: Any, kept: Any, plan: _Plan) -> Any:
    return x if kept is None else thinned(x, kept, plan.dropout)


def _add(part: Any, gradient: Any) -> None:
    part += fitted(gradient, part.shape, part.dtype)


def _backward(g: Any, query: Any, key: Any, value: Any, mask: Any, plan: _Plan, needs: Any) -> Any:
    gradients: list[Any] = [np.zeros_like(x) if need else None for x, need in zip((query, key, value, mask), needs)]
    of_query, of_key, of_value, of_mask = gradients
    for block in _blocks(plan, query.device is CPU):
        scaled, kept = block.of_queries(query) * plan.scale, _kept(plan, block, query.device)
        powers, reciprocal = _powers(scaled, key, mask, block, plan.causal)
        # Dividing the gradient's rows by the sums spares dividing the far longer rows of powers.
        head = block.of_queries(g) * reciprocal
        if of_value is not None:
            _add(block.of_keys(of_value), _dropped(powers, kept, plan).mT @ head)
        of_powers = _dropped(head @ block.of_keys(value).mT, kept, plan)
        of_scores = powers * (of_powers - np.sum(powers * of_powers, -1, keepdims=True) * reciprocal)
        if of_query is not None:
            _add(block.of_queries(of_query), of_scores @ block.of_keys(key) * plan.scale)
        if of_key is not None:
            _add(block.of_keys(of_key), of_scores.mT @ scaled)
        if of_mask is not None:
            _add(block.of_scores(of_mask), of_scores)
    return gradients


@rule(joint=_backward)
def _attend(query: Any, key: Any, value: Any, mask: Any, *, plan: _Plan) -> Any:
    with query.device, numpy.errstate(all="ignore"):
        out = np.zeros((*plan.shape[:-1], value.shape[-1]), query.dtype)
        for block in _blocks(plan, query.device is CPU):
            powers, reciprocal = _powers(block.of_queries(query) * plan.scale, key, mask, block, plan.causal)
            weights = _dropped(powers, _kept(plan, block, query.device), plan)
            block.of_queries(out)[...] = weights @ block.of_keys(value) * reciprocal
    return out


def _shared_heads(check: Checks, query: Any, key: Any, value: Any) -> tuple[Any, Any]:
    """Keys and values with one number of heads, which divides that of the queries."""
    check.at_least(query, "query", 3)
    heads = query.shape[-3]
    for name, x in (("key", key), ("value", value)):
        check.at_least(x, name, 3)
        if not x.shape[-3] or heads % x.shape[-3]:
            raise check.error(name, f"has {x.shape[-3]} heads", f"a divisor of the {heads} heads of query")
    common = math.lcm(key.shape[-3], value.shape[-3])
    key, value = (x if x.shape[-3] == common else np.repeat(x, common // x.shape[-3], -3) for x in (key, value))
    return key, value


def _in_groups(shape: tuple[int, ...], groups: int) -> tuple[int, ...]:
    """The axis of heads split in two: the group, and the head within it."""
    if len(shape) < 3:
        return shape
    outer = min(groups, shape[-3]) or 1
    return (*shape[:-3], outer, shape[-3] // outer, *shape[-2:])


def _batch_shape(check: Checks, query: Any, key: Any, value: Any, grouped: bool) -> tuple[int, ...]:
    batch = query.shape[:-2]
    for name, x in (("key", key), ("value", value)):
        try:
            batch = numpy.broadcast_shapes(batch, (*x.shape[:-3], 1) if grouped else x.shape[:-2])
        except ValueError:
            expected = f"leading axes that broadcast with {batch}; for fewer heads, pass enable_gqa=True"
            raise check.error(name, f"has shape {x.shape}", expected) from None
    return batch


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`, as in PyTorch, without holding all the scores.

    `query` is `(..., L, E)`, `key` `(..., S, E)` and `value` `(..., S, Ev)`; the result is `(..., L, Ev)`.

    - `attn_mask` broadcasts to `(..., L, S)`. A boolean one keeps the scores where it is True; a floating one is
      added to them, and is differentiable. A query that can see no key gives 0.
    - `is_causal` lets query `i` see only keys 0 to `i`. It can be combined with a mask.
    - `dropout_p` drops weights, as `dropout` does: only in training mode (see `autograd.record`).
    - `scale` defaults to `1 / sqrt(E)`.
    - `enable_gqa` lets each head of `key` and `value`, on axis -3, serve a group of consecutive query heads.
    """
    check = Checks("scaled_dot_product_attention", query, key, value, attn_mask)
    given = check.floating(query, "query")
    query = widened(given)
    key, value = check.floating(key, "key", dtype=query.dtype), check.floating(value, "value", dtype=query.dtype)
    for name, x in (("query", query), ("key", key), ("value", value)):
        check.at_least(x, name, 2)
    check.shape(key, "key", (*key.shape[:-1], query.shape[-1]), "as wide as query")
    check.shape(value, "value", (*value.shape[:-2], key.shape[-2], value.shape[-1]), "as long as key")
    if enable_gqa:
        key, value = _shared_heads(check, query, key, value)
    shape = (*_batch_shape(check, query, key, value, enable_gqa), query.shape[-2], key.shape[-2])
    mask = None if attn_mask is None else _checked_mask(check, attn_mask, shape, query.dtype)
    scale = max(query.shape[-1], 1) ** -0.5 if scale is None else check.number(scale, "scale")
    dropout = check.number(dropout_p, "dropout_p", 0, 1) * is_training()
    plan = _Plan(shape, scale, bool(is_causal), dropout, fresh_seed() if dropout else 0)
    if not enable_gqa or key.shape[-3] in (1, shape[-3]):
        return narrowed(_attend(query, key, value, mask, plan=plan), given.dtype)
    groups = key.shape[-3]
    operands = [x if x is None else x.reshape(_in_groups(x.shape, groups)) for x in (query, key, value, mask)]
    out = _attend(*operands, plan=plan._replace(shape=_in_groups(shape, groups)))
    return narrowed(out.reshape(*shape[:-1], value.shape[-1]), given.dtype)


def _checked_mask(check: Checks, attn_mask: Any, shape: tuple[int, ...], dtype: numpy.dtype) -> Any:
    mask = check.array(attn_mask, "attn_mask")
    if mask.dtype.kind not in "bf":
        raise check.error("attn_mask", f"has dtype {mask.dtype}", "bool, or a floating type to add", TypeError)
    check.broadcasts(mask, "attn_mask", shape)
    with numpy.errstate(over="ignore"):
        return np.atleast_2d(mask if mask.dtype == bool else narrowed(mask, dtype))
