"""Every row through every generic check. Select a routine with `-k`."""

from collections import Counter

import pytest

from tests.support import forced_kernels, tuned
from tests.table import all_rows, checks


def over(rows):
    seen = Counter()
    return pytest.mark.parametrize(
        "row", [pytest.param(r, id=f"{r.name}-{seen.update([r.name]) or seen[r.name]}") for r in rows]
    )


ROWS = all_rows()
SUCCEEDING = [row for row in ROWS if not checks.raises(row)]


def skip_unless_for(row, device):
    if row.cpu_only and device != "cpu":
        pytest.skip("the dtype has no GPU form")


@over(ROWS)
def test_agrees_with_numpy(row):
    checks.check_against_numpy(row, "cpu")


@over(ROWS)
def test_agrees_with_numpy_without_the_shortcut(row, device):
    skip_unless_for(row, device)
    with forced_kernels():
        checks.check_against_numpy(row, device)


@over(SUCCEEDING)
def test_read_only_inputs(row):
    with forced_kernels():
        checks.check_read_only_inputs(row)


@over(SUCCEEDING)
def test_bits_do_not_depend_on_fusion_threads_or_recording(row):
    checks.check_same_bits(row)


@over(SUCCEEDING)
def test_sizes_between_the_thresholds(row):
    with tuned(large=4, eager_bytes=32):
        checks.check_against_numpy(row, "cpu")
        checks.check_pending_operands(row)


@over([row for row in SUCCEEDING if checks.variables(row)])
def test_first_and_second_derivatives(row, device):
    skip_unless_for(row, device)
    checks.check_gradient(row, device)


@pytest.mark.parametrize("name", ["add", "exp", "sum", "where", "concatenate"])
def test_the_table_reaches_the_kernels(name, device):
    with forced_kernels() as ran:
        checks.check_against_numpy(next(row for row in ROWS if row.name == name), device)
    assert ran["kernel" if device == "cpu" else "cuda_kernel"]
