"""Operations whose derivative the user supplies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from npx import np
from npx._core import loans, tape
from npx._core.arguments import Survey
from npx._core.array import Array, ndarray
from npx._core.device import CPU
from npx._core.forward import rebuilt
from npx._core.saving import restore, save, track
from npx._core.tape import Entry, Joint, Link, Part
from npx.autograd._modes import is_recording, is_training, scope
from npx.autograd._reach import free_values
from npx.autograd._trace import Slot, Trace, finished, fresh, is_number


class NoDerivativeError(RuntimeError):
    """A `Function`'s `backward` would have to be differentiated, and cannot be."""


class Function:
    """An operation with a derivative of your own: subclass it, and call an instance, once.

    `forward` and `backward` may use any library, and may return NumPy arrays. Set `twice_differentiable` if
    `backward` is written with `np` routines, and depends on the inputs only through saved inputs and outputs.
    Otherwise a second derivative raises.
    """

    twice_differentiable: bool = False

    # Class attributes, because a subclass need not call `__init__`.
    _called = False
    _saved: tuple[Any, ...] = ()
    _originals: tuple[Any, ...] = ()
    _restored: tuple[Any, ...] | None = None

    def forward(self, *inputs: Any) -> Any:
        """The result, or a tuple of results. It runs unrecorded, and must not write into a tracked input."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, *inputs)")

    def backward(self, *output_grads: Any) -> Any:
        """One gradient for each input, or None for zero, given one for each result."""
        raise NotImplementedError(f"{type(self).__name__} must define backward(self, *output_grads)")

    def save_for_backward(self, *arrays: Any) -> None:
        """Keep these as they are now, whatever is written into them later."""
        self._originals = arrays
        self._saved = tuple(x.copy() if isinstance(x, numpy.ndarray) else save(x) for x in arrays)

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """Copies of what `save_for_backward` was given."""
        return tuple(map(_copy_of_saved, self._saved)) if self._restored is None else self._restored

    def __call__(self, *inputs: Any) -> Any:
        name = type(self).__name__
        if self._called:
            raise RuntimeError(f"an instance of {name} can be called once; write {name}()(x) for each call")
        self._called = True
        links = [tape.link(x) if isinstance(x, Array) else None for x in inputs]
        _refuse_hidden_inputs(self, inputs)
        device = Survey(inputs).device()
        with scope(False, None):
            # Outside code may keep, or scribble on, the memory that it is given.
            given = [x if link is None else fresh(x) for x, link in zip(inputs, links)]
            value = _unwritten(self, given, links)
            returned = list(value) if isinstance(value, tuple | list) else [value]
            outputs = [fresh(x, None if isinstance(x, Array) else device) for x in returned]
        if any(x.dtype.kind not in "biufc" for x in outputs):
            raise TypeError(f"{name}.forward must return a numeric array or number, or a tuple of them")
        if any(links) and outputs:
            call = _Call(self, given, links, returned, outputs)
            _track_all(outputs, _Called([x._content for x in outputs], links, call), name)
        self._originals = ()
        results = map(finished, outputs)
        return rebuilt(value, results) if isinstance(value, tuple | list) else next(results)


def _copy_of_saved(kept: Any) -> Any:
    if isinstance(kept, numpy.ndarray):
        return kept.copy()
    with scope(False, None):
        x = restore(kept)
        copy = finished(fresh(x)) if isinstance(x, Array) else x
    loans.give_back()
    return copy


def _refuse_hidden_inputs(function: Function, inputs: Sequence[Any]) -> None:
    if not tape.open_recordings:
        return
    near = [*inputs, *vars(function).values(), *free_values(function.forward)]
    for x in Survey([list(x.values()) if isinstance(x, dict) else x for x in near]).arrays:
        if tape.in_recording([tape.link(x)]) and not any(x is y for y in inputs):
            raise TypeError(
                f"{type(function).__name__} has a tracked array in an attribute, a closure or a container, "
                "where it would get no gradient; pass it as an argument of its own, or pass x.detach()"
            )


def _unwritten(function: Function, given: list[Any], links: Sequence[Link | None]) -> Any:
    """`forward`'s value. A write replaces an array's entry, so a blank one shows whether there was any."""
    marks = [(x, Entry(x._content, ())) for x, link in zip(given, links) if link is not None]
    for x, mark in marks:
        x._entry = mark
    value = function.forward(*given)
    if any(x._entry is not mark for x, mark in marks):
        raise ValueError(f"{type(function).__name__}.forward wrote into a tracked input; write into a copy of it")
    for x, _ in marks:
        x._entry = None
    return value


def _track_all(arrays: Sequence[ndarray], joint: Joint, name: str) -> None:
    for k, x in enumerate(arrays):
        track(x, Part(x._content, joint, k), name)


def _slot(x: ndarray) -> Slot:
    return Slot(x.shape, x.dtype, x.device, is_number(x), False)


class _Call:
    """What the tape keeps of one call."""

    def __init__(
        self,
        function: Function,
        given: list[Any],
        links: Sequence[Link | None],
        returned: list[Any],
        outputs: list[ndarray],
    ) -> None:
        self.function, self.name, self.training = function, type(function).__name__, is_training()
        self.inputs = [None if link is None else _slot(x) for x, link in zip(given, links)]
        self.outputs = list(map(_slot, outputs))
        self.roles: list[int | None] = []
        """For each saved value, its position among the inputs and then the outputs, if it is one of them."""
        if function.twice_differentiable:
            for x, kept in zip(function._originals, function.saved_tensors):
                role = next((k for k, y in enumerate(given + returned) if y is x), None)
                self.roles.append(None if role is None or np.any(kept != x) else role)

    def gradients(self, cotangents: Sequence[Any]) -> list[Any]:
        """What `backward` gives, checked, and as arrays of its own."""
        loans.give_back()
        with scope(None, self.training):
            value = self.function.backward(*[finished(fresh(g)) for g in cotangents])
        given = list(value) if isinstance(value, tuple | list) else [value]
        if len(given) != len(self.inputs):
            raise ValueError(f"{self.name}.backward returned {len(given)} gradients for {len(self.inputs)} inputs")
        return [
            None if slot is None or g is None else fresh(slot.fit(g, f"{self.name}.backward: gradient {k}"))
            for k, (slot, g) in enumerate(zip(self.inputs, given))
        ]

    def digested(self) -> Any:
        """What the gradients depend on, for a checkpoint's comparison of two runs."""
        return self.name, self.training, vars(self.function)

    def refusal(self) -> NoDerivativeError:
        return NoDerivativeError(
            f"this derivative needs that of {self.name}.backward. Write backward with np routines, from its "
            f"arguments and saved inputs and outputs alone, and set {self.name}.twice_differentiable = True"
        )

    def transposed(self, tangents: Sequence[Any]) -> list[Any]:
        """Apply the transpose of `backward`, which is linear, and check that the tape saw all of it."""
        probes = [np.cos(np.arange(1, 1 + g.size, device=g.device) ** 1.5).reshape(g.shape) * g for g in self._ones()]
        try:
            trace = Trace(self.name, self._filled_gradients, [probes], {}, 0)
        except TypeError as error:
            raise self.refusal() from error
        pushed = trace.pull(tangents, None)
        pairs = [(a, b) for a, b in zip(trace.value, tangents) if b is not None]
        terms = [np.conjugate(a) * b for a, b in pairs] + [-np.conjugate(a) * b for a, b in zip(probes, pushed)]
        precision = max(numpy.finfo(term.dtype).eps for term in terms) ** 0.5
        gap, size = (sum(part(term).sum().item() for term in terms) for part in (np.real, np.abs))
        if abs(gap) > precision * size:
            raise self.refusal()
        return pushed

    def _ones(self) -> list[ndarray]:
        return [slot.filled(1) * (1 + 0.5j if slot.dtype.kind == "c" else 1) for slot in self.outputs]

    def _filled_gradients(self, cotangents: Sequence[Any]) -> list[Any]:
        return [g for g in self.gradients(cotangents) if g is not None]


