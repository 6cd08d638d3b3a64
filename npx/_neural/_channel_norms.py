"""Normalisation with a weight for each channel: over the batch, over groups of channels, or over each one.

Each takes `_moments` of the data, works on those few numbers, and applies them with `_rescaled`. The two
gradients of the data are pending when the tape adds them, so one kernel writes their sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from npx import np
from npx._core import faults
from npx._core.elementwise import chain
from npx._core.rules import rule
from npx._neural._checks import Checks
from npx._neural._precision import accumulator, narrowed, widened
from npx._neural._row_norms import Axes, row_size
from npx.autograd import is_training, pause
from npx.np._axes import along

sum_over_ranks: Callable[[Any], Any] | None = None
"""The hook of `sync_batch_norm`, set while this process is one of several.

It gives every rank the sum of all ranks' float64 arrays, and its backward pass does the same to their gradients.
"""


class _LeftOut(int):
    """A default of True that can be told from a True that was passed."""

    def __repr__(self) -> str:
        return "True"


_LEFT_OUT = _LeftOut(1)


def _moments_backward(g: Any, x: Any, out: Any, axes: Axes) -> Any:
    of_mean, of_variance = (0.0 if part is None else part / row_size(x.shape, axes) for part in g)
    return of_mean + chain(2 * of_variance, x - out[0])


@rule(_moments_backward)
def _moments(x: Any, *, axes: Axes) -> Any:
    """The mean and the biased variance, with `axes` kept."""
    size = row_size(x.shape, axes)
    mean = np.sum(x, axes, keepdims=True) / size
    return mean, np.sum(np.square(x - mean), axes, keepdims=True) / size


def _rescaled_backward(g: Any, x: Any, mean: Any, scale: Any, axes: Axes, needs: Any) -> Any:
    total = np.sum(g, axes, keepdims=True) if needs[1] or needs[3] else None
    return (
        chain(g, scale) if needs[0] else None,
        -chain(total, scale) if needs[1] else None,
        np.sum(chain(g, x - mean), axes, keepdims=True) if needs[2] else None,
        total,
    )


@rule(joint=_rescaled_backward)
def _rescaled(x: Any, mean: Any, scale: Any, beta: Any, *, axes: Axes) -> Any:
    """All but `x` are constant along `axes`."""
    return (x - mean) * scale + beta


def _pooled(mean: Any, variance: Any, count: int, total: Callable[[Any], Any]) -> tuple[Any, Any]:
    """The moments of all ranks' data, from those of this rank's `count` values. No large squares are subtracted."""
    own = mean.astype(float)
    sums, counts = total(np.stack([own * count, np.full_like(own, count)]))
    counts = np.maximum(counts.detach(), 1)
    centre = sums / counts
    spread = total((variance + np.square(own - centre)) * count) / counts
    return narrowed(centre, mean.dtype), narrowed(spread, mean.dtype)


def _per_channel(check: Checks, value: Any, argument: str, x: Any, axis: int) -> Any:
    vector = check.floating(value, argument, dtype=accumulator(x.dtype))
    check.shape(vector, argument, (x.shape[axis],), f"one for each entry of axis {axis} of shape {x.shape}")
    return along(vector, axis, x.ndim)


def _fixed(check: Checks, gamma: Any, fix_gamma: Any) -> Any:
    """Ones, through which `gamma` gets a gradient of 0."""
    if fix_gamma is _LEFT_OUT and np.any(gamma != 1):
        message = "gamma is not all ones, but fix_gamma defaults to True and ignores it; pass fix_gamma=False to use it"
        faults.warn(f"{check.name}: {message}, or fix_gamma=True", UserWarning)
    return np.where(np.zeros_like(gamma, bool), gamma, 1)


def _over_batch(
    check: Checks,
    given: Any,
    gamma: Any,
    beta: Any,
    running: dict[str, Any],
    *,
    eps: float,
    momentum: float,
    fix_gamma: Any,
    use_global_stats: bool,
    output_mean_var: bool,
    axis: int,
    total: Callable[[Any], Any] | None,
) -> Any:
    axis, x = check.axis(axis, given.ndim), widened(given)
    axes = tuple(k for k in range(x.ndim) if k != axis)
    eps, momentum = check.number(eps, "eps", 0), check.number(momentum, "momentum", 0, 1)
    gamma, beta = _per_channel(check, gamma, "gamma", x, axis), _per_channel(check, beta, "beta", x, axis)
    if fix_gamma:
        gamma = _fixed(check, gamma, fix_gamma)
    if is_training() and not use_global_stats:
        targets = [check.target(value, name, shape=(x.shape[axis],)) for name, value in running.items()]
        mean, variance = _moments(x, axes=axes)
        if total is not None:
            mean, variance = _pooled(mean, variance, math.prod(x.shape[k] for k in axes), total)
        if x.size or total is not None:
            with pause():
                for target, batch in zip(targets, (mean, variance)):
                    target[...] = momentum * widened(target) + (1 - momentum) * batch.ravel()
    else:
        mean, variance = (_per_channel(check, value, name, x, axis).detach() for name, value in running.items())
    scale = 1 / np.sqrt(variance + eps)
    y = narrowed(_rescaled(x, mean, scale * gamma, beta, axes=axes), given.dtype)
    return [y, narrowed(mean.ravel(), y.dtype), narrowed(scale.ravel(), y.dtype)] if output_mean_var else y


def batch_norm(
    x: Any,
    gamma: Any,
    beta: Any,
    running_mean: Any,
    running_var: Any,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: Any = _LEFT_OUT,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    **tuning: Any,
) -> Any:
    """`(x - mean) / sqrt(var + eps) * gamma + beta`, with one of each for every entry of `axis`.

    In training mode (see `autograd.record`) the mean and the biased variance are the batch's, over all other axes,
    and each running array becomes `momentum * running + (1 - momentum) * batch`, in place. So `momentum` is the
    complement of PyTorch's. Otherwise, or with `use_global_stats`, the running arrays are used, as constants.

    `fix_gamma=True` treats `gamma` as 1 and gives it a gradient of 0; left at that default, it warns of a `gamma`
    that is not all ones. `output_mean_var` gives a list of the result, the mean and `1 / sqrt(var + eps)`.
    """
    check = Checks("batch_norm", x, gamma, beta, running_mean, running_var)
    check.tuning(tuning)
    return _over_batch(
        check,
        check.floating(x, "x"),
        gamma,
        beta,
        {"running_mean": running_mean, "running_var": running_var},
        eps=eps,
        momentum=momentum,
        fix_gamma=fix_gamma,
        use_global_stats=use_global_stats,
        output_mean_var=output_mean_var,
        axis=axis,
        total=None,
    )


def sync_batch_norm(
    data: Any,
    gamma: Any,
    beta: Any,
    moving_mean: Any,
    moving_var: Any,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: Any = _LEFT_OUT,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    ndev: int = 1,
    key: str | None = None,
) -> Any:
    """`batch_norm` over axis 1, with the batch statistics pooled over all ranks of `npx.distributed`.

    In one process it is `batch_norm`, and training there refuses an `ndev` above 1. Every rank must make the same
    calls in the same order, so `key` is not needed. The ranks' batches may differ in size.
    """
    check = Checks("sync_batch_norm", data, gamma, beta, moving_mean, moving_var)
    if check.integer(ndev, "ndev", 1) > 1 and sum_over_ranks is None and is_training() and not use_global_stats:
        raise check.error("ndev", f"is {ndev}", "1 in a single process; run a rank for each with npx.distributed")
    return _over_batch(
        check,
        check.floating(data, "data"),
        gamma,
        beta,
        {"moving_mean": moving_mean, "moving_var": moving_var},
        eps=eps,
        momentum=momentum,
        fix_gamma=fix_gamma,
        use_global_stats=use_global_stats,
        output_mean_var=output_mean_var,
        axis=1,
        total=sum_over_ranks,
    )


def _over_groups(check: Checks, data: Any, gamma: Any, beta: Any, groups: int | None, eps: float) -> list[Any]:
    """The result, and each group's mean and deviation. With None, each channel is a group."""
    given = check.floating(data, "data")
    check.at_least(given, "data", 2)
    x, axes, (batch, channels) = widened(given), tuple(range(2, given.ndim)), given.shape[:2]
    if groups is not None and channels % groups:
        raise check.error("num_groups", f"is {groups}", f"a divisor of the {channels} channels")
    gamma, beta = _per_channel(check, gamma, "gamma", x, 1), _per_channel(check, beta, "beta", x, 1)
    eps = check.number(eps, "eps", 0)
    grouped = (batch, channels, 1) if groups is None else (batch, groups, channels // groups)
    means, variances = _moments(x, axes=axes)
    # A group's variance is the mean of its channels' variances, plus the variance of their means.
    mean, between = _moments(means.reshape(grouped), axes=(2,))
    deviation = np.sqrt(_moments(variances.reshape(grouped), axes=(2,))[0] + between + eps)
    centre, scale = (np.broadcast_to(each, grouped).reshape(means.shape) for each in (mean, 1 / deviation))
    y = _rescaled(x, centre, scale * gamma, beta, axes=axes)
    return [narrowed(each, given.dtype) for each in (y, mean[..., 0], deviation[..., 0])]


def group_norm(
    data: Any, gamma: Any, beta: Any, num_groups: int = 1, eps: float = 1e-3, output_mean_var: bool = False
) -> Any:
    """Normalises each sample of `data`, `(N, C, ...)`, over each of `num_groups` groups of consecutive channels.

    `gamma` and `beta` are `(C,)`, and the variance is the biased one. `output_mean_var` gives a list of the result,
    the mean and `sqrt(var + eps)`, the last two `(N, num_groups)`.
    """
    check = Checks("group_norm", data, gamma, beta)
    results = _over_groups(check, data, gamma, beta, check.integer(num_groups, "num_groups", 1), eps)
    return results if output_mean_var else results[0]


def instance_norm(data: Any, gamma: Any, beta: Any, eps: float = 1e-3) -> Any:
    """Normalises each channel of each sample of `data`, `(N, C, ...)`, on its own. `gamma` and `beta` are `(C,)`."""
    return _over_groups(Checks("instance_norm", data, gamma, beta), data, gamma, beta, None, eps)[0]
