"""The code behind `make test-gpu` and `make bench-gpu`. Nothing here reports a time."""

import sys
from types import SimpleNamespace

import pytest

from benchmarks import gpu as benchmark
from tools import on_gpu


@pytest.mark.usefixtures("interpreted")
def test_the_benchmark_runs_and_checks_every_case(capsys):
    assert benchmark.main(side=6, rounds=0, warm_up=0) is None
    assert capsys.readouterr().out.count(", float") == 2 * len(benchmark.WORK)


@pytest.mark.usefixtures("interpreted")
def test_the_benchmark_refuses_a_wrong_result(cupy):
    with pytest.raises(AssertionError, match="wrong"):
        benchmark.case(cupy, "wrong", lambda xp, a, b: a + (xp is benchmark.np), 2, 4, "float64")


def test_the_benchmark_says_when_there_is_no_gpu(state):
    state.driver = False
    assert "No GPU was found" in benchmark.main()


def test_the_probe_passes_where_cupy_works():
    names = {}
    exec(on_gpu.PROBE.format(modules="pytest"), names)
    assert names["x"].shape == (2, 2)


@pytest.fixture
def launch(monkeypatch):
    """Runs `on_gpu` with a made-up driver, and gives what it returned and the commands that it would have run."""

    def run(version, ready=None, gpus=1, status=0):
        def answering(number):
            return lambda pointer: setattr(pointer._obj, "value", number)

        def load(name):
            if version is None:
                raise OSError(name)
            return SimpleNamespace(
                cuInit=lambda flags: 0, cuDeviceGetCount=answering(gpus), cuDriverGetVersion=answering(version)
            )

        def record(command):
            commands.append(" ".join(command))
            return SimpleNamespace(returncode=status)

        commands = []
        with monkeypatch.context() as patch:
            patch.setattr(on_gpu.ctypes, "CDLL", load)
            patch.setattr(on_gpu, "is_ready", lambda python, purpose: python == ready)
            patch.setattr(on_gpu.subprocess, "run", record)
            return on_gpu.main("env", "test", "-m", "pytest"), commands

    return run


def test_no_gpu_or_an_old_driver_runs_nothing(launch):
    for (message, commands), cause in [
        (launch(None), "No NVIDIA GPU"),
        (launch(13000, gpus=0), "No NVIDIA GPU"),
        (launch(11080), "update the driver"),
    ]:
        assert cause in message
        assert not commands


@pytest.mark.parametrize(("version", "extra"), [(12040, "cuda12"), (13000, "cuda13"), (14000, "cuda13")])
def test_the_driver_chooses_the_extra(launch, version, extra):
    status, (_, install, run) = launch(version)
    assert (status, install.split()[-1], run) == (0, f".[{extra},test]", "env-gpu/bin/python -m pytest")
    assert "Installing failed" in launch(version, status=1)[0]


@pytest.mark.parametrize("python", ["env/bin/python", sys.executable], ids=["venv", "base"])
def test_nothing_is_installed_where_the_packages_are(launch, python):
    assert launch(12040, ready=python, status=3) == (3, [f"{python} -m pytest"])
