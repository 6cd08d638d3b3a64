"""Turning a function of numbers, or of single arrays, into one that broadcasts."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx import np
from npx._core import faults, tape
from npx._core.arguments import Survey, as_array
from npx._core.array import Array, asnumpy, ndarray, own
from npx._core.device import CPU, Device
from npx._core.forward import HostFallbackWarning
from npx._core.memory import Host
from npx._core.routine import Declaration, by_hand, registry
from npx._core.tape import open_recordings
from npx._core.ufunc import ufunc
from npx._kernels.space import Shape
from npx.np._functional import positions, store_result

Function = Callable[..., Any]


def _as_objects(x: ndarray) -> numpy.ndarray:
    """The elements as NumPy hands them to a function, Python's numbers; or tracked scalars of the same precision."""
    if tape.link(x) is None:
        return x.asnumpy().astype(object)
    flat = x.astype(numpy.promote_types(x.dtype, float), copy=False).ravel()
    return numpy.fromiter(flat, object, x.size).reshape(x.shape)


def _from_objects(results: Any, dtype: Any, device: Device) -> ndarray:
    values = results.ravel().tolist()
    found = Survey(values)
    numeric = numpy.dtype(dtype).kind in "biufc"
    if numeric and (found.tracked() or not found.on_cpu()):
        made = np.array(values, dtype)
        if made.ndim != 1:
            raise ValueError("setting an array element with a sequence.")
        return made.reshape(results.shape)
    return np.asarray(own(results.astype(dtype)), device=device if numeric else CPU)


def _each_element(function: Function, arrays: list[ndarray], otypes: Any, cache: bool, device: Device) -> Any:
    if any(x.device is not CPU and tape.link(x) is None for x in arrays):
        message = (
            "vectorize calls its function on the host, so it copied its arrays; write the function with np instead"
        )
        faults.warn(message, HostFallbackWarning)
    if otypes is None:
        if not all(x.size for x in arrays):
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        firsts = [x[(0,) * x.ndim] for x in arrays]
        first = function(*(asnumpy(x)[()] if isinstance(x, Array) and tape.link(x) is None else x for x in firsts))
        otypes = [np.asarray(x).dtype.char for x in (first if isinstance(first, tuple) else [first])]
        if cache:
            uncached, waiting = function, [first]
            function = lambda *values: waiting.pop() if waiting else uncached(*values)  # noqa: E731
    cells = [_as_objects(x) for x in arrays]
    results = numpy.frompyfunc(function, len(cells), len(otypes))(*cells, out=...)
    if len(otypes) == 1:
        return _from_objects(results, otypes[0], device)
    return tuple(_from_objects(x, dtype, device) for x, dtype in zip(results, otypes))


def _note_lengths(lengths: dict[str, int], shape: Shape, names: Sequence[str]) -> Shape:
    """Record the lengths of the named last axes, and give the shape before them."""
    if len(shape) < len(names):
        raise ValueError(
            f"{len(shape)}-dimensional argument does not have enough dimensions for all core dimensions {tuple(names)}"
        )
    for name, n in zip(names, shape[len(shape) - len(names) :]):
        if lengths.setdefault(name, n) != n:
            raise ValueError(f"inconsistent size for core dimension {name!r}: {n} vs {lengths[name]}")
    return shape[: len(shape) - len(names)]


