"""Series of the physicists' Hermite polynomials: all of `numpy.polynomial.hermite`."""

import typing as _typing

from npx.np import _mirror
from npx.np.polynomial import _series

if _typing.TYPE_CHECKING:
    from numpy.polynomial.hermite import *  # noqa: F403

_mirror.mirror(__name__, _series.adapted)
