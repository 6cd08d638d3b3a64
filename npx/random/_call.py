"""One call of a generator's method, and the way that serves any of them: NumPy's draw on the host."""

from __future__ import annotations

from math import prod
from operator import index
from typing import Any

import numpy

from npx._core import forward, memory, tape
from npx._core.arguments import Survey
from npx._core.array import Array, ndarray, own
from npx._core.assign import assign
from npx._core.device import CPU, Device
from npx._core.memory import NUMERIC_DTYPES, Host
from npx._kernels.space import Shape
from npx._kernels.stand_ins import stand_in
from npx.np._host import host_values


def shape_of(size: Any) -> Shape:
    size = host_values(size)
    shape = tuple(map(index, size)) if numpy.iterable(size) else (index(size),)
    if prod(shape) <= 0 or min(shape, default=0) < 0:
        numpy.empty(shape)  # NumPy's error for a negative length
    return shape


def is_tracked(value: Any) -> bool:
    return bool(tape.open_recordings) and Survey([value]).tracked()


def placed(value: Any, device: Device) -> Any:
    """The npx array of fresh host values. Numbers, and dtypes with no GPU form, stay on the host."""
    if type(value) is not Host:
        return value
    return own(value if device is CPU or value.dtype not in NUMERIC_DTYPES else memory.moved(value, device))


class Call:
    __slots__ = ("arguments", "device", "generator", "name", "source")

    def __init__(self, generator: Any, name: str, arguments: dict[str, Any], device: Device) -> None:
        self.generator, self.name, self.device = generator, name, device
        self.source = generator._source
        self.arguments = arguments
        """Every parameter by name, defaults included."""

    def numpy(self, **changed: Any) -> Any:
        """What NumPy's method gives for the values of the arguments."""
        return getattr(self.source, self.name)(**host_values({**self.arguments, **changed}))

    def refuse_tracked(self, *but: str) -> None:
        for name, value in self.arguments.items():
            if name not in but and is_tracked(value):
                raise TypeError(
                    f"{self.name} has no derivative in `{name}`, which is tracked; pass it with .detach() to treat "
                    "it as a constant, or draw from fixed parameters and transform the result"
                )

    def on_host(self) -> Any:
        self.refuse_tracked("out")
        out = self.arguments.get("out")
        if isinstance(out, Array) and (out.device is not CPU or tape.owner_of(out)._entry is not None):
            assign(out, placed(self.numpy(out=_host_like(out)), out.device))
            return out
        found = Survey(self.arguments.values())
        if out is not None or (self.device is CPU and found.on_cpu()):
            named = self.arguments if found.on_cpu() else {**host_values(self.arguments), "out": out}
            return forward.call(getattr(self.source, self.name), (), named, Survey(named.values()), [out])
        return placed(self.numpy(), self.device)


def _host_like(out: ndarray) -> numpy.ndarray:
    """Room on the host that NumPy fills in the same order as `out`, or refuses as it would `out`."""
    layout = stand_in(out)
    return numpy.empty_like(layout) if layout.flags.forc else numpy.empty((*out.shape, 2), out.dtype)[..., 0]
