"""The flat paths, which take small untracked CPU arrays straight to NumPy, and the switch to their compiled twins.

A program that has spent about as long in them as compiling takes gets the native versions in `compiled`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx._core.arguments import NUMBERS, PLAIN
from npx._core.array import ndarray, own, scalar, view
from npx._core.forward import Adopter
from npx._core.memory import Host
from npx._core.tape import is_unwatched, open_recordings
from npx._kernels import settings

MISS = object()

calls_left = 20_000
"""Each flat path written in Python counts this down, and calls `compile_paths` when it reaches zero."""


def compile_paths() -> None:
    from npx._core.compiled import install

    install.start()


def count_as(calls: int) -> None:
    """For a path on which native code would save as much as on so many small calls."""
    global calls_left
    calls_left -= calls
    if -calls < calls_left <= 0:
        compile_paths()


def call(
    function: Callable[..., Any],
    on_array: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    reach: int,
) -> Any:
    """A routine's result, or `MISS`. `on_array` serves instead of `function` if the first argument is an array."""
    global calls_left
    limit = settings.large * reach
    if open_recordings or not limit:
        return MISS
    raw = []
    for value in args:
        kind = type(value)
        if kind is ndarray:
            value = value._content
            if type(value) is not Host or value.size >= limit or value.dtype.hasobject:
                return MISS
        elif kind not in PLAIN and (kind is not tuple or not PLAIN.issuperset(map(type, value))):
            return MISS
        raw.append(value)
    if kwargs and ("device" in kwargs or not all(map(_is_plain, kwargs.values()))):
        return MISS
    calls_left -= 1
    if not calls_left:
        compile_paths()
    value = (on_array if raw and type(raw[0]) is Host else function)(*raw, **kwargs)
    return value if type(value) in PLAIN else adopted(value, args)


def call_on_sequence(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], reach: int) -> Any:
    """As `call`, where the first argument is a list or tuple of arrays and numbers."""
    items, limit, raw = args[0], settings.large * reach, []
    if open_recordings or not limit or not items or type(items[0]) is not ndarray:
        return MISS
    for x in items:
        if type(x) is ndarray:
            x = x._content
            if type(x) is not Host or x.size >= limit or x.dtype.hasobject:
                return MISS
        elif type(x) not in NUMBERS:
            return MISS
        raw.append(x)
    if len(args) == 1 and not kwargs:
        return adopted(function(raw if type(items) is list else tuple(raw)), items)
    if "device" in kwargs or not all(map(_is_plain, (*args[1:], *kwargs.values()))):
        return MISS
    return adopted(function(type(items)(raw), *args[1:], **kwargs), items)


def call_with_keywords(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], reach: int, writes: bool
) -> Any:
    """As `call`, where keywords may be arrays too. If the routine `writes` some, nothing may depend on any."""
    limit, given, raw = settings.large * reach, (*args, *kwargs.values()), []
    if open_recordings or not limit or "device" in kwargs or "like" in kwargs:
        return MISS
    for x in given:
        if type(x) is ndarray:
            if type(x._content) is not Host or x._content.size >= limit or x._content.dtype.hasobject:
                return MISS
            if writes and not is_unwatched(x):
                return MISS
        elif not _is_plain(x):
            return MISS
        raw.append(x._content if type(x) is ndarray else x)
    return adopted(function(*raw[: len(args)], **dict(zip(kwargs, raw[len(args) :]))), given)


def small_operands(operands: Sequence[Any]) -> list[Any] | None:
    """What NumPy is to get for an elementwise call, if its result is sure to be small."""
    global calls_left
    raw, size, shape = [], 1, None
    for x in operands:
        kind = type(x)
        if kind is ndarray or kind is scalar:
            x = x._content
            if type(x) is not Host:
                return None
            if x.shape != shape:
                size, shape = size * x.size, x.shape
        elif kind not in NUMBERS:
            return None
        raw.append(x)
    calls_left -= 1
    if not calls_left:
        compile_paths()
    return raw if size < settings.large else None


def _is_plain(value: Any) -> bool:
    return type(value) in PLAIN or (type(value) is tuple and PLAIN.issuperset(map(type, value)))


def adopted(value: Any, args: Sequence[Any]) -> Any:
    if type(value) is Host:
        base = value.base
        for x in args:
            if type(x) is ndarray:
                if value is x._content:
                    return x
                if base is not None and (base is x._content or base is x._content.base):
                    return view(x, value)
        if base is None or (type(base) is Host and base.base is None and _is_all_of(value, base, args)):
            return own(value)
    return Adopter([(x._content, x) for x in args if type(x) is ndarray]).adopt(value)


def _is_all_of(value: numpy.ndarray, base: numpy.ndarray, args: Sequence[Any]) -> bool:
    """Whether a result only reshapes an array that NumPy has just made."""
    fresh = not any(type(x) is ndarray for x in args)
    return fresh and value.dtype is base.dtype and value.size == base.size and value.flags.forc
