"""NumPy's own dtype classes."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.dtypes import *  # noqa: F403

_mirror.mirror(__name__)
