"""Choosing between values element by element."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Operand, Out
from npx._core.elementwise import Loop, Step, common_type
from npx._core.routine import primitive
from npx._core.ufunc import elementwise, ufunc
from npx._kernels import arithmetic, formula


def _extreme(function: numpy.ufunc, beats: Callable[[Any, Any], Any], skips_nan: bool = False) -> ufunc:
    def share(g: Any, mine: Any, other: Any) -> Any:
        loses = beats(other, mine) | np.isnan(mine if skips_nan else other)
        return np.where(loses, 0, np.where(mine == other, 0.5 * g, g))

    choose = arithmetic.extreme(beats, skips_nan)
    # Which of 0.0 and -0.0 NumPy picks depends on the CPU, so the float formula does not count as exact.
    return elementwise(
        function,
        {"biu": choose},
        own={"f": choose},
        cuda={"c": choose},
        partials=[lambda g, x, y: share(g, x, y), lambda g, x, y: share(g, y, x)],
    )


maximum = _extreme(numpy.maximum, operator.gt)
minimum = _extreme(numpy.minimum, operator.lt)
fmax = _extreme(numpy.fmax, operator.gt, skips_nan=True)
fmin = _extreme(numpy.fmin, operator.lt, skips_nan=True)


def _where_loop(given: Sequence[Any]) -> Loop:
    return (numpy.dtype(bool), *common_type(given[1:]))


_select = Step(
    numpy.where,
    {"b": formula.select},
    loop=_where_loop,
    partials=[None, lambda g, x: np.where(x, g, 0), lambda g, x: np.where(x, 0, g)],
)
_ABSENT: Any = object()


@primitive(numpy.where, reach=4)
def where(condition: ArrayLike, /, *choices: Operand) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    if choices[0] is None or choices[1] is None:
        return NotImplemented
    chosen = _select(condition, *choices)
    return chosen if chosen.ndim else np.asarray(chosen)


def _bounded(x: Any, low: Any, high: Any) -> Any:
    return arithmetic.extreme(operator.lt)(high, arithmetic.extreme(operator.gt)(low, x))


_clip = Step(
    numpy.clip,
    {"biu": _bounded},
    own={"f": _bounded},
    quick="f",
    cuda={"c": _bounded},
    partials=[
        lambda g, x, y, z: np.where((x < y) | (x > z), 0, g),
        lambda g, x, y, z: np.where((x < y) & (y <= z), g, 0),
        lambda g, x, y, z: np.where((x > z) | (y > z), g, 0),
    ],
)


@primitive(numpy.clip, reach=4, exact=False, falls_back="the keywords of a ufunc, such as `where=`")
def clip(
    a: ArrayLike,
    a_min: Operand = _ABSENT,
    a_max: Operand = _ABSENT,
    out: Out = None,
    *,
    min: Operand = _ABSENT,
    max: Operand = _ABSENT,
    **kwargs: Any,
) -> Any:
    if (a_min is _ABSENT) != (a_max is _ABSENT):
        raise TypeError(f"clip() missing 1 required positional argument: '{'a_min' if a_min is _ABSENT else 'a_max'}'")
    if a_min is not _ABSENT and (min is not _ABSENT or max is not _ABSENT):
        raise ValueError("Passing `min` or `max` keyword argument when `a_min` and `a_max` are provided is forbidden.")
    low, high = (None if x is _ABSENT else x for x in ((min, max) if a_min is _ABSENT else (a_min, a_max)))
    if kwargs:
        return NotImplemented
    if a.dtype.kind in "iu":
        limits = numpy.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    elif a.dtype.kind == "f":
        low, high = -numpy.inf if low is None else low, numpy.inf if high is None else high
    if low is None:
        return np.positive(a) if high is None else minimum(a, high)
    return maximum(a, low) if high is None else _clip(a, low, high)
