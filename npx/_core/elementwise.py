"""Elementwise primitives: scalar formulas for the kernels, and partial derivatives for the tape."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import inf
from typing import Any

import numpy

from npx._core import defer, faults, flat, memory, tape
from npx._core.arguments import NUMBERS, operands_on_one_device
from npx._core.array import Array, ndarray, own, read, scalar, table, write
from npx._core.assign import assign
from npx._core.device import CPU, Device
from npx._core.expression import Layout, Plan
from npx._core.memory import CPU_DTYPES, Host
from npx._core.rules import names_of
from npx._core.saving import restore, save
from npx._core.tape import Compact, Parent, link_of, mode, open_recordings
from npx._kernels import settings
from npx._kernels.arithmetic import chain_product
from npx._kernels.cuda import runtime
from npx._kernels.formula import Formula
from npx._kernels.program import Operation

Formulas = Mapping[str, Formula]
"""Keyed by dtype kinds, such as "iu" or "fc". The kind is that of the loop's first operand with a formula.

The key "e", put first, is for float16 alone.
"""
Partial = Callable[..., Any] | int | None
Loop = tuple[numpy.dtype, ...]

_WEAK: dict[type, Any] = {int: int, float: float, complex: complex, bool: numpy.dtype(bool)}
_OPERANDS = ("x", "y", "z", "w")
_OUT, _G = -2, -1
_MAX_PLANS = 1024
_CALLS_A_STEP = 16
# Python's complex is among them because it takes a float64 for a float, and so answers `1j * x` itself.
_INEXACT = frozenset({complex, *(numpy.dtype(code).type for code in numpy.typecodes["AllFloat"])})


def common_type(given: Sequence[Any]) -> Loop:
    """The loop in which all operands and the result have NumPy's promoted type."""
    dtype = numpy.result_type(*(kind() if isinstance(kind, type) else kind for kind in given))
    return (dtype,) * (len(given) + 1)


