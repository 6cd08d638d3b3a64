import re

import numpy
import pytest

from tests.distributed import launch
from tests.manual import blocks

PROGRAMS = ("-m", "tests.distributed.programs")


@pytest.mark.parametrize("ranks", [2, 4])
def test_collectives_gradients_stores_and_mismatches(ranks):
    launch.succeed(ranks, *PROGRAMS, "all_checks", ranks)


@pytest.mark.parametrize("transport", ["nccl", "missing", "shared"])
def test_gpu_arrays(transport):
    launch.succeed(2, *PROGRAMS, "on_gpus", transport)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", "Rank 1 of 2 failed(.|\n)*Traceback(.|\n)*ZeroDivisionError: only on one rank"),
        ("exit", "rank 1: the end of the program"),
        ("return", "rank 1: the end of the program"),
    ],
    ids=["raise", "exit", "return"],
)
def test_a_rank_that_stops_ends_the_job(how, message):
    status, output = launch.run(2, *PROGRAMS, "fail", how, NPX_NUM_THREADS="3")
    assert status and re.search(message, output), output


def trained(folder, ranks, threshold=0):
    folder.mkdir(exist_ok=True)
    launch.succeed(ranks, *PROGRAMS, "train", folder, threshold, 0)
    first, *others = (dict(numpy.load(path)) for path in sorted(folder.glob("rank*.npz")))
    assert len(others) + 1 == (ranks or 1)
    assert all(numpy.array_equal(other["weights"], first["weights"]) for other in others)
    return first


def test_two_ranks_train_as_one_process(tmp_path):
    one, two = trained(tmp_path / "one", None), trained(tmp_path / "two", 2)
    numpy.testing.assert_allclose(two["weights"], one["weights"], 1e-11, 1e-13)


def test_a_killed_job_resumes_to_the_same_bits(tmp_path):
    whole = trained(tmp_path / "whole", 2, 0.05)
    status, output = launch.run(2, *PROGRAMS, "train", tmp_path, 0.05, 17)
    assert status and not list(tmp_path.glob("rank*")), output
    resumed = trained(tmp_path, 2, 0.05)
    assert list(resumed["steps"]) == list(range(11, 26))
    numpy.testing.assert_array_equal(resumed["weights"], whole["weights"])


@pytest.mark.parametrize("page", blocks.needing("mpi"))
def test_the_manual_runs_on_two_ranks(page):
    launch.succeed(2, "-c", f"from tests.manual import running; running.run_page({page!r}, 'mpi')")


def test_a_rank_that_fails_before_it_joins_ends_the_job():
    code = "import os, npx\nif os.environ['PMI_RANK'] == '1': raise KeyError('early')\nnpx.distributed.barrier()"
    status, output = launch.run(2, "-c", code)
    assert "KeyError: 'early'" in output and "Timeout" not in output
    assert status or "signal" in output
