"""Softmax and layer normalisation along the last axis, with all their passes made while a few rows are in cache."""

from __future__ import annotations

import operator
from array import array
from functools import cache
from typing import Any

import numpy

from npx._kernels import arithmetic, settings
from npx._kernels.buffers import address, host_empty
from npx._kernels.cpu import bounds, drivers, launch, vector_math
from npx._kernels.cpu.jit import is_plain
from npx._kernels.cpu.pool import pool
from npx._kernels.formula import Formula, sqrt
from npx._kernels.program import Fold, Operation, Program

# A block's operands and results fit in the second-level cache several times over.
_BLOCK_BYTES = 64 << 10
# Rows that one thread adds in turn into a sum down the columns. It fixes the order of that sum.
_GROUP = 64


def spans(x: Any) -> bool:
    """Whether an array is large, and of floats in rows that one block of a fold spans."""
    return x.size >= max(settings.large, 2) and 1 < x.shape[-1] <= settings.block and x.dtype.char in "df"


def suits(*buffers: numpy.ndarray) -> bool:
    return is_plain(*buffers) and all(x.dtype == buffers[0].dtype for x in buffers)


@cache
def _operation(formula: Formula, dtype: numpy.dtype, count: int) -> Operation:
    return Operation("rows", (dtype,) * count, dtype, formula, exact=False)


@cache
def _program(formula: Formula, dtype: numpy.dtype, count: int) -> Program:
    return Program((dtype,) * count, ((_operation(formula, dtype, count), tuple(range(count))),), (count,))


_larger = arithmetic.extreme(operator.gt)


