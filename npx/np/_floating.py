"""Rounding, and the parts of floating-point numbers."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.arguments import ArrayLike, Out
from npx._core.routine import composite
from npx._core.rules import kernel
from npx._core.ufunc import composed, elementwise
from npx._kernels import arithmetic, formula
from npx._kernels.arithmetic import same
from npx._kernels.cuda import floats
from npx._kernels.formula import Complex, Value

floor = elementwise(numpy.floor, {"biu": same, "f": formula.floor}, partials=[0], spreads=(0,))
ceil = elementwise(numpy.ceil, {"biu": same, "f": formula.ceil}, partials=[0], spreads=(0,))
trunc = elementwise(numpy.trunc, {"biu": same, "f": formula.trunc}, partials=[0], spreads=(0,))
rint = elementwise(
    numpy.rint,
    {"f": formula.rint, "c": lambda x: Complex(formula.rint(x.real), formula.rint(x.imag))},
    partials=[0],
    spreads=(0,),
)


def _round(a: Any, decimals: int) -> Any:
    if a.dtype.kind == "c":
        rounded = np.empty_like(a)
        rounded.real, rounded.imag = _round(a.real, decimals), _round(a.imag, decimals)
        return rounded if a.ndim else rounded[()]
    if a.dtype.kind in "iu" and decimals >= 0:
        return np.positive(a)
    if not decimals:
        return rint(a)
    scale = float(f"1e{abs(decimals)}")
    return (rint(a * scale) / scale if decimals > 0 else rint(a / scale) * scale).astype(a.dtype, copy=False)


@composite(numpy.round, reach=8, method=True)
def round_(a: ArrayLike, decimals: int = 0, out: Out = None) -> Any:
    return NotImplemented if a.dtype.kind == "b" and decimals else _round(a, decimals)


@composite(numpy.around, reach=8)
def around(a: ArrayLike, decimals: int = 0, out: Out = None) -> Any:
    return round_(a, decimals)


@composite(numpy.fix)
def fix(x: ArrayLike, out: Out = None) -> Any:
    return trunc(x)


signbit = elementwise(numpy.signbit, {"f": formula.signbit}, constant="booleans")
copysign = elementwise(
    numpy.copysign,
    {"f": Value.copysign},
    partials=[lambda g, x, y: np.where(signbit(x) == signbit(y), g, -g), 0],
    spreads=(0,),
)
ldexp = elementwise(numpy.ldexp, cuda={"f": floats.ldexp}, partials=[lambda g, y: np.ldexp(g, y), None])
nextafter = elementwise(
    numpy.nextafter, cuda={"e": floats.half_nextafter, "f": formula.libm("nextafter")}, partials=[1, 0]
)
spacing = elementwise(numpy.spacing, cuda={"e": floats.half_spacing, "f": arithmetic.spacing}, partials=[0])


@kernel
def _binary_exponent(xp: Any, x: Any) -> Any:
    return xp.frexp(x)[1]


@composed(numpy.frexp)
def frexp(x: Any) -> Any:
    # CuPy would take a float32 subnormal for zero.
    exponent = _binary_exponent(x.astype(float) if getattr(x, "device", "cpu") != "cpu" else x)
    return ldexp(x, -exponent), exponent


@composed(numpy.modf)
def modf(x: Any) -> Any:
    x = np.astype(np.asarray(x), numpy.modf.resolve_dtypes((np.result_type(x), None, None))[0], copy=False)
    finite = np.where(np.isinf(x), 0, x)
    return copysign(finite - trunc(finite), x), trunc(x)
