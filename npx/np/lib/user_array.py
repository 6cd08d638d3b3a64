"""NumPy's container class for user-defined arrays."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.lib.user_array import *  # noqa: F403

_mirror.mirror(__name__)
