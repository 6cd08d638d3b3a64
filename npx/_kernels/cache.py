"""The disk cache of compiled kernels. Any failure is a miss.

Its files are executed, so the folder must be private to the user and every file carries a checksum.
It stays within `MAX_BYTES` by dropping the least recently used files.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys

MAX_BYTES = 256 << 20
_SUFFIX = ".kernel"
_CHECKSUM_BYTES = 32
_DISK_BLOCK = 4096
# A link could lead to any file of the user's, and opening a pipe would wait for ever.
_PLAIN_FILES = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# Bytes that this process may still add before it measures the folder again.
_allowance = 0


def folder() -> str:
    if chosen := os.environ.get("NPX_CACHE_DIR"):
        return os.path.expanduser(chosen)
    if sys.platform == "win32":
        root = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~")
    elif sys.platform == "darwin":
        root = os.path.expanduser("~/Library/Caches")
    else:
        root = os.environ.get("XDG_CACHE_HOME", "")
        root = root if os.path.isabs(root) else os.path.expanduser("~/.cache")
    return os.path.join(root, "npx-array")


def refusal() -> str | None:
    """Why the folder may not be used, if it may not. It need not exist yet."""
    path = folder()
    if path.startswith("~"):
        return "there is no home folder; set NPX_CACHE_DIR"
    try:
        return _outside_profile(path) if sys.platform == "win32" else _open_to_others(path)
    except OSError as error:
        return f"it cannot be reached ({error.strerror})"


def digest(*parts: str) -> str:
    return _checksum("\0".join(parts).encode()).hex()[:40]


def load(key: str) -> bytes | None:
    if refusal():
        return None
    try:
        with open(_path(key), "rb", opener=_open) as file:
            # The open file itself is checked, so nothing is gained by swapping the folder after its own check.
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES or not _private(status):
                return None
            checksum, data = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if checksum != _checksum(key.encode() + data):
        return None
    with contextlib.suppress(OSError):  # a read-only cache still serves
        os.utime(_path(key))
    return data


def store(key: str, data: bytes) -> None:
    global _allowance
    size = _on_disk(_CHECKSUM_BYTES + len(data))
    if size > MAX_BYTES * 3 // 4 or refusal():
        return
    partial = f"{_path(key)}.{os.urandom(8).hex()}{_SUFFIX}"
    try:
        for path in reversed(_lineage(os.path.abspath(folder()))):
            if not os.path.isdir(path):
                os.makedirs(path, mode=0o700, exist_ok=True)  # which gives the mode to the last folder only
        with open(partial, "xb", opener=_open) as file:
            file.write(_checksum(key.encode() + data) + data)
        os.replace(partial, _path(key))
        _allowance -= size
        if _allowance < 0:
            _trim()
            _allowance = MAX_BYTES // 64
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(partial)


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | _PLAIN_FILES, 0o600)


def _path(key: str) -> str:
    return os.path.join(folder(), key + _SUFFIX)


def _checksum(data: bytes) -> bytes:
    import hashlib

    return hashlib.sha256(data).digest()


def _private(status: os.stat_result) -> bool:
    return not hasattr(os, "geteuid") or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _lineage(path: str) -> list[str]:
    """An absolute path, and each folder above it."""
    above = os.path.dirname(path)
    return [path] if above == path else [path, *_lineage(above)]


def _open_to_others(path: str) -> str | None:
    real = os.path.realpath(path)
    for each in dict.fromkeys(_lineage(real) + _lineage(os.path.abspath(path))):
        try:
            status = os.lstat(each)
        except FileNotFoundError:
            continue
        if stat.S_ISLNK(status.st_mode):
            if status.st_uid not in (0, os.geteuid()):
                return f"{each} is another user's link"
        elif each == real and not _private(status):
            return "it is another user's, or others can write to it"
        elif status.st_mode & stat.S_IWOTH and not status.st_mode & stat.S_ISVTX:
            return f"anyone can replace what is in {each}"
    return None


def _outside_profile(path: str) -> str | None:
    """Windows shows no owner or mode in `stat`, but keeps other users out of a profile."""
    for name in ("LOCALAPPDATA", "USERPROFILE"):
        profile = os.environ.get(name)
        if profile and os.path.normcase(os.path.realpath(profile)) in _lineage(
            os.path.normcase(os.path.realpath(path))
        ):
            return None
    return "it is outside the user's profile, where others may be able to write"


def _trim() -> None:
    """Drop the least recently used kernels, down to three quarters of the limit.

    A process trims again when it has added a 64th of the limit, so 16 at once stay within it.
    """
    files = []
    with os.scandir(folder()) as entries:
        for entry in entries:
            if entry.name.endswith(_SUFFIX):
                with contextlib.suppress(OSError):  # another process may have just moved it
                    files.append((entry.stat(), entry.path))
    room = MAX_BYTES * 3 // 4
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        room -= _on_disk(status.st_size)
        if room < 0:
            with contextlib.suppress(OSError):
                os.remove(path)


def _on_disk(size: int) -> int:
    return -(-size // _DISK_BLOCK) * _DISK_BLOCK
