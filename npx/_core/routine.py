"""Declaring a routine, and choosing between NumPy's function and our body at each call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import cached_property
from types import BuiltinFunctionType, GeneratorType
from typing import Any, Literal, TypeVar

import numpy

from npx._core import arguments, flat, forward, tape
from npx._core.arguments import Survey
from npx._core.array import Array, ndarray, table
from npx._core.assign import assign
from npx._core.device import CPU, Device, default, placement
from npx._core.expression import Expression
from npx._core.flat import MISS
from npx._core.memory import NUMERIC_DTYPES, Host
from npx._core.parameters import Parameters
from npx._core.tape import open_recordings
from npx._core.temporaries import ARGUMENT, references
from npx._core.views import hollow, viewed
from npx._kernels import settings
from npx._kernels.cuda import runtime

F = TypeVar("F", bound=Callable[..., Any])
Function = Callable[..., Any]
Writes = Mapping[str, Callable[[dict[str, Any]], Any] | None]

registry: dict[Any, Any] = {}
"""Our routine for each of NumPy's functions and ufuncs."""

ANY_SIZE = 1 << 32
"""The `reach` of a routine whose CPU kernel is NumPy's own function."""
ONE_PASS = 24
"""The `reach` of a routine that NumPy does in about one quick pass, which only threads can better."""

_NO_VALUE = numpy._NoValue


