"""The arrays that an optimiser is given, by key, and what it remembers about each."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from npx import np

Key = int | str

_WORKING = {"e": "float32", "f": "float32", "d": "float64", "F": "float32", "D": "float64"}


@dataclass
class State:
    """What is kept for one weight between steps. The names of the fields are part of the saved and pickled formats."""

    shape: tuple[int, ...]
    dtype: str
    steps: int = 0
    arrays: dict[str, Any] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)

    def check(self, weight: Any, what: str) -> None:
        if (weight.shape, weight.dtype.name) != (self.shape, self.dtype):
            raise ValueError(
                f"{what} is {weight.dtype} of shape {weight.shape}, but its state is for {self.dtype} of shape "
                f"{self.shape}. Give the weights that the state was made with, or start a new optimiser"
            )


def checked_key(key: Any, who: str) -> Key:
    if isinstance(key, str):
        return str(key)
    try:
        return operator.index(key)
    except TypeError:
        raise TypeError(f"{who}: a key must be a string or an integer, not {key!r}") from None


def _walk(tree: Any, path: tuple[Key, ...], who: str) -> Iterator[tuple[Key, Any]]:
    if isinstance(tree, Mapping | list | tuple):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from _walk(branch, (*path, checked_key(key, who)), who)
    else:
        yield ".".join(map(str, path)) if len(path) > 1 else path[0] if path else 0, tree


def by_key(tree: Any, who: str) -> dict[Key, Any]:
    """The leaves of lists and dicts. A nested one's key is its path, such as "layers.0.bias"."""
    found: dict[Key, Any] = {}
    for key, leaf in _walk(tree, (), who):
        if key in found:
            raise ValueError(f"{who}: two entries have the key {key!r}; rename one")
        found[key] = leaf
    return found


def weights_by_key(parameters: Any, who: str) -> dict[Key, Any]:
    weights = {key: weight for key, weight in by_key(parameters, who).items() if weight is not None}
    if not weights:
        raise ValueError(f"{who}: parameters is empty; expected a list or dict of arrays")
    first: dict[int, Key] = {}
    for key, weight in weights.items():
        check_weight(weight, f"{who}: parameter {key!r}")
        if first.setdefault(id(weight), key) != key:
            raise ValueError(
                f"{who}: parameters {first[id(weight)]!r} and {key!r} are one array, which would be updated twice; "
                "list it once"
            )
    return weights


def _is_ours(x: Any) -> bool:
    """`isinstance(x, np.ndarray)` holds for NumPy's arrays too."""
    return hasattr(x, "attach_grad")


def check_weight(weight: Any, what: str) -> None:
    if not _is_ours(weight) or np.isscalar(weight):
        raise TypeError(
            f"{what} is a {type(weight).__module__}.{type(weight).__name__}; expected an npx array to update in "
            "place, as from np.array(...), or a list or dict of them"
        )
    if weight.dtype.char not in _WORKING:
        raise TypeError(f"{what} has dtype {weight.dtype}; expected float16, float32, float64 or a complex of those")
    if not weight.flags.writeable:
        raise ValueError(f"{what} is read-only; give a copy of it")


def checked_gradient(gradient: Any, weight: Any, what: str) -> Any:
    if not _is_ours(gradient):
        gradient = np.array(gradient, device=weight.device)
    if gradient.device != weight.device:
        raise ValueError(f"{what} is on {weight.device} and its gradient on {gradient.device}; use .to_device(...)")
    if gradient.shape != weight.shape:
        raise ValueError(f"{what} has shape {weight.shape}, but its gradient has shape {gradient.shape}")
    if not np.can_cast(gradient.dtype, weight.dtype, "same_kind"):
        raise TypeError(f"{what} has dtype {weight.dtype}, which cannot take a gradient of {gradient.dtype}")
    return as_real(gradient.astype(weight.dtype, copy=False)) if weight.dtype.kind == "c" else gradient


def working_dtype(dtype: Any) -> Any:
    """That of the arithmetic and of the state."""
    return np.dtype(_WORKING[np.dtype(dtype).char])


def as_real(x: Any) -> Any:
    """A complex array as a view of pairs, whose parts are optimised separately."""
    return x[..., None].view(working_dtype(x.dtype)) if x.dtype.kind == "c" else x


def listed(keys: Any) -> str:
    names = sorted(map(repr, keys))
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def differences(given: Any, expected: Any) -> str:
    """How one set of keys falls short of another, as a phrase."""
    missing, extra = expected - given, given - expected
    return " and ".join([f"lacks {listed(missing)}"] * bool(missing) + [f"also has {listed(extra)}"] * bool(extra))
