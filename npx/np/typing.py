"""NumPy's own type aliases, such as `NDArray` and `ArrayLike`."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.typing import *  # noqa: F403

_mirror.mirror(__name__)
