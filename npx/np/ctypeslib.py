"""Passing arrays to C through ctypes."""

import typing as _typing

from npx.np import _mirror, _pointers

if _typing.TYPE_CHECKING:
    from numpy.ctypeslib import *  # noqa: F403
else:
    ndpointer = _pointers.ndpointer

_mirror.mirror(__name__, _mirror.sharing)
