"""Einstein summation: reading its subscripts, and giving the result NumPy's type and layout."""

from __future__ import annotations

import math
import operator
import string
from functools import lru_cache
from typing import Any, NamedTuple

import numpy

from npx import np
from npx._core.arguments import Out, as_array
from npx._core.array import Array, ndarray
from npx._core.device import default
from npx._core.routine import ONE_PASS, Declaration, by_hand, composite, forwarded
from npx._core.views import viewed
from npx._kernels import settings
from npx._kernels.space import Shape, memory_order
from npx.np._contraction import LABELS, Path, Term, contracted

einsum_path = forwarded(numpy.einsum_path, gpu="layout", constant="reads no element")

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_MAX_REHEARSED = 14
"""Up to this many labels, NumPy shows its result's layout on operands with lengths of 2."""
_MUCH_WORK = 8
"""In units of `settings.large` multiplications: from here on, BLAS beats NumPy's loop even on small operands."""


class _Equation(NamedTuple):
    given: tuple[Term, ...]
    """Labels as they were written, but an axis that is broadcast has one of its own."""
    terms: tuple[Term, ...]
    """Those of the diagonals that repeated labels ask for."""
    output: Term
    lengths: tuple[int, ...]


def _spelled(sublist: Any) -> str:
    labels = [label if label is ... else operator.index(label) for label in sublist]
    if any(label is not ... and not 0 <= label < len(_LETTERS) for label in labels):
        raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
    return "".join("..." if label is ... else _LETTERS[label] for label in labels)


