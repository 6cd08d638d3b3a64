"""Whose code a frame runs: the program's, npx's or another library's."""

from __future__ import annotations

import os
import sysconfig
from types import FrameType

from npx._profiling.watched import LIBRARY, PROFILER, PROGRAM, ROUTINE, WATCHED

Place = tuple[str | None, dict[str, str]]
"""The role of a file's functions, which is None if they belong to their caller; and those that are watched."""

_HERE = os.path.dirname(__file__) + os.sep
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep, sysconfig.get_path("stdlib") + os.sep


def place_of(frame: FrameType) -> Place:
    file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
    watched = WATCHED.get(module, {})
    if file.startswith(_PACKAGE):
        return PROFILER if file.startswith(_HERE) else ROUTINE, watched
    if file.startswith("<frozen "):
        return None if module.startswith(("importlib", "_frozen")) else LIBRARY, watched
    if file == "<string>":  # what dataclasses and named tuples generate
        return None, watched
    installed = file.startswith(_STANDARD) or not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))
    return LIBRARY if installed and module != "__main__" else PROGRAM, watched


def library_name(frame: FrameType) -> str:
    """The package and the function, as in `scipy.solve_ivp`."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return f"{package}.{frame.f_code.co_qualname.rpartition('<locals>.')[2]}"
