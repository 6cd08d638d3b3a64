"""NumPy's assertions. They take npx arrays on any device, tracked or not."""

import typing as _typing

from npx.np import _mirror

if _typing.TYPE_CHECKING:
    from numpy.testing import *  # noqa: F403

_mirror.mirror(__name__, _mirror.asserting("assert_a", "assert_equal", "build_err_msg", "print_assert_equal"))
