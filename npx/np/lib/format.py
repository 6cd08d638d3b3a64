"""The .npy file format."""

import functools as _functools
import typing as _typing

from npx.np import _host, _mirror
from npx.np._files import mapping as _mapping

if _typing.TYPE_CHECKING:
    from numpy.lib.format import *  # noqa: F403


def _adapt(name: str, member: _typing.Any) -> _typing.Any:
    """Files are read and written on the host."""
    if name == "open_memmap":
        return _functools.wraps(member)(
            lambda *args, **kwargs: _mapping.mapped(member(*_host.host_values(args), **_host.host_values(kwargs)))
        )
    return _mirror.forwarding(name, member, gpu="host")


_mirror.mirror(__name__, _adapt)
