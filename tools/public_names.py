"""Rewrites tests/released/public_names.txt, the names and signatures that every later version must keep.

It refuses if that would drop or narrow one. With `--print` it only shows the present list.
"""

from __future__ import annotations

import argparse
import ast
import dataclasses
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterator
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy

import npx
from npx.np import _mirror
from npx.np._names import PASSED_ON

LIST = Path(__file__).parents[1] / "tests" / "released" / "public_names.txt"
HEADING = """\
# Kept for good. tools/public_names.py writes this, and tests/released/test_public_names.py checks it.
# "as in NumPy" stands for the parameters, or for `*` the names, of whichever NumPy is installed.
"""
_NUMPYS = " as in NumPy"
# A class's own machinery, and methods that depend on Python's version.
_NOT_API = """__init__ __new__ __post_init__ __init_subclass__ __getattr__ __setattr__ __delattr__ __dir__
    __replace__ __buffer__ __release_buffer__ __annotate_func__""".split()
# Public although `__all__` omits them, as NumPy's does.
_UNLISTED = {"npx.random": ["get_bit_generator", "set_bit_generator"]}
# Two classes that users never construct, and a function that is ours only where NumPy has dropped it.
_NO_SIGNATURE = {"npx.np.ufunc", "npx.np.flatiter", "npx.np.row_stack"}
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def listing() -> list[str]:
    lines = [line for name in _modules(npx) for line in _module(name)]
    usage = subprocess.check_output([sys.executable, "-m", "npx", "--help"], text=True)
    lines += [f"python -m npx {word}" for word in re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", usage, re.MULTILINE)]
    lines += [f"python -m npx {word}" for word in re.findall(r"python -m npx ([a-z]+)\b(?!\.)", usage)]
    for path in Path(npx.__file__).parent.rglob("*.py"):
        lines += [f"${name}" for name in re.findall(r'"(NPX_[A-Z_]+)"', path.read_text(encoding="utf-8"))]
    named = {name for name, said in map(_split, lines) if said}
    return sorted(set(lines) - named, key=_split)


def _modules(package: ModuleType) -> Iterator[str]:
    yield package.__name__
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if "._" not in found.name:
            yield from _modules(importlib.import_module(found.name)) if found.ispkg else [found.name]


def _module(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    if module.__name__ != name:
        yield f"{name} is {module.__name__}"
        return
    yield name
    offered = dir(module) if module is npx else getattr(module, "__all__", [k for k in dir(module) if k[0] != "_"])
    names = {*offered, *_UNLISTED.get(name, ())} - set(PASSED_ON if module is npx.np else ())
    if getattr(vars(module).get("__getattr__"), "__module__", None) == _mirror.__name__:
        theirs = importlib.import_module(name.replace("npx.np", "numpy"))
        mirrored = set(getattr(theirs, "__all__", None) or [key for key in dir(theirs) if key[0] != "_"])
        if mirrored <= names:
            yield f"{name}.*{_NUMPYS}"
            names -= mirrored
    for key in names:
        yield from _member(f"{name}.{key}", getattr(module, key))


def _member(name: str, value: Any, is_method: bool = False) -> Iterator[str]:
    if isinstance(value, ModuleType) or not callable(value) or (name in _NO_SIGNATURE and not isinstance(value, type)):
        yield name
    elif isinstance(value, type) and _is_ours(value):
        yield from _class(name, value)
    else:
        yield name + _parameters(value, is_method)


def _class(name: str, kind: type) -> Iterator[str]:
    home = f"{kind.__module__}.{kind.__name__}"
    if "._" not in home and home != name:
        yield f"{name} is {home}"
        return
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    made = next((vars(base)[key] for base in ours for key in ("__init__", "__new__") if key in vars(base)), None)
    yield name + (_parameters(getattr(made, "__func__", made), True) if made and name not in _NO_SIGNATURE else "")
    bases = [
        base for base in kind.__mro__[1:-1] if base.__name__[0] != "_" and base.__module__ not in ("abc", "typing")
    ]
    yield from (f"{name} subclasses {base.__name__}" for base in bases)
    inherited = {key for base in bases for key in dir(base)}
    # A dataclass's field without a default is an attribute of its instances only.
    fields = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for key in {*fields, *(key for base in ours for key in vars(base))} - inherited - set(_NOT_API):
        member = inspect.getattr_static(kind, key, None)
        if key.startswith("__") and key.endswith("__") and inspect.isfunction(member):
            yield f"{name}.{key}"
        elif not key.startswith("_"):
            yield from _member(f"{name}.{key}", getattr(kind, key, None), inspect.isfunction(member))


def _is_ours(value: Any) -> bool:
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "npx"


def _parameters(function: Any, is_method: bool) -> str:
    inner = inspect.unwrap(getattr(function, "__func__", function) if inspect.ismethod(function) else function)
    if isinstance(inner, npx.np.ufunc | numpy.ufunc | type) or not _is_ours(
        inner if inspect.isroutine(inner) else type(inner)
    ):
        return _NUMPYS
    given = list(inspect.signature(function).parameters.values())
    if is_method and given[0].kind in _POSITIONAL:
        del given[0]
    return str(Signature([p.replace(annotation=p.empty, default=_default(p.default)) for p in given]))


class _Text(str):
    __repr__ = str.__str__


def _default(value: Any) -> Any:
    """As Python source, the same in every process: an object that has no literal is `...`."""
    if value is Parameter.empty or type(value) in (type(None), bool, int, float, str, tuple):
        return value
    return _Text(value.__name__ if isinstance(value, type) else "...")


def _split(line: str) -> tuple[str, str]:
    """A line's name, and what it says of it."""
    name = re.split(r"\(| is | as ", line, maxsplit=1)[0]
    return name, line.removeprefix(name)


def _parsed(text: str) -> Signature:
    """The signature with each default as its source text."""
    tree: Any = ast.parse(f"def f{text}: pass")
    given = tree.body[0].args
    for defaults in (given.defaults, given.kw_defaults):
        defaults[:] = [node and ast.Constant(ast.unparse(node)) for node in defaults]
    scope: dict[str, Any] = {}
    exec(ast.unparse(tree), scope)
    return inspect.signature(scope["f"])


def _takes_every_call(old: Signature, new: Signature) -> bool:
    places = [p for p in new.parameters.values() if p.kind in _POSITIONAL]
    kinds, matched = {p.kind for p in new.parameters.values()}, set()
    for place, was in enumerate(old.parameters.values()):
        if was.kind in _VARIADIC:
            if was.kind not in kinds or (was.kind is was.VAR_POSITIONAL and len(places) > place):
                return False
            continue
        now = new.parameters.get(was.name)
        if was.kind in _POSITIONAL:
            now = places[place] if place < len(places) else None
        if now is None or now.kind in _VARIADIC or was.default not in (was.empty, now.default):
            return False
        if was.kind is not was.POSITIONAL_ONLY and (now.name != was.name or now.kind is now.POSITIONAL_ONLY):
            return False
        matched.add(now.name)
    return all(p.name in matched or p.default is not p.empty or p.kind in _VARIADIC for p in new.parameters.values())


def broken(kept: list[str], present: list[str]) -> list[str]:
    """What a program that was written against `kept` could no longer do."""
    now, found = dict(map(_split, present)), []
    for name, old in map(_split, kept):
        new = now.get(name)
        if new is None:
            found.append(f"{name} is gone")
        elif old and old != new and not (old[0] == new[:1] == "(" and _takes_every_call(_parsed(old), _parsed(new))):
            found.append(f"{name}{old} has become {name}{new}")
    return found


def committed() -> list[str]:
    return [line for line in LIST.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--print", action="store_true")
    if parser.parse_args().print:
        print(*listing(), sep="\n")
        return
    present = listing()
    if faults := broken(committed(), present):
        sys.exit("\n".join(["Released names are kept for good, so the list was not rewritten:", *faults]))
    LIST.write_text(HEADING + "".join(f"{line}\n" for line in present), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
