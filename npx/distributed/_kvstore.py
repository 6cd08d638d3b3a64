"""MXNet's key-value store. Every rank holds the whole of it and makes the same updates, so there is no server."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy

import npx
from npx import autograd, np
from npx._core.array import Array, ndarray, scalar
from npx.distributed import _compression, _files
from npx.distributed._collectives import from_root, gathered, operand, summed
from npx.distributed._world import World, world

Key = str | int
BUCKET_BYTES = 4 << 20
_LOCAL = ("local", "device", "nccl")
_OVER_RANKS = ("dist_sync", "dist_device_sync", "dist_sync_device")
_FORMAT = 1


def _by_key(key: Any, value: Any, who: str) -> dict[Key, list[Any]]:
    """Each key's arrays, one for each device. A key that is named twice has them all."""
    several = isinstance(key, list | tuple)
    if several and not (isinstance(value, list | tuple) and len(value) == len(key)):
        raise ValueError(
            f"{who}: there are {len(key)} keys; expected a list with an array, or a list of them, for each"
        )
    found: dict[Key, list[Any]] = {}
    for name, arrays in zip(key, value) if several else [(key, value)]:
        if not isinstance(name, str | int | numpy.integer):
            raise TypeError(f"{who}: a key is a {type(name).__name__}; expected a string or an integer")
        given = list(arrays) if isinstance(arrays, list | tuple) else [arrays]
        if not given or not all(hasattr(x, "shape") for x in given):
            raise TypeError(
                f"{who}: key {name!r} has {arrays!r}; expected an array, or a list with one for each device"
            )
        found.setdefault(str(name) if isinstance(name, str) else int(name), []).extend(given)
    return found


def _buckets(arrays: Mapping[Key, ndarray]) -> Iterator[list[Key]]:
    """Keys of one dtype and device whose arrays fit one message. A large array travels alone, and is not copied."""
    filling: dict[Any, tuple[list[Key], int]] = {}
    for key, x in arrays.items():
        keys, size = filling.get((x.dtype, x.device), ([], 0))
        if x.nbytes >= BUCKET_BYTES:
            yield [key]
            continue
        if size + x.nbytes > BUCKET_BYTES:
            yield keys
            keys, size = [], 0
        keys.append(key)
        filling[x.dtype, x.device] = keys, size + x.nbytes
    yield from (keys for keys, _ in filling.values())


def _in_buckets(arrays: Mapping[Key, ndarray], who: str, send: Callable[[ndarray, str], ndarray]) -> dict[Key, ndarray]:
    """`send` applied to the arrays, which it sees flattened and joined."""
    results = {}
    for keys in _buckets(arrays):
        flat = [arrays[key].ravel() for key in keys]
        name = f"{who} of {', '.join(f'{key!r} {arrays[key].shape}' for key in keys)}"
        joined, start = send(flat[0] if len(flat) == 1 else np.concatenate(flat), name), 0
        for key, x in zip(keys, flat):
            results[key] = joined[start : start + x.size].reshape(arrays[key].shape)
            start += x.size
    return {key: results[key] for key in arrays}


