"""An optimiser's file: named arrays, one of which holds the bytes of a JSON header.

`state/<n>/<name>` is an array of the header's nth parameter, and `arrays/<name>` is one of the user's.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import npx
from npx import np
from npx.optimizer._options import whole
from npx.optimizer._parameters import Key, State, checked_key, working_dtype
from npx.optimizer._schedules import SCHEDULES

VERSION = 1
"""Raise it with any change that an older reader would misread, and go on reading every earlier one."""

_HEADER = "npx.optimizer"


class Saved(NamedTuple):
    algorithm: str
    options: dict[str, Any]
    """Read from a file, it lacks `lr` if that was the user's own function."""
    states: dict[Key, State]
    arrays: Mapping[str, Any]


def is_custom(lr: Any) -> bool:
    return callable(lr) and type(lr) not in SCHEDULES.values()


def write(file: Any, saved: Saved) -> None:
    if not isinstance(saved.arrays, Mapping) or not all(isinstance(name, str) for name in saved.arrays):
        raise TypeError(f"{saved.algorithm}.save: arrays must be a dict whose keys are strings")
    options = dict(saved.options)
    if is_custom(lr := options["lr"]):
        del options["lr"]
    elif callable(lr):
        options["lr"] = {"schedule": type(lr).__name__, **asdict(lr)}
    if isinstance(options["weight_decay"], Mapping):
        options["weight_decay"] = list(options["weight_decay"].items())  # JSON would turn integer keys into strings
    members = {f"arrays/{name}": value for name, value in saved.arrays.items()}
    parameters = []
    for n, (key, state) in enumerate(saved.states.items()):
        parameters.append({"key": key, **vars(state), "arrays": list(state.arrays)})
        members |= {f"state/{n}/{name}": value for name, value in state.arrays.items()}
    header = {"version": VERSION, "algorithm": saved.algorithm, "options": options, "parameters": parameters}
    npx.save(file, {_HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8), **members})


def read(file: Any, who: str) -> Saved:
    """The state's arrays are on the CPU until a step shows where their weights are."""
    members = npx.load(file, device=npx.cpu())
    if not isinstance(members, dict) or _HEADER not in members:
        raise ValueError(f"{who}: the file holds no optimiser's state; read plain arrays with npx.load")
    try:
        header = json.loads(members[_HEADER].tobytes())
        version = whole(header["version"], "version", 1)
        saved = _decoded(header, members) if version <= VERSION else None
    # NumPy hands some dtype strings to Python's parser.
    except (ArithmeticError, AttributeError, LookupError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"{who}: the file is damaged ({type(error).__name__}: {error}); use another copy") from error
    if saved is None:
        raise ValueError(
            f"{who}: the file has format version {version}, and npx {npx.__version__} reads up to {VERSION}; "
            "upgrade npx"
        )
    return saved


def _decoded(header: dict[str, Any], members: dict[str, Any]) -> Saved:
    options = dict(header["options"])
    if isinstance(lr := options.get("lr"), dict):
        options["lr"] = SCHEDULES[lr.pop("schedule")](**lr)
    if isinstance(options["weight_decay"], list):
        options["weight_decay"] = dict(options["weight_decay"])
    states = {}
    for n, entry in enumerate(header["parameters"]):
        shape, dtype = tuple(entry["shape"]), np.dtype(entry["dtype"])
        arrays = {name: members[f"state/{n}/{name}"] for name in entry["arrays"]}
        for name, kept in arrays.items():
            if (kept.shape, kept.dtype) != (shape + (2,) * (dtype.kind == "c"), working_dtype(dtype)):
                raise ValueError(f"{name!r} of {entry['key']!r} is {kept.dtype} of shape {kept.shape}")
        numbers = {name: float(value) for name, value in entry["numbers"].items()}
        state = State(shape, dtype.name, whole(entry["steps"], "steps"), arrays, numbers)
        states[checked_key(entry["key"], "header")] = state
    own = {name.removeprefix("arrays/"): _placed(x) for name, x in members.items() if name.startswith("arrays/")}
    return Saved(header["algorithm"], options, states, own)


def _placed(x: Any) -> Any:
    """Where `npx.load` would put it."""
    return x.to_device(npx.current_device()) if x.dtype.kind in "biufc" else x
