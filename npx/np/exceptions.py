"""NumPy's own exceptions and warnings."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.exceptions import *  # noqa: F403

_mirror.mirror(__name__)
