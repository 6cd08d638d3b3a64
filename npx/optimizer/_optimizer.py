"""What all optimisers share: finding gradients, clipping, counting steps, and keeping state."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields
from typing import Any, Self

import npx
from npx import autograd, np
from npx.optimizer import _saving
from npx.optimizer._options import CHECKS, non_negative
from npx.optimizer._parameters import (
    Key,
    State,
    as_real,
    by_key,
    check_weight,
    checked_gradient,
    checked_key,
    differences,
    listed,
    weights_by_key,
    working_dtype,
)

Rate = float | Callable[[int], float]
Decay = float | Mapping[Key, float]

_PICKLE_FORMAT = 1
"""Raise it with any change that an older reader would misread, and go on reading every earlier one."""


@dataclass
class Update:
    """One weight's step, as an algorithm sees it.

    An intermediate array that has a name is written to memory, and one that has none is fused into its user.
    So the gradient is a method, whose result costs no pass of its own.
    """

    weight: Any
    lr: float
    decay: float
    t: int
    """The number of this weight's step, from 1."""
    state: State
    given: Any
    scale: float
    limit: float | None

    def clipped(self) -> Any:
        """The gradient without weight decay."""
        g = self.given.astype(self.weight.dtype, copy=False)
        if self.scale != 1:
            g = g * self.scale
        return g if self.limit is None else np.clip(g, -self.limit, self.limit)

    def gradient(self) -> Any:
        return self.clipped() + self.decay * self.weight if self.decay else self.clipped()

    def kept(self, name: str) -> Any:
        """An array of the state, which starts as zeros."""
        if name not in self.state.arrays:
            self.state.arrays[name] = np.zeros_like(self.weight)
        return self.state.arrays[name]

    def average(self, name: str, rate: float, value: Callable[[], Any]) -> Any:
        """Advance a moving average."""
        kept = self.kept(name)
        kept[...] = rate * kept + (1 - rate) * value()
        return kept