class Step:
    """An elementwise function of arrays and numbers.

    - `host` computes it on NumPy arrays, and serves small operands and dtypes with no formula.
    - `exact` formulas have the bits of `host`. `own` ones differ by rounding, so every large CPU call uses them.
      Both serve the GPU too, unless `cuda` has another; with none at all, CuPy's ufunc of that name does.
      For the kinds in `quick`, though, `host` is so quick that it serves every result that is light.
    - `partials` has one entry for each operand: None if it has no gradient by nature, the constant 0, 1 or -1,
      or a function of those it needs among `x`, `y`, `z`, `w` (the operands) and `out`. A function that also
      takes `g` returns the operand's gradient rather than the derivative.
    - `loop` maps the operands' dtypes, or `int`, `float` and `complex` for Python's numbers, to the dtypes of the
      operands and the result. By default it is that of the ufunc `host`, or else `common_type`.
    - `faults` says that a new NaN or infinity is a floating-point fault, and `spreads` lists the operands that
      always pass one on. `reports` lists the kinds whose formula reports faults itself.
    """

    def __init__(
        self,
        host: Callable[..., Any],
        exact: Formulas | None = None,
        *,
        own: Formulas | None = None,
        cuda: Formulas | None = None,
        quick: str = "",
        partials: Sequence[Partial] = (),
        loop: Callable[[Sequence[Any]], Loop] | None = None,
        faults: bool = False,
        spreads: tuple[int, ...] = (),
        reports: str = "",
        name: str | None = None,
    ) -> None:
        self.host, self.name = host, name or host.__name__.lstrip("_")
        self.exact, self.own, self.cuda, self.quick = exact or {}, own or {}, cuda or {}, quick
        self.partials, self.faults, self.spreads, self.reports = partials, faults, spreads, reports
        self.loop = loop or (_loop_of(host) if isinstance(host, numpy.ufunc) else common_type)
        self.needs = [tuple(map(_slot, names_of(p))) if callable(p) else () for p in partials]
        self._saves = [
            None if p is None else tuple(k for k in needs if k != _G) for p, needs in zip(partials, self.needs)
        ]
        self.passes_on = list(partials) == [1, 1]
        self._nothing_saved: tuple[Step, dict[int, Any]] = self, {}
        # Shared between entries, since every object that a long tape holds costs the garbage collector time.
        self._constant_saved = lru_cache(maxsize=64)(lambda k, constant: (self, {k: constant}))
        self._loops: dict[tuple[Any, ...], tuple[Loop, Operation | None]] = {}
        self._plans: dict[tuple[Any, ...], Plan] = {}
        self._operations: dict[tuple[Loop, bool], Operation | None] = {}

    def __call__(self, *operands: Any, hold: bool = False) -> Any:
        """`hold` promises that the caller consumes the result at once, as for `defer.pending`."""
        if (raw := flat.small_operands(operands)) is not None:
            return self.finish(self.host(*raw), operands)
        if (value := self.planned(operands, hold)) is not None:
            return self.finish(value, operands) if open_recordings else value
        given, device = operands_on_one_device(operands, self.name)
        return self.finish(self._compute(given, device, hold), given)

    def planned(self, operands: Sequence[Any], hold: bool = False) -> ndarray | None:
        """The result, unrecorded, if operands like these have been seen before."""
        plan = self._plans.get(tuple(map(defer.form, operands)))
        if plan is None or (plan.layout.size < settings.large and plan.layout.device is CPU):
            return None
        if settings.is_light(plan.weight):
            return own(self.host(*_at_once(operands)))
        return self._deferred(plan, operands, hold)

    def into(self, operands: Sequence[Any], out: ndarray, dying: Sequence[Any] = ()) -> bool:
        """Write the result, unrecorded, if `planned` could give it and it fits `out`; and say whether that was so."""
        plan, data = self._plans.get(tuple(map(defer.form, operands))), out._content
        if plan is None or plan.layout.shape != data.shape or plan.layout.dtype != data.dtype:
            return False
        if settings.is_light(plan.weight) and (type(data) is Host or out.device is CPU):
            self.host(*_at_once(operands), out=write(out))
            return True
        if plan.layout.size < settings.large and plan.layout.device is CPU:
            return False
        value = self._deferred(plan, operands, True)
        if value is not None:
            assign(out, value, [value, *dying])
        return value is not None

    def _deferred(self, plan: Plan, operands: Sequence[Any], hold: bool) -> ndarray | None:
        policy = faults.policy() if plan.checked else faults.QUIET
        try:
            return None if policy == faults.STRICT else defer.pending(plan, operands, hold, policy)
        except OverflowError:
            return None

    def finish(self, value: Any, operands: Sequence[Any]) -> Any:
        """The array of a fresh value, put on the tape if an operand is tracked."""
        if type(value) is Host:
            value = own(value) if value.ndim else value[()]
        if not open_recordings:
            return value
        recording = mode.get()
        if recording is False:
            return value
        parents: list[Parent] = []
        wanted: tuple[int, ...] | None = None
        for x, needs in zip(operands, self._saves):
            parent: Parent = None
            if needs is not None and (type(x) is scalar or type(x) is ndarray):
                parent = entry = x._entry
                if x._base is not None or (x._storage is not None and entry is not None and entry.links is None):
                    parent = tape.link(x)
                if parent is not None:
                    wanted = needs if wanted is None else wanted + needs
            parents.append(parent)
        if wanted is None:
            return value
        if type(value) is not ndarray and type(value) is not scalar:
            if type(value) not in _INEXACT:
                return self._without_gradient(value)
            value = own(numpy.asarray(value), scalar)
        data = value._content
        if data.dtype.kind not in "fc":
            return self._without_gradient(value)
        saved = self._nothing_saved
        if len(wanted) == 1 and wanted[0] != _OUT and type(operands[wanted[0]]) is float and operands[wanted[0]]:
            saved = self._constant_saved(wanted[0], operands[wanted[0]])
        elif wanted:
            kept = {}
            for k in wanted:
                if k not in kept:
                    x = value if k == _OUT else operands[k]
                    kept[k] = x if type(x) is float else save(x, None if k == _OUT else link_of(parents[k]))
            saved = self, kept
        if len(parents) == 2:
            value._entry = Pointwise(data, parents[0], parents[1], (), saved)
        else:
            value._entry = Pointwise(data, parents[0], parents[1] if parents[1:] else None, tuple(parents[2:]), saved)
        return value

    def _without_gradient(self, value: Any) -> Any:
        if getattr(value, "dtype", numpy.dtype(object)).kind not in "biu":
            raise TypeError(f"{self.name}: this result's dtype cannot carry a gradient; use .detach() on the operands")
        return value

    def _compute(self, operands: list[Any], device: Device, hold: bool) -> Any:
        arrays = [x._content for x in operands if isinstance(x, Array)]
        shape, order = defer.broadcast(tuple([(x.shape, x.strides) for x in arrays]))
        on_cpu = device is CPU
        if on_cpu and not (shape and _admitted(arrays)):
            return self._on_host(operands)
        key = (*[_WEAK.get(type(x)) or getattr(x, "dtype", object) for x in operands], on_cpu)
        if key not in self._loops:
            if object in key:
                return self._on_host(operands)
            loop = self.loop(key[:-1])
            self._loops[key] = loop, self.operation(loop, on_cpu)
        loop, operation = self._loops[key]
        layout = defer.layout(shape, order, loop[-1], device)
        if on_cpu and (operation is None or layout.size < max(settings.large, 1)):
            return self._on_host(operands)
        plan = None if operation is None else self._plan(operation, layout, operands, arrays)
        if plan is not None and settings.is_light(plan.weight):
            return self._on_host(operands)
        try:
            args = [x if isinstance(x, Array) else numpy.array(x, dtype) for x, dtype in zip(operands, loop)]
        except OverflowError:
            if on_cpu:
                return self._on_host(operands)
            if loop[-1].kind != "b":
                raise
            # An integer beyond the array's range compares as infinity does.
            return self._compute([(inf if x > 0 else -inf) if type(x) is int else x for x in operands], device, hold)
        if plan is None:
            return self._with_cupy(args, loop, layout, device)
        policy = faults.policy() if plan.checked else faults.QUIET
        if policy == faults.STRICT:
            checked = self._on_host(operands)
            if plan.operation.exact:
                return checked
        return defer.pending(plan, args, hold, max(policy, faults.QUIET))

    def _plan(self, operation: Operation, layout: Layout, operands: list[Any], buffers: list[Any]) -> Plan:
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        forms = tuple(map(defer.form, operands))
        return self._plans.setdefault(forms, Plan(operation, layout, self._weight(operation, layout, buffers)))

    def _weight(self, operation: Operation, layout: Layout, buffers: list[Any]) -> float:
        nbytes = layout.size * max(dtype.itemsize for dtype in (*operation.takes, operation.gives))
        if layout.device is CPU and operation.takes[0].kind in self.quick:
            return nbytes  # its bits may differ, so size alone decides
        cheap = operation.exact and not operation.reports and isinstance(self.host, numpy.ufunc)
        if not (cheap and all(type(x) is Host for x in buffers)):
            return inf
        return max([nbytes, *(settings.GAPS * x.nbytes for x in buffers if not x.flags.forc)])

    def _on_host(self, operands: list[Any]) -> Any:
        return self.host(*[read(x) if isinstance(x, Array) else x for x in operands])

    def _with_cupy(self, args: list[Any], loop: Loop, layout: Any, device: Device) -> ndarray:
        raw = [x[()] if type(x) is Host else read(table.astype(x, dtype, copy=False)) for x, dtype in zip(args, loop)]
        out = memory.empty(layout.shape, layout.dtype, layout.strides, device)
        with runtime.on(device.device_id):
            getattr(runtime.cupy(), self.name)(*raw, out=out)
        return own(out, ndarray if layout.shape else scalar)

    def operation(self, loop: Loop, on_cpu: bool) -> Operation | None:
        """The step of a program for one loop, if there is a formula."""
        if (loop, on_cpu) not in self._operations:
            self._operations[loop, on_cpu] = self._make_operation(loop, on_cpu)
        return self._operations[loop, on_cpu]

    def _make_operation(self, loop: Loop, on_cpu: bool) -> Operation | None:
        if on_cpu and not CPU_DTYPES.issuperset(loop):
            return None
        for dtype in () if on_cpu else loop:
            runtime.check_dtype(dtype)
        kind = loop[0].kind
        for formulas in (self.exact, self.own) if on_cpu else (self.cuda, self.exact, self.own):
            for kinds, chosen in formulas.items():
                if kind in kinds or kinds == loop[0].char == "e":
                    return Operation(
                        self.name,
                        loop[:-1],
                        loop[-1],
                        chosen,
                        self.host if isinstance(self.host, numpy.ufunc) else self._host_into,
                        exact=formulas is self.exact,
                        faults=self.faults and loop[-1].kind in "fc",
                        spreads=self.spreads,
                        reports=kind in self.reports,
                    )
        return None

    def _host_into(self, *operands: numpy.ndarray, out: numpy.ndarray) -> None:
        out[...] = self.host(*operands)


