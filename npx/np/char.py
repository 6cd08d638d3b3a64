"""The older operations on arrays of strings; `np.strings` has the newer."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.char import *  # noqa: F403

_mirror.mirror(__name__, _mirror.forwarding)
