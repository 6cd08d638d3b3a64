"""Public functions and classes bear their public module's name, since a stored pickle outlives our private modules."""

from __future__ import annotations

import sys
from types import FunctionType
from typing import Any


def published(value: Any, module: str) -> Any:
    """`value`, which from now on is pickled as a member of `module` if a private module defines it."""
    if isinstance(value, FunctionType | type) and value.__module__.startswith("npx.") and "._" in value.__module__:
        value.__module__ = module
    return value


def publish(module: str) -> None:
    """The same for each name in the module's `__all__` that it has imported."""
    namespace = vars(sys.modules[module])
    for name in namespace["__all__"]:
        published(namespace.get(name), module)
