"""An interpreter whose layouts and reference counts are not known takes the plain paths."""

import runpy
import sys
from types import SimpleNamespace

import pytest

from npx._kernels import interpreter
from tests.kernels.support import finish, start_python

PROGRAM = """
import runpy, sys
from types import SimpleNamespace
sys.modules["npx._kernels.interpreter"] = SimpleNamespace(IS_KNOWN=False, COUNTS_REFERENCES=False)
from npx import np
from npx._core import temporaries
from npx._core.compiled import install
from npx._kernels import recycling
job = runpy.run_path("tests/install/main_job.py")
for name in ("fused_chains", "gradient", "native_small_arrays"):
    job[name]()
alone = temporaries.is_alone([np.ones(3)])
print(install.installed, temporaries.ARGUMENT, alone, len(recycling._made))
"""


@pytest.mark.parametrize(
    "differing",
    [
        {"version_info": (3, 14, 0)},
        {"version": "3.13.0 experimental free-threading build (main, Oct  7 2024) [GCC 12.2.0]"},
        {"implementation": SimpleNamespace(name="pypy")},
    ],
)
def test_is_not_known(differing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "sys", SimpleNamespace(**vars(sys) | differing))
        found = runpy.run_path(interpreter.__file__)
    assert (found["IS_KNOWN"], found["COUNTS_REFERENCES"]) == (False, "version_info" in differing)


def test_gives_the_same_answers_without_the_shortcuts():
    assert finish(start_python("-c", PROGRAM)).split() == ["False", "-1", "False", "0"]
