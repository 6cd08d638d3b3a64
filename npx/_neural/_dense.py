"""Products with weights, and tables of embeddings."""

from __future__ import annotations

import math
from typing import Any

from npx import np
from npx._core import tape
from npx._core.advanced_indexing import add_at
from npx._core.device import CPU
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed, widened


def _as_matrix(x: Any, kept: int) -> Any:
    """The first `kept` axes become the rows, and the others the columns."""
    return x.reshape(math.prod(x.shape[:kept]), math.prod(x.shape[kept:]))


@rule(
    lambda g, weight, x_shape, kept: (_as_matrix(g, kept) @ weight).reshape(x_shape),
    lambda g, x, kept: _as_matrix(g, kept).T @ _as_matrix(x, kept),
)
def _dense(xp: Any, x: Any, weight: Any, *, kept: int) -> Any:
    """One 2-D product. The reshaping is in here, because on the tape each view would cost its gradient a pass."""
    return xp.matmul(_as_matrix(x, kept), weight.T).reshape(*x.shape[:kept], len(weight))


def fully_connected(
    x: Any,
    weight: Any,
    bias: Any = None,
    num_hidden: int | None = None,
    no_bias: bool | None = None,
    flatten: bool = True,
    **tuning: Any,
) -> Any:
    """`x @ weight.T + bias`, for a `weight` of shape `(num_hidden, in)`.

    `x` is first flattened to `(N, in)`; with `flatten=False` the product acts on its last axis.
    `num_hidden` and `no_bias` can be left out, and must agree with the arrays if they are given.
    """
    check = Checks("fully_connected", x, weight, bias)
    check.tuning(tuning)
    x = check.floating(x, "x")
    check.at_least(x, "x", 1)
    kept, dtype = 1 if flatten else x.ndim - 1, accumulator(x.dtype)
    weight = check.floating(weight, "weight", dtype=dtype)
    how = "flattened after its first axis; flatten=False takes the last axis alone" if flatten else "on its last axis"
    check.shape(weight, "weight", ("num_hidden", math.prod(x.shape[kept:])), f"for x of shape {x.shape} {how}")
    check.agrees(num_hidden, "num_hidden", len(weight), "the shape of weight")
    bias = check.bias(bias, no_bias, len(weight), dtype)
    product = _dense(widened(x), weight, kept=kept)
    return narrowed(product if bias is None else product + bias, x.dtype)


def batch_dot(a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, **tuning: Any) -> Any:
    """The matrix product over the last two axes, each pair swapped first if asked. The leading axes must be equal."""
    check = Checks("batch_dot", a, b)
    check.tuning(tuning)
    a = check.floating(a, "a")
    b = check.floating(b, "b", dtype=accumulator(a.dtype))
    check.at_least(a, "a", 2)
    left = a.mT if transpose_a else a
    core = ("columns", left.shape[-1]) if transpose_b else (left.shape[-1], "columns")
    check.shape(b, "b", (*a.shape[:-2], *core), f"for a of shape {a.shape}")
    return narrowed(widened(left) @ (b.mT if transpose_b else b), a.dtype)


def _add_rows(table: Any, indices: Any, rows: Any) -> None:
    """`add_at`, which on the CPU goes element by element, is left only the rows whose index is repeated."""
    if table.device is not CPU or tape.mode.get():
        add_at(table, indices, rows)
        return
    distinct, first = np.unique(indices, return_index=True)
    table[distinct] += rows[first]
    again = np.delete(np.arange(len(indices)), first)
    # Given one axis, NumPy's `add.at` is many times quicker.
    if table.flags.c_contiguous:
        width = table.shape[1]
        add_at(table.reshape(-1), (indices[again, None] * width + np.arange(width)).ravel(), rows[again].ravel())
    else:
        add_at(table, indices[again], rows[again])


def _rows_backward(g: Any, indices: Any, weight_shape: tuple[int, int]) -> Any:
    indices = np.ravel(indices)
    rows = g.reshape(len(indices), weight_shape[1])
    if g.dtype == accumulator(g.dtype):
        return lambda shadow: _add_rows(shadow, indices, rows)
    distinct, places = np.unique(indices, return_inverse=True)
    sums = np.zeros((len(distinct), weight_shape[1]), accumulator(g.dtype))
    _add_rows(sums, places, widened(rows))
    return lambda shadow: _add_rows(shadow, distinct, sums)


@rule(_rows_backward, None)
def _rows(xp: Any, weight: Any, indices: Any) -> Any:
    return weight[indices.ravel()].reshape(*indices.shape, weight.shape[1])


def embedding(
    data: Any,
    weight: Any,
    input_dim: int | None = None,
    output_dim: int | None = None,
    dtype: Any = "float32",
    sparse_grad: bool = False,
) -> Any:
    """The rows of `weight`, `(input_dim, output_dim)`, at the indices `data`; the shape gains a last axis.

    Repeated indices add their gradients. An index that is negative or too large raises `IndexError`.
    The result has the dtype of `weight`, whatever `dtype` says. `sparse_grad=True` is refused.
    """
    check = Checks("embedding", data, weight)
    if sparse_grad:
        raise check.error("sparse_grad", "is True", "False, because there are no sparse arrays")
    check.dtype(dtype)
    weight = check.real(weight, "weight", shape=("input_dim", "output_dim"))
    check.agrees(input_dim, "input_dim", weight.shape[0], "the shape of weight")
    check.agrees(output_dim, "output_dim", weight.shape[1], "the shape of weight")
    return _rows(weight, check.indices(data, "data", below=len(weight)))
