"""The reference has every public name, with a docstring."""

import dataclasses
import inspect
import re

import numpy
import pytest

import npx
from npx import np
from tools import operator_reference, reference


def headings(text):
    return set(re.findall(r"^#+ (\S+)$", text, re.MULTILINE))


def test_the_operators_page_is_current():
    stored = operator_reference.PAGE.read_text(encoding="utf-8")
    assert stored == operator_reference.page(), "run `python -m tools.operator_reference`"


@pytest.mark.parametrize("name", ["npx", "autograd", "optimizer", "distributed", "image", "testing"])
def test_every_public_name_has_an_entry(name):
    module = npx if name == "npx" else getattr(npx, name)
    listed = headings(reference.pages().get(f"reference/{name}.md", ""))
    if name in ("npx", "image"):
        listed |= {heading.removeprefix(f"{name}.") for heading in headings(operator_reference.page())}
    members = {member: getattr(module, member) for member in {*dir(module), *module.__all__} if member[0] != "_"}
    own = {
        member
        for member, value in members.items()
        if member in module.__all__ or getattr(value, "__module__", "").startswith("npx")
        if not inspect.ismodule(value)
    }
    assert own and own <= listed


def test_every_addition_to_the_array_has_an_entry():
    added = {f"ndarray.{name}" for name in set(dir(np.ndarray)) - set(dir(numpy.ndarray)) if name[0] != "_"}
    assert "ndarray.attach_grad" in added and added <= headings(reference.pages()["reference/array.md"])


@dataclasses.dataclass
class Bare(npx.autograd.Function):
    size: int


@pytest.mark.parametrize("value", [lambda: 0, property(lambda self: 0), Bare, type("Child", (npx.Device,), {})])
def test_a_missing_docstring_is_refused(value):
    with pytest.raises(ValueError, match="name has no docstring"):
        reference.description("name", value)
