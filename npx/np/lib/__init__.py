"""The submodules of `numpy.lib`."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.lib import *  # noqa: F403

_mirror.mirror(__name__)
