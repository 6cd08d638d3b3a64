"""Chebyshev series: all of `numpy.polynomial.chebyshev`."""

import typing as _typing

from npx.np import _mirror
from npx.np.polynomial import _series

if _typing.TYPE_CHECKING:
    from numpy.polynomial.chebyshev import *  # noqa: F403

_mirror.mirror(__name__, _series.adapted)
