"""Checking a function's derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

import npx
from npx import autograd, np
from npx.autograd import _trees

# Multiples of the step that balances truncation and rounding for a function that varies on the scale of 1.
_STEPS = (1.0, 0.1, 10.0, 0.01, 0.001)
_DIRECTIONS = 2


def check_grad(
    f: Callable[..., Any],
    *args: Any,
    argnums: int | Sequence[int] | None = None,
    order: int = 1,
    rtol: float | None = None,
    atol: float = 0.0,
    seed: int = 0,
) -> None:
    """Raise `AssertionError` unless the derivatives of `f` at `args`, up to `order`, match finite differences.

    Arguments and results are as for `npx.vjp`; by default every argument is checked. Each array is checked on
    its own, along random directions, with central differences of fourth order at several step sizes.
    `rtol` is 1e-6 in double precision and 1e-2 in single, beyond the differences' own rounding error.
    `f` must be smooth near `args`, and give the same value each time that it is called.
    """
    if order < 1:
        raise ValueError(f"check_grad: order is {order}; expected 1 or more")
    positions = list(range(len(args))) if argnums is None else numpy.atleast_1d(argnums).tolist()
    npx.vjp(f, *args, argnums=positions)  # its errors name what is wrong with the arguments
    positions = [k % len(args) for k in positions]
    chosen = [args[k] for k in positions]
    names = [
        f"argument {k}" if len(_trees.leaves(args[k])) == 1 else f"array {j} of argument {k}"
        for k in positions
        for j, _ in enumerate(_trees.leaves(args[k]))
    ]

    def flat(*values: Any) -> list[Any]:
        replaced = dict(zip(positions, _trees.filled(chosen, values)))
        results = _trees.leaves(f(*[replaced.get(k, value) for k, value in enumerate(args)]))
        return [y for y in map(np.asarray, results) if y.dtype.kind in "fc"]

    rng, function = numpy.random.default_rng(seed), flat
    with autograd.pause(autograd.is_training()):
        point = [np.array(x) for x in _trees.leaves(chosen)]
        for degree in range(1, order + 1):
            weights = [_random_like(y, rng) for y in function(*map(_argument, point))]
            gradient = _weighted_gradient(function, weights)
            for k, g in enumerate(gradient(*map(_argument, point))):
                for _ in range(_DIRECTIONS):
                    what = f"derivative {degree} for {names[k]}"
                    _compare(function, point, k, weights, g, _random_like(point[k], rng), rtol, atol, what)
            function = gradient


def _argument(x: Any) -> Any:
    """A copy, since the function may write into it."""
    return x.copy() if x.ndim else x[()]


def _weighted_gradient(function: Callable[..., Any], weights: list[Any]) -> Callable[..., list[Any]]:
    return lambda *values: [np.asarray(g) for g in npx.vjp(function, *values)[1](weights)]


def _random_like(x: Any, rng: numpy.random.Generator) -> Any:
    parts = rng.standard_normal((2, *x.shape))
    return np.array(parts[0] + 1j * parts[1] if x.dtype.kind == "c" else parts[0], x.dtype, device=x.device)


def _terms(a: Any, b: Any) -> numpy.ndarray:
    """The terms of the real inner product, in double precision."""
    return (npx.asnumpy(a).astype(complex).conjugate() * npx.asnumpy(b)).real


def _compare(
    function: Callable[..., Any],
    point: list[Any],
    k: int,
    weights: list[Any],
    g: Any,
    direction: Any,
    rtol: float | None,
    atol: float,
    what: str,
) -> None:
    eps = max(float(numpy.finfo(x.dtype).eps) for x in [point[k], *weights])
    rtol = (1e-6 if eps < 1e-10 else 1e-2) if rtol is None else rtol

    def at(t: float) -> numpy.ndarray:
        moved = [_argument(np.asarray(x + t * direction) if j == k else x) for j, x in enumerate(point)]
        with numpy.errstate(all="ignore"):
            return numpy.concatenate([[], *(_terms(w, y).ravel() for w, y in zip(weights, function(*moved)))])

    # Rounding is allowed for as at the first step, so that a tiny step cannot excuse a wrong gradient.
    rounding = 4 * eps**0.75 * float(numpy.linalg.norm(at(0.0)))
    # Each element moves in proportion to its size, unless that would be lost in the rounding.
    size = abs(point[k])
    direction = direction * np.where(abs(g) * size > 100 * rounding, size, np.maximum(size, 1))
    terms = _terms(g, direction)
    got, estimates = terms.sum(), []
    for h in (factor * eps**0.25 for factor in _STEPS):
        estimates.append(((8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h))) / (12 * h)).sum())
        if numpy.isfinite(got) and abs(estimates[-1] - got) <= atol + rtol * numpy.linalg.norm(terms) + rounding:
            return
    raise AssertionError(
        f"check_grad: along a random direction, {what} is {got:.9g}, but finite differences give {estimates[0]:.9g}"
    )
