"""`npx.save`, `npx.savez` and `npx.load`: arrays, lists and dicts, in NumPy's formats or as .safetensors."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import numpy

from npx import np
from npx._core.array import Array
from npx._extensions import safetensors_format
from npx.np._files import npy
from npx.np._files.atomic import replacing, replacing_stream
from npx.np._files.placing import destination, incoming, outgoing

_LIST = b"npx:list"
"""The comment of an archive that holds a list."""

_MXNET_MAGIC = (0x112).to_bytes(8, "little")


def save(file: Any, arr: Any) -> None:
    """Write an array as .npy, or a list or dict of arrays as .npz, so that `npx.load` gives it back.

    `file` is a path, used as given, or a binary file. A name that ends in `.safetensors` chooses that format, which
    takes a dict. If writing to a path fails, its old contents stay whole. Object arrays are refused.
    """
    if isinstance(arr, Mapping):
        _write(file, arr, "npx.save")
    elif _is_safetensors_name(file):
        raise TypeError(f"npx.save: .safetensors holds arrays by name, so pass a dict, not a {type(arr).__name__}")
    elif isinstance(arr, list | tuple) and all(isinstance(x, Array | numpy.ndarray) for x in arr):
        _write(file, _numbered(arr), "npx.save", _LIST)
    else:
        value = _on_host(arr, "npx.save: arr")
        with replacing_stream(file) as stream:
            numpy.save(stream, value, allow_pickle=False)


def savez(file: Any, /, *args: Any, **kwds: Any) -> None:
    """Write arrays by name, as `npx.save` does a dict. Positional ones are named `arr_0`, `arr_1` and so on."""
    numbered = _numbered(args)
    if taken := sorted(numbered.keys() & kwds.keys()):
        raise ValueError(f"npx.savez: {taken[0]} is the name of a positional array; choose another keyword")
    _write(file, numbered | kwds, "npx.savez")


def load(file: Any, *, device: Any = None) -> Any:
    """Read an array from .npy, a dict from .npz or .safetensors, or a list that `npx.save` wrote.

    The format is told from the contents. Arrays go to `device`, or to the default one. bfloat16 becomes float32,
    which holds it exactly. Nothing is ever unpickled.
    """
    asked = destination(device)
    with ExitStack() as opened:
        stream = file if hasattr(file, "read") else opened.enter_context(open(os.fspath(file), "rb"))
        name = f"npx.load: {_path_of(file)!r}" if _path_of(file) else "npx.load: the file"
        start = stream.read(16)
        if isinstance(start, str):
            raise TypeError(f"{name} is open as text; open it with mode 'rb'")
        stream.seek(-len(start), os.SEEK_CUR)
        if start.startswith((npy.MAGIC, b"PK\x03\x04", b"PK\x05\x06")):
            return _read_numpy(stream, name, asked)
        if start[8:9] != b"{":
            raise ValueError(f"{name} {_what_it_is(start)}")
        tensors = safetensors_format.read(stream, None if stream is file else _path_of(file), name)
        return {key: incoming(value, asked) for key, value in tensors}


def _numbered(arrays: Any) -> dict[str, Any]:
    return {f"arr_{k}": x for k, x in enumerate(arrays)}


def _path_of(file: Any) -> str:
    path = getattr(file, "name", None) if hasattr(file, "read") or hasattr(file, "write") else file
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""


def _is_safetensors_name(file: Any) -> bool:
    return _path_of(file).lower().endswith(".safetensors")


def _on_host(value: Any, what: str) -> numpy.ndarray:
    array = numpy.asarray(outgoing(value))
    if array.dtype.hasobject:
        raise TypeError(f"{what} is a {type(value).__name__} of Python objects; expected an array of numbers or text")
    return array


def _write(file: Any, named: Mapping[Any, Any], who: str, comment: bytes = b"") -> None:
    import zipfile

    for key in named:
        if not isinstance(key, str) or "\0" in key:
            raise TypeError(f"{who}: the name of an array must be a string with no null character, not {key!r}")
    arrays = ((key, _on_host(value, f"{who}: {key!r}")) for key, value in named.items())
    with replacing(file) as draft:
        if _is_safetensors_name(file):
            safetensors_format.write(draft, dict(arrays), who)
            return
        with zipfile.ZipFile(draft, "w") as archive:
            archive.comment = comment
            for key, array in arrays:
                with archive.open(key + ".npy", "w", force_zip64=True) as member:
                    numpy.save(member, array, allow_pickle=False)


def _read_numpy(stream: Any, name: str, device: Any) -> Any:
    found = np.load(stream, device=device)
    if isinstance(found, Array):
        return found
    with found as archive:
        members = archive.zip.namelist()
        if other := [member for member in members if not member.endswith(".npy")]:
            raise ValueError(
                f"{name} is a zip archive, but its {other[0]!r} is not an array. If it is one of PyTorch's files, "
                "convert it to .safetensors"
            )
        arrays = {member.removesuffix(".npy"): archive[member] for member in members}
        return list(arrays.values()) if archive.zip.comment == _LIST else arrays


def _what_it_is(start: bytes) -> str:
    if len(start) < 9:
        return f"is truncated: it ends after {len(start)} bytes. Save or fetch it again"
    if start.startswith(b"version https://"):
        return "is a Git LFS pointer, not the data; run `git lfs pull`"
    if start.startswith(_MXNET_MAGIC):
        return "is in MXNet 1.x's own format; load it there, and write its arrays with numpy.savez"
    return "is not an .npy, .npz or .safetensors file. Read text with np.loadtxt and raw bytes with np.fromfile"
