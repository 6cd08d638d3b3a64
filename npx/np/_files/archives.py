"""Reading zip archives, so that any damage shows as `zipfile.BadZipFile` and no size in them is believed."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

_PIECE = 1 << 18


@contextmanager
def explaining(subject: str) -> Iterator[None]:
    """For a block that only calls `zipfile`, whose decompressors and seeks each fail in a way of their own."""
    import zipfile

    try:
        yield
    except Exception as error:
        # A seek to before the start is EINVAL, and bzip2 gives no number. Other numbers are the system's trouble.
        if isinstance(error, MemoryError | Warning) or getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise zipfile.BadZipFile(
            f"{subject} is truncated or damaged ({str(error) or type(error).__name__}). "
            "Was it fully written or downloaded? Save or fetch it again"
        ) from error


class Member:
    """One file of an archive, open for reading."""

    def __init__(self, archive: Any, key: str, name: str) -> None:
        self._name = name
        with explaining(name):
            self._stream = archive.open(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()

    def starts_with(self, prefix: bytes) -> bool:
        with explaining(self._name):
            start = self._stream.read(len(prefix))
            self._stream.seek(0)
        return start == prefix

    def read(self, size: int) -> bytes:
        with explaining(self._name):
            return self._stream.read(size)

    def readline(self) -> bytes:
        """`pickle` needs it."""
        with explaining(self._name):
            return self._stream.readline()

    def rest(self) -> Iterator[bytes]:
        return iter(lambda: self.read(_PIECE), b"")
