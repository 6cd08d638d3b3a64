"""Special functions, straight-through estimators and other elementwise operators."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy

from npx import np
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._precision import narrowed, widened


def _special(name: str, data: Any) -> Any:
    from npx.np import _special  # it imports SciPy

    x = Checks(name, data).floating(data, "data")
    return narrowed(getattr(_special, name)(widened(x)), x.dtype)


def erf(data: Any) -> Any:
    """The error function, elementwise."""
    return _special("erf", data)


def erfinv(data: Any) -> Any:
    """The inverse of `erf`, elementwise: infinite at -1 and 1, and NaN beyond them."""
    return _special("erfinv", data)


def gamma(data: Any) -> Any:
    """The gamma function, elementwise, negative non-integers included."""
    return _special("gamma", data)


def gammaln(data: Any) -> Any:
    """`log(abs(gamma(data)))`, elementwise and without overflow."""
    return _special("gammaln", data)


def digamma(data: Any) -> Any:
    """The derivative of `gammaln`, elementwise."""
    return _special("digamma", data)


def smooth_l1(data: Any, scalar: float) -> Any:
    """With `s = scalar**2`: `s * x * x / 2` where `abs(x) < 1 / s`, else `abs(x) - 0.5 / s`. Nothing is summed."""
    check = Checks("smooth_l1", data)
    given, s = check.floating(data, "data"), check.number(scalar, "scalar") ** 2
    if not s:
        raise check.error("scalar", f"is {scalar}", "a number other than 0")
    x = widened(given)
    near = abs(x) < 1 / s
    return narrowed(np.where(near, s / 2 * np.square(np.where(near, x, 0)), abs(x) - 0.5 / s), given.dtype)


def rounded_away(x: Any) -> Any:
    """Halves go away from zero. `floor(abs(x) + 0.5)` would round the float just below a half up."""
    whole = np.trunc(x)
    with numpy.errstate(invalid="ignore"):
        return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)[()]


@rule(lambda g: g)
def _round_ste(x: Any) -> Any:
    return rounded_away(x)


def round_ste(data: Any) -> Any:
    """Rounds to whole numbers, halves away from zero. The gradient passes through unchanged."""
    x = Checks("round_ste", data).real(data, "data")
    return _round_ste(x) if x.dtype.kind == "f" else x.copy()


@rule(lambda g: g)
def _sign_ste(x: Any) -> Any:
    return np.sign(x)


def sign_ste(data: Any) -> Any:
    """-1, 0 or 1, by the sign. The gradient passes through unchanged."""
    x = Checks("sign_ste", data).real(data, "data")
    return x.copy() if x.dtype == bool else _sign_ste(x)


def stop_gradient(data: Any) -> Any:
    """The same values, with no gradient: `data.detach()`."""
    return Checks("stop_gradient", data).array(data, "data").detach()


def cast(data: Any, dtype: Any) -> Any:
    """A copy in `dtype`, as from `astype`. It is differentiable between floating types."""
    check = Checks("cast", data)
    return check.real(data, "data").astype(check.dtype(dtype))


def add_n(*args: Any) -> Any:
    """The sum of arrays of one shape."""
    check = Checks("add_n", *args)
    if not args:
        raise check.error("args", "is empty", "at least one array", TypeError)
    first = check.real(args[0], "args[0]")
    terms = [first, *(check.real(x, f"args[{k}]", shape=first.shape) for k, x in enumerate(args[1:], 1))]
    if len(terms) == 1:
        return first.copy()
    return narrowed(functools.reduce(operator.add, map(widened, terms)), np.result_type(*terms))


def broadcast_greater(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs > rhs` and 0 elsewhere, in the dtype of `lhs`."""
    check = Checks("broadcast_greater", lhs, rhs)
    a, b = check.real(lhs, "lhs"), check.real(rhs, "rhs")
    if any(n != m and 1 not in (n, m) for n, m in zip(a.shape[::-1], b.shape[::-1])):
        raise check.error("rhs", f"has shape {b.shape}", f"one that broadcasts with lhs, {a.shape}")
    return (a > (rhs if type(rhs) in (int, float) else b)).astype(a.dtype)


def constraint_check(input: Any, msg: str = "Constraint violated.") -> Any:
    """A 0-d `True` if all of the boolean array `input` holds; otherwise it raises `ValueError(msg)`."""
    holds = np.all(Checks("constraint_check", input).mask(input, "input"))
    if not holds:
        raise ValueError(msg)
    return np.array(holds, device=holds.device)
