"""The masked array and its basic routines."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.ma.core import *  # noqa: F403

_mirror.mirror(__name__)
