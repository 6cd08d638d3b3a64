"""Working with the fields of structured arrays."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.lib.recfunctions import *  # noqa: F403

_mirror.mirror(__name__, _mirror.sharing)
