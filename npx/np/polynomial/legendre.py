"""Legendre series: all of `numpy.polynomial.legendre`."""

import typing as _typing

from npx.np import _mirror
from npx.np.polynomial import _series

if _typing.TYPE_CHECKING:
    from numpy.polynomial.legendre import *  # noqa: F403

_mirror.mirror(__name__, _series.adapted)
