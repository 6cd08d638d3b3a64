"""Real worker processes, on the loopback address."""

import os
import signal

import dask
import dask.array as da
import numpy
import pytest
from distributed import Client, LocalCluster, wait

from npx import np
from npx._kernels import settings
from tests.distributed import dask_cases
from tests.manual import blocks, running

WORKERS, LIMIT = 2, 600_000_000
CHUNK = 2_000_000
CHUNKS = 4 * WORKERS * LIMIT // (8 * CHUNK)
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
# On a loaded machine, a slow process must not be taken for a dead one.
PATIENT = {"distributed.comm.timeouts.connect": "120s", "distributed.comm.timeouts.tcp": "120s"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        dask.config.set({**PATIENT, "temporary-directory": str(tmp_path_factory.mktemp("workers"))}),
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, memory_limit=LIMIT, **LOCAL) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("name", ["elementwise", "sum", "std", "matmul", "overlap", "svd", "layout"])
def test_results_equal_numpys_and_keep_npx_chunks(client, name):
    dask_cases.check(name)


def test_gradient_over_chunks(client):
    dask_cases.check_gradient()


def test_workers_leave_the_pool_idle(client):
    wanted = int(os.environ.get("NPX_NUM_THREADS") or 1)
    assert set(client.run(lambda: __import__("npx")._kernels.settings.threads).values()) == {wanted}


@pytest.mark.parametrize("page", blocks.needing("dask"))
def test_the_manual_runs(client, page):
    names = running.run_page(page, "dask")
    if page == "docs/distributed.md":
        assert type(names["s"]) is np.ndarray
        numpy.testing.assert_allclose(names["w"].asnumpy(), numpy.arange(20), atol=0.05)


def counting(chunks):
    """0, 1, 2, ..., as pending chunks."""
    with dask.config.set({"array.backend": "npx"}):
        return da.arange(chunks * CHUNK, chunks=CHUNK) * 1


def _total(chunks):
    return chunks * CHUNK * (chunks * CHUNK - 1) // 2


def test_chunks_spill_and_come_back(client):
    chunks = CHUNKS // 4
    held = counting(chunks).persist()
    wait(held)
    assert sum(client.run(lambda dask_worker: len(dask_worker.data.slow)).values()) > 0
    assert held.sum().compute() == _total(chunks)
    assert type(held.blocks[0].compute()) is np.ndarray


def test_a_reduction_over_four_times_the_memory(client):
    assert counting(CHUNKS).sum().compute() == _total(CHUNKS)


def test_a_reduction_survives_a_killed_worker(client, tmp_path):
    def kill_once(chunk, block_id=None):
        if block_id == (CHUNKS // 2,) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    client.wait_for_workers(WORKERS)
    before, x = client.run(os.getpid).values(), counting(CHUNKS)
    assert x.map_blocks(kill_once, meta=x._meta).sum().compute() == _total(CHUNKS)
    assert int((tmp_path / "killed").read_text()) in before


def test_workers_in_this_process_give_the_threads_back(monkeypatch):
    monkeypatch.delenv("NPX_NUM_THREADS", raising=False)
    monkeypatch.setattr(settings, "threads", 4)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", **LOCAL) as cluster, Client(cluster) as client:
        client.submit(np.ones, 3).result()
        assert settings.threads == 1
    assert settings.threads == 4
