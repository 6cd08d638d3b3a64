"""Assertions that take masks into account."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.ma.testutils import *  # noqa: F403

_mirror.mirror(__name__, _mirror.asserting("assert_a", "assert_equal", "assert_mask", "fail_if", "almost", "approx"))
