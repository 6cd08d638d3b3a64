import numpy
import pytest

from tests.manual import blocks, running
from tests.support import assert_same


@pytest.mark.parametrize("page", blocks.needing("gpu"))
def test_the_page_runs_on_the_gpu(page):
    names = running.run_page(page, "gpu")
    if page == "docs/gpu.md":
        x = numpy.linspace(0, 1, 1000)
        assert_same(names["y"], 1 + 2 * x, 1e-15)
        assert_same(names["slope"][1:], x[1:] - numpy.log(x[1:]) - 1, 1e-13, 1e-14)
