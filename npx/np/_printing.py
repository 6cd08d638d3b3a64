"""Arrays and numbers as text. The print options are NumPy's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from npx._core.routine import by_hand
from npx.np._mirror import looking


def _text(function: Callable[..., Any]) -> Callable[..., Any]:
    return by_hand(function, "forwarded", gpu="host", constant="gives text")(looking(function))


array2string = _text(numpy.array2string)
array_repr = _text(numpy.array_repr)
array_str = _text(numpy.array_str)
base_repr = _text(numpy.base_repr)
binary_repr = _text(numpy.binary_repr)
format_float_positional = _text(numpy.format_float_positional)
format_float_scientific = _text(numpy.format_float_scientific)
info = looking(numpy.info)
info.__module__ = "npx.np"
