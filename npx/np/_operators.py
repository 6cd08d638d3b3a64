"""The array's operators."""

from __future__ import annotations

import operator
from typing import Any

from npx import np
from npx._core import operators
from npx._core.array import ndarray, scalar
from npx.np import _arithmetic, _matmul


def _bind_operators() -> None:
    for name, function in {
        "neg": np.negative,
        "pos": np.positive,
        "abs": np.abs,
        "invert": np.invert,
    }.items():
        setattr(ndarray, f"__{name}__", operators.unary(getattr(operator, name), function))
    comparisons = {
        **{"eq": np.equal, "ne": np.not_equal, "lt": np.less},
        **{"le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    }
    for name, function in comparisons.items():
        setattr(ndarray, f"__{name}__", operators.binary(getattr(operator, name), function))
    arithmetic = {
        **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power},
        **{"floordiv": np.floor_divide, "mod": np.remainder, "matmul": np.matmul, "divmod": np.divmod},
        **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
        **{"lshift": np.left_shift, "rshift": np.right_shift},
    }
    for name, function in arithmetic.items():
        operate: Any = getattr(operator, f"__{name}__", divmod)
        general = {"pow": _arithmetic.power_operator, "matmul": _matmul.matmul_operator}.get(name)
        forwards = operators.binary(operate, function, general=general)
        setattr(ndarray, f"__{name}__", forwards)
        setattr(ndarray, f"__r{name}__", operators.binary(operate, function, reflected=True))
        if name != "divmod":
            setattr(
                ndarray,
                f"__i{name}__",
                operators.in_place(getattr(operator, f"__i{name}__"), function, general if name == "pow" else None),
            )
            setattr(scalar, f"__i{name}__", forwards)


_bind_operators()
