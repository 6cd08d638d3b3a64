"""Draws as functions of their parameters and of noise that does not depend on them, which gives their gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy

from npx import np
from npx._core.arguments import NUMBERS
from npx._core.array import Array
from npx._core.device import CPU, Device
from npx._core.rules import rule
from npx._core.views import hollow
from npx._kernels.space import Shape
from npx.np._host import host_values
from npx.random import _replay
from npx.random._call import Call, is_tracked, placed, shape_of


class Path(NamedTuple):
    parameters: tuple[str, ...]
    """Those that have a derivative. `formula` takes the noise and then these."""
    noise: str
    """The method that takes from the stream just what the draw takes. It gets the draw's other parameters."""
    formula: Callable[..., Any]
    exact: bool = True
    """Whether the formula rounds as NumPy's C code does."""


def _shifted(z: Any, loc: Any, scale: Any) -> Any:
    return loc + scale * z


def _scaled(z: Any, scale: Any) -> Any:
    return scale * z


def _triangular(u: Any, left: Any, mode: Any, right: Any) -> Any:
    base = right - left
    rising = u * base <= mode - left
    # One root for both sides: that of a side of no width has an infinite slope.
    root = np.sqrt(np.where(rising, u * (mode - left), (1 - u) * (right - mode)) * base)
    return np.where(rising, left + root, right - root)


PATHS = {
    "normal": Path(("loc", "scale"), "standard_normal", _shifted),
    "laplace": Path(("loc", "scale"), "laplace", _shifted),
    "logistic": Path(("loc", "scale"), "logistic", _shifted),
    "gumbel": Path(("loc", "scale"), "gumbel", _shifted),
    "uniform": Path(("low", "high"), "random", lambda u, low, high: low + (high - low) * u),
    "exponential": Path(("scale",), "standard_exponential", _scaled),
    "rayleigh": Path(("scale",), "rayleigh", _scaled),
    "gamma": Path(("scale",), "standard_gamma", _scaled),
    "lognormal": Path(("mean", "sigma"), "standard_normal", lambda z, m, s: np.exp(m + s * z), exact=False),
    "triangular": Path(("left", "mode", "right"), "random", _triangular, exact=False),
    "pareto": Path(("a",), "standard_exponential", lambda e, a: np.expm1(e / a), exact=False),
    "weibull": Path(("a",), "standard_exponential", lambda e, a: e ** (1 / a), exact=False),
    "power": Path(("a",), "standard_exponential", lambda e, a: (-np.expm1(-e)) ** (1 / a), exact=False),
}


@cache
def numpy_rounds_each_step() -> bool:
    """On some processors NumPy's compiler fuses `loc + scale * z` into one rounding, which ours never does."""
    drawn = numpy.random.default_rng(0).normal(0.1, 0.7, 64)
    return numpy.array_equal(drawn, 0.1 + 0.7 * numpy.random.default_rng(0).standard_normal(64))


@rule(lambda g: g, None)
def _with_values(xp: Any, path: Any, values: Any) -> Any:
    """NumPy's values, with the derivatives of a formula that equals them to rounding."""
    return xp.asarray(values)


def _as_parameter(value: Any, device: Device) -> Any:
    if type(value) in NUMBERS:
        return float(value)
    return np.asarray(value, numpy.float64, device=device)


def _shape(call: Call) -> Shape:
    """Of the result. NumPy checks the parameters, in a draw of nothing."""
    given = {
        # Any location is allowed, so its values can stay on their device.
        name: hollow(value) if name in ("loc", "mean") and isinstance(value, Array) else host_values(value)
        for name, value in call.arguments.items()
        if name != "size"
    }
    shape = numpy.broadcast_shapes(*map(numpy.shape, given.values()))
    call.numpy(**given, size=(0, *shape))
    if call.name == "weibull" and not numpy.all(given["a"]):  # NumPy then takes nothing from the stream
        raise TypeError("weibull has no derivative where `a` is 0; pass it with .detach() to treat it as a constant")
    if call.arguments["size"] is None:
        return shape
    size = shape_of(call.arguments["size"])
    if numpy.broadcast_shapes(size, shape) != size:
        raise ValueError(f"Output size {size} is not compatible with broadcast dimensions of inputs {shape}.")
    return size


def _drawn_twice(call: Call, noise: Callable[[], Any]) -> tuple[Any, Any]:
    """NumPy's result, and the noise that it was made from."""
    start = _replay.state_of(call.source)
    values = call.numpy()
    end = _replay.state_of(call.source)
    _replay.set_state(call.source, start)
    try:
        return placed(values, call.device), noise()
    finally:
        _replay.set_state(call.source, end)


def _as_numpy_gives(value: Any, size: Any) -> Any:
    """With no axes, that is a scalar unless a size was given."""
    if np.ndim(value):
        return value
    return np.asarray(value) if size is not None else value[()] if isinstance(value, Array) else value


def along_path(call: Call) -> Any:
    path, device = PATHS[call.name], call.device
    call.refuse_tracked(*path.parameters)
    shape = _shape(call)
    others = {name: value for name, value in call.arguments.items() if name not in (*path.parameters, "size")}
    parameters = [_as_parameter(call.arguments[name], device) for name in path.parameters]

    def noise() -> Any:
        return getattr(call.generator, path.noise)(**others, size=shape, device=device)

    if (path.exact and numpy_rounds_each_step()) or call.generator._native:
        value = path.formula(noise(), *parameters)
    else:
        values, z = _drawn_twice(call, noise)
        value = _with_values(path.formula(z, *parameters), values)
    return _as_numpy_gives(value, call.arguments["size"])


def vonmises(call: Call) -> Any:
    """`mu` turns the circle, whatever the noise."""
    call.refuse_tracked("mu")
    values = placed(call.numpy(), call.device)
    mu = _as_parameter(call.arguments["mu"], call.device)
    return _as_numpy_gives(_with_values(np.broadcast_to(mu, np.shape(values)), values), call.arguments["size"])


def _factor(cov: Any, method: str | None) -> Any:
    """The matrix by which NumPy multiplies rows of noise. `RandomState` has no choice of method."""
    if method == "cholesky":
        return np.linalg.cholesky(cov).T
    if method == "eigh":
        variances, axes = np.linalg.eigh(cov)
        return (axes * np.sqrt(np.abs(variances))).T
    u, variances, vh = np.linalg.svd(cov)
    return np.sqrt(variances)[:, None] * (vh if method is None else u.T)


def multivariate_normal(call: Call) -> Any:
    call.refuse_tracked("mean", "cov")
    mean, cov, size = (call.arguments[name] for name in ("mean", "cov", "size"))
    mean = _as_parameter(mean, call.device)
    if not is_tracked(cov):
        values = placed(call.numpy(), call.device)
        return _with_values(np.broadcast_to(mean, values.shape), values)
    shape = (*(() if size is None else shape_of(size)), *np.shape(mean))
    values, z = _drawn_twice(call, lambda: placed(call.source.standard_normal(shape), call.device))
    # On the host, because the signs of the vectors must be the ones that NumPy got from LAPACK.
    factor = _factor(_as_parameter(cov, CPU), call.arguments.get("method"))
    return _with_values(mean + z @ factor.to_device(call.device), values)
