"""Convolution and transposed convolution."""

from __future__ import annotations

from typing import Any

from npx._kernels.space import Shape
from npx._neural._checks import Checks
from npx._neural._patch_products import convolve, convolve_transposed, with_bias
from npx._neural._precision import widened
from npx._neural._windows import Window, channels_first, is_channels_last, is_unset, laid_out, per_axis, sliding


def operands(
    check: Checks, data: Any, weight: Any, kernel: Any, num_group: Any, layout: Any, ranks: Shape = (3, 4, 5)
) -> tuple[Any, Any, int, bool]:
    """The data and weight with channels first, the number of groups, and whether channels came last."""
    x = check.floating(data, "data", ndim=ranks)
    w = check.floating(weight, "weight", ndim=x.ndim, dtype=x.dtype)
    last = is_channels_last(check, layout, x.ndim)
    groups = check.integer(num_group, "num_group", 1)
    given = f"has shape {w.shape}"
    x, w = channels_first(x, last), channels_first(w, last)
    if not all(w.shape[2:]):
        raise check.error("weight", given, "a kernel of at least 1 along each axis")
    if not is_unset(kernel):
        check.agrees(check.integers(kernel, "kernel", x.ndim - 2), "kernel", w.shape[2:], "the shape of weight")
    if x.shape[1] % groups or len(w) % groups:
        expected = f"a divisor of both the {x.shape[1]} channels of data and the {len(w)} rows of weight"
        raise check.error("num_group", f"is {groups}", expected)
    return x, w, groups, last


def check_filters(check: Checks, x: Any, w: Any, groups: int, num_filter: Any) -> None:
    if w.shape[1] * groups != x.shape[1]:
        expected = f"{x.shape[1] // groups}, since data has {x.shape[1]} and num_group is {groups}"
        raise check.error("weight", f"has {w.shape[1]} input channels", expected)
    check.agrees(num_filter, "num_filter", len(w), "the shape of weight")


def convolution(
    data: Any,
    weight: Any,
    bias: Any = None,
    kernel: Any = None,
    stride: Any = None,
    dilate: Any = None,
    pad: Any = None,
    num_filter: int | None = None,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool | None = None,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: str | None = None,
    **tuning: Any,
) -> Any:
    """Cross-correlation of `data`, `(N, C, *size)`, in 1, 2 or 3 dimensions, plus `bias`.

    `weight` is `(num_filter, C / num_group, *kernel)`. `stride`, `dilate` and `pad` (zeros on both sides) are one
    integer or one for each axis, by default 1, 1 and 0. Each axis of the result has size
    `(size + 2*pad - dilate*(kernel - 1) - 1) // stride + 1`.

    A `layout` of `"NWC"`, `"NHWC"` or `"NDHWC"` puts channels last in `data`, `weight` and the result.
    `kernel`, `num_filter` and `no_bias` are checked if given. `workspace` and the cuDNN keywords have no effect.
    """
    check = Checks("convolution", data, weight, bias)
    check.tuning(tuning)
    x, w, groups, last = operands(check, data, weight, kernel, num_group, layout)
    check_filters(check, x, w, groups, num_filter)
    bias = check.bias(bias, no_bias, len(w), x.dtype)
    window = sliding(check, x.shape[2:], w.shape[2:], stride, dilate, pad)
    return laid_out(convolve(widened(x), widened(w), widened(bias), window=window, groups=groups), last, x.dtype)


def _transposed_window(
    check: Checks, positions: Shape, kernel: Shape, stride: Any, dilate: Any, pad: Any, adj: Any, target_shape: Any
) -> Window:
    """The window of the convolution that a deconvolution transposes."""
    rank = len(positions)
    stride, dilate = per_axis(check, stride, "stride", rank, 1), per_axis(check, dilate, "dilate", rank, 1)
    pad, adj = per_axis(check, pad, "pad", rank, 0), per_axis(check, adj, "adj", rank, 0)
    full = tuple(s * (n - 1) + d * (k - 1) + 1 for n, k, s, d in zip(positions, kernel, stride, dilate))
    size = per_axis(check, target_shape, "target_shape", rank, 0)
    if any(size):  # MXNet writes "no target" as zeros too
        if not all(0 < n <= most for n, most in zip(size, full)):
            raise check.error("target_shape", f"is {size}", f"sizes from 1 to {full}")
        return Window(size, positions, kernel, stride, dilate, tuple((a - b + 1) // 2 for a, b in zip(full, size)))
    if any(a >= max(s, d) for a, s, d in zip(adj, stride, dilate)):
        raise check.error("adj", f"is {adj}", f"less than the stride {stride} or the dilation {dilate}")
    size = tuple(n - 2 * p + a for n, p, a in zip(full, pad, adj))
    if min(size) < 1:
        raise check.error("pad", f"is {pad}", f"one that leaves something of the full result, of size {full}")
    return Window(size, positions, kernel, stride, dilate, pad)


def deconvolution(
    data: Any,
    weight: Any,
    bias: Any = None,
    kernel: Any = None,
    stride: Any = None,
    dilate: Any = None,
    pad: Any = None,
    adj: Any = None,
    target_shape: Any = None,
    num_filter: int | None = None,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool | None = None,
    cudnn_tune: str | None = None,
    cudnn_off: bool = False,
    layout: str | None = None,
    **tuning: Any,
) -> Any:
    """Transposed convolution of `data`, `(N, C, *size)`, in 1, 2 or 3 dimensions, plus `bias`.

    `weight` is `(C, num_filter / num_group, *kernel)`. With `full = stride*(size - 1) + dilate*(kernel - 1) + 1`,
    each axis of the result has size `full - 2*pad + adj`; `adj` is PyTorch's `output_padding`. `target_shape` gives
    those sizes instead, and overrides both: `pad` becomes `(full - target + 1) // 2`.

    The other arguments are as for `convolution`.
    """
    check = Checks("deconvolution", data, weight, bias)
    check.tuning(tuning)
    x, w, groups, last = operands(check, data, weight, kernel, num_group, layout)
    if len(w) != x.shape[1]:
        raise check.error("weight", f"has {len(w)} rows", f"{x.shape[1]}, one for each channel of data")
    filters = w.shape[1] * groups
    check.agrees(num_filter, "num_filter", filters, "the shape of weight and num_group")
    bias = check.bias(bias, no_bias, filters, x.dtype)
    window = _transposed_window(check, x.shape[2:], w.shape[2:], stride, dilate, pad, adj, target_shape)
    y = convolve_transposed(widened(x), widened(w), window=window, groups=groups)
    return laid_out(with_bias(y, widened(bias)), last, x.dtype)