def _each_core(function: Function, arrays: list[ndarray], otypes: Any, signature: str) -> Any:
    sides = re.sub(r"\s", "", signature).split("->")
    takes, gives = ([re.findall(r"\w+", core) for core in re.findall(r"\(.*?\)", side)] for side in sides)
    if len(arrays) != len(takes):
        raise TypeError(f"wrong number of positional arguments: expected {len(takes)}, got {len(arrays)}")
    lengths: dict[str, int] = {}
    outer = numpy.broadcast_shapes(*[_note_lengths(lengths, x.shape, names) for x, names in zip(arrays, takes)])

    def shape_with(names: list[str]) -> Shape:
        return (*outer, *(lengths[name] for name in names))

    arrays = [np.broadcast_to(x, shape_with(names)) for x, names in zip(arrays, takes)]
    outputs: list[ndarray] = []
    for index in positions(outer):
        results = function(*[x[index] for x in arrays])
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(gives):
            raise ValueError(f"wrong number of outputs from pyfunc: expected {len(gives)}, got {len(results)}")
        if not outputs:
            models = [np.asarray(x) for x in results]
            for x, names in zip(models, gives):
                _note_lengths(lengths, x.shape, names)
            outputs = list(map(np.empty, map(shape_with, gives), otypes or [x.dtype for x in models]))
        for output, value in zip(outputs, results):
            store_result(output, index, value)
    if not outputs:
        if otypes is None:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        if any(name not in lengths for names in gives for name in names):
            raise ValueError(
                "cannot call `vectorize` with a signature including new output dimensions on size 0 inputs"
            )
        outputs = list(map(np.empty, map(shape_with, gives), otypes))
    return outputs[0] if len(gives) == 1 else tuple(outputs)


def _adopted(value: Any) -> Any:
    return tuple(map(_adopted, value)) if isinstance(value, tuple) else own(value) if type(value) is Host else value


class vectorize(numpy.vectorize):
    __doc__ = numpy.vectorize.__doc__
    __module__: Any = "npx.np"
    _declaration = Declaration(numpy.vectorize, None, "composite", gpu="warn")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is numpy._NoValue:  # as a decorator with options
            return super().__call__(*args, **kwargs)
        given: dict[Any, Any] = dict(enumerate(args), **kwargs)
        varying = {key: value for key, value in given.items() if key not in self.excluded}
        found = Survey(varying.values())
        device = found.device()
        # While anything is recorded, the function may return tracked values even if it is given none.
        plain = self.signature is None and device is CPU and not open_recordings
        if not varying:
            return self.pyfunc(*args, **kwargs)
        if plain or any(not callable(x) for x in found.outsiders):
            return _adopted(super().__call__(*args, **kwargs))

        def by_name(*values: Any) -> Any:
            named = {**given, **dict(zip(varying, values))}
            return self.pyfunc(*[named.pop(k) for k in range(len(args))], **named)

        function = by_name if kwargs or self.excluded else self.pyfunc
        with device:
            arrays = [self._operand(x, device) for x in varying.values()]
            if self.signature is None:
                return _each_element(function, arrays, self.otypes, self.cache, device)
            return _each_core(function, arrays, self.otypes, self.signature)

    def _operand(self, value: Any, device: Device) -> ndarray:
        """Numbers and lists stay on the host if their elements are to be handed over one by one."""
        if self.signature is None and not Survey([value]).every():
            return np.asarray(value, device=CPU)
        return as_array(value, device, "vectorize")


registry[numpy.vectorize] = vectorize


def _unpacked(value: Any) -> Any:
    """A tracked array as an array of its tracked scalars."""
    if open_recordings and Survey([value]).tracked():
        return own(_as_objects(np.asarray(value)))
    return value


class _ObjectUfunc(ufunc):
    """A ufunc of a Python function. Its results are objects, which carry their own gradients."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._general([*map(_unpacked, args[: self.nin]), *args[self.nin :]], kwargs)


def _unpacking(name: str) -> Function:
    def method(self: ufunc, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(ufunc, name)(self, *map(_unpacked, args), **kwargs)

    return method


for _name in ("reduce", "accumulate", "reduceat", "outer"):
    setattr(_ObjectUfunc, _name, _unpacking(_name))


@by_hand(numpy.frompyfunc, "composite", gpu="warn")
def frompyfunc(func: Function, /, nin: int, nout: int, **kwargs: Any) -> Any:
    return _ObjectUfunc(numpy.frompyfunc(func, nin, nout, **kwargs), None)
