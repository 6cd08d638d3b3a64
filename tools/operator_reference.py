"""Write docs/operators.md from the operators' signatures and docstrings: `python -m tools.operator_reference`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import npx
import npx.image
from tools import reference

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
PACKAGE = "npx._neural._"

# The files of npx/_neural whose public functions each section lists.
SECTIONS = {
    "Activations": "activations",
    "Elementwise": "elementwise",
    "Softmax and losses": "softmax cross_entropy ctc",
    "Dense layers and dropout": "dense dropout",
    "Convolution and pooling": "convolution pooling correlation",
    "Resampling": "resizing sampling",
    "Normalisation": "channel_norms row_norms",
    "Recurrent layers and sequences": "recurrent sequences",
    "Attention": "attention interleaved_attention window_attention",
    "Indexing": "indexing ranking",
    "Shapes": "reshaping",
    "Boxes": "boxes multibox proposals",
    "Regions": "regions",
    "Densities": "densities hawkes",
    "Other formulas": "formulas",
    "Control flow": "control_flow",
    "Images": "image_geometry image_colour",
    "Switches": "switches",
}

INTRODUCTION = """\
<!-- Written by tools/operator_reference.py from the docstrings. Change those, then run it. -->

# Operators

The neural-network operators are functions in `npx`, with the names and defaults of MXNet 2.0.
[Coming from MXNet](mxnet.md) lists the defaults that differ from PyTorch's, and the names of MXNet 1.x.

- They take `npx` arrays, NumPy arrays and lists, run on the device of their operands, and are differentiable.
- `N` is the batch, `C` channels, `T` time steps, and `H` and `W` height and width. Images are channels-first, except
  in `npx.image`, and sequences are time-first.
- A floating result has the dtype of the first array. float16 accumulates in float32, and where an operator needs
  floats, integers become float64. Several results come back as a list.
- Indices, labels and lengths may be integer or floating arrays, whose values are truncated. They get no gradient.
- Training or prediction mode comes from [`autograd`](autograd.md), never from an argument.
- Only `batch_norm` and `sync_batch_norm` write to an argument.
- `workspace`, `cudnn_tune`, `cudnn_off` and whatever `**tuning` takes are MXNet's tuning keywords, and have no effect.
- A wrong shape, dtype, index or option raises an error that names the operator, the argument and what was expected.
  On a GPU, checking the values of indices waits for the device, as do suppression, matching and pooling over regions.
"""

Operator = Callable[..., Any]


def _home(function: Operator) -> str:
    """The module that defines it. Its `__module__` is the public one."""
    return str(inspect.unwrap(function).__globals__["__name__"])


def operators() -> dict[str, Operator]:
    """By their public names."""
    return {
        f"{module.__name__}.{name}": value
        for module in (npx, npx.image)
        for name in sorted({*dir(module), *module.__all__})
        if inspect.isfunction(value := getattr(module, name)) and _home(value).startswith(PACKAGE)
    }


def entry(name: str, function: Operator) -> str:
    return reference.entry(3, name.removeprefix("npx."), function, reference.signature(name, function))


def link(name: str) -> str:
    heading = name.removeprefix("npx.")
    return f"[`{heading}`](#{heading.replace('.', '')})"


def page() -> str:
    left = operators()
    contents, body = ["| Section | Operators |", "|---|---|"], []
    for title, files in SECTIONS.items():
        names = [name for name, function in left.items() if _home(function).removeprefix(PACKAGE) in files.split()]
        contents.append(f"| {title} | {' '.join(map(link, names))} |")
        body.append(f"## {title}\n")
        if title == "Images":
            body.append(f"{inspect.getdoc(npx.image)}\n")
        body += [entry(name, left.pop(name)) for name in names]
    if left:
        raise SystemExit(f"no section lists {', '.join(left)}; add the file to SECTIONS")
    return "\n".join([INTRODUCTION, *contents, "", *body])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