def _subscripts_and_operands(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    if arguments and isinstance(arguments[0], str | bytes):
        text = arguments[0].encode("ascii") if isinstance(arguments[0], str) else arguments[0]
        return text.partition(b"\0")[0].decode(), arguments[1:]  # NumPy reads it as a C string
    if len(arguments) < 2:
        raise ValueError("must provide at least an operand and a subscripts list to einsum")
    subscripts = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2:
        return f"{subscripts}->{_spelled(arguments[-1])}", arguments[:-1:2]
    return subscripts, arguments[::2]


def _labels(text: str, ndim: int) -> list[Any]:
    """The axes of an ellipsis are numbered from the right, as they broadcast."""
    before, _, after = text.partition("...")
    return [*before, *range(len(before) + len(after) - ndim, 0), *after]


@lru_cache(maxsize=512)
def _equation(subscripts: str, shapes: tuple[Shape, ...]) -> _Equation:
    ndim = numpy.einsum(subscripts, *[numpy.zeros((1,) * len(shape)) for shape in shapes]).ndim  # checks the syntax
    inputs, arrow, written = subscripts.replace(" ", "").partition("->")
    if not arrow:
        written = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    terms = [_labels(text, len(shape)) for text, shape in zip(inputs.split(","), shapes)]
    lengths: dict[Any, int] = {}
    for k, (term, shape) in enumerate(zip(terms, shapes)):
        for label, n in zip(term, shape):
            if n != (first := shape[term.index(label)]):
                raise ValueError(
                    f"dimensions in operand {k} for collapsing index '{label}' don't match ({first} != {n})"
                )
            if lengths.get(label, 1) == 1:
                lengths[label] = n
            elif n not in (1, lengths[label]):
                raise ValueError(f"operands could not be broadcast together: '{subscripts}' with shapes {shapes}")
    for k, (term, shape) in enumerate(zip(terms, shapes)):
        term[:] = [label if n == lengths[label] else (k, label) for label, n in zip(term, shape)]
        lengths.update(zip(term, shape))
    number = {label: k for k, label in enumerate(lengths)}.__getitem__
    given = tuple(tuple(map(number, term)) for term in terms)
    distinct = tuple(tuple(dict.fromkeys(term)) for term in given)
    return _Equation(given, distinct, tuple(map(number, _labels(written, ndim))), tuple(lengths.values()))


def _miniature(shape: Shape, strides: Shape, dtype: numpy.dtype, longest: int) -> numpy.ndarray:
    """Zeros with the same order of axes in memory, and the same ones broadcast."""
    order = memory_order(strides)
    small = [min(n, longest) for n in shape]
    dense = numpy.zeros([small[k] if strides[k] else min(small[k], 1) for k in order], dtype)
    return numpy.broadcast_to(dense.transpose([order.index(k) for k in range(len(shape))]), small)


@lru_cache(maxsize=512)
def _outcome(subscripts: str, layouts: tuple[Any, ...], longest: int, **options: Any) -> tuple[Any, bool, Shape]:
    """The dtype of NumPy's result, whether it is a view, and its axes from the outermost. Or NumPy's error."""
    models = [_miniature(shape, strides, dtype, longest) for shape, strides, dtype in layouts]
    made = numpy.einsum(subscripts, *models, **options)
    return made.dtype, bool(made.ndim) and not made.flags.writeable, memory_order(made.strides)


def _path(optimize: Any, subscripts: str, operands: list[Any]) -> Path | None:
    """The order that the caller has fixed, if any. Every kind of search is left to `contracted`."""
    if isinstance(optimize, bool) or optimize is None:
        return None
    found = einsum_path(subscripts, *operands, optimize=optimize)[0]
    return tuple(map(tuple, found[1:])) if optimize[0] == "einsum_path" else None


def _rearranged(x: Any, given: Term, wanted: Term) -> Any:
    """The view with these labels."""
    return viewed(x, lambda model: numpy.einsum(model, given, wanted))


def _body(*arguments: Any, out: Out = None, optimize: Any = False, **options: Any) -> Any:
    subscripts, given = _subscripts_and_operands(arguments)
    operands = [as_array(x, default.get()[0], "einsum") for x in given]
    equation = _equation(subscripts, tuple([x.shape for x in operands]))
    rehearsed = len(equation.lengths) <= _MAX_REHEARSED
    layouts = tuple([(x.shape, x.strides, x.dtype) for x in operands])
    options = {**options, "dtype": None if options.get("dtype") is None else numpy.dtype(options["dtype"])}
    dtype, is_view, order = _outcome(subscripts, layouts, 1 + rehearsed, **options)
    if dtype.kind not in "biufc" or len(equation.lengths) > LABELS:
        return NotImplemented
    path = _path(optimize, subscripts, operands)
    if is_view:
        return _rearranged(operands[0], equation.given[0], equation.output)
    operands = [
        (x if written == term else _rearranged(x, written, term)).astype(dtype, copy=False)
        for x, written, term in zip(operands, equation.given, equation.terms)
    ]
    # The result is made with its axes in the order that they have in memory.
    value = contracted(*operands, terms=equation.terms, output=tuple(equation.output[k] for k in order), path=path)
    if value.ndim < 2:
        return value
    value = np.ascontiguousarray(value)
    return value if list(order) == sorted(order) else value.transpose([order.index(k) for k in range(value.ndim)])


_by_size = composite(numpy.einsum, reach=ONE_PASS, exact=False)(_body)
_by_work = Declaration(numpy.einsum, _body, "composite", shortcut=False)


def _is_much_work(arguments: tuple[Any, ...]) -> bool:
    """Operands too small to leave NumPy by their size may still have very many products."""
    limit = _MUCH_WORK * settings.large
    if math.prod([x._content.size for x in arguments if type(x) is ndarray]) < limit:
        return False
    subscripts, operands = _subscripts_and_operands(arguments)
    if not all(isinstance(x, Array) for x in operands):
        return False
    work = math.prod(_equation(subscripts, tuple([x.shape for x in operands])).lengths)
    return work >= limit and (not limit or work > 2 * max(x.size for x in operands))


@by_hand(numpy.einsum, "primitive", falls_back=f"more than {LABELS} distinct axes")
def einsum(*operands: Any, **options: Any) -> Any:
    return _by_work(operands, options) if _is_much_work(operands) else _by_size(*operands, **options)
