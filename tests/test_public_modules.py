"""Public modules show their users nothing of how they are made."""

import importlib
import pkgutil

import pytest

import npx

MODULES = [found.name for found in pkgutil.walk_packages(npx.__path__, "npx.") if "._" not in found.name]


@pytest.mark.parametrize("name", MODULES)
def test_a_module_has_only_its_listed_names_or_numpys(name):
    module = importlib.import_module(name)
    listed = npx.random.__all__ if name == "npx.random.mtrand" else module.__all__
    extra = {
        key for key in vars(module) if key[0] != "_" and key not in listed and f"{module.__name__}.{key}" not in MODULES
    }
    if name.startswith(("npx.np.", "npx.random")):
        numpys = pkgutil.resolve_name("numpy" + name.removeprefix("npx").removeprefix(".np"))
        extra = {key for key in extra if not hasattr(numpys, key)}
    assert not extra


def test_an_optimiser_shows_only_its_options_and_methods():
    shown = {name for name in dir(npx.optimizer.SGD([npx.np.zeros(1)])) if name[0] != "_"}
    options = {"lr", "weight_decay", "clip_norm", "clip_value", "steps", "momentum", "nesterov"}
    assert shown == options | {"step", "update", "save", "load"}
