"""`--device gpu` runs the tests that take the `device` fixture on gpu:0: CuPy's double, or a real card."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

os.environ.setdefault("NPX_CACHE_DIR", str(Path(__file__).parents[1] / "build" / "test-cache"))
pytest.register_assert_rewrite("tests.support", "tests.table.checks")

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", choices=("cpu", "gpu"), default="cpu")


def pytest_configure(config):
    from npx._core import flat
    from npx._kernels import settings

    settings.max_recycled_bytes = 0  # reused buffers would hide from the tests that count memory
    settings.eager_bytes = 0  # so that arrays just over `large` exercise deferral
    flat.calls_left = -1  # the compiled flat paths are used only where a test asks for them
    if config.getoption("--device") == "gpu":
        from tests.cuda import double

        double.install()


def pytest_collection_modifyitems(config, items):
    """On the GPU, only what is written for any device, or for the GPU alone."""
    on_gpu = config.getoption("--device") == "gpu"
    for_gpu = Path(__file__).parent / "cuda"
    kept = [
        item
        for item in items
        if "device" in item.fixturenames or (for_gpu in item.path.parents) == on_gpu
        if on_gpu or for_gpu not in item.path.parents
    ]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.fixture
def device(request):
    """The device under test, which is also the default while the test runs."""
    import npx

    with npx.Device(request.config.getoption("--device")) as chosen:
        yield chosen


@pytest.fixture
def kernels():
    """Even the smallest arrays are deferred, compiled and shared between threads."""
    from tests.support import forced_kernels

    with forced_kernels():
        yield
