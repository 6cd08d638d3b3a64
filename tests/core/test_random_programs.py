"""Random programs with every threshold at zero. `NPX_TEST_PROGRAMS` sets how many each test runs."""

import os

import numpy
import pytest
from hypothesis import Phase, given, settings

import npx
from npx import np
from npx._core import barrier
from tests.core.programs import inputs, loss, programs, run
from tests.support import assert_same, forced_kernels, slope
from tests.table import real

COUNT = int(os.environ.get("NPX_TEST_PROGRAMS", 120))


def values(program, rounded, **tuning):
    with forced_kernels(**tuning):
        return [x.asnumpy() for x in run(np, program, inputs(), rounded)]


def has_numpys_bits(program):
    for got, want in zip(values(program, False), run(numpy, program, inputs(), False), strict=True):
        assert_same(got, want)


def for_all_programs(check, count=COUNT, **options):
    with forced_kernels() as ran:
        settings(max_examples=count, **options)(given(programs)(check))()
    return ran


def assert_kernels_ran(ran, device):
    assert ran["fused"] > COUNT // 2
    assert ran["threaded" if device == "cpu" else "cuda_kernel"] > 0


def test_arithmetic_has_numpys_bits(device):
    assert_kernels_ran(for_all_programs(has_numpys_bits), device)


def test_fusion_and_threads_change_no_bit(device):
    def check(program):
        fused = values(program, True)
        for got, want in zip(fused, run(numpy, program, inputs()), strict=True):
            assert_same(got, want, rtol=1e-9, atol=1e-9)
        for tuning in ({"fuse": "never"}, {"threads": 1}, {"max_steps": 3, "chunk": 7}):
            for got, want in zip(values(program, True, **tuning), fused, strict=True):
                assert got.tobytes() == want.tobytes()

    assert_kernels_ran(for_all_programs(check), device)


def gradient_matches_differences(program, large):
    start, direction = numpy.stack(inputs()), real(2, 5, 7, seed="direction")
    with forced_kernels(large=large):
        value, gradient = npx.value_and_grad(lambda x: loss(np, program, x))(np.array(start))
        assert npx.asnumpy(value) == npx.asnumpy(loss(np, program, np.array(start)))
    wanted = slope(lambda t: loss(numpy, program, start + t * direction), 1e-7)
    assert numpy.sum(gradient.asnumpy() * direction) == pytest.approx(
        wanted, rel=1e-5, abs=1e-5 * (1 + abs(value.item()))
    )


def test_gradients_match_finite_differences(device):
    assert_kernels_ran(for_all_programs(lambda program: gradient_matches_differences(program, 0)), device)


def test_gradients_of_small_and_large_arrays_mixed():
    for_all_programs(lambda program: gradient_matches_differences(program, 20))


@pytest.mark.parametrize("check", [has_numpys_bits, lambda program: gradient_matches_differences(program, 0)])
def test_these_checks_fail_without_the_barrier(check, monkeypatch):
    monkeypatch.setattr(barrier, "settle", lambda *args: None)
    with pytest.raises((AssertionError, RuntimeError)):
        for_all_programs(lambda program: check(program), phases=[Phase.generate], report_multiple_bugs=False)


@pytest.mark.parametrize("step", [("update", 18, 16, 20, 19), ("update", 6, 7, 18, 1)])
def test_a_gradient_that_reads_one_part_of_a_shadow_survives_being_added_to_another(step, device):
    gradient_matches_differences([step], 0)
