"""Iterating over arrays: `x.flat`, `ndenumerate`, `broadcast` and `nditer`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy

from npx import np
from npx._core.arguments import Survey, replaced
from npx._core.array import export, ndarray
from npx._core.assign import as_value
from npx._core.memory import Host
from npx._core.tape import open_recordings
from npx._core.views import hollow
from npx.np._host import shared
from npx.np._members import bind
from npx.np._tiling import cycled


class _IncludesNumPys(type):
    """`isinstance` also holds for objects of NumPy's class of the same name."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return super().__instancecheck__(instance) or isinstance(instance, getattr(numpy, cls.__name__))


def _coordinates(position: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """As `unravel_index`, for a number or an array on any device, with no check of the bounds."""
    coordinates = []
    for length in shape[:0:-1]:
        coordinates.append(position % (length or 1))
        position = position // (length or 1)
    return (position, *coordinates[::-1]) if shape else ()


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: compare(self.copy(), other.copy() if type(other) is flatiter else other)


class flatiter(metaclass=_IncludesNumPys):
    """An array's elements in C order, as `x.flat` gives them: an iterator that can be indexed and assigned to."""

    __slots__ = ("base", "index")
    __module__ = "npx.np"
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, base: ndarray) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The indices of the next element."""
        return _coordinates(self.index, self.base.shape)

    def copy(self, /) -> Any:
        """The elements, as a new array with one axis."""
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        x, position = self.base, self.index
        data = x._content
        if position >= data.size:
            raise StopIteration
        self.index = position + 1
        if type(data) is Host and not open_recordings:
            return data.flat[position]
        return x[_coordinates(position, x.shape)]

    def __array__(self, /, dtype: Any = None, copy: Any = None) -> numpy.ndarray:
        return export(self.base).flat.__array__(dtype, copy=copy)

    def _located(self, key: Any) -> tuple[ndarray, Any]:
        """An array and an index into it that pick the same elements as `key`."""
        x, self.index = self.base, 0
        if isinstance(key, tuple):
            if len(key) > 1:
                raise IndexError(
                    f"too many indices for flat iterator: flat iterator is 1-dimensional, but {len(key)} were indexed"
                )
            key = key[0] if key else ...
        if key is None or isinstance(key, bool | numpy.bool | str):
            raise IndexError(f"a flat iterator takes an integer, a slice, ... or an array as its index, not {key!r}")
        if type(key) is flatiter:
            key = key.copy()
        try:
            return x.reshape(-1, copy=False), key
        except ValueError:  # the elements are not evenly spaced
            pass
        if isinstance(key, slice) or key is ...:
            return x, _coordinates(
                np.arange(*(slice(None) if key is ... else key).indices(x.size), device=x.device), x.shape
            )
        if not isinstance(key, int | numpy.integer):
            key = np.asarray(key, device=x.device) if np.size(key) else np.zeros(np.shape(key), int, device=x.device)
            if key.dtype.kind not in "iu":
                return x, _coordinates(np.arange(x.size, device=x.device)[key], x.shape)
            key = key.astype(numpy.intp, copy=False)
        # A position that is negative or out of bounds is so along the first axis too.
        return x, _coordinates(key, x.shape)

    def __getitem__(self, key: Any) -> Any:
        x = self.base
        if type(key) is int and type(x._content) is Host and not open_recordings:
            self.index = 0
            return x._content.flat[key]
        x, key = self._located(key)
        picked = x[key]
        return picked.copy() if type(picked) is ndarray and picked.base is not None else picked

    def __setitem__(self, key: Any, value: Any) -> None:
        is_element = isinstance(key, int | numpy.integer)
        if not self.base.flags.writeable:
            raise ValueError("underlying array is read-only")
        if isinstance(key, tuple) and not key:
            raise IndexError("Assigning to a flat iterator with a 0-D index is not supported")
        x, key = self._located(key)
        if not is_element:
            value = as_value(value.copy() if type(value) is flatiter else value, x.dtype, x.device)
            if not value.size:
                return
            if value.ndim:
                shape = x[key].shape
                value = cycled(value, prod(shape)).reshape(() if value.size == 1 else shape)
        x[key] = value

    def __delitem__(self, key: Any) -> None:
        raise TypeError("Cannot delete iterator elements")

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    )


def _flat(self: ndarray) -> flatiter:
    return flatiter(np.asarray(self))


def _set_flat(self: ndarray, values: Any) -> None:
    flatiter(self)[...] = values


bind(flat=property(_flat, _set_flat, doc="The elements in C order, as an `np.flatiter`."))


class ndenumerate(metaclass=_IncludesNumPys):
    """An iterator of each element's indices and value."""

    __module__ = "npx.np"

    def __init__(self, arr: Any) -> None:
        self.iter = np.asarray(arr).flat

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], Any]:
        return self.iter.coords, next(self.iter)


class broadcast(metaclass=_IncludesNumPys):
    """The shape that some arrays broadcast to, and an iterator of their elements side by side."""

    __module__ = "npx.np"

    def __init__(self, *arrays: Any) -> None:
        self._arrays = [x for given in arrays for x in (given._arrays if type(given) is broadcast else [given])]
        model = numpy.broadcast(*replaced(self._arrays, hollow))
        self.shape, self.size, self.numiter = model.shape, model.size, model.numiter
        self.nd = self.ndim = model.ndim
        self.index = 0

    @cached_property
    def iters(self) -> tuple[flatiter, ...]:
        """A flat iterator over each array, broadcast."""
        with Survey(self._arrays).device():
            return tuple(np.broadcast_to(np.asarray(x), self.shape).flat for x in self._arrays)

    def reset(self) -> None:
        """Go back to the first element."""
        self.index = 0
        for iterator in self.iters:
            iterator.index = 0

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple(map(next, self.iters))


class nditer(metaclass=_IncludesNumPys):
    """NumPy's own iterator, over the memory of untracked arrays on the CPU. It gives NumPy arrays."""

    __module__ = "npx.np"

    def __new__(cls, op: Any, *args: Any, **kwargs: Any) -> Any:
        return numpy.nditer(shared(op), *args, **kwargs)


def nested_iters(op: Any, *args: Any, **kwargs: Any) -> tuple[numpy.nditer, ...]:
    """An `nditer` for each group of axes, for nested loops."""
    return numpy.nested_iters(shared(op), *args, **kwargs)
