"""Functions with a derivative rule of their own, and kernels on raw buffers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy

from npx._core import memory, tape
from npx._core.arguments import operands_on_one_device
from npx._core.array import Array, ndarray, own, read, result, scalar, table
from npx._core.device import CPU, Device
from npx._core.memory import Host
from npx._core.saving import restore, save, track
from npx._core.tape import Entry, Joint, Link, Part
from npx._kernels.buffers import may_overlap, overlaps_itself
from npx._kernels.cuda import runtime

Function = Callable[..., Any]
_VARIADIC = 0x04  # inspect.CO_VARARGS


def names_of(function: Function) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


class Rule:
    """A forward function of array operands and keyword options, and what gives the operands' gradients."""

    def __init__(self, forward: Function, pulls: Sequence[Function | None], joint: Function | None) -> None:
        self.forward, self.pulls, self.joint = forward, pulls, joint
        self.name = forward.__name__.lstrip("_")
        names = names_of(forward)
        self.raw = names[:1] == ("xp",)
        self.operands = names[self.raw :]
        code = forward.__code__
        self.rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if code.co_flags & _VARIADIC else None

    def __call__(self, *given: Any, **options: Any) -> Any:
        operands, device = operands_on_one_device(given, self.name)
        links = self._links(operands) if tape.open_recordings else []
        value = self._run(operands, options, device)
        several = isinstance(value, tuple | list)
        if not any(links):
            return tuple(map(_untracked, value)) if several else _untracked(value)
        outputs = [x if isinstance(x, Array) else result(x, True) for x in (value if several else [value])]
        self._record(operands, options, links, outputs, several)
        return tuple(map(_untracked, outputs)) if several else _untracked(outputs[0])

    def _links(self, operands: Sequence[Any]) -> list[Link | None]:
        pulls = [self.joint] * len(operands) if self.joint else self.pulls
        return [tape.link(x) if pull and isinstance(x, Array) else None for x, pull in zip(operands, pulls)]

    def _run(self, operands: list[Any], options: dict[str, Any], device: Device) -> Any:
        if self.raw:
            buffers = [read(x) if isinstance(x, Array) else x for x in operands]
            if device is CPU:
                value = self.forward(numpy, *buffers, **options)
            else:
                with runtime.on(device.device_id):
                    value = runtime.allocating(device.device_id, self.forward, runtime.cupy(), *buffers, **options)
            held = [x for x in buffers if getattr(x, "strides", None) is not None and not numpy.isscalar(x)]
            if isinstance(value, tuple | list):
                return [_fresh_buffer(x, held) for x in value]
            return _fresh_buffer(value, held)
        mode = tape.mode.get()
        try:
            tape.mode.set(False)
            value = self.forward(*operands, **options)
            if isinstance(value, tuple | list):
                return [_fresh_array(x, operands) for x in value]
            return _fresh_array(value, operands)
        finally:
            tape.mode.set(mode)

    def _record(
        self,
        operands: list[Any],
        options: dict[str, Any],
        links: list[Link | None],
        outputs: list[Any],
        several: bool,
    ) -> None:
        pulls = [self.joint] if self.joint else [pull for pull, link in zip(self.pulls, links) if link]
        count = len(self.operands)
        links = links + [None] * (len(operands) - len(links))
        known = {**(self.forward.__kwdefaults__ or {}), **options}
        saved: dict[str, Any] = {}
        for name in {name for pull in pulls if pull for name in names_of(pull)} - {"g", "needs"}:
            stem = name.removesuffix("_shape")
            if name in known:
                saved[name] = known[name]
            elif name == "out":
                saved[name] = [save(x) for x in outputs]
            elif stem == self.rest:
                pairs = zip(operands[count:], links[count:])
                saved[name] = _Each(save(x, link) if stem == name else numpy.shape(x) for x, link in pairs)
            else:
                k = self.operands.index(stem)
                x = operands[k] if k < len(operands) else None
                saved[name] = save(x, links[k] if x is not None else None) if stem == name else getattr(x, "shape", ())
        if several:
            joint = _Several([x._content for x in outputs], links, (self, saved))
            for k, x in enumerate(outputs):
                track(x, Part(x._content, joint, k), self.name)
        else:
            track(outputs[0], _One(outputs[0]._content, links, (self, saved)), self.name)

    def gradients(self, g: Any, links: Sequence[Link | None], saved: dict[str, Any], out: Any) -> Sequence[Any]:
        values = {
            name: list(map(restore, value)) if type(value) is _Each else restore(value) for name, value in saved.items()
        }
        values.update(g=g, out=out, needs=[link is not None for link in links])
        if self.joint:
            return self.joint(*[values[name] for name in names_of(self.joint)])
        return [
            pull(*[values[name] for name in names_of(pull)]) if pull and link else None
            for pull, link in zip(self.pulls, links)
        ]


class _Each(list[Any]):
    """What is saved of a variadic parameter."""


class _One(Entry):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        rule, saved = self.saved
        return rule.gradients(g, links, saved, restore(saved["out"][0], self) if "out" in saved else None)


class _Several(Joint):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        rule, saved = self.saved
        out = [
            restore(x, Part(x.data, self, k) if x.data.dtype.kind in "fc" else None)
            for k, x in enumerate(saved.get("out", ()))
        ]
        return rule.gradients(tuple(g), links, saved, tuple(out))


def _fresh_buffer(value: Any, held: list[Any]) -> ndarray:
    """The array of a kernel's result, copied if it is not the result's own."""
    if isinstance(value, numpy.generic | bool | int | float | complex):
        return own(numpy.asarray(value), scalar)
    borrowed = type(value) is not Host or value.base is not None
    if any(value is x or (borrowed and may_overlap(value, x)) for x in held) or (
        borrowed and (not memory.is_writeable(value) or overlaps_itself(value.shape, value.strides, value.itemsize))
    ):
        value = memory.copied(value)
    held.append(value)
    return own(value, ndarray if value.ndim else scalar)


def _fresh_array(value: Any, operands: list[Any]) -> Any:
    if isinstance(value, Array) and (value._base is not None or any(value is x for x in operands)):
        return table.copy(value) if value.ndim else table.copy(value)[()]
    return value


def _untracked(x: Any) -> Any:
    """As in NumPy, a CPU result with no axes is a scalar, unless it has a history to carry."""
    return read(x)[()] if type(x) is scalar and x._entry is None and x.device is CPU else x


def rule(*pulls: Function | None, joint: Function | None = None) -> Callable[[Function], Function]:
    """Give a function a derivative: one pull for each positional operand, or one `joint` pull for all.

    The function takes arrays, numbers or None by position, and options by keyword. If its first parameter is
    `xp`, it gets that as `numpy` or `cupy` and raw buffers, which it must not write; otherwise it gets npx
    arrays and runs unrecorded. It returns one fresh result or a tuple of them.

    A pull is written with `np` routines, and its parameter names say what it needs, which alone is saved:
    `g` (the result's gradient), `out`, an operand `a`, only its `a_shape`, an option, or `needs` (for each
    operand, whether its gradient is wanted). With several results, `out` and `g` are tuples, and `g` has None
    for a result that was not used. What it returns is as for `Entry.pull`. None in place of a pull says that
    the operand has no gradient by nature.
    """

    def decorate(forward: Function) -> Function:
        declared = Rule(forward, pulls, joint)
        return wraps(forward)(lambda *operands, **options: declared(*operands, **options))

    return decorate


def kernel(forward: Function) -> Function:
    """As `rule`, for a result that has no gradient by nature, such as indices."""
    return rule()(forward)