@dataclass(eq=False)
class Optimizer(ABC):
    """The base of the optimisers, which all take these arguments. Each but `parameters` is an attribute to change.

    - `parameters`: arrays in a list or dict, which may nest. Leave it out to use `update` alone.
    - `lr`: the learning rate, or a schedule: a function of the number of steps already taken.
    - `weight_decay`: a number, or a dict by key in which a missing key means 0.
    - `clip_norm`: the gradients of a step are scaled together so that their 2-norm is at most this.
    - `clip_value`: each element is then clipped to this size.
    """

    parameters: InitVar[Any] = None
    lr: Rate = 0.001
    _: KW_ONLY
    weight_decay: Decay = 0.0
    clip_norm: float | None = None
    clip_value: float | None = None
    steps: int = field(default=0, init=False)
    """How many steps have been taken."""

    def __post_init__(self, parameters: Any) -> None:
        self._weights = {} if parameters is None else weights_by_key(parameters, self._name)
        self._states: dict[Key, State] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            if name not in self._option_names():
                raise AttributeError(f"{self._name} has no option {name!r}; it has {', '.join(self._option_names())}")
            value = CHECKS[name](value, f"{self._name}: {name}")
        super().__setattr__(name, value)

    def __getstate__(self) -> Any:
        """Plain containers, so that a stored pickle names nothing private."""
        rest = dict(vars(self))
        options = {name: rest.pop(name) for name in self._option_names() if name in rest}
        weights, states = rest.pop("_weights"), {key: vars(state) for key, state in rest.pop("_states").items()}
        return _PICKLE_FORMAT, options, weights, states, rest  # `rest` is a subclass's own

    def __setstate__(self, pickled: Any) -> None:
        if isinstance(pickled, dict):  # the format without a number: the attributes as they were
            vars(self).update(pickled)
            return
        if pickled[0] > _PICKLE_FORMAT:
            raise ValueError(f"this {self._name} was pickled in format {pickled[0]} by a newer npx; upgrade to open it")
        _, options, weights, states, rest = pickled
        if unknown := options.keys() - self._option_names():
            raise ValueError(f"this {self._name} was pickled with the unknown option {listed(unknown)}; upgrade npx")
        vars(self).update(options | rest, _weights=weights, _states={key: State(**s) for key, s in states.items()})

    def __copy__(self) -> Self:
        """It shares the weights, so it shares each one's whole state, the count of steps included."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def step(self, gradients: Any = None) -> None:
        """Update every parameter in place, from its `.grad`, or from `gradients` in the form of the parameters.

        A parameter whose entry in `gradients` is None is left out of this step.
        """
        who, weights = f"{self._name}.step", self._weights
        if not weights:
            raise ValueError(f"{who}: there are no parameters; give them as in {self._name}(parameters)")
        if gradients is None:
            given = {key: weight.grad for key, weight in weights.items()}
            if bare := [key for key, gradient in given.items() if gradient is None]:
                raise ValueError(
                    f"{who}: no .grad for parameter {listed(bare)}; call attach_grad() before recording, or pass "
                    "the gradients"
                )
        else:
            given = {key: g for key, g in by_key(gradients, who).items() if g is not None or key in weights}
            if given.keys() != weights.keys():
                found = differences(given.keys(), weights.keys())
                raise ValueError(f"{who}: gradients must have the parameters' keys, but {found}")
        if isinstance(self.weight_decay, Mapping) and (unknown := self.weight_decay.keys() - weights.keys()):
            raise ValueError(f"{who}: weight_decay names {listed(unknown)}, but the parameters are {listed(weights)}")
        self._advance({key: (w, given[key]) for key, w in weights.items() if given[key] is not None}, self.steps, who)

    def update(self, key: Key, weight: Any, gradient: Any) -> None:
        """Update one array in place, with the state that is kept under `key`.

        The schedule follows this key's own count of steps, and `clip_norm` sees this gradient alone.
        """
        who = f"{self._name}.update"
        key = checked_key(key, who)
        if self._weights and key not in self._weights:
            raise KeyError(f"{who}: {key!r} is not among the parameters, which are {listed(self._weights)}")
        check_weight(weight, f"{who}: parameter {key!r}")
        self._advance({key: (weight, gradient)}, self._states[key].steps if key in self._states else 0, who)

    def save(self, file: Any, arrays: Mapping[str, Any] | None = None) -> None:
        """Write the state, options and schedule, all or nothing, with any named `arrays`, such as the weights."""
        states = {key: State(w.shape, w.dtype.name) for key, w in self._weights.items()} | self._states
        options = {name: getattr(self, name) for name in self._option_names()}
        _saving.write(file, _saving.Saved(self._name, options, states, {} if arrays is None else arrays))

    def load(self, file: Any) -> dict[str, Any]:
        """Take the state, options and schedule from a file of `save`'s, and give back its `arrays`.

        If the file does not fit this optimiser and its parameters, this raises and changes nothing.
        """
        who = f"{self._name}.load"
        saved = _saving.read(file, who)
        if saved.algorithm != self._name:
            raise ValueError(f"{who}: the file holds the state of {saved.algorithm}; load it into one of those")
        if self._weights and saved.states.keys() != self._weights.keys():
            found = differences(saved.states.keys(), self._weights.keys())
            raise ValueError(f"{who}: the file is for other parameters: it {found}")
        for key, weight in self._weights.items():
            saved.states[key].check(weight, f"{who}: parameter {key!r}")
        if unknown := saved.options.keys() - self._option_names():
            raise ValueError(f"{who}: the file has the unknown option {listed(unknown)}; upgrade npx")
        if "lr" not in saved.options and not _saving.is_custom(self.lr):
            raise ValueError(
                f"{who}: lr was a function of your own, which a file cannot hold; pass it as lr= before loading"
            )
        try:
            vars(self).update({name: CHECKS[name](value, f"{who}: {name}") for name, value in saved.options.items()})
        except TypeError as error:
            raise ValueError(f"{error}; the file is damaged, so use another copy") from error
        self._states = saved.states
        return dict(saved.arrays)

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _option_names(self) -> list[str]:
        return [each.name for each in fields(self)]

    def _advance(self, pairs: dict[Key, tuple[Any, Any]], taken: int, who: str) -> None:
        """Everything is checked before anything is written."""
        lr = non_negative(self.lr(taken), f"{who}: lr({taken})") if callable(self.lr) else self.lr
        with autograd.pause():
            gradients = {}
            for key, (weight, gradient) in pairs.items():
                what = f"{who}: parameter {key!r}"
                if key in self._states:
                    self._states[key].check(weight, what)
                gradients[key] = checked_gradient(gradient, weight, what)
            scale = 1.0 if self.clip_norm is None else _scale_to_norm(gradients, self.clip_norm, who)
            for key, (weight, _) in pairs.items():
                self._update_one(key, weight, gradients[key], lr, scale)
        vars(self)["steps"] = max(self.steps, taken + 1)

    def _update_one(self, key: Key, weight: Any, gradient: Any, lr: float, scale: float) -> None:
        state = self._states.get(key) or self._states.setdefault(key, State(weight.shape, weight.dtype.name))
        for name, kept in state.arrays.items():
            if kept.device != weight.device:
                state.arrays[name] = kept.to_device(weight.device)
        decay = self.weight_decay.get(key, 0.0) if isinstance(self.weight_decay, Mapping) else self.weight_decay
        half = weight.dtype.char == "e"
        working = _master(weight, state) if half else as_real(weight)
        self._apply(Update(working, lr, decay, state.steps + 1, state, gradient, scale, self.clip_value))
        if half:
            weight[...] = working
        state.steps += 1

    @abstractmethod
    def _apply(self, u: Update) -> None:
        """Advance the state, then write the weight."""


# `dataclass` leaves the argument's default behind, which would pass for an optimiser's parameters.
delattr(Optimizer, "parameters")


def _master(weight: Any, state: State) -> Any:
    """The float32 copy of a float16 weight, in which steps too small for float16 add up."""
    if "master" not in state.arrays:
        state.arrays["master"] = np.zeros_like(weight, working_dtype(weight.dtype))
    master = state.arrays["master"]
    # Where the program has written the weight since the last step, that value wins.
    master[...] = np.where(master.astype(weight.dtype) == weight, master, weight)
    return master


def sum_of_squares(x: Any) -> Any:
    """In float64, where the square of no float32 overflows."""
    return np.sum(np.square(x.astype(np.float64, copy=False)))


def _scale_to_norm(gradients: dict[Key, Any], limit: float, who: str) -> float:
    totals: dict[npx.Device, Any] = {}
    for gradient in gradients.values():
        totals[gradient.device] = totals.get(gradient.device, 0.0) + sum_of_squares(gradient)
    norm = math.sqrt(sum(total.item() for total in totals.values()))
    if not math.isfinite(norm):
        bad = [key for key, gradient in gradients.items() if not np.isfinite(gradient).all()]
        cause = f"the gradient of {listed(bad)} is not finite" if bad else "the norm of the gradients overflows"
        raise FloatingPointError(f"{who}: {cause}, so clip_norm cannot scale it. Nothing was updated")
    return limit / norm if norm > limit else 1.0