class _Called(Joint):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        call: _Call = self.saved
        cotangents = [slot.filled(0) if part is None else part for part, slot in zip(g, call.outputs)]
        cotangents = [x[()] if slot.is_number else x for x, slot in zip(cotangents, call.outputs)]
        if not is_recording():
            return call.gradients(cotangents)
        if call.function.twice_differentiable:
            call.function._restored = tuple(map(self._with_history, call.function.saved_tensors, call.roles))
            try:
                return call.gradients(cotangents)
            finally:
                call.function._restored = None
        with scope(False, None):
            gradients = call.gradients(cotangents)
        _seal([x for x in gradients if x is not None], cotangents, self.links or (), call, call.transposed)
        return gradients

    def _with_history(self, kept: Any, role: int | None) -> Any:
        links = self.links or ()
        if not hasattr(kept, "dtype") or kept.dtype.kind not in "fc":
            return kept
        if role is not None and role < len(links) and links[role] is None:
            return kept
        x = fresh(kept, None if isinstance(kept, Array) else self.saved.outputs[0].device)
        if role is None:
            _seal([x], (), links, self.saved, None)
        else:
            is_input = role < len(links)
            x._entry = Entry(x._content, (links[role],)) if is_input else Part(x._content, self, role - len(links))
        return x


def _seal(
    arrays: list[ndarray],
    linear_in: Sequence[Any],
    others: Sequence[Link | None],
    call: _Call,
    transpose: Callable[[Sequence[Any]], list[Any]] | None,
) -> None:
    """Give unrecorded results a history, which passes gradients to `linear_in` if it can and refuses any other."""
    if arrays:
        links = [tape.link(x) if isinstance(x, Array) else None for x in linear_in]
        sealed = _Sealed([x._content for x in arrays], [*links, *others], (call, transpose, len(links)))
        _track_all(arrays, sealed, call.name)


class _Sealed(Joint):
    __slots__ = ()

    def pull(self, g: Any, links: Sequence[Link | None]) -> Sequence[Any]:
        call, transpose, count = self.saved
        if transpose is None or any(links[count:]):
            raise call.refusal()
        with scope(False, None):
            pushed = [fresh(x, x.device if isinstance(x, Array) else CPU) for x in transpose(g)]
        if is_recording():
            _seal(pushed, g, (self.links or ())[count:], call, None)
        return pushed
