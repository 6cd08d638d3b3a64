"""The ufunc class: NumPy's keywords around a function that computes a fresh result."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import numpy

from npx._core import defer, flat, forward, tape
from npx._core.arguments import NUMBERS, PLAIN, Survey, as_array, as_operand, as_target, dtype_of
from npx._core.array import Array, ndarray, own, table
from npx._core.assign import assign, check_writeable, links_of_write, note_write, store
from npx._core.device import CPU, Device, default
from npx._core.elementwise import _WEAK, Formulas, Step
from npx._core.memory import NUMERIC_DTYPES, Host
from npx._core.routine import Declaration, registry
from npx._core.tape import open_recordings
from npx._kernels import settings, space

_KEYWORDS = frozenset({"out", "where", "dtype", "signature", "casting", "order", "subok"})
_GENERALISED = frozenset({"axes", "axis", "keepdims"})


class _UfuncType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return super().__instancecheck__(instance) or isinstance(instance, numpy.ufunc)


class ufunc(metaclass=_UfuncType):
    """One of NumPy's universal functions, with its keywords, methods and attributes."""

    __module__ = "npx.np"

    if TYPE_CHECKING:
        reduce: Callable[..., Any]
        accumulate: Callable[..., Any]
        reduceat: Callable[..., Any]
        outer: Callable[..., Any]
        at: Callable[..., Any]

    def __init__(
        self, function: numpy.ufunc, compute: Callable[..., Any] | None, benign: int = 1, **options: Any
    ) -> None:
        """`compute` takes numbers and npx arrays; without it, the ufunc is forwarded.

        `benign` is an operand at which the function has no fault.
        """
        self._numpy, self._compute, self._benign = function, compute, benign
        self._step = compute if isinstance(compute, Step) else None
        kind = "forwarded" if compute is None else "composite" if self._step is None else "primitive"
        self._declaration = Declaration(function, compute, kind, **{"gpu": "native" if compute else "warn", **options})
        self.nin, self.nout = function.nin, function.nout
        self.__name__ = self.__qualname__ = function.__name__
        self.__doc__ = function.__doc__
        self._flat = function if self.nout == 1 else None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__signature__":
            raise AttributeError(f"'ufunc' object has no attribute {name!r}")
        return getattr(self._numpy, name)

    def __repr__(self) -> str:
        return repr(self._numpy)

    def __reduce__(self) -> Any:
        """By its public name where it has one, since a stored pickle outlives our private modules."""
        if vars(sys.modules[self.__module__]).get(self.__name__) is self:
            return self.__name__
        return table.ufunc_for, (self._numpy,)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._numpy

    def __hash__(self) -> int:
        return hash(self._numpy)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) == self.nin and self._flat is not None:
            raw = None if open_recordings and self._step is None else flat.small_operands(args)
            if raw is not None:
                value = self._flat(*raw)
                if open_recordings:
                    return self._step.finish(value, args)  # type: ignore[union-attr]
                return own(value) if type(value) is Host else value
            if self._step is not None and _are_ours(args):
                return self._step(*args)
        elif len(args) + len(kwargs) == self.nin + 1 and self._flat is not None and not open_recordings:
            out = kwargs.get("out") if kwargs else args[-1]
            if type(out) is ndarray and len(kwargs) < 2 and self._into(args[: self.nin], out, bool(kwargs)):
                return out
        return self._general(args, kwargs)

    def _into(self, operands: tuple[Any, ...], out: ndarray, by_name: bool) -> bool:
        """Write the result into `out` if there is a short way to, and say whether there was."""
        if (raw := flat.small_operands((*operands, out))) is not None:
            if not tape.is_unwatched(out):
                return False
            if by_name:  # NumPy warns of an `out` that `maximum` gets by position
                self._numpy(*raw[:-1], out=raw[-1])
            else:
                self._numpy(*raw)
            return True
        return self._step is not None and _are_ours(operands) and self._step.into(operands, out)

    def _general(self, args: Sequence[Any], kwargs: dict[str, Any], dying: Sequence[Any] = ()) -> Any:
        """`dying` are operands that nothing else holds."""
        if "sig" in kwargs and "signature" not in kwargs:
            kwargs["signature"] = kwargs.pop("sig")
        known = _KEYWORDS if self._numpy.signature is None else (_KEYWORDS | _GENERALISED) - {"where"}
        if not self.nin <= len(args) <= self.nin + self.nout or not known.issuperset(kwargs):
            return self._numpy(*[0] * len(args), **dict.fromkeys(kwargs.keys() - known))  # NumPy's TypeError
        outs = self._outs(args, kwargs)
        found = Survey(args, kwargs.values())
        device = found.device()
        tracked = self._declaration.constant is None and found.tracked()
        recorded = tracked or any(isinstance(x, Array) and tape.owner_of(x)._entry is not None for x in outs)
        ours = self._compute is not None and (device is not CPU or recorded or self._is_large(found, args))
        if ours:
            value = self._with_keywords(args[: self.nin], outs, kwargs, device, dying)
            if value is not NotImplemented:
                return value
        if tracked:
            raise forward.refusal(self.__name__)
        if device is CPU:
            return forward.call(self._numpy, args, kwargs, found, outs)
        warn_as = None if found.on_cpu() else self.__name__
        return forward.through_host(self._numpy, args, kwargs, device, outs, warn_as)

    def _outs(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        outs = list(args[self.nin :])
        if "out" in kwargs:
            if outs:
                raise TypeError("cannot specify 'out' as both a positional and keyword argument")
            out = kwargs["out"]
            if self.nout > 1 and not (out is None or out is ... or isinstance(out, tuple)):
                raise TypeError("'out' must be a tuple of arrays")
            outs = list(out) if isinstance(out, tuple) else [None] * self.nout if out is None or out is ... else [out]
            if len(outs) != self.nout:
                raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
        return outs + [None] * (self.nout - len(outs))

    def _is_large(self, found: Survey, args: Sequence[Any]) -> bool:
        arrays = found.every()
        if found.outsiders or not all(x.dtype in NUMERIC_DTYPES for x in arrays):
            return False
        if any(type(x) in PLAIN and type(x) not in NUMBERS for x in args[: self.nin]):
            return False
        if self._numpy.signature is not None:
            return max((x.size for x in arrays), default=0) >= settings.large // 2
        if len(arrays) < 2:
            return max((x.size for x in arrays), default=0) >= settings.large
        return prod(defer.broadcast(tuple([(x.shape, x.strides) for x in arrays]))[0]) >= settings.large

    def _with_keywords(
        self,
        inputs: Sequence[Any],
        outs: list[Any],
        kwargs: dict[str, Any],
        device: Device,
        dying: Sequence[Any],
    ) -> Any:
        name = self.__name__
        operands = [as_operand(x, device, name) for x in inputs]
        targets: list[Any] = [None if out is None else as_target(out, device, name) for out in outs]
        if kwargs.keys() - {"out", "where", "order", "subok"} or outs[0] is not None or outs[-1] is not None:
            operands = self._cast(operands, targets, kwargs)
        mask = kwargs.get("where", True)
        if mask is not True:
            mask = as_array(mask, device, name)
            if mask.dtype != bool and isinstance(kwargs["where"], Array | Host):
                raise TypeError(
                    f"Cannot cast array data from {mask.dtype!r} to dtype('bool') according to the rule 'safe'"
                )
            operands = [self._masked(x, mask) for x in operands]
        elif self._numpy in _ACCUMULATING and operands[0] is targets[0] and open_recordings:
            self._accumulate(operands[0], operands[1], dying)
            return outs[0]
        value = self._computed(operands, kwargs, device, hold=targets[0] is not None and mask is True)
        if value is NotImplemented:
            return value
        results = []
        for made, target, out in zip(value if self.nout > 1 else [value], targets, outs):
            if target is None:
                order = kwargs.get("order") or "K"
                if order.upper() == "A":
                    order = "F" if all(x.flags.f_contiguous for x in operands if isinstance(x, ndarray)) else "C"
                as_is = order.upper() == "K" and kwargs.get("out") is not ...
                results.append(made if as_is else table.asarray(made, order=order, device=device))
                continue
            _check_shape(made.shape, target.shape, self._numpy.signature is None)
            if mask is not True:
                made = table.where(mask, table.astype(made, target.dtype), target)
            assign(target, made, [made, *dying])
            results.append(out)
        return tuple(results) if self.nout > 1 else results[0]

    def _computed(self, operands: list[Any], kwargs: dict[str, Any], device: Device, hold: bool) -> Any:
        if self._step is not None:
            return self._step(*operands, hold=hold)
        options = {name: kwargs[name] for name in _GENERALISED & kwargs.keys()}
        return self._declaration._run(self._compute, operands, options, device)  # type: ignore[arg-type]

    def _cast(self, operands: list[Any], targets: list[Any], kwargs: dict[str, Any]) -> list[Any]:
        """Check the casts as NumPy would, and make those that `dtype=` or `signature=` asks for."""
        options = {"casting": kwargs.get("casting", "same_kind")}
        if kwargs.get("dtype") is not None:
            options["signature"] = (None,) * self.nin + (dtype_of(kwargs["dtype"]),) * self.nout
        elif kwargs.get("signature") is not None:
            options["signature"] = kwargs["signature"]
        given = [
            *(_WEAK.get(type(x)) or x.dtype for x in operands),
            *(None if x is None else x.dtype for x in targets),
        ]
        if options["casting"] == "equiv":
            # Under this rule a Python number has its default dtype; `resolve_dtypes` would crash on its type.
            given = [None if kind is None else numpy.dtype(kind) for kind in given]
        loop = self._numpy.resolve_dtypes(tuple(given), **options)
        for target in targets:
            if target is not None:
                check_writeable(target)
        if "signature" not in options:
            return operands
        return [
            x.astype(dtype, copy=False) if hasattr(x, "dtype") else dtype.type(x) for x, dtype in zip(operands, loop)
        ]

    def _masked(self, x: Any, mask: ndarray) -> Any:
        """Where the mask is false, an operand that can neither fault nor have a gradient."""
        return table.where(mask, x, x.dtype.type(self._benign)) if hasattr(x, "dtype") else x

    def _accumulate(self, target: ndarray, value: Any, dying: Sequence[Any]) -> None:
        """`target += value` or `-=`. The target's gradient passes through untouched, which saves two passes."""
        links = links_of_write(target, (value,))
        mode = tape.mode.get()
        try:
            tape.mode.set(False)
            total = self._step(target, value, hold=True)  # type: ignore[misc]
            _check_shape(total.shape, target.shape, True)
            store(target, total if isinstance(total, Array) else numpy.asarray(total), [total, *dying])
        finally:
            tape.mode.set(mode)
        if links is None:
            note_write(target, None, tape.zero_window)
        else:
            note_write(target, links, _ACCUMULATING[self._numpy])


_ACCUMULATING: dict[Any, Any] = {
    numpy.add: lambda g, links: (table.copy(g) if any(links) else None,),
    numpy.subtract: lambda g, links: (-g if any(links) else None,),
}
PLAIN.add(ufunc)


def _are_ours(args: Sequence[Any]) -> bool:
    found = False
    for x in args:
        if isinstance(x, Array):
            found = True
        elif type(x) not in NUMBERS:
            return False
    return found or default.get()[0] is CPU


def _check_shape(made: tuple[int, ...], wanted: tuple[int, ...], broadcasts: bool) -> None:
    if made != wanted and (not broadcasts or space.broadcast_shapes(made, wanted) != wanted):
        out, shape = (str(s).replace(" ", "") for s in (wanted, made))
        raise ValueError(f"non-broadcastable output operand with shape {out} doesn't match the broadcast shape {shape}")


def declare(function: numpy.ufunc, compute: Callable[..., Any] | None = None, **options: Any) -> ufunc:
    """Declare a ufunc from a function of numbers and npx arrays; with none, it is forwarded."""
    registry[function] = made = ufunc(function, compute, **options)
    return made


def elementwise(
    function: numpy.ufunc,
    exact: Formulas | None = None,
    *,
    constant: str | None = None,
    benign: int = 1,
    **step: Any,
) -> ufunc:
    """Declare a ufunc that is one `Step`. `constant` says why it has no `partials`."""
    return declare(function, Step(function, exact, **step), constant=constant, benign=benign)


def composed(function: numpy.ufunc, **options: Any) -> Callable[[Callable[..., Any]], ufunc]:
    """Declare a ufunc from a body. That of a generalised one also gets `axes`, `axis` and `keepdims` if given."""
    return lambda body: declare(function, body, **options)
