"""Stacks of recurrent layers, with their parameters packed in one vector."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

from npx import np
from npx._kernels.space import Shape
from npx._neural import _cells
from npx._neural._checks import Checks
from npx._neural._dropout import dropout
from npx._neural._precision import narrowed, widened
from npx._neural._sequences import at_steps, checked_lengths, reversed_steps, running

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


class _Weights(NamedTuple):
    """Of one layer in one direction."""

    input: Any
    recurrent: Any
    projection: Any
    input_bias: Any
    recurrent_bias: Any


def _unpacked(check: Checks, flat: Any, widths: list[int], gates: int, size: int, projected: int) -> list[_Weights]:
    """`widths` are those of the input of each layer and direction. `projected` is 0 without a projection."""
    rows = gates * size
    shapes: list[Shape] = [s for n in widths for s in [(rows, n), (rows, projected or size), (projected, size)]]
    shapes += [(rows,)] * (2 * len(widths))
    edges = [0, *itertools.accumulate(map(math.prod, shapes))]
    check.shape(flat, "parameters", (edges[-1],), "all the weights and then all the biases")
    arrays = [flat[start:stop].reshape(shape) for start, stop, shape in zip(edges, edges[1:], shapes)]
    weights, biases = arrays[: 3 * len(widths)], arrays[3 * len(widths) :]
    projections = weights[2::3] if projected else [None] * len(widths)
    return list(map(_Weights, weights[::3], weights[1::3], projections, biases[::2], biases[1::2]))


def _run(mode: str, x: Any, initial: list[Any], w: _Weights, alive: Any, clip: _cells.Clip) -> tuple[Any, ...]:
    """Each kind of state, before the first step and after every one."""
    inputs = _cells.applied(x, w.input)
    if mode == "gru":
        return (_cells.gru(inputs + w.input_bias, *initial, w.recurrent, w.recurrent_bias, alive),)
    inputs = inputs + (w.input_bias + w.recurrent_bias)
    if mode == "lstm":
        return _cells.lstm(inputs, *initial, w.recurrent, w.projection, alive, clip=clip)
    return (_cells.plain(inputs, *initial, w.recurrent, alive, relu=mode == "rnn_relu"),)


def _clip(check: Checks, low: Any, high: Any, nan: Any) -> _cells.Clip:
    if low is None and high is None:
        return None
    low = check.number(low, "lstm_state_clip_min")
    return low, check.number(high, "lstm_state_clip_max", low), bool(nan)


def rnn(
    data: Any,
    parameters: Any,
    state: Any,
    state_cell: Any = None,
    sequence_length: Any = None,
    mode: str | None = None,
    state_size: int | None = None,
    num_layers: int | None = None,
    bidirectional: bool = False,
    state_outputs: bool = False,
    p: float = 0.0,
    use_sequence_length: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool | None = None,
) -> Any:
    """`num_layers` (`L`) recurrent layers of `state_size` (`H`) units over `data`, `(T, N, I)`.

    `mode` is `"rnn_relu"`, `"rnn_tanh"`, `"lstm"` or `"gru"`, with `G` = 1, 1, 4 or 3 gates. The cells and their gate
    orders are PyTorch's. `D` is 2 if `bidirectional`, else 1.

    `state` and an LSTM's `state_cell` are `(L*D, N, H)`, indexed by `layer*D + direction`. The output is
    `(T, N, D*H)`, forward half first. `state_outputs` gives `[output, h]`, or `[output, h, c]` for an LSTM.

    `parameters` is flat: all the weights, then all the biases. For each layer and direction the weights are
    `Wx (G*H, in)` and `Wh (G*H, H)`, where `in` is `I` in the first layer and `D*H` above; the biases are `bx (G*H)`
    and `bh (G*H)`.

    - `p` is the probability of dropout between layers, in train mode.
    - With `use_sequence_length`, each sequence stops at its `sequence_length`, `(N,)`, and later outputs are 0.
    - With `projection_size` (`P`), an LSTM's `Wh` is `(G*H, P)` and is followed by a projection `(P, H)`.
      `state` and each direction's output then have width `P`.
    - `lstm_state_clip_min` and `lstm_state_clip_max` together bound the cell state at each step.
      With `lstm_state_clip_nan`, a NaN there becomes the lower bound.
    """
    check = Checks("rnn", data, parameters, state, state_cell, sequence_length)
    mode = check.option(mode, "mode", _GATES)
    size, layers = check.integer(state_size, "state_size", 1), check.integer(num_layers, "num_layers", 1)
    directions, p = 2 if bidirectional else 1, check.number(p, "p", 0, 1)
    if mode != "lstm":
        if use_sequence_length and sequence_length is None:  # MXNet passes it fourth when there is no cell state
            state_cell, sequence_length = None, state_cell
        only_lstm = {
            "state_cell": state_cell,
            "projection_size": projection_size,
            "lstm_state_clip_min": lstm_state_clip_min,
            "lstm_state_clip_max": lstm_state_clip_max,
        }
        for name, value in only_lstm.items():
            if value is not None:
                raise check.error(name, f"is given with mode={mode!r}", "it only with mode='lstm'")
    clip = _clip(check, lstm_state_clip_min, lstm_state_clip_max, lstm_state_clip_nan)
    projected = 0 if projection_size is None else check.integer(projection_size, "projection_size", 1)
    x = check.floating(data, "data", shape=("T", "N", "I"))
    (steps, batch, features), dtype, count = x.shape, x.dtype, layers * directions
    if not steps:
        raise check.error("data", f"has shape {x.shape}", "at least one step")
    initial = [widened(check.floating(state, "state", shape=(count, batch, projected or size), dtype=dtype))]
    if mode == "lstm":
        initial.append(widened(check.floating(state_cell, "state_cell", shape=(count, batch, size), dtype=dtype)))
    flat = widened(check.floating(parameters, "parameters", dtype=dtype))
    widths = [features] * directions + [directions * (projected or size)] * (count - directions)
    weights = _unpacked(check, flat, widths, _GATES[mode], size, projected)
    if sequence_length is not None and not use_sequence_length:
        raise check.error("sequence_length", "is given", "use_sequence_length=True with it")
    lengths = checked_lengths(check, sequence_length, use_sequence_length, steps, batch)

    alive = None if lengths is None else running(lengths, steps)[..., None]
    x, finals = widened(x) if alive is None else np.where(alive, widened(x), 0), []
    for first in range(0, count, directions):
        if first and p:
            x = dropout(x, p)
        halves = []
        for k, backwards in zip(range(first, first + directions), (False, True)):
            ordered = reversed_steps(x, lengths) if backwards else x
            states = _run(mode, ordered, [each[k] for each in initial], weights[k], alive, clip)
            halves.append(reversed_steps(states[0][1:], lengths) if backwards else states[0][1:])
            if state_outputs:
                finals.append([each[-1] if lengths is None else at_steps(each, lengths) for each in states])
        x = np.concatenate(halves, 2)
    output = narrowed(x, dtype)
    return [output, *(narrowed(np.stack(kind), dtype) for kind in zip(*finals))] if state_outputs else output
