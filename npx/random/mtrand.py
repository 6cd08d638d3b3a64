"""The module in which NumPy keeps `RandomState` and the global functions. Older programs import from it."""

from npx.random import *  # noqa: F403
from npx.random import _generators

_rand = _generators.global_state
