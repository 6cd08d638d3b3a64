"""Importing a package's public submodules when they are first named, which keeps `import npx` quick."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from npx._core.naming import published


def submodules(package: str) -> Callable[[str], ModuleType]:
    """A `__getattr__` for the package."""

    def attribute(name: str) -> ModuleType:
        if name.isidentifier() and not name.startswith("_") and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return attribute


def members(
    package: str, homes: Mapping[str, Sequence[str]], rest: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A `__getattr__` and a `__dir__` for submodules, for the names in `homes`, and for the `__all__` of `rest`."""
    submodule, namespace = submodules(package), vars(sys.modules[package])

    def attribute(name: str) -> Any:
        home = next((module for module, names in homes.items() if name in names), None)
        if home is None:
            try:
                return submodule(name)
            except AttributeError:
                if name.startswith("_") or name not in importlib.import_module(rest).__all__:
                    raise
        return namespace.setdefault(name, published(getattr(importlib.import_module(home or rest), name), package))

    def listing() -> list[str]:
        return sorted({*namespace["__all__"], *importlib.import_module(rest).__all__, "__version__"})

    return attribute, listing