def _at_once(operands: Sequence[Any]) -> list[Any]:
    flat.count_as(_CALLS_A_STEP)
    return [read(x) if type(x) is ndarray or type(x) is scalar else x for x in operands]


def _slot(name: str) -> int:
    return _OUT if name == "out" else _G if name == "g" else _OPERANDS.index(name)


def _loop_of(ufunc: numpy.ufunc) -> Callable[[Sequence[Any]], Loop]:
    return lambda given: ufunc.resolve_dtypes((*given, None))


def _admitted(buffers: list[Any]) -> bool:
    """The gate to the CPU kernels."""
    return all(x.dtype in CPU_DTYPES and (type(x) is not Host or x.flags.aligned) for x in buffers)


class Pointwise(Compact):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Parent]) -> Sequence[Any]:
        step, saved = self.saved
        if step.passes_on:
            return g, g
        values = {_G: g}
        dtype = self.dtype
        for k, value in saved.items():
            if k == _OUT:
                value = restore(value, self)
            elif type(value) is float and step.partials[k] is not None:
                value = dtype.type(value)
            else:
                value = restore(value)
                content = value._content if type(value) is ndarray else value
                if getattr(content, "dtype", None) is not dtype and step.partials[k] is not None:
                    value = _inexact(value, dtype)
            values[k] = value
        gradients: list[Any] = []
        for link, partial, needs in zip(links, step.partials, step.needs):
            if link is None:
                gradients.append(None)
            elif type(partial) is int:
                gradients.append(g if partial == 1 else -g if partial else 0.0)
            else:
                found = partial(values[needs[0]]) if len(needs) == 1 else partial(*map(values.get, needs))
                if _G not in needs:
                    found = chain(g, conjugated(found) if dtype.kind == "c" else found)
                gradients.append(found)
        return gradients


