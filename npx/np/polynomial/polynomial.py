"""Power series: all of `numpy.polynomial.polynomial`."""

import typing as _typing

from npx.np import _mirror
from npx.np.polynomial import _series

if _typing.TYPE_CHECKING:
    from numpy.polynomial.polynomial import *  # noqa: F403

_mirror.mirror(__name__, _series.adapted)
