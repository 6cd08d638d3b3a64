"""NumPy's own record arrays, whose fields are attributes."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.rec import *  # noqa: F403

_mirror.mirror(__name__, _mirror.sharing)