def _inexact(value: Any, dtype: numpy.dtype) -> Any:
    """A derivative is computed in the result's dtype, where nothing wraps and dividing by zero cannot raise."""
    if not hasattr(value, "dtype"):
        return dtype.type(value)
    return value if value.dtype.kind == "c" and dtype.kind != "c" else value.astype(dtype, copy=False)


def conjugated(x: Any) -> Any:
    """`x` itself unless it is complex."""
    return x.conjugate() if hasattr(x, "dtype") and x.dtype.kind == "c" else x


def _chain_on_host(x: Any, y: Any) -> Any:
    product = numpy.multiply(x, y)
    # A dot product is the quickest test for NaN, until it is long enough to wake BLAS's threads.
    total = (
        product.sum()
        if product.size >= 4096
        else product.dot(product)
        if product.ndim == 1
        else numpy.vdot(product, product)
    )
    return product if total == total else numpy.where((product != product) & ((x == 0) | (y == 0)), 0, product)


_chain = Step(_chain_on_host, {"f": chain_product}, own={"c": chain_product}, partials=[lambda y: y, lambda x: x])


def chain(g: Any, derivative: Any) -> Any:
    """The product of the chain rule, in which zero times anything is zero."""
    if type(derivative) in NUMBERS and 0 < abs(derivative) < inf:
        return g * derivative
    if type(g) is type(derivative) is ndarray and not open_recordings:
        x, y = g._content, derivative._content
        if type(x) is type(y) is Host and x.ndim and x.shape == y.shape and x.size < settings.large:
            return own(_chain_on_host(x, y))
    return _chain(g, derivative)
