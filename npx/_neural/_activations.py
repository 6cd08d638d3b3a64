"""Elementwise activation functions. Each smooth one is a single step, and so is its slope."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from npx import np
from npx._core.elementwise import Partial, Step
from npx._kernels.cpu import vector_math
from npx._kernels.formula import Formula, libm, select
from npx._neural._checks import Checks
from npx._neural._dropout import fresh_seed, uniform
from npx._neural._precision import narrowed, widened
from npx.autograd import is_training

_ROOT_HALF, _DENSITY_AT_0 = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)
# (1 + tanh(u)) / 2 is sigmoid(2u), so GELU's tanh form is x * sigmoid(_LINEAR * x + _CUBIC * x**3).
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class _Maths(NamedTuple):
    """The functions of a formula, in one of the places where it runs."""

    exp: Formula
    log1p: Formula
    erf: Formula
    where: Formula

    def sigmoid(self, x: Any) -> Any:
        small = self.exp(-abs(x))
        return self.where(x < 0, small, 1) / (1 + small)


def _erf_on_host(x: Any) -> Any:
    from scipy.special import erf

    return erf(x)


_HOST = _Maths(numpy.exp, numpy.log1p, _erf_on_host, numpy.where)
_CPU = _Maths(vector_math.exp, vector_math.log1p, vector_math.erf, select)
_GPU = _Maths(libm("exp"), libm("log1p"), libm("erf"), select)


def _step(slope: Partial) -> Callable[[Callable[[_Maths, Any], Any]], Step]:
    """A step of one floating operand, from a formula that serves NumPy and the kernels of both devices."""

    def declare(formula: Callable[[_Maths, Any], Any]) -> Step:
        def on_host(x: Any) -> Any:
            with numpy.errstate(all="ignore"):
                return narrowed(formula(_HOST, widened(x)), x.dtype)

        return Step(
            on_host,
            own={"f": lambda x: formula(_CPU, x)},
            cuda={"f": lambda x: formula(_GPU, x)},
            partials=[slope],
            name=formula.__name__.lstrip("_"),
        )

    return declare


_relu = Step(
    lambda x: numpy.where(x <= 0, x.dtype.type(0), x),
    {"b": lambda x: x, "iuf": lambda x: select(x <= 0, 0, x)},
    partials=[lambda g, out: np.where(out <= 0, 0, g)],
    name="relu",
)


@_step(lambda out: out * (1 - out))
def _sigmoid(maths: _Maths, x: Any) -> Any:
    return maths.sigmoid(x)


@_step(lambda x: _sigmoid(x))
def _softplus(maths: _Maths, x: Any) -> Any:
    return maths.where(x < 0, 0, x) + maths.log1p(maths.exp(-abs(x)))


@_step(lambda x: np.square(1 / (1 + abs(x))))
def _softsign(maths: _Maths, x: Any) -> Any:
    return x / (1 + abs(x))


@_step(lambda x: _DENSITY_AT_0 * np.exp(-0.5 * x * x) * (2 - x * x))
def _gelu_slope(maths: _Maths, x: Any) -> Any:
    return 0.5 + 0.5 * maths.erf(_ROOT_HALF * x) + _DENSITY_AT_0 * x * maths.exp(-0.5 * x * x)


@_step(lambda x: _gelu_slope(x))
def _gelu(maths: _Maths, x: Any) -> Any:
    return 0.5 * x * (1 + maths.erf(_ROOT_HALF * x))


def _gated_curvature(x: Any, linear: float, cubic: float) -> Any:
    """The second derivative of `x * sigmoid(linear * x + cubic * x**3)`."""
    gate, rate = _sigmoid(x * (linear + cubic * x * x)), linear + 3 * cubic * x * x
    spread = gate * (1 - gate)
    return spread * (2 * rate + 6 * cubic * x * x) + spread * x * (1 - 2 * gate) * rate * rate


@_step(lambda x: _gated_curvature(x, _LINEAR, _CUBIC))
def _gelu_tanh_slope(maths: _Maths, x: Any) -> Any:
    square = x * x
    gate = maths.sigmoid(x * (_LINEAR + _CUBIC * square))
    return gate + gate * (1 - gate) * x * (_LINEAR + 3 * _CUBIC * square)


@_step(lambda x: _gelu_tanh_slope(x))
def _gelu_tanh(maths: _Maths, x: Any) -> Any:
    return x * maths.sigmoid(x * (_LINEAR + _CUBIC * (x * x)))


@_step(lambda x: _gated_curvature(x, 1, 0))
def _silu_slope(maths: _Maths, x: Any) -> Any:
    gate = maths.sigmoid(x)
    return gate + gate * (1 - gate) * x


@_step(lambda x: _silu_slope(x))
def _silu(maths: _Maths, x: Any) -> Any:
    return x * maths.sigmoid(x)


def relu(data: Any) -> Any:
    """`max(data, 0)`, elementwise. Its slope at 0 is 0."""
    return _relu(Checks("relu", data).real(data, "data"))


def sigmoid(data: Any) -> Any:
    """`1 / (1 + exp(-data))`, elementwise and without overflow."""
    return _sigmoid(Checks("sigmoid", data).floating(data, "data"))


def softsign(data: Any) -> Any:
    """`data / (1 + abs(data))`, elementwise."""
    return _softsign(Checks("softsign", data).floating(data, "data"))


def gelu(input: Any, approximate: str = "none") -> Any:
    """`input` times the standard normal distribution function of `input`, elementwise.

    `approximate="tanh"` gives GPT-2's form, `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))`.
    """
    check = Checks("gelu", input)
    exact = check.option(approximate, "approximate", ("none", "tanh")) == "none"
    return (_gelu if exact else _gelu_tanh)(check.floating(input, "input"))


def silu(input: Any, inplace: bool = False) -> Any:
    """`input * sigmoid(input)`, elementwise; also called swish. `inplace` writes the result into `input`."""
    check = Checks("silu", input)
    if not inplace:
        return _silu(check.floating(input, "input"))
    x = check.target(input, "input")
    x[...] = _silu(x)
    return x


_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": _relu,
    "sigmoid": _sigmoid,
    "log_sigmoid": lambda x: -_softplus(-x),
    "tanh": np.tanh,
    "softsign": _softsign,
    "mish": lambda x: narrowed(widened(x) * np.tanh(_softplus(widened(x))), x.dtype),
    "softrelu": _softplus,
}


def activation(data: Any, act_type: str = "relu") -> Any:
    """The elementwise function that `act_type` names. None of them overflows.

    The names are `relu`, `sigmoid`, `log_sigmoid`, `tanh`, `softsign`, `softrelu` (softplus, `log(1 + exp(x))`)
    and `mish` (`x * tanh(softplus(x))`).
    """
    check = Checks("activation", data)
    function = _ACTIVATIONS[check.option(act_type, "act_type", _ACTIVATIONS)]
    return function((check.real if function is _relu else check.floating)(data, "data"))


def _elu(x: Any, alpha: float) -> Any:
    positive = x > 0
    return np.where(positive, x, alpha * np.expm1(np.where(positive, 0, x)))


def _learned_slopes(check: Checks, gamma: Any, x: Any) -> Any:
    slopes = check.floating(gamma, "gamma", ndim=1, dtype=x.dtype)
    if len(slopes) == 1:
        return slopes.reshape(())
    check.shape(slopes, "gamma", x.shape[1:2] or x.shape or (1,), "one for each channel, or (1,)")
    return slopes.reshape(-1, *[1] * (x.ndim - 2))


def leaky_relu(
    data: Any,
    gamma: Any = None,
    act_type: str = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
) -> Any:
    """A rectifier that lets some of the negative side through. The slope at 0 is that of the negative side.

    - `leaky`: `slope * x` below 0.
    - `elu`: `slope * expm1(x)` below 0. `selu` is its self-normalising form, with fixed constants.
    - `prelu`: the slopes are `gamma`, of length 1 or one for each entry of axis 1.
    - `rrelu`: in training, each element has a uniform slope between the bounds; otherwise their midpoint.
    - `gelu` or `gelu_erf`, and `gelu_tanh`: the two forms of `gelu`.
    """
    check = Checks("leaky_relu", data, gamma)
    check.option(act_type, "act_type", ("leaky", "elu", "selu", "prelu", "rrelu", "gelu", "gelu_erf", "gelu_tanh"))
    given = check.floating(data, "data")
    if gamma is not None and act_type != "prelu":
        raise check.error("gamma", f"is given with act_type={act_type!r}", "it only with 'prelu'; write slope=...")
    if act_type.startswith("gelu"):
        return (_gelu_tanh if act_type == "gelu_tanh" else _gelu)(given)
    x = widened(given)
    slopes: Any = check.number(slope, "slope")
    if act_type == "elu":
        return narrowed(_elu(x, slopes), given.dtype)
    if act_type == "selu":
        return narrowed(_SELU_SCALE * _elu(x, _SELU_ALPHA), given.dtype)
    if act_type == "prelu":
        slopes = _learned_slopes(check, gamma, x)
    elif act_type == "rrelu":
        low = check.number(lower_bound, "lower_bound")
        width = check.number(upper_bound, "upper_bound", low) - low
        slopes = low + width * (narrowed(uniform(fresh_seed(), x.shape, x.device), x.dtype) if is_training() else 0.5)
    return narrowed(np.where(x > 0, x, slopes * x), given.dtype)
