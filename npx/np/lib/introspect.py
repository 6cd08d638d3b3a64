"""Which instruction sets NumPy's own loops use."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.lib.introspect import *  # noqa: F403

_mirror.mirror(__name__)
