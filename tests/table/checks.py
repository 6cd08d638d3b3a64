"""The generic checks that each row of the table goes through."""

import warnings
from contextlib import contextmanager

import numpy
import pytest

import npx
from npx import autograd, np
from npx._core import defer
from npx._core.array import Array, read
from npx._core.memory import CPU_DTYPES
from npx._core.tape import owner_of
from npx._core.views import axis_order
from npx._kernels import settings
from npx._kernels.buffers import may_overlap
from tests.support import assert_same, forced_kernels, slope
from tests.table import real


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def copies(row, module):
    """Each side gets arrays of its own, in the inputs' memory order."""
    return [module.array(x, order="K") if type(x) is numpy.ndarray else x for x in row.inputs]


@contextmanager
def quiet(row=None, device=None):
    """Warnings are ignored, but a trip to the host must be one that the row declares."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", npx.HostFallbackWarning)
        yield
    if row is not None and device != "cpu":
        assert bool(seen) == row.falls_back, [str(warning.message) for warning in seen]


def assert_agrees(got, want, row):
    if not isinstance(want, numpy.ndarray | numpy.generic):
        if isinstance(want, int | float | complex):
            assert npx.asnumpy(got)[()] == pytest.approx(
                want, rel=1e-13 if row.rtol is None else row.rtol, abs=0, nan_ok=True
            )
        else:
            assert got == want
        return
    rtol = atol = 0
    if want.dtype.kind in "fc" and row.rtol != 0:
        rtol = row.rtol or 64 * float(numpy.finfo(want.dtype).eps)
        sizes = numpy.abs(numpy.asarray(want))
        atol = rtol * float(sizes[numpy.isfinite(sizes)].max(initial=0))
    assert_same(got, want, rtol, atol)


def check_against_numpy(row, device):
    """Values, kinds of result, memory order, aliasing, writes to the inputs, and errors."""
    theirs, ours = copies(row, numpy), copies(row, np)
    try:
        with quiet():
            wanted = row.call(numpy, *theirs)
    except Exception as error:
        assert not isinstance(error, NameError | AttributeError), "the row is broken"
        with pytest.raises(type(error)), quiet():
            [npx.asnumpy(x) for x in leaves(row.call(np, *ours))]
        return
    # Reading these only afterwards shows whether each write went through the barrier.
    before = [x.copy() if isinstance(x, Array) else x for x in ours]
    with quiet(row, device):
        result = row.call(np, *ours)
        results = leaves(result)
        npx.waitall() if device != "cpu" else None
    assert isinstance(result, list | tuple) == isinstance(wanted, list | tuple)
    for got, want in zip(results, leaves(wanted), strict=True):
        assert_agrees(got, want, row)
        if type(want) is numpy.ndarray:
            _check_array(got, want, ours, theirs, row, device)
        elif isinstance(want, numpy.generic) and device == "cpu":
            assert type(got) is type(want)
    for got, want, old, original in zip(ours, theirs, before, row.inputs):
        if isinstance(got, Array):
            assert_agrees(got, want, row)
            assert_same(old, original)


def _check_array(got, want, ours, theirs, row, device):
    assert type(got) is np.ndarray
    assert got.device == device or want.dtype.kind not in "biufc"
    if row.layout and want.size and (want.flags.c_contiguous or want.flags.f_contiguous):
        assert (got.flags.c_contiguous, got.flags.f_contiguous) == (
            want.flags.c_contiguous,
            want.flags.f_contiguous,
        )
    for mine, other in zip(ours, theirs):
        if isinstance(mine, Array) and want.size and mine.size:
            shares = numpy.may_share_memory(want, other)
            assert (owner_of(got) is owner_of(mine)) == shares, "a view in one library and a copy in the other"
            assert shares or not may_overlap(read(got), read(mine)), "shared memory without shared storage"


def check_read_only_inputs(row):
    """Whatever NumPy does not write, npx must not."""
    theirs, ours = copies(row, numpy), copies(row, np)
    for x in (*theirs, *ours):
        if isinstance(x, np.ndarray):
            x.flags.writeable = False
    with quiet():
        try:
            wanted = row.call(numpy, *theirs)
        except Exception:
            with pytest.raises((ValueError, TypeError, IndexError, ArithmeticError, RuntimeError, LookupError)):
                [npx.asnumpy(x) for x in leaves(row.call(np, *ours))]
        else:
            for got, want in zip(leaves(row.call(np, *ours)), leaves(wanted), strict=True):
                assert_agrees(got, want, row)


def raises(row):
    try:
        with quiet():
            row.call(numpy, *copies(row, numpy))
    except Exception:
        return True
    return False


def _values(row, tracked=False):
    arrays = copies(row, np)
    for k in variables(row) if tracked else ():
        arrays[k].attach_grad()
    with quiet(), autograd.record() if tracked else autograd.pause():
        results = leaves(row.call(np, *arrays))
    return [npx.asnumpy(x) for x in (*results, *arrays) if isinstance(x, Array | numpy.generic)]


def check_same_bits(row):
    """Fused or not, on one thread or several, recorded or not."""
    with forced_kernels():
        fused = _values(row)
        others = [_values(row, tracked=True)] if variables(row) else []
    with forced_kernels(fuse="never", threads=1, chunk=16_384):
        others.append(_values(row))
    for other in others:
        for got, want in zip(other, fused, strict=True):
            assert_same(got, want)


def variables(row):
    """The positions of the inputs to differentiate."""
    if row.no_gradient:
        return []
    inexact = (k for k, x in enumerate(row.inputs) if type(x) is numpy.ndarray and x.dtype.char in "dD" and x.size)
    return [k for k in inexact if k not in row.fixed]


def _loss(row, module, arrays):
    """A real, nonlinear function of every floating result and of the inputs afterwards, or None if there is none."""
    arrays = [x.copy("K") if isinstance(x, np.ndarray) else x for x in arrays]
    results = [x for x in leaves(row.call(module, *arrays)) if getattr(x, "dtype", numpy.dtype(int)).kind in "fc"]
    total = 0.0
    for k, x in enumerate([*results, *(arrays[k] for k in variables(row))]):
        x = module.where(module.isfinite(x), x, 0)
        for j, part in enumerate([x.real, x.imag] if x.dtype.kind == "c" else [x]):
            weights = module.asarray(real(*x.shape, seed=(k, j)))
            total = total + module.sum(weights * part + 0.1 * module.sin(part))
    return total


def _direction(x, seed):
    step = real(*x.shape, seed=seed)
    return step + 1j * real(*x.shape, seed=(seed, 1)) if x.dtype.kind == "c" else step


def _moved(row, steps, t):
    return [numpy.asarray(x + t * steps[k]) if k in steps else x for k, x in enumerate(row.inputs)]


def _along(gradients, steps):
    return sum(np.sum((np.conjugate(g) * np.asarray(step)).real) for g, step in zip(gradients, steps.values()))


def _nothing_of(arrays):
    """Zero, but it depends on each array: `autograd.grad` refuses a variable that it does not reach."""
    return sum(0 * np.sum(x.real) for x in arrays)


def _gradients(row, inputs, create_graph):
    arrays = [np.array(x) if type(x) is numpy.ndarray else x for x in inputs]
    chosen = [arrays[k] for k in variables(row)]
    for x in chosen:
        x.attach_grad()
    with autograd.record():
        loss = _loss(row, np, arrays) + _nothing_of(chosen)
    return chosen, autograd.grad(loss, chosen, create_graph=create_graph)


def check_gradient(row, device):
    """The first derivative against differences of NumPy's values; the second against differences of the first."""
    first, second = ({k: _direction(row.inputs[k], (k, n)) for k in variables(row)} for n in range(2))
    with quiet():
        chosen, gradients = _gradients(row, row.inputs, create_graph=True)
        for g, x in zip(gradients, chosen):
            assert (g.shape, g.dtype, g.device) == (x.shape, x.dtype, device)
        wanted = slope(lambda t: _loss(row, numpy, _moved(row, first, t)), 1e-5)
        assert _along(gradients, first).item() == pytest.approx(wanted, rel=2e-6, abs=2e-7)
        with autograd.record():
            along = _along(gradients, first) + _nothing_of(chosen)
        curvature = _along(autograd.grad(along, chosen), second).item()
        ahead, behind = (_along(_gradients(row, _moved(row, second, t), False)[1], first).item() for t in (1e-6, -1e-6))
        assert curvature == pytest.approx((ahead - behind) / 2e-6, rel=2e-5, abs=2e-6)


def check_pending_operands(row):
    """Where sizes choose between NumPy and a body, an operand that has yet to be computed changes no bit."""

    def pending(x):
        if type(x) is not np.ndarray or x.size < settings.large or x.dtype not in CPU_DTYPES:
            return x
        return defer.converted(x, x.dtype, x.shape, axis_order(x, "K"), x.device)

    with quiet():
        stored = copies(row, np)
        npx.waitall()
        results = [leaves(row.call(np, *given)) for given in (stored, list(map(pending, copies(row, np))))]
        for one, other in zip(*results, strict=True):
            if isinstance(one, np.ndarray | numpy.generic) and one.dtype.kind in "biufc":
                assert repr(npx.asnumpy(one).tolist()) == repr(npx.asnumpy(other).tolist())
