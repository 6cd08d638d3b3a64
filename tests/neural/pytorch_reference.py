"""Comparing an operator's values and gradients with those of a function written in PyTorch."""

import numpy
import pytest

import npx
from npx import autograd, np
from npx.testing import check_grad
from tests.support import assert_same

torch = pytest.importorskip("torch")
F = torch.nn.functional

TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def normal(*shape, seed=0):
    return numpy.random.default_rng([seed, *shape]).standard_normal(shape)


def normals(*shapes):
    rng = numpy.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


def _listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def assert_matches(ours, theirs, arrays, dtype="float64", rtol=0.0, atol=None):
    """PyTorch works in float64 from the same rounded inputs. `atol` is a share of each array's largest value."""
    arrays = [numpy.asarray(x, dtype) for x in arrays]
    tensors = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in arrays]
    wanted = _listed(theirs(*tensors))
    heads = [numpy.asarray(g, dtype) for g in normals(*[tuple(y.shape) for y in wanted])]
    wanted += torch.autograd.grad(wanted, tensors, [torch.tensor(g, dtype=torch.float64) for g in heads])
    values, pullback = npx.vjp(lambda *args: _listed(ours(*args)), *map(np.array, arrays))
    for got, want in zip([*values, *pullback(heads)], wanted, strict=True):
        want = want.detach().numpy()
        size = abs(numpy.nan_to_num(want, posinf=0, neginf=0)).max(initial=1)
        assert_same(got, want.astype(dtype), rtol, (atol or TOLERANCES[dtype]) * size)
    for unrecorded, recorded in zip(_listed(ours(*map(np.array, arrays))), values, strict=True):
        assert_same(unrecorded, npx.asnumpy(recorded))


def assert_layer_matches(ours, theirs, arrays, dtype="float64"):
    """In training mode, and to a few roundings."""
    tolerance = (4 if dtype == "float16" else 64) * float(numpy.finfo(dtype).eps)
    with autograd.train_mode():
        assert_matches(ours, theirs, arrays, dtype, tolerance, tolerance)


def assert_second_derivatives(ours, arrays):
    def in_training(*operands):
        with autograd.train_mode():
            return ours(*operands)

    check_grad(in_training, *map(np.array, arrays), order=2)
