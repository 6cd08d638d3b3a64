"""Lists of the functions that NumPy lets other arrays override."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.testing.overrides import *  # noqa: F403

_mirror.mirror(__name__)
