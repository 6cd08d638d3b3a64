"""A base class that gives operators to a class with `__array_ufunc__`."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.lib.mixins import *  # noqa: F403

_mirror.mirror(__name__)
