"""NumPy's bit generators and `SeedSequence`, taught to take an npx array as a seed."""

from __future__ import annotations

from abc import ABCMeta
from typing import Any

import numpy.random

from npx.np._host import host_copies


class CountsNumPys(ABCMeta):
    """An instance of NumPy's class counts as one of ours, though not as one of a program's own subclass."""

    def __instancecheck__(cls, instance: Any) -> bool:
        counted: Any = cls.__base__ if cls.__module__ == "npx.random" else cls
        return type.__instancecheck__(counted, instance)


class _Seeded:
    __slots__ = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Copies, because a `SeedSequence` keeps what it is given.
        super().__init__(*host_copies(args), **{name: host_copies(value) for name, value in kwargs.items()})


class SeedSequence(_Seeded, numpy.random.SeedSequence, metaclass=CountsNumPys):
    __doc__ = numpy.random.SeedSequence.__doc__
    __module__ = "npx.random"


class MT19937(_Seeded, numpy.random.MT19937, metaclass=CountsNumPys):
    __doc__ = numpy.random.MT19937.__doc__
    __module__ = "npx.random"


class PCG64(_Seeded, numpy.random.PCG64, metaclass=CountsNumPys):
    __doc__ = numpy.random.PCG64.__doc__
    __module__ = "npx.random"


class PCG64DXSM(_Seeded, numpy.random.PCG64DXSM, metaclass=CountsNumPys):
    __doc__ = numpy.random.PCG64DXSM.__doc__
    __module__ = "npx.random"


class Philox(_Seeded, numpy.random.Philox, metaclass=CountsNumPys):
    __doc__ = numpy.random.Philox.__doc__
    __module__ = "npx.random"


class SFC64(_Seeded, numpy.random.SFC64, metaclass=CountsNumPys):
    __doc__ = numpy.random.SFC64.__doc__
    __module__ = "npx.random"
