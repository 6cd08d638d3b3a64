"""The array's flags."""

from __future__ import annotations

from typing import Any

from npx._core import faults, memory
from npx._core.array import ndarray, read
from npx._core.device import CPU
from npx._core.expression import Expression
from npx._kernels.stand_ins import stand_in
from npx.np._members import bind, method


class _DeviceFlags:
    """The flags of an array on a GPU, which NumPy works out from its layout."""

    __slots__ = ("_flags", "owndata")

    def __init__(self, x: ndarray) -> None:
        model = stand_in(x)
        if type(x._content) is not Expression and not memory.is_writeable(x._content):
            model.flags.writeable = False
        self._flags, self.owndata = model.flags, x._base is None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._flags, name)

    def __getitem__(self, key: Any) -> bool:
        return self.owndata if key in ("O", "OWNDATA") else self._flags[key]

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(f"{key!r} cannot be set on a GPU array")
        self.writeable = value

    @property
    def writeable(self) -> bool:
        return self._flags.writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        if value and not self.writeable:
            raise ValueError("cannot set WRITEABLE flag to True of a GPU array that repeats elements; copy it")
        if self.writeable and not value:
            faults.warn("a GPU array has no read-only flag, so this one can still be written", UserWarning)

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __repr__(self) -> str:
        return repr(self._flags).replace("OWNDATA : False", f"OWNDATA : {self.owndata}")


def _flags(self: ndarray) -> Any:
    return read(self).flags if self.device is CPU else _DeviceFlags(self)


@method
def setflags(self: ndarray, write: Any = None, align: Any = None, uic: Any = None) -> None:
    """Set the WRITEABLE, ALIGNED and WRITEBACKIFCOPY flags."""
    if self.device is CPU:
        read(self).setflags(write, align, uic)
    elif write is not None:
        self.flags.writeable = write


bind(flags=property(_flags, doc="The memory layout."))
