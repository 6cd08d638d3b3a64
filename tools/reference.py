"""The reference pages, made from signatures and docstrings when the site is built."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy

import npx
from npx import np

WIDTH = 110
# Where the submodules of `npx` that have no page in this folder are described.
ELSEWHERE = {"np": "../coverage.md", "fft": "../coverage.md", "linalg": "../coverage.md", "image": "../operators.md"}


def signature(name: str, function: Any, is_method: bool = False) -> str:
    """Without annotations, and wrapped between parameters."""
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    text = str(inspect.Signature(parameters[is_method:])).replace("'", '"')
    return textwrap.fill(name + text, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)


def description(name: str, value: Any) -> str:
    """The docstring, with its examples fenced. A class must have its own: a dataclass is given its signature."""
    text = inspect.cleandoc(value.__doc__ or "") if inspect.isclass(value) else inspect.getdoc(value)
    if not text or (inspect.isclass(value) and text.startswith(f"{value.__name__}(")):
        raise ValueError(f"{name} has no docstring")
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)


def entry(level: int, name: str, value: Any, call: str | None) -> str:
    code = f"```python\n{call}\n```\n\n" if call else ""
    return f"{'#' * level} {name}\n\n{code}{description(name, value)}\n"


def _member(level: int, owner: type, name: str, prefix: str) -> str:
    value, title = getattr(owner, name), f"{prefix}.{name}"
    is_method = not isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
    return entry(level, title, value, signature(title, value, is_method) if callable(value) else None)


def _class(module: ModuleType, name: str) -> Iterator[str]:
    """What it inherits from a public class is listed under that class."""
    cls = getattr(module, name)
    is_error = issubclass(cls, BaseException)
    yield entry(2, name, cls, None if is_error else signature(f"{module.__name__}.{name}", cls))
    bases = [base for base in cls.__mro__[1:] if not base.__name__.startswith("_")]
    if is_error or bases[0].__name__ in module.__all__:
        yield f"A subclass of `{bases[0].__name__}`.\n"
    for member, value in inspect.getmembers(cls, lambda value: callable(value) or isinstance(value, property)):
        if not member.startswith("_") and all(getattr(base, member, None) is not value for base in bases):
            yield _member(3, cls, member, name)


def _entries(module: ModuleType, names: list[str]) -> Iterator[str]:
    for name in sorted(names, key=str.lower):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield from _class(module, name)
        else:
            yield entry(2, name, value, signature(f"{module.__name__}.{name}", value))


def _module_page(module: ModuleType, guide: str) -> str:
    lead = f"# {module.__name__}\n\n{description(module.__name__, module)}\n\n{guide}\n"
    return "\n".join([lead, *_entries(module, module.__all__)])


def _top_page() -> str:
    members = {name: getattr(npx, name) for name in sorted({*npx.__all__, "distributed"})}
    modules = {name: value for name, value in members.items() if inspect.ismodule(value)}
    rows = [
        f"| [`npx.{name}`]({ELSEWHERE.get(name, f'{name}.md')}) | {description(name, module).splitlines()[0]} |"
        for name, module in modules.items()
    ]
    lead = "# npx\n\nThe neural-network functions of `npx` have [their own page](../operators.md).\n"
    table = "\n".join(["| Module | |", "|---|---|", *rows, ""])
    return "\n".join([lead, table, *_entries(npx, [name for name in members if name not in modules])])


def additions(ours: Any, numpys: Any) -> list[str]:
    return [name for name in dir(ours) if not name.startswith("_") and not hasattr(numpys, name)]


def _array_page() -> str:
    lead = (
        "# The array\n\n`np.ndarray` has the methods and attributes of NumPy's array, and these. "
        "`ctx`, `context`, `as_in_ctx` and `as_in_context` are MXNet's names for `device` and `to_device`.\n"
    )
    names = sorted([*additions(np.ndarray, numpy.ndarray), "device", "to_device"])
    return "\n".join([lead, *(_member(2, np.ndarray, name, "ndarray") for name in names)])


def _random_page() -> str:
    lead = "# np.random\n\nWhat npx adds to `numpy.random`. See [Random numbers](../random.md).\n"
    return "\n".join([lead, *_entries(np.random, [*additions(np.random, numpy.random), "default_rng", "seed"])])


def pages() -> dict[str, str]:
    """By their paths in the site."""
    return {
        "reference/npx.md": _top_page(),
        "reference/array.md": _array_page(),
        "reference/random.md": _random_page(),
        "reference/autograd.md": _module_page(npx.autograd, "See [Gradients](../autograd.md)."),
        "reference/optimizer.md": _module_page(npx.optimizer, "See [Optimisers](../optimizers.md)."),
        "reference/distributed.md": _module_page(npx.distributed, "See [Past one machine](../distributed.md)."),
        "reference/testing.md": _module_page(npx.testing, "See [Finding faults](../autograd.md#finding-faults)."),
    }
