"""Iteration spaces: the order in which a kernel walks its operands, with axes merged where possible."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import NamedTuple

Shape = tuple[int, ...]


class Space(NamedTuple):
    shape: Shape
    strides: tuple[Shape, ...]
    """In bytes, one tuple for each operand."""


class Reduction(NamedTuple):
    """A reduction seen as a dense `(before, length, after)` block whose middle axis is folded."""

    order: Shape
    before: int
    length: int
    after: int


def broadcast_shapes(*shapes: Shape) -> Shape:
    """As NumPy's ufuncs broadcast. Its function of this name stops at 32 axes, where they take 64."""
    axes = [set(sizes) - {1} or {1} for sizes in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)]
    if any(len(sizes) > 1 for sizes in axes):
        listed = " ".join(str(shape).replace(" ", "") for shape in shapes)
        raise ValueError(f"operands could not be broadcast together with shapes {listed} ")
    return tuple([sizes.pop() for sizes in reversed(axes)])


def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    """The strides with which an operand is read over the larger shape `target`."""
    return (0,) * (len(target) - len(shape)) + tuple(0 if n == 1 else s for n, s in zip(shape, strides))


def dense_strides(shape: Shape, order: Sequence[int], itemsize: int) -> Shape:
    """Strides of a gapless array whose axes lie in `order`, outermost first."""
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = itemsize
        itemsize *= shape[axis] or 1
    return tuple(strides)


@lru_cache(maxsize=1024)
def memory_order(strides: Shape) -> Shape:
    """Axes from the longest stride to the shortest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def result_order(shape: Shape, operands: Sequence[Shape]) -> Shape:
    """The axis order that NumPy gives the result of a ufunc, from its operands' broadcast strides.

    An axis moves inwards past another only if every operand that steps along both has the shorter
    stride on it; in a conflict, C order wins.
    """
    inner_first: list[int] = []
    for axis in reversed(range(len(shape))):
        place = len(inner_first)
        for position in reversed(range(place)):
            other = inner_first[position]
            votes = [abs(s[axis]) < abs(s[other]) for s in operands if s[axis] and s[other]]
            if votes and not all(votes):
                break
            if votes:
                place = position
        inner_first.insert(place, axis)
    return tuple(reversed(inner_first))


def merged(shape: Shape, order: Sequence[int], operands: Sequence[Shape]) -> Space:
    """The space walked in `order`, without unit axes, and with one axis for each run that is contiguous."""
    sizes: list[int] = []
    columns: list[Shape] = []
    for axis in order:
        if shape[axis] == 1:
            continue
        column = tuple(strides[axis] for strides in operands)
        if sizes and all(outer == inner * shape[axis] for outer, inner in zip(columns[-1], column)):
            sizes[-1] *= shape[axis]
            columns[-1] = column
        else:
            sizes.append(shape[axis])
            columns.append(column)
    if not sizes:
        return Space((1,), ((0,),) * len(operands))
    return Space(tuple(sizes), tuple(zip(*columns)))


@lru_cache(maxsize=1024)
def reduction(shape: Shape, order: Shape, axes: Shape) -> Reduction:
    """Gather the folded axes in the middle, leaving innermost the kept axes that already are."""
    split = len(order)
    while split and (order[split - 1] not in axes or shape[order[split - 1]] == 1):
        split -= 1
    before = [axis for axis in order[:split] if axis not in axes]
    folded = [axis for axis in order[:split] if axis in axes]
    sizes = (prod(shape[axis] for axis in group) for group in (before, folded, order[split:]))
    return Reduction((*before, *folded, *order[split:]), *sizes)
