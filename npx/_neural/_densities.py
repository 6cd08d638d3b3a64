"""Probability densities.

They are computed in float64, because a log-density is a small difference of large terms.
"""

from __future__ import annotations

import math
from typing import Any

import numpy

from npx import np
from npx._neural._checks import Checks
from npx._neural._elementwise import gammaln
from npx._neural._precision import narrowed


def _operands(name: str, sample: Any, event_axes: int = 0, **parameters: Any) -> tuple[numpy.dtype, list[Any]]:
    """The result's dtype; and the sample, then the parameters with an axis for the draws if the sample has one."""
    check = Checks(f"random_pdf_{name}", sample, *parameters.values())
    x, (first, *others) = check.floating(sample, "sample"), parameters
    values = [check.floating(parameters[first], first, dtype=float)]
    shape = values[0].shape
    check.at_least(values[0], first, event_axes)
    values += [check.floating(parameters[argument], argument, shape=shape, dtype=float) for argument in others]
    if x.shape != shape:
        batch = len(shape) - event_axes
        check.shape(x, "sample", (*shape[:batch], "draws", *shape[batch:]), f"from the shape of {first}")
        values = [np.expand_dims(value, batch) for value in values]
    return x.dtype, [narrowed(x, float), *values]


def _result(log_density: Any, outside: Any, is_log: bool, dtype: numpy.dtype) -> Any:
    log_density = np.where(outside, -numpy.inf, log_density)
    return narrowed(log_density if is_log else np.exp(log_density), dtype)


def _times_log(factor: Any, x: Any) -> Any:
    """`factor * log(x)`, in which 0 to the power of 0 is 1."""
    with numpy.errstate(divide="ignore"):
        return factor * np.log(np.where((factor == 0) & (x == 0), 1, x))


def _positive(x: Any) -> Any:
    """With a harmless stand-in for what is outside the support."""
    return np.where(x < 0, 1, x)


def random_pdf_uniform(sample: Any, low: Any, high: Any, is_log: bool = False) -> Any:
    """The density of the uniform distribution from `low` to `high`, or with `is_log` its logarithm.

    In all the `random_pdf` operators the parameters have one shape, and `sample` has that shape, or one more axis of
    draws after it. The density is 0 outside the support, and so is its gradient wherever it is 0.
    """
    dtype, (x, low, high) = _operands("uniform", sample, low=low, high=high)
    return _result(np.where(np.isnan(x), x, -np.log(high - low)), (x < low) | (x > high), is_log, dtype)


def random_pdf_normal(sample: Any, mu: Any, sigma: Any, is_log: bool = False) -> Any:
    """The normal density with mean `mu` and standard deviation `sigma`. Shapes are as in `random_pdf_uniform`."""
    dtype, (x, mu, sigma) = _operands("normal", sample, mu=mu, sigma=sigma)
    return _result(-0.5 * np.square((x - mu) / sigma) - np.log(sigma * math.sqrt(math.tau)), False, is_log, dtype)


def random_pdf_gamma(sample: Any, alpha: Any, beta: Any, is_log: bool = False) -> Any:
    """The gamma density with shape `alpha` and rate `beta`. Shapes are as in `random_pdf_uniform`."""
    dtype, (x, alpha, beta) = _operands("gamma", sample, alpha=alpha, beta=beta)
    value = alpha * np.log(beta) + _times_log(alpha - 1, _positive(x)) - beta * x - gammaln(alpha)
    return _result(value, x < 0, is_log, dtype)


def random_pdf_exponential(sample: Any, lam: Any, is_log: bool = False) -> Any:
    """The exponential density with rate `lam`. Shapes are as in `random_pdf_uniform`."""
    dtype, (x, lam) = _operands("exponential", sample, lam=lam)
    return _result(np.log(lam) - lam * x, x < 0, is_log, dtype)


def random_pdf_poisson(sample: Any, lam: Any, is_log: bool = False) -> Any:
    """The Poisson probability with mean `lam`, smooth in the count. Shapes are as in `random_pdf_uniform`."""
    dtype, (x, lam) = _operands("poisson", sample, lam=lam)
    count = _positive(x)
    return _result(_times_log(count, lam) - lam - gammaln(count + 1), x < 0, is_log, dtype)


def _negative_binomial(x: Any, k: Any, p: Any, q: Any) -> Any:
    return gammaln(x + k) - gammaln(x + 1) - gammaln(k) + _times_log(k, p) + _times_log(x, q)


def random_pdf_negative_binomial(sample: Any, k: Any, p: Any, is_log: bool = False) -> Any:
    """The chance of `sample` failures before `k` successes of chance `p`. Shapes are as in `random_pdf_uniform`."""
    dtype, (x, k, p) = _operands("negative_binomial", sample, k=k, p=p)
    return _result(_negative_binomial(_positive(x), k, p, 1 - p), x < 0, is_log, dtype)


def random_pdf_generalized_negative_binomial(sample: Any, mu: Any, alpha: Any, is_log: bool = False) -> Any:
    """`random_pdf_negative_binomial` with `k = 1 / alpha` and `p = 1 / (1 + mu * alpha)`, whose mean is `mu`."""
    dtype, (x, mu, alpha) = _operands("generalized_negative_binomial", sample, mu=mu, alpha=alpha)
    p = 1 / (1 + mu * alpha)
    return _result(_negative_binomial(_positive(x), 1 / alpha, p, mu * alpha * p), x < 0, is_log, dtype)


def random_pdf_dirichlet(sample: Any, alpha: Any, is_log: bool = False) -> Any:
    """The Dirichlet density of `sample`, `(..., K)` or `(..., draws, K)`, with concentrations `alpha`, `(..., K)`.

    The last axis of `sample` is taken to sum to 1, and the result does not have it.
    """
    dtype, (x, alpha) = _operands("dirichlet", sample, 1, alpha=alpha)
    value = np.sum(_times_log(alpha - 1, _positive(x)) - gammaln(alpha), axis=-1) + gammaln(np.sum(alpha, axis=-1))
    return _result(value, np.any(x < 0, axis=-1), is_log, dtype)
