"""The names of `np` that are found when they are first used."""

from __future__ import annotations

import sys
from typing import Any

import numpy

from npx._core.lazy import submodules

_PACKAGE = "npx.np"
_submodule = submodules(_PACKAGE)

# The sized long doubles exist only on some platforms. Libraries use NumPy's two private markers as defaults.
# NumPy 2.3 still has `in1d` and `trapz`, which come back to npx by its dispatch.
_NUMPYS_OWN = (
    "in1d trapz float96 float128 complex192 complex256 core f2py test _core _CopyMode _NoValue __config__".split()
)

PASSED_ON = [name for name in _NUMPYS_OWN if name in numpy.__all__]
"""The public names that stay NumPy's own."""


def attribute(name: str) -> Any:
    if name in _NUMPYS_OWN:
        return getattr(numpy, name)
    try:
        return _submodule(name)
    except AttributeError:
        if not name.startswith("_"):
            getattr(numpy, name)  # for a name that it has removed, NumPy says what to use
        raise


def listing() -> list[str]:
    return list(sys.modules[_PACKAGE].__all__)
