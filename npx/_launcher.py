"""Running a program as Python would, but with NumPy swapped for `npx.np` in the program's own files."""

from __future__ import annotations

import builtins
import functools
import importlib
import importlib.machinery
import io
import os
import pkgutil
import runpy
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from npx._core.imports import after_import

_OUR_FILES = __file__, str(Path(__file__).with_name("__main__.py")), str(Path(__file__).with_name("_profiling"))


class _Swap:
    """Answers the imports of the files under `root`. NumPy's own modules stay in `sys.modules` for the rest."""

    def __init__(self, root: str) -> None:
        self.root = Path(root).resolve()
        self.plain_import, self.plain_import_module = builtins.__import__, importlib.import_module

    def is_own(self, names: Mapping[str, Any]) -> bool:
        module = names.get("__name__") or ""
        if module in ("__main__", "__mp_main__"):
            return True
        if module.partition(".")[0] in ("npx", "numpy") or not names.get("__file__"):
            return False
        path = Path(names["__file__"]).resolve()
        if not path.is_relative_to(self.root) or path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve()):
            return False
        return {"site-packages", "dist-packages"}.isdisjoint(path.relative_to(self.root).parts)

    def ours(self, theirs: ModuleType, name: str) -> ModuleType:
        """NumPy's private modules have no counterpart, and are given as they are."""
        wanted = "npx.np" + name.removeprefix("numpy")
        if "._" in name:
            return theirs
        try:
            return self.plain_import_module(wanted)
        except ModuleNotFoundError as error:
            if not wanted.startswith(error.name or "?"):
                raise
            return theirs

    def statement(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        try:
            module = self.plain_import(name, globals, locals, fromlist, level)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # hides this frame
            raise
        if level or name.partition(".")[0] != "numpy" or not self.is_own(globals or sys._getframe(1).f_globals):
            return module
        ours = self.ours(module, name)
        return ours if fromlist else sys.modules["npx.np"]

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        module = self.plain_import_module(name, package)
        is_swapped = name.partition(".")[0] == "numpy" and self.is_own(sys._getframe(1).f_globals)
        return self.ours(module, name) if is_swapped else module

    def __reduce__(self) -> tuple[Any, ...]:
        return swap, (str(self.root),)

    def reach_spawned_children(self) -> None:
        """A child unpickles this object, and so swaps too, before it imports the program."""
        spawn: Any = sys.modules["multiprocessing.spawn"]
        plain = spawn.get_preparation_data
        spawn.get_preparation_data = lambda name: {**plain(name), "npx": self}


def swap(root: str) -> None:
    """From now on, give `npx.np` to `__main__` and to the modules under `root` when they import NumPy."""
    if isinstance(getattr(builtins.__import__, "__self__", None), _Swap):
        return
    made = _Swap(root)
    builtins.__import__ = made.statement
    importlib.import_module = made.import_module
    after_import("multiprocessing.spawn", made.reach_spawned_children)
    # By default a fork server imports the program before any child has been prepared.
    after_import(
        "multiprocessing.forkserver",
        lambda: sys.modules["multiprocessing.forkserver"].set_forkserver_preload(["npx"]),
    )


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    """What plain Python would show: nothing before the launch, and none of the swap."""
    kept: list[TracebackType] = []
    launched = False
    while traceback is not None:
        if traceback.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
            launched = True
        elif launched:
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        entry.tb_next, traceback = traceback, entry
    return traceback


def _report(hook: Any, kind: type, error: BaseException, traceback: TracebackType | None) -> None:
    traceback = _without_our_frames(traceback)
    hook(kind, error.with_traceback(traceback), traceback)


def run(program: Sequence[str], is_module: bool, within: AbstractContextManager[Any]) -> None:
    """Run a script, a folder or a module as `__main__`, `within` a block; `program` is its name and its arguments."""
    name, *arguments = program
    path = os.path.abspath(name)
    is_file = not is_module and pkgutil.get_importer(path) is None
    root = os.getcwd() if is_module else os.path.dirname(os.path.realpath(path)) if is_file else path
    if not sys.flags.safe_path:
        sys.path[0] = root
    elif not is_module and not is_file:
        sys.path.insert(0, root)
    sys.argv[:] = ["-m" if is_module else name, *arguments]
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    swap(root)
    try:
        if is_file:
            loader = importlib.machinery.SourceFileLoader("__main__", path)
            vars(main).update(__file__=path, __cached__=None, __loader__=loader)
            with io.open_code(path) as source:
                code = compile(source.read(), path, "exec", dont_inherit=True)
            with within:
                exec(code, vars(main))
        else:
            # The interpreter's own entry point: unlike `run_module`, it leaves `__main__` in place for `atexit`.
            with within:
                runpy._run_module_as_main(name if is_module else "__main__", is_module)  # type: ignore[attr-defined]
    except BaseException:
        sys.excepthook = functools.partial(_report, sys.excepthook)
        raise
