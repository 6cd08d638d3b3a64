"""The classes behind `np.load` and `np.loadtxt`."""

import typing as _typing

from npx.np import _mirror
from npx.np._files.binary import NpzFile as NpzFile

if _typing.TYPE_CHECKING:
    from numpy.lib.npyio import DataSource as DataSource

_mirror.mirror(__name__)
