"""Operations on arrays of strings, which live on the CPU."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.strings import *  # noqa: F403

_mirror.mirror(__name__, _mirror.forwarding)
