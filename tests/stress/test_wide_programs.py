"""A few of the programs of `make stress`."""

import pytest

from npx import np
from tests.stress import modes, wide_programs


@pytest.mark.parametrize("seed", range(len(modes.MODES)))
def test_a_program_agrees_with_numpy(seed):
    modes.run(seed)


def test_many_small_programs_agree_with_numpy():
    with modes.native_twins():
        for seed in range(60):
            wide_programs.check(seed, 30)


def test_a_wrong_operator_is_noticed(monkeypatch):
    monkeypatch.setattr(np.ndarray, "__sub__", lambda x, y: x + y)
    with pytest.raises(AssertionError):
        for seed in range(60):
            wide_programs.check(seed, 30)
