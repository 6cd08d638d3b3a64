"""NumPy's own masked arrays. They live on the CPU and refuse tracked arrays."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.ma import *  # noqa: F403

_mirror.mirror(__name__)
