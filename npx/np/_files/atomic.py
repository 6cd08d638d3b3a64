"""Writing a file so that a failure or an interruption leaves the old one whole."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def replacing(file: Any) -> Iterator[Any]:
    """What to write to in the place of `file`. If that is a path, it gets the contents when the block ends well."""
    import shutil
    import tempfile

    if not isinstance(file, str | bytes | os.PathLike):
        yield file
        return
    path = os.fsdecode(file)
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if not os.path.basename(path) or (old and (not stat.S_ISREG(old.st_mode) or _names_a_descriptor(path))):
        yield path
        return
    if old:
        os.close(os.open(path, os.O_WRONLY))  # a rename would not respect a read-only file
    if old and not old.st_size:
        # There is nothing to lose, and whoever made it, as `tempfile` does, may be holding it open.
        try:
            yield path
        except BaseException:
            os.truncate(path, 0)
            raise
        return
    target = os.path.realpath(path)
    # A folder of its own lets the draft keep the name, which chooses a compression and is stored by gzip.
    try:
        folder = tempfile.mkdtemp(prefix=".npx-", dir=os.path.dirname(target))
    except OSError as error:
        if not (old and isinstance(error, PermissionError)):
            raise OSError(error.errno, error.strerror, path) from None
        folder = tempfile.mkdtemp(prefix="npx-")
    try:
        yield (draft := os.path.join(folder, os.path.basename(path)))
        if old:
            _take_over(draft, target, old)
        else:
            os.replace(draft, target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing_stream(file: Any) -> Iterator[Any]:
    """As `replacing`, with a path opened. It is for `ndarray.tofile`, which ignores a failure of its last write."""
    import errno

    with replacing(file) as draft:
        if not isinstance(draft, str):
            yield draft
            return
        with open(draft, "wb") as stream:
            yield stream
            stream.flush()
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size < stream.tell():
                cause = f"only {status.st_size:,} of {stream.tell():,} bytes could be written; is the disk full?"
                raise OSError(errno.ENOSPC, cause, os.fsdecode(file))


def _names_a_descriptor(path: str) -> bool:
    """As /dev/stdout does. It may lead to a regular file, which its holder must go on seeing."""
    while True:
        folder = os.path.realpath(os.path.dirname(path))
        if folder == "/dev/fd" or folder.startswith("/proc/"):
            return True
        if not os.path.islink(path):
            return False
        path = os.path.join(folder, os.readlink(path))


def _take_over(draft: str, target: str, old: os.stat_result) -> None:
    import errno
    import shutil

    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):  # some file systems have no permissions
        shutil.copystat(target, draft)
    with suppress(OSError):
        os.utime(draft)
    try:
        os.replace(draft, target)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EXDEV):
            raise
        # The file can be written but not replaced: its folder is closed to us, or it is a mount point.
        shutil.copyfile(draft, target)