class Declaration:
    """All that is known about one routine."""

    def __init__(
        self,
        function: Function,
        body: Function | None,
        kind: str,
        *,
        name: str | None = None,
        constant: str | None = None,
        gpu: Literal["native", "warn", "host", "layout"] = "native",
        falls_back: str | None = None,
        writes: Writes | None = None,
        shortcut: bool = True,
        reach: int = 1,
        exact: bool = True,
        size: Function | None = None,
        on_host: Function | None = None,
        method: bool = False,
        keeps: bool = False,
    ) -> None:
        self.function, self.body, self.kind = function, body, kind
        self.name = name or function.__name__
        self.constant = constant
        """Why no gradient passes, if none does by nature. Such a routine takes tracked arrays as constants."""
        self.gpu = gpu
        """With GPU arrays: runs there; copies to the host and warns; does that by nature; reads no element."""
        self.falls_back = falls_back
        """For which numeric arguments, if any, a native routine copies to the host and warns."""
        self.writes = dict(writes or {})
        """Parameters written besides `Target`s and `out`, each with None or a test of the named arguments."""
        self.shortcut = shortcut
        """Whether small calls go to NumPy. Even without it, other libraries' arrays and other dtypes do."""
        self.reach = ANY_SIZE if body is None else reach
        """How many times `settings.large` still counts as small, for a body that gains only on larger arrays."""
        self.exact = exact
        """Whether the body has NumPy's bits for real operands within its reach, so that pending ones may be fused."""
        self.size = size
        """For a result that can be far larger than the operands: its size, from the arguments by position."""
        self.on_host = on_host or getattr(function, "_implementation", function)
        """What gets NumPy's arrays: its own function past its dispatch, or a guard for one that can crash."""
        self.method = (on_host or getattr(Host, self.name)) if method else None
        """If the array has this routine as a method, with the same arguments, what serves for that."""
        self.keeps = keeps
        """Whether NumPy's function may hold on to the arrays after it returns."""
        self.flat = -1
        """How many positional arguments the flat path takes; it is closed until the first call."""

    @cached_property
    def parameters(self) -> Parameters:
        parameters = Parameters(self.body, self.function)
        self.writes = {**dict.fromkeys(parameters.written), **self.writes}
        if self.shortcut and not self.keeps:
            self.flat = min((parameters.positions.get(name, 64) for name in self.writes), default=64)
        return parameters

    def __call__(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        asked = self._asked_device(kwargs) if kwargs else None
        value = self._call(args, kwargs, asked)
        if asked is not None and isinstance(value, Array) and value.device is not asked:
            runtime.check_dtype(value.dtype)  # such a dtype ignores the default device, but not an explicit one
        return value

    def _call(self, args: Sequence[Any], kwargs: dict[str, Any], asked: Device | None) -> Any:
        written = self._written(args, kwargs)
        found = Survey(args, kwargs.values())
        device = asked or found.device()
        tracked = self.constant is None and found.tracked()
        plain = device is CPU and not tracked and found.on_cpu()
        if self.body is None or (plain and self._prefers_numpy(args, found, written)):
            return self._without_body(args, kwargs, found, device, written, tracked)
        if plain and self.shortcut and not written:
            # A list's length and dtype are not known until it is converted.
            fall_back = args, kwargs
            args, kwargs = self.parameters.converted(args, kwargs, device, self.name)
            if not _all_numeric(Survey(args, kwargs.values())):
                return forward.call(self._numpy(found), *fall_back, found)
            value = self._run(self.body, args, kwargs, device)
            return forward.call(self._numpy(found), *fall_back, found) if value is NotImplemented else value
        out, ours, named = self.parameters.without_out(args, kwargs)
        value = self._run(self.body, *self.parameters.converted(ours, named, device, self.name), device)
        if value is NotImplemented or (out is not None and plain and not _fits(value, out)):
            return self._without_body(args, kwargs, found, device, written, tracked)
        return value if out is None else deliver(value, out, self.name)

    def makes_much(self, args: Sequence[Any]) -> bool:
        try:
            return self.size is not None and bool(self.size(*args) >= settings.large * self.reach)
        except (AttributeError, ArithmeticError, TypeError, ValueError):  # unusual arguments are NumPy's
            return False

    def _written(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        parameters = self.parameters
        if not self.writes:
            return []
        named = {**dict(zip(parameters.positions, args)), **kwargs}
        return [
            named[name]
            for name, test in self.writes.items()
            if named.get(name) is not None and (test is None or test(named))
        ]

    def _asked_device(self, kwargs: dict[str, Any]) -> Device | None:
        for name in [name for name, value in kwargs.items() if value is _NO_VALUE]:
            del kwargs[name]
        like, device = kwargs.pop("like", None), kwargs.pop("device", None)
        if device is None:
            return None if like is None else Survey([like]).device()
        return placement(device)

    def _prefers_numpy(self, args: Sequence[Any], found: Survey, written: list[Any]) -> bool:
        if written and any(tape.owner_of(x)._entry is not None for x in Survey(written).arrays):
            return False  # only the body tells the tape which elements changed
        if args and type(args[0]) is GeneratorType and arguments.as_arrays in self.parameters.by_position[:1]:
            return False  # NumPy refuses it in the dispatch that is skipped here
        if not _all_numeric(found) or any(self.shortcut or not callable(x) for x in found.outsiders):
            return True
        if not self.shortcut or (self.exact and self.reach < ANY_SIZE and _may_fuse(found)):
            return False
        largest = max((x.size for x in found.every()), default=0)
        return largest < settings.large * self.reach and not self.makes_much(args)

    def _numpy(self, found: Survey) -> Function:
        """Without NumPy's dispatch, which could come back here, unless another library needs it."""
        return self.function if found.outsiders else self.on_host

    def _run(self, body: Function, args: Sequence[Any], kwargs: dict[str, Any], device: Device) -> Any:
        """A body's new arrays are made where its operands are."""
        moves, pauses = default.get()[0] is not device, self.constant is not None and open_recordings
        if not (moves or pauses):
            return body(*args, **kwargs)
        context = copy_context()  # which no interrupt can leave in force
        if moves:
            context.run(default.set, (device, device, default.get()))
        if pauses:
            context.run(tape.mode.set, False)
        return context.run(body, *args, **kwargs)

    def _without_body(
        self,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        found: Survey,
        device: Device,
        written: list[Any],
        tracked: bool,
    ) -> Any:
        function = self._numpy(found)
        if self.gpu == "layout":
            named = {name: arguments.replaced(value, hollow) for name, value in kwargs.items()}
            return function(*arguments.replaced(args, hollow), **named)
        if tracked:
            raise forward.refusal(self.name)
        if device is CPU and found.on_cpu():
            return forward.call(function, args, kwargs, found, written, self.keeps)
        warns = self.gpu != "host" and not found.on_cpu()
        return forward.through_host(function, args, kwargs, device, written, self.name if warns else None)


def _may_fuse(found: Survey) -> bool:
    """A kernel's complex product does not have the bits of NumPy's."""
    return any(map(_is_pending, found.arrays)) and all(x.dtype.kind != "c" for x in found.every())


def _is_pending(x: ndarray) -> bool:
    return type(x._content) is Expression and x._content.value is None


def _all_numeric(found: Survey) -> bool:
    return all(x.dtype in NUMERIC_DTYPES for x in found.every())


def _fits(value: Any, out: Any) -> bool:
    """Otherwise NumPy has its own rules for each routine: another accumulator, a cast, or an error."""
    return isinstance(out, Array | Host) and (out.shape, out.dtype) == (value.shape, value.dtype)


def deliver(value: Any, out: Any, name: str) -> Any:
    """Write a fresh result into `out=`."""
    if isinstance(out, tuple):
        return tuple(v if o is None else deliver(v, o, name) for v, o in zip(value, out, strict=True))
    target = arguments.as_target(out, Survey([out, value]).device(), name)
    if target.shape != value.shape:
        raise ValueError(f"{name}: out has shape {target.shape}, but the result has shape {value.shape}")
    if not numpy.can_cast(value.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{name}: cannot cast the {value.dtype} result to out's {target.dtype}")
    assign(target, value)
    return out


def _entrance(declaration: Declaration) -> Function:
    function, on_array = declaration.on_host, declaration.method or declaration.on_host
    current, reach, size = default.get, declaration.reach, declaration.size

    def routine(*args: Any, **kwargs: Any) -> Any:
        if declaration.flat >= 0 and current()[0] is CPU and not (size and declaration.makes_much(args)):
            reads = len(args) <= declaration.flat
            if reads and (value := flat.call(function, on_array, args, kwargs, reach)) is not MISS:
                return value
            if reads and args and (type(args[0]) is list or type(args[0]) is tuple):
                value = flat.call_on_sequence(function, args, kwargs, reach)
            elif kwargs or not reads:
                writes = not (reads and declaration.writes.keys().isdisjoint(kwargs))
                value = flat.call_with_keywords(function, args, kwargs, reach, writes)
            if value is not MISS:
                return value
        if args and type(args[0]) is ndarray and type(data := args[0]._content) is Expression:
            data.given_up = references(args[0]) == ARGUMENT
            try:
                return declaration(args, kwargs)
            finally:
                data.given_up = False
        return declaration(args, kwargs)

    return routine


class _Unbound(staticmethod):
    """Like one of NumPy's C functions, it does not become a method when a class holds it."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


def publish(routine: Any, declaration: Declaration) -> Any:
    """Give a routine the name, signature and documentation of NumPy's function, and take over its dispatch."""
    function = declaration.function
    routine.__name__ = routine.__qualname__ = declaration.name
    home = getattr(function, "__module__", None) or "numpy"
    routine.__module__ = "npx.np" + home.removeprefix("numpy") if home.startswith("numpy") else home
    routine.__doc__, routine.__wrapped__ = function.__doc__, function
    if isinstance(function, BuiltinFunctionType) and not declaration.method:
        routine = _Unbound(routine)
    routine._declaration = declaration
    registry[function] = routine
    if declaration.method:
        setattr(ndarray, declaration.name, routine)
    return routine


def _declare(function: Function, body: Function | None, kind: str, **options: Any) -> Any:
    declaration = Declaration(function, body, kind, **options)
    return publish(_entrance(declaration), declaration)


def composite(function: Function, **options: Any) -> Callable[[F], F]:
    """Declare a body written with other routines. The options are those of `Declaration`.

    The body has NumPy's parameters, and gets them as `arguments` describes. It serves large, tracked and GPU
    calls, and returns `NotImplemented` for arguments that only NumPy's function can serve.
    """
    return lambda body: _declare(function, body, "composite", **options)


def primitive(function: Function, **options: Any) -> Callable[[F], F]:
    """As `composite`, for a body that only prepares the arguments of a `rule`, a `kernel` or a `Step`."""
    return lambda body: _declare(function, body, "primitive", **options)


def forwarded(function: Function, **options: Any) -> Function:
    """Declare NumPy's own function. Unless it is `constant`, it refuses a tracked array."""
    return _declare(function, None, "forwarded", **{"gpu": "warn", **options})


def by_hand(function: Function, kind: str = "primitive", **options: Any) -> Callable[[F], F]:
    """Declare a routine that does its own dispatch."""
    return lambda body: publish(body, Declaration(function, body, kind, **options))


def viewing(function: Function, **options: Any) -> Function:
    """Declare a function that only makes views of its first argument. Views need no kernel and no rule."""
    declaration = Declaration(function, None, "view", **options)
    quick = declaration.on_host

    def routine(*args: Any, **kwargs: Any) -> Any:
        if args and type(args[0]) is ndarray and (value := flat.call(quick, quick, args, kwargs, ANY_SIZE)) is not MISS:
            return value
        if not args:
            first = next(iter(declaration.parameters.positions))
            if first not in kwargs:
                return function(**kwargs)
            args = (kwargs.pop(first),)
        x, *rest = args
        if not isinstance(x, Array):
            found = Survey(args)
            if found.outsiders:
                return forward.call(function, args, kwargs, found)
            x = table.asarray(x, device=found.device())
        rest = arguments.replaced(rest, ndarray.asnumpy)
        if kwargs:
            kwargs = {name: arguments.replaced(value, ndarray.asnumpy) for name, value in kwargs.items()}
        return viewed(x, lambda model: quick(model, *rest, **kwargs))

    return publish(routine, declaration)
