"""Arithmetic ufuncs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy

from npx import np
from npx._core.array import Array
from npx._core.device import CPU, Device
from npx._core.elementwise import Step, chain
from npx._core.ufunc import composed, declare, elementwise
from npx._kernels import arithmetic, formula
from npx._kernels.arithmetic import same
from npx._kernels.cpu import vector_math
from npx._kernels.formula import Complex, libm, select

add = elementwise(numpy.add, {"b": operator.or_, "iufc": operator.add}, partials=[1, 1], faults=True, spreads=(0, 1))
subtract = elementwise(numpy.subtract, {"iufc": operator.sub}, partials=[1, -1], faults=True, spreads=(0, 1))
multiply = elementwise(
    numpy.multiply,
    {"b": operator.and_, "iuf": operator.mul},
    own={"c": operator.mul},
    quick="c",
    partials=[lambda y: y, lambda x: x],
    faults=True,
    spreads=(0, 1),
)
divide = true_divide = elementwise(
    numpy.divide,
    {"f": operator.truediv},
    own={"c": arithmetic.complex_divide},
    partials=[lambda y: 1 / y, lambda y, out: -out / y],
    faults=True,
    spreads=(0,),
    reports="c",
)
negative = elementwise(numpy.negative, {"iufc": operator.neg}, partials=[-1], spreads=(0,))
positive = elementwise(numpy.positive, {"iufc": same}, partials=[1], spreads=(0,))
conjugate = conj = elementwise(
    numpy.conjugate,
    {"iuf": same, "c": lambda x: Complex(x.real, -x.imag)},
    partials=[lambda g: np.conjugate(g)],
    spreads=(0,),
)
square = elementwise(
    numpy.square,
    {"iuf": lambda x: x * x},
    own={"c": lambda x: x * x},
    quick="c",
    partials=[lambda x: 2 * x],
    faults=True,
    spreads=(0,),
)
sqrt = elementwise(numpy.sqrt, {"f": formula.sqrt}, partials=[lambda out: 0.5 / out], faults=True, spreads=(0,))
cbrt = elementwise(
    numpy.cbrt,
    own={"f": vector_math.cbrt},
    cuda={"f": libm("cbrt")},
    partials=[lambda out: 1 / (3 * out * out)],
)
reciprocal = elementwise(
    numpy.reciprocal,
    {"f": lambda x: 1 / x},
    cuda={"iu": lambda x: select(abs(x) == 1, x, 0)},
    partials=[lambda out: -out * out],
    faults=True,
)
absolute = abs_ = elementwise(
    numpy.absolute,
    {"biuf": abs},
    own={"c": lambda x: vector_math.hypot(x.real, x.imag)},
    cuda={"c": lambda x: formula.call("hypot", x.real, x.imag)},
    partials=[lambda g, x: chain(g, np.sign(x))],
    spreads=(0,),
)
fabs = elementwise(numpy.fabs, {"f": abs}, partials=[lambda x: np.sign(x)], spreads=(0,))


def _pull_sign(g: Any, x: Any, out: Any) -> Any:
    """A complex sign turns with its operand."""
    return chain(1j * out * (np.conjugate(out) * g).imag, 1 / abs(x)) if x.dtype.kind == "c" else 0.0


def _complex_sign(x: Complex) -> Complex:
    size = formula.call("hypot", x.real, x.imag)
    real, imag = (
        select(formula.isinf(size), select(formula.isinf(part), part.like(1).copysign(part), 0), part / size)
        for part in (x.real, x.imag)
    )
    undefined = formula.isinf(x.real) & formula.isinf(x.imag)
    return select(size == 0, 0j, select(undefined, complex(numpy.nan, numpy.nan), Complex(real, imag)))


sign = elementwise(numpy.sign, {"iuf": arithmetic.sign}, cuda={"c": _complex_sign}, partials=[_pull_sign])
heaviside = elementwise(
    numpy.heaviside,
    {"f": lambda x, y: select(x == 0, y, select(x > 0, 1, select(x < 0, 0, x)))},
    partials=[0, lambda g, x: np.where(x == 0, g, 0)],
)

floor_divide = elementwise(
    numpy.floor_divide,
    {"iu": arithmetic.integer_floor_divide},
    cuda={"f": arithmetic.float_floor_divide},
    partials=[0, 0],
    reports="iu",
)
remainder = mod = elementwise(
    numpy.remainder,
    {"iu": arithmetic.integer_remainder},
    cuda={"f": arithmetic.float_remainder},
    partials=[1, lambda x, y: -(x // y)],
    reports="iu",
)
fmod = elementwise(
    numpy.fmod,
    {"iu": arithmetic.integer_fmod},
    cuda={"f": libm("fmod")},
    partials=[1, lambda x, y, out: np.rint((out - x) / y)],
    reports="iu",
)


@composed(numpy.divmod)
def divmod_(x: Any, y: Any) -> Any:
    return floor_divide(x, y), remainder(x, y)


gcd = elementwise(numpy.gcd, constant="integers")
lcm = elementwise(numpy.lcm, constant="integers")


def _raised(exponent: int) -> Step:
    """A small whole power by multiplying, which is within 2 ulp and several times quicker."""

    def multiplied(x: Any) -> Any:
        return x * x * (x if exponent == 3 else x * x)

    return Step(lambda x: x**exponent, {"iu": multiplied}, own={"f": multiplied}, faults=True, name="power")


_POWERS: dict[float, Any] = {
    -1: reciprocal._step,
    0.5: sqrt._step,
    1: positive._step,
    2: square._step,
    3: _raised(3),
    4: _raised(4),
}


def _special_power(x: Any, y: Any) -> Step | None:
    if isinstance(x, Array) and isinstance(y, int | float | numpy.integer | numpy.floating) and y in _POWERS:
        dtype = x.dtype
        if (dtype.kind == "f" or (dtype.kind in "iu" and y >= 1)) and numpy.result_type(dtype, y) == dtype:
            return _POWERS[y]  # type: ignore[index]
    return None


class _Power(Step):
    def planned(self, operands: Sequence[Any], hold: bool = False) -> Any:
        if special := _special_power(*operands):
            return special.planned(operands[:1], hold)
        return super().planned(operands, hold)

    def _compute(self, operands: list[Any], device: Device, hold: bool) -> Any:
        x, y = operands
        if special := _special_power(x, y):
            return special._compute([x], device, hold)
        if device is not CPU and np.result_type(x, y).kind == "i" and np.any(y < 0):
            raise ValueError("Integers to negative integer powers are not allowed.")
        return super()._compute(operands, device, hold)


def _slope_in_base(x: Any, y: Any) -> Any:
    return 2 * x if isinstance(y, numpy.generic) and y == 2 else chain(x ** (y - 1), y)


_POWER: dict[str, Any] = {
    "own": {"f": vector_math.power},
    "cuda": {"f": libm("pow")},
    "partials": [_slope_in_base, lambda x, out: chain(out, np.log(x))],
    "faults": True,
}
power = pow_ = declare(numpy.power, _Power(numpy.power, **_POWER))
float_power = elementwise(numpy.float_power, **_POWER)


_SQUARES_BOOLEANS = (numpy.ones(1, bool) ** 2).dtype == numpy.int8
"""NumPy 2.3.0 gives them to `power`, whose result is wider."""


def power_operator(x: Any, y: Any) -> Any:
    """NumPy's `**` takes three exponents to other ufuncs, whose result types and special values differ."""
    if isinstance(x, Array) and x._content.shape:
        inexact = x._content.dtype.kind in "fc"
        if type(y) is int and ((y == 2 and (inexact or _SQUARES_BOOLEANS)) or (y == -1 and inexact)):
            return square(x) if y == 2 else reciprocal(x)
        if type(y) is float and y == 0.5 and inexact:
            return sqrt(x)
    return power(x, y)
