"""The two products of attention, on projections that hold each head's query, key and value side by side."""

from __future__ import annotations

from typing import Any

from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed, widened


def _unpacked(check: Checks, x: Any, argument: str, heads: int, parts: int) -> Any:
    """`(T, N, heads * parts * d)` as `(parts, N, heads, T, d)`."""
    check.shape(x, argument, ("T", "N", f"heads * {parts} * d"))
    time, batch, width = x.shape
    if width % (check.integer(heads, "heads", 1) * parts):
        raise check.error(argument, f"has shape {x.shape}", f"a last axis that is a multiple of {heads} * {parts}")
    return widened(x).reshape(time, batch, heads, parts, width // (heads * parts)).transpose(3, 1, 2, 0, 4)


def _scores(queries: Any, keys: Any, dtype: Any) -> Any:
    batch, heads, time, width = queries.shape
    scores = (queries * max(width, 1) ** -0.5) @ keys.mT
    return narrowed(scores.reshape(batch * heads, time, keys.shape[2]), dtype)


def _context(check: Checks, attention: Any, values: Any, queries: int | str, dtype: Any) -> Any:
    batch, heads, keys, width = values.shape
    weights = check.floating(attention, "attention", shape=(batch * heads, queries, keys), dtype=values.dtype)
    time = weights.shape[1]
    mixed = weights.reshape(batch, heads, time, keys) @ values
    return narrowed(mixed.transpose(2, 0, 1, 3).reshape(time, batch, heads * width), dtype)


def interleaved_matmul_selfatt_qk(queries_keys_values: Any, heads: int) -> Any:
    """Each query times each key, over `sqrt(d)`: from `(T, N, heads * 3 * d)` to `(N * heads, T, T)`.

    The last axis unpacks as `(heads, 3, d)`, for query, key and value.
    """
    check = Checks("interleaved_matmul_selfatt_qk", queries_keys_values)
    x = check.floating(queries_keys_values, "queries_keys_values")
    queries, keys, _ = _unpacked(check, x, "queries_keys_values", heads, 3)
    return _scores(queries, keys, x.dtype)


def interleaved_matmul_selfatt_valatt(queries_keys_values: Any, attention: Any, heads: int) -> Any:
    """The weights `(N * heads, T, T)` times the values in `(T, N, heads * 3 * d)`, as `(T, N, heads * d)`."""
    check = Checks("interleaved_matmul_selfatt_valatt", queries_keys_values, attention)
    x = check.floating(queries_keys_values, "queries_keys_values")
    return _context(check, attention, _unpacked(check, x, "queries_keys_values", heads, 3)[2], len(x), x.dtype)


def interleaved_matmul_encdec_qk(queries: Any, keys_values: Any, heads: int) -> Any:
    """Each of `queries`, `(Tq, N, heads * d)`, times each key, over `sqrt(d)`, as `(N * heads, Tq, Tk)`.

    `keys_values` is `(Tk, N, heads * 2 * d)`, and its last axis unpacks as `(heads, 2, d)`, for key and value.
    """
    check = Checks("interleaved_matmul_encdec_qk", queries, keys_values)
    x = check.floating(queries, "queries")
    asking = _unpacked(check, x, "queries", heads, 1)[0]
    pairs = check.floating(keys_values, "keys_values", dtype=accumulator(x.dtype))
    check.shape(pairs, "keys_values", ("Tk", x.shape[1], 2 * x.shape[2]), f"for queries of shape {x.shape}")
    return _scores(asking, _unpacked(check, pairs, "keys_values", heads, 2)[0], x.dtype)


def interleaved_matmul_encdec_valatt(keys_values: Any, attention: Any, heads: int) -> Any:
    """The weights `(N * heads, Tq, Tk)` times the values in `(Tk, N, heads * 2 * d)`, as `(Tq, N, heads * d)`."""
    check = Checks("interleaved_matmul_encdec_valatt", keys_values, attention)
    x = check.floating(keys_values, "keys_values")
    return _context(check, attention, _unpacked(check, x, "keys_values", heads, 2)[1], "Tq", x.dtype)