class KVStore:
    """Named arrays that are shared between devices and ranks.

    A store of the kind "dist_sync" spans all ranks, which must all make the same calls but `pull`. One of the kind
    "local" spans the devices of this process. A `key` is a string or an integer, and its `value` an array or a list
    with one for each device. A list of keys takes a list of values, and small ones then travel together.
    Nothing that a store does is recorded.
    """

    __module__ = "npx.distributed"

    def __init__(self, kind: str = "dist_sync") -> None:
        if kind not in _LOCAL + _OVER_RANKS:
            raise ValueError(f"KVStore: kind is {kind!r}; expected 'dist_sync' (over ranks) or 'local' (over devices)")
        self._kind = kind
        self._job = World() if kind in _LOCAL else world()
        self._values: dict[Key, ndarray] = {}
        self._residuals: dict[Key, list[ndarray]] = {}
        self._optimizer: Any = None
        self._threshold: float | None = None

    @property
    def type(self) -> str:
        """The kind that the store was made with."""
        return self._kind

    @property
    def rank(self) -> int:
        """The number of this process among those that the store spans."""
        return self._job.rank

    @property
    def num_workers(self) -> int:
        """How many processes the store spans; 1 for a local one."""
        return self._job.size

    def init(self, key: Any, value: Any) -> None:
        """Make new keys, each with a copy of rank 0's first value, which fixes its shape, dtype and device."""
        who = "KVStore.init"
        with autograd.pause():
            with self._job.checking(who):
                values = {name: operand(arrays[0], who) for name, arrays in _by_key(key, value, who).items()}
                if taken := [name for name in values if name in self._values]:
                    raise ValueError(f"{who}: key {taken[0]!r} exists already; change its value with push")
            if self._job.size > 1:
                values = _in_buckets(values, who, partial(from_root, root=0))
            self._values.update({name: np.array(x) for name, x in values.items()})

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum the values over devices and ranks. The sum replaces the stored value, or is the optimiser's gradient.

        `priority` is accepted and unused, here and below: calls run in the order in which they are made.
        """
        who = "KVStore.push"
        with autograd.pause():
            with self._job.checking(who):
                given = {
                    name: [self._fitting(name, operand(x, who), who) for x in arrays]
                    for name, arrays in _by_key(key, value, who).items()
                }
            totals = self._exact(given, who) if self._threshold is None else self._coded(given, who, self._threshold)
            for name, total in totals.items():
                if self._optimizer is None:
                    self._values[name][...] = total
                else:
                    self._optimizer.update(name, self._values[name], total)

    def pull(self, key: Any, out: Any, priority: int = 0) -> None:
        """Write the stored values into the arrays `out`, which may be on any device."""
        with autograd.pause():
            for name, arrays in self._targets(key, out, "KVStore.pull").items():
                for x in arrays:
                    x[...] = np.asarray(self._values[name], device=x.device)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, then `pull` into `out`, which is `value` by default."""
        out = value if out is None else out
        with self._job.checking("KVStore.pushpull"):
            self._targets(key, out, "KVStore.pushpull")
        self.push(key, value)
        self.pull(key, out)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, then `pull`."""
        self.init(key, value)
        self.pull(key, out)

    def set_optimizer(self, optimizer: Any) -> None:
        """From now on a push calls `optimizer.update(key, stored value, sum)`, as those of `npx.optimizer` have it.

        Every rank must set an equal one.
        """
        who = "KVStore.set_optimizer"
        with self._job.checking(who):
            if not callable(getattr(optimizer, "update", None)) or isinstance(optimizer, type | Mapping):
                raise TypeError(f"{who}: given {optimizer!r}; expected an optimiser, such as npx.optimizer.SGD(lr=0.1)")
        options = {name: x for name, x in vars(optimizer).items() if name[0] != "_" and isinstance(x, int | float)}
        with self._job.together(f"{who}: {type(optimizer).__name__} with {options}", "Give every rank the same one."):
            self._optimizer = optimizer

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """With `{"type": "2bit", "threshold": 0.5}`, a push sends each element as 0 or plus or minus the threshold.

        The rest is carried forward to the key's next push. An element that is not finite arrives as NaN.
        """
        who = "KVStore.set_gradient_compression"
        with self._job.checking(who):
            options = {"threshold": 0.5, **compression_params}
            threshold = float(options.pop("threshold"))
            if options != {"type": "2bit"} or not 0 < threshold < math.inf:
                raise ValueError(
                    f"{who}: given {compression_params!r}; expected {{'type': '2bit', 'threshold': a positive number}}"
                )
        with self._job.together(f"{who}: threshold {threshold}", "Give every rank the same one."):
            self._threshold = threshold

    def save(self, path: str | os.PathLike[str], **extras: Any) -> None:
        """Write the values, the optimiser's state, the ranks' carried errors and `extras`, such as `step=10`.

        Every rank calls this, and rank 0 writes the file, all or nothing.
        """
        with self._job.checking("KVStore.save"):
            common = {f"extra {name}": npx.asnumpy(x) for name, x in extras.items()}
            common["format"] = numpy.array([_FORMAT, self._job.size if self._residuals else 0])
            if self.rank == 0:
                common |= {f"value {name!r}": x.asnumpy() for name, x in self._values.items()}
                if self._optimizer is not None:
                    self._optimizer.save(state := io.BytesIO())
                    common["optimizer"] = numpy.frombuffer(state.getvalue(), numpy.uint8)
            own = {f"residual {name!r}": npx.asnumpy(arrays) for name, arrays in self._residuals.items()}
        _files.write(self._job, path, common, own)

    def load(self, path: str | os.PathLike[str], missing_ok: bool = False) -> dict[str, Any]:
        """Take the state that `save` wrote, and give back its extras; with `missing_ok` and no file, give `{}`.

        Call it after `init` and `set_optimizer`, and `pull` afterwards. A file that does not fit changes nothing.
        """
        saved = _files.read(self._job, path, missing_ok)
        if saved is None:
            return {}
        self._check_file(saved, "KVStore.load")
        if self._optimizer is not None:
            self._optimizer.load(io.BytesIO(saved["optimizer"].tobytes()))
        for name, x in self._values.items():
            self._values[name] = np.array(saved[f"value {name!r}"], device=x.device)
        self._residuals = {
            name: [np.array(residual, device=x.device) for residual in saved[f"residual {name!r}"]]
            for name, x in self._values.items()
            if f"residual {name!r}" in saved
        }
        extras = {name.removeprefix("extra "): x for name, x in saved.items() if name.startswith("extra ")}
        return {name: np.array(x) if x.ndim else x.item() for name, x in extras.items()}

    def _check_file(self, saved: Mapping[str, numpy.ndarray], who: str) -> None:
        version, ranks = saved.get("format", (0, 0))
        if version != _FORMAT:
            raise ValueError(f"{who}: the file was not written by KVStore.save, or was by that of a newer npx")
        if ranks not in (0, self._job.size):
            raise ValueError(f"{who}: the file has the carried errors of {ranks} ranks; resume on as many")
        if ("optimizer" in saved) != (self._optimizer is not None):
            raise ValueError(f"{who}: only one of the file and the store has an optimiser; set it as it was when saved")
        theirs = {name[6:]: f"{x.dtype} {x.shape}" for name, x in saved.items() if name.startswith("value ")}
        ours = {repr(name): f"{x.dtype} {x.shape}" for name, x in self._values.items()}
        for name in sorted(theirs | ours):
            if theirs.get(name) != ours.get(name):
                raise ValueError(
                    f"{who}: key {name} is {theirs.get(name, 'missing')} in the file and {ours.get(name, 'missing')} "
                    "in the store; init the same keys before loading"
                )

    def _fitting(self, key: Key, x: Any, who: str) -> ndarray:
        if key not in self._values:
            raise KeyError(f"{who}: there is no key {key!r}; make it with init")
        stored = self._values[key]
        if x.shape != stored.shape or x.dtype != stored.dtype:
            raise ValueError(
                f"{who}: key {key!r} was given {x.dtype} of shape {x.shape}; "
                f"expected {stored.dtype} of shape {stored.shape}, as it was made"
            )
        return x

    def _targets(self, key: Any, out: Any, who: str) -> dict[Key, list[ndarray]]:
        targets = _by_key(key, out, who)
        for name, arrays in targets.items():
            for x in arrays:
                if not isinstance(x, Array | numpy.ndarray) or isinstance(x, scalar):
                    raise TypeError(f"{who}: key {name!r} cannot be written into a {type(x).__name__}; pass an array")
                self._fitting(name, x, who)
        return targets

    def _over_devices(self, key: Key, arrays: list[Any]) -> ndarray:
        stored = self._values[key]
        working = numpy.float32 if stored.dtype.char == "e" and len(arrays) > 1 else None
        first, *rest = (np.asarray(x, working, device=stored.device) for x in arrays)
        return np.asarray(sum(rest, first), stored.dtype, device=stored.device)

    def _exact(self, given: Mapping[Key, list[ndarray]], who: str) -> Mapping[Key, ndarray]:
        totals = {key: self._over_devices(key, arrays) for key, arrays in given.items()}
        return _in_buckets(totals, who, summed) if self._job.size > 1 else totals

    def _coded(self, given: Mapping[Key, list[ndarray]], who: str, threshold: float) -> Mapping[Key, ndarray]:
        """What travels is coded: each device's array in a local store, and otherwise each rank's sum."""
        if self._kind not in _LOCAL:
            given = {key: [self._over_devices(key, arrays)] for key, arrays in given.items()}
        with self._job.checking(who):
            for key, arrays in given.items():
                if arrays[0].dtype.kind != "f":
                    raise TypeError(f"{who}: key {key!r} is {arrays[0].dtype}; compression takes real floating values")
                if len(self._residuals.get(key, arrays)) != len(arrays):
                    count = len(self._residuals[key])
                    raise ValueError(f"{who}: key {key!r} has {len(arrays)} arrays; errors are carried for {count}")
        codes = {key: self._quantized(key, arrays, threshold) for key, arrays in given.items()}
        if self._job.size > 1:
            steps = _in_buckets({key: own for key, (own,) in codes.items()}, who, _total_steps)
        else:
            steps = {key: sum(map(_compression.steps_of, each)) for key, each in codes.items()}
        return {key: np.asarray(x, self._values[key].dtype) * threshold for key, x in steps.items()}

    def _quantized(self, key: Key, arrays: list[ndarray], threshold: float) -> list[ndarray]:
        """The arrays' codes, on the stored value's device."""
        dtype = numpy.promote_types(arrays[0].dtype, numpy.float32)
        before = self._residuals.get(key) or [np.zeros_like(x, dtype) for x in arrays]
        self._residuals[key] = residuals = [np.asarray(old, device=x.device) for old, x in zip(before, arrays)]
        codes = [_compression.quantized(x, residual, threshold) for x, residual in zip(arrays, residuals)]
        return [np.asarray(x, device=self._values[key].device) for x in codes]


def _total_steps(codes: ndarray, name: str) -> ndarray:
    return _compression.total_steps(gathered(_compression.packed(codes), f"{name}, compressed"), codes.size)