class _Pipeline:
    """Stages over the rows of a matrix. What a stage gives is not filled until `run`."""

    def __init__(self, x: numpy.ndarray) -> None:
        self.shape, self.dtype = (x.size // x.shape[-1], x.shape[-1]), x.dtype
        self.stages: list[int] = []
        self.held: list[Any] = []

    def _operands(self, given: tuple[Any, ...]) -> list[numpy.ndarray]:
        arrays = [x if type(x) is numpy.ndarray else numpy.array(x, self.dtype) for x in given]
        return [x.reshape(-1, x.shape[-1]) if x.ndim else x for x in arrays]

    def _add(self, words: array[int], width: int, operands: list[Any]) -> None:
        if settings.check_bounds and width:  # a fold has its limits already
            bounds.attach(words, operands)
        self.stages += words.buffer_info()[0], width
        self.held.append((words, operands))

    def map(self, formula: Formula, *given: Any, out: Any = None) -> numpy.ndarray:
        """The operands are matrices, rows, columns or numbers. With no matrix among them, the result is a column."""
        operands = self._operands(given)
        width, size = max(x.shape[-1] for x in operands if x.ndim), self.dtype.itemsize
        out = host_empty((self.shape[0], width), self.dtype, (width * size, size)) if out is None else out
        operands.append(out)
        job = launch.map_job(_program(formula, self.dtype, len(given)), operands, out.shape, (0, 1), any_order=False)
        self._add(job.words(list(map(address, operands))), width, operands)
        return out

    def fold(self, combine: Formula, identity: float, formula: Formula | None, *given: Any) -> numpy.ndarray:
        """A column of each row's results of `formula`, or with None its own values, combined."""
        operands, out = self._operands(given), numpy.empty((self.shape[0], 1), self.dtype)
        program = Program((self.dtype,), (), (0,)) if formula is None else _program(formula, self.dtype, len(given))
        job = launch.fold_job(program, operands, self.shape, (0, 1), (1,))
        how = Fold(_operation(combine, self.dtype, 2), identity, numpy.add)
        self._add(launch.fold_words(job, operands, how, self.shape[1], 1, out), 0, [*operands, out])
        return out

    def sum(self, formula: Formula | None, *given: Any) -> numpy.ndarray:
        return self.fold(operator.add, 0, formula, *given)

    def column_sums(self, formula: Formula, *given: Any) -> numpy.ndarray:
        """A row of totals for each group of rows. `formula` takes the total so far, then a row of each operand."""
        width, groups = self.shape[1], -(-self.shape[0] // _GROUP)
        totals = numpy.zeros((groups, width), self.dtype)
        operands, size = [totals, *self._operands(given), totals], self.dtype.itemsize
        layouts: list[Any] = [((groups, 1, width), (width * size, 0, size))] * len(operands)
        layouts[1:-1] = [((groups, _GROUP, x.shape[1]), (_GROUP * x.strides[0], *x.strides)) for x in operands[1:-1]]
        program = _program(formula, self.dtype, len(operands) - 1)
        job = launch.job_for(program, (groups, _GROUP, width), (0, 1, 2), tuple(layouts), False)
        self._add(job.words(list(map(address, operands))), width, operands)
        return totals

    def run(self) -> None:
        rows, width = self.shape
        block = max(min(_BLOCK_BYTES // self.dtype.itemsize, settings.chunk) // width, 1)
        each = _GROUP * max(rows // (_GROUP * settings.threads * 16), 1)
        words = array("q", [rows, each, block, len(self.stages) // 2, *self.stages])
        pool().run(pool().functions[drivers.PIPELINE], words.buffer_info()[0], -(-rows // each))
        settings.counts["kernel"] += 1
        if settings.check_bounds:
            for stage, _ in self.held:
                bounds.verify(stage)


def _shifted_exp(x: Any, largest: Any) -> Any:
    return vector_math.exp(x - largest)


def _inverse(x: Any) -> Any:
    return 1 / x


def softmax(x: numpy.ndarray) -> numpy.ndarray:
    rows = _Pipeline(x)
    powers = rows.map(_shifted_exp, x, rows.fold(_larger, -numpy.inf, None, x))
    rows.map(operator.mul, powers, rows.map(_inverse, rows.sum(None, powers)), out=powers)
    rows.run()
    return powers.reshape(x.shape)


def _softmax_slope(g: Any, out: Any, total: Any) -> Any:
    return (g - total) * out


def softmax_backward(g: numpy.ndarray, out: numpy.ndarray) -> numpy.ndarray | None:
    """None if a value is not finite, which needs the chain rule's own product."""
    rows = _Pipeline(out)
    gradient = rows.map(_softmax_slope, g, out, total := rows.sum(operator.mul, g, out))
    rows.run()
    return gradient.reshape(out.shape) if numpy.isfinite(total).all() else None


def _squared_distance(x: Any, mean: Any) -> Any:
    return (x - mean) * (x - mean)


def _inverse_spread(squares: Any, width: Any, eps: Any) -> Any:
    return 1 / sqrt(squares / width + eps)


def _rescaled(x: Any, mean: Any, scale: Any, gamma: Any, beta: Any) -> Any:
    return (x - mean) * scale * gamma + beta


def layer_norm(x: numpy.ndarray, gamma: numpy.ndarray, beta: numpy.ndarray, eps: float) -> tuple[Any, ...]:
    """The result, and each row's mean and the reciprocal of its spread."""
    rows, width = _Pipeline(x), x.shape[-1]
    mean = rows.map(operator.truediv, rows.sum(None, x), width)
    scale = rows.map(_inverse_spread, rows.sum(_squared_distance, x, mean), width, eps)
    y = rows.map(_rescaled, x, mean, scale, gamma, beta)
    rows.run()
    return y.reshape(x.shape), mean.reshape(*x.shape[:-1], 1), scale.reshape(*x.shape[:-1], 1)


def _tilting(g: Any, gamma: Any, x: Any, mean: Any) -> Any:
    return g * gamma * (x - mean)


def _scaled_tilt(tilt: Any, scale: Any, width: Any) -> Any:
    return tilt * (scale * scale / width)


def _norm_slope(g: Any, gamma: Any, x: Any, mean: Any, scale: Any, drift: Any, tilt: Any) -> Any:
    return (g * gamma - drift - tilt * (x - mean)) * scale


def _weight_slope(total: Any, g: Any, x: Any, mean: Any, scale: Any) -> Any:
    return total + g * ((x - mean) * scale)


def layer_norm_backward(g: numpy.ndarray, x: numpy.ndarray, gamma: Any, mean: Any, scale: Any) -> Any:
    """The gradients of `x`, gamma and beta; or None, as for `softmax_backward`."""
    rows, width = _Pipeline(x), x.shape[-1]
    drift = rows.map(operator.truediv, rows.sum(operator.mul, g, gamma), width)
    tilt = rows.map(_scaled_tilt, rows.sum(_tilting, g, gamma, x, mean), scale, width)
    gradient = rows.map(_norm_slope, g, gamma, x, mean, scale, drift, tilt)
    of_gamma, of_beta = rows.column_sums(_weight_slope, g, x, mean, scale), rows.column_sums(operator.add, g)
    rows.run()
    return (gradient.reshape(x.shape), of_gamma.sum(0), of_beta.sum(0)) if numpy.isfinite(tilt).all() else None
