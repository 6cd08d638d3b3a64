"""Convolution and its two adjoints, as matrix products over a few patches at a time.

Each of the three is bilinear, and its gradients are the other two, so derivatives of any order follow.
Inputs are `(N, C, *window.size)`, outputs `(N, F, *window.positions)` and weights `(F, C / groups, *window.kernel)`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from npx import np
from npx._core.device import CPU
from npx._core.rules import kernel, rule
from npx._kernels.space import Shape
from npx._neural._windows import Window
from npx.np._axes import along

CPU_PATCH_ELEMENTS = 1 << 20
GPU_PATCH_ELEMENTS = 1 << 26
"""The size of one block of the patch matrix: near that of the cache on the CPU, and few launches on a GPU."""

LEAST_COLUMNS = 512
"""Each block costs a pass over the weights, so it may have this many positions however large that makes it."""

_MOST_FUSED_TAPS = 128
_SCATTER_COST = 2.5  # adding an element back reads two and writes one, where copying it reads one from cache

Block = tuple[slice, ...]


def _blocks(shape: Shape, height: int, like: Any) -> Iterator[Block]:
    """Cuts `(N, *positions)`, the columns of a patch matrix of `height` rows, evenly. No block outgrows the first."""
    elements = CPU_PATCH_ELEMENTS if like.device is CPU else GPU_PATCH_ELEMENTS
    columns = max(elements // height, LEAST_COLUMNS)
    cuts = []
    for axis, n in enumerate(shape):
        pieces = math.ceil(n / max(columns // math.prod(shape[axis + 1 :]), 1))
        step = math.ceil(n / pieces)
        cuts.append([slice(start, min(start + step, n)) for start in range(0, n, step)])
    return itertools.product(*cuts)


def _patch_blocks(x: Any, window: Window, groups: int) -> Iterator[tuple[Block, Any]]:
    """Each block with its patches, `(groups, C / groups * taps, columns)`. They all use one buffer."""
    height, buffer = x.shape[1] * window.taps, None
    for block in _blocks((len(x), *window.positions), height, x):
        source = np.moveaxis(window.part(block[1:]).patches(x[block[0]]), 0, x.ndim - 1)
        if window.is_pointwise and source.shape[x.ndim - 1] == 1:
            patches = source
        else:
            if buffer is None:
                buffer = np.empty(source.size, x.dtype, device=x.device)
            patches = buffer[: source.size].reshape(source.shape)
            patches[...] = source
        yield block, patches.reshape(groups, height // groups, -1)


def _outputs(y: Any, block: Block) -> Any:
    """A view `(F, images, *positions)`."""
    return y[(block[0], slice(None), *block[1:])].swapaxes(0, 1)


def _matrices(w: Any, groups: int) -> Any:
    return w.reshape(groups, len(w) // groups, -1)


def _is_depthwise(channels: int, filters: int, window: Window, groups: int) -> bool:
    return channels == filters == groups and window.taps <= _MOST_FUSED_TAPS


def _per_tap(w: Any) -> Any:
    """Depthwise weights as `(taps, C, 1, ...)`."""
    return w.reshape(len(w), -1).T.reshape(-1, len(w), *[1] * (w.ndim - 2))


def _but_channels(y: Any) -> Shape:
    return (0, *range(2, y.ndim))


def with_bias(y: Any, bias: Any) -> Any:
    return y if bias is None else y + along(bias, 1, y.ndim)


@kernel
def _product(xp: Any, a: Any, b: Any, *, shape: Shape) -> Any:
    """`a @ b` reshaped, as an array of its own: a rule would copy a view."""
    return xp.matmul(a, b).reshape(shape)


@rule(
    lambda g, w, window, groups: convolve_transposed(g, w, window=window, groups=groups),
    lambda g, x, window, groups: _weight_gradient(x, g, window=window, groups=groups),
    lambda g: np.sum(g, _but_channels(g)),
)
def convolve(x: Any, w: Any, bias: Any = None, *, window: Window, groups: int) -> Any:
    shape = (len(x), len(w), *window.positions)
    if not x.size or not math.prod(shape):
        return with_bias(np.zeros(shape, x.dtype, device=x.device), bias)
    if _is_depthwise(x.shape[1], len(w), window, groups):
        terms = (view * weights for view, weights in zip(window.shifted(x), _per_tap(w)))
        return with_bias(sum(terms, next(terms)), bias)
    matrices = _matrices(w, groups)
    if window.is_pointwise:
        return with_bias(_product(matrices, x.reshape(len(x), groups, w.shape[1], -1), shape=shape), bias)
    y = np.empty(shape, x.dtype, device=x.device)
    for block, patches in _patch_blocks(x, window, groups):
        target = _outputs(y, block)
        product = (matrices @ patches).reshape(target.shape)
        target[...] = product if bias is None else product + along(bias, 0, y.ndim)
    return y


def _gathers(y: Any, channels: int, window: Window, groups: int) -> bool:
    """Whether to transpose by convolving with mirrored weights, which copies them, or by adding patches back."""
    if set(window.stride) != {1}:
        return False
    filters, columns = y.shape[1], y.size // y.shape[1]
    return filters * (channels // groups + columns) < _SCATTER_COST * channels * columns


def _mirrored(w: Any, groups: int) -> Any:
    swapped = w.reshape(groups, len(w) // groups, w.shape[1], -1).swapaxes(1, 2)[..., ::-1]
    return swapped.copy().reshape(-1, len(w) // groups, *w.shape[2:])


@rule(
    lambda g, w, window, groups: convolve(g, w, window=window, groups=groups),
    lambda g, y, window, groups: _weight_gradient(g, y, window=window, groups=groups),
)
def convolve_transposed(y: Any, w: Any, *, window: Window, groups: int) -> Any:
    channels = w.shape[1] * groups
    shape = (len(y), channels, *window.size)
    if not y.size or not math.prod(shape):
        return np.zeros(shape, y.dtype, device=y.device)
    depthwise = _is_depthwise(channels, len(w), window, groups)
    if window.is_pointwise and not depthwise:
        return _product(_matrices(w, groups).mT, y.reshape(len(y), groups, len(w) // groups, -1), shape=shape)
    if _gathers(y, channels, window, groups):
        return convolve(y, _mirrored(w, groups), window=window.mirrored(), groups=groups)
    x = np.zeros(shape, y.dtype, device=y.device)
    if depthwise:
        weights = _per_tap(w)
        for tap, readers, elements in window.pairs():
            x[elements] += y[readers] * weights[tap]
        return x
    matrices = _matrices(w, groups).mT
    for block in _blocks((len(y), *window.positions), channels * window.taps, y):
        source, target = _outputs(y, block), x[block[0]].swapaxes(0, 1)
        patches = matrices @ source.reshape(groups, len(w) // groups, -1)
        patches = patches.reshape(channels, window.taps, *source.shape[1:])
        for tap, readers, elements in window.part(block[1:]).pairs():
            target[elements] += patches[:, tap][readers]
    return x


@rule(
    lambda g, y, window, groups: convolve_transposed(y, g, window=window, groups=groups),
    lambda g, x, window, groups: convolve(x, g, window=window, groups=groups),
)
def _weight_gradient(x: Any, y: Any, *, window: Window, groups: int) -> Any:
    filters = y.shape[1]
    shape = (filters, x.shape[1] // groups, *window.kernel)
    if not x.size or not y.size:
        return np.zeros(shape, x.dtype, device=x.device)
    if _is_depthwise(x.shape[1], filters, window, groups):
        return np.stack([np.sum(view * y, _but_channels(y)) for view in window.shifted(x)], 1).reshape(shape)
    terms = (
        _product(_outputs(y, block).reshape(groups, filters // groups, -1), patches.mT, shape=shape)
        for block, patches in _patch_blocks(x, window, groups)
    )
    w = next(terms)
    for term in terms:
        w += term
    return w
