"""NumPy's binary files: .npy, .npz, pickles and raw bytes."""

from __future__ import annotations

import os
import pickle
from contextlib import ExitStack
from typing import Any

import numpy
from numpy.lib import npyio

from npx._core.array import ndarray, on_host
from npx._core.device import CPU, Device
from npx._core.routine import by_hand
from npx.np._files import archives, npy
from npx.np._files.atomic import replacing, replacing_stream
from npx.np._files.mapping import mapped
from npx.np._files.placing import destination, incoming, outgoing
from npx.np._members import method

WRITER: dict[str, Any] = {"kind": "forwarded", "gpu": "host", "constant": "a file holds values only"}
READER: dict[str, Any] = {"kind": "forwarded", "gpu": "host"}

_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")


def _with_suffix(file: Any, suffix: str) -> Any:
    if hasattr(file, "write"):
        return file
    path = os.fspath(file)
    return path if path.endswith(suffix) else path + suffix


@by_hand(numpy.save, **WRITER)
def save(file: Any, arr: Any, allow_pickle: bool = True, **options: Any) -> None:
    with replacing_stream(_with_suffix(file, ".npy")) as draft:
        numpy.save(draft, outgoing(arr), allow_pickle, **options)


def _archive(writer: Any, file: Any, args: tuple[Any, ...], named: dict[str, Any], allow_pickle: bool) -> None:
    members = {name: outgoing(value) for name, value in named.items()}
    with replacing(_with_suffix(file, ".npz")) as draft:
        writer(draft, *map(outgoing, args), allow_pickle=allow_pickle, **members)


@by_hand(numpy.savez, **WRITER)
def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    _archive(numpy.savez, file, args, kwds, allow_pickle)


@by_hand(numpy.savez_compressed, **WRITER)
def savez_compressed(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    _archive(numpy.savez_compressed, file, args, kwds, allow_pickle)


@method
def tofile(self: ndarray, /, file: Any, sep: str = "", format: str = "%s") -> None:
    """Write the elements in C order, as raw bytes or, given `sep`, as text."""
    with replacing_stream(file) as draft:
        on_host(self).tofile(draft, sep, format)


@method
def dump(self: ndarray, file: Any) -> None:
    """Write a pickle of the values as a NumPy array, which `np.load(file, allow_pickle=True)` reads."""
    with replacing(file) as draft:
        on_host(self).dump(draft)


@method
def dumps(self: ndarray) -> bytes:
    """A pickle of the values as a NumPy array."""
    return on_host(self).dumps()


def _name_of(stream: Any) -> str:
    name = getattr(stream, "name", None)
    return repr(name) if isinstance(name, str) and name else "the file"


class NpzFile(npyio.NpzFile):
    """The arrays of an .npz file by name, each read when it is asked for, as `numpy.lib.npyio.NpzFile`."""

    __module__ = "npx.np.lib.npyio"
    max_header_size: int
    _device: Device | None = None

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(f"{key} is not a file in the archive")
        if self.zip is None:
            raise ValueError(f"cannot read {key!r} from an archive that is closed; read it inside the `with` block")
        name = f"{key!r} in {_name_of(self.zip.fp)}"
        with archives.Member(self.zip, key if key in self.zip.NameToInfo else key + ".npy", name) as member:
            if not member.starts_with(npy.MAGIC):
                return b"".join(member.rest())
            value = npy.read_array(member, name, self.allow_pickle, self.pickle_kwargs, self.max_header_size)
            # The checksum is compared at the end, which a damaged header may have made the array stop short of.
            for _ in member.rest():
                pass
        return incoming(value, self._device)


def _not_an_array(name: str, start: bytes) -> ValueError:
    if npy.MAGIC.startswith(start) or _ZIP_MARKS[0].startswith(start):
        return ValueError(f"{name} is truncated: it ends after {len(start)} bytes. Save or fetch it again")
    if start.startswith(b"\x80"):
        what = "contains pickled (object) data"
    elif start.startswith(b"\x1f\x8b"):
        what = "is compressed with gzip, so pass gzip.open(file); or it contains pickled (object) data"
    else:
        what = (
            "is not an .npy or .npz file. Read text with np.loadtxt and raw bytes with np.fromfile; "
            "or perhaps it contains pickled (object) data"
        )
    return ValueError(f"{name} {what}. Unpickling can run any code; pass allow_pickle=True only if you trust the file")


@by_hand(numpy.load, **READER)
def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    max_header_size: int = npy.MAX_HEADER_SIZE,
    device: Any = None,
) -> Any:
    if encoding not in ("ASCII", "latin1", "bytes"):
        raise ValueError(f"encoding must be 'ASCII', 'latin1', or 'bytes', not {encoding!r}")
    asked = destination(device)
    unpickling = {"encoding": encoding, "fix_imports": fix_imports}
    with ExitStack() as opened:
        stream = file if hasattr(file, "read") else opened.enter_context(open(os.fspath(file), "rb"))
        name, start = _name_of(stream), stream.read(len(npy.MAGIC))
        if not start:
            raise EOFError("No data left in file")
        if isinstance(start, str):
            raise TypeError(f"{name} is open as text; open it with mode 'rb'")
        stream.seek(-len(start), os.SEEK_CUR)
        if start.startswith(_ZIP_MARKS):
            with archives.explaining(f"{name} begins as an .npz file does, but"):
                archive = NpzFile(stream, stream is not file, allow_pickle, unpickling, max_header_size=max_header_size)
            archive._device = asked
            opened.pop_all()
            return archive
        if start != npy.MAGIC:
            if not allow_pickle:
                raise _not_an_array(name, start)
            try:
                value = pickle.load(stream, **unpickling)
            except Exception as error:  # unpickling runs any code
                raise pickle.UnpicklingError(f"Failed to interpret file {file!r} as a pickle") from error
            return value.to_device(asked) if asked and type(value) is ndarray else incoming(value, asked)
        if not mmap_mode:
            return incoming(npy.read_array(stream, name, allow_pickle, unpickling, max_header_size), asked)
        if asked not in (None, CPU):
            raise ValueError(f"a memory map is on the CPU, not on {device}; leave out mmap_mode or device")
        npy.check_whole(stream, name, float("inf") if allow_pickle else max_header_size)
    return mapped(numpy.load(file, mmap_mode, allow_pickle, max_header_size=max_header_size))
