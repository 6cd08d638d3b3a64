"""A save that runs out of room raises, and leaves the old file whole."""

import os
import signal
from contextlib import contextmanager

import numpy
import pytest

import npx
from npx import np, optimizer

resource = pytest.importorskip("resource")


def save_optimizer(path, x):
    adam = optimizer.Adam({"w": x})
    adam.save(path, {"w": x})


WRITERS = {
    "np.npy": np.save,
    "np.npz": np.savez,
    "compressed.npz": np.savez_compressed,
    "np.txt": np.savetxt,
    "raw.bin": lambda path, x: x.tofile(path),
    "separated.txt": lambda path, x: x.tofile(path, ","),
    "dump.pickle": lambda path, x: x.dump(path),
    "npx.npy": npx.save,
    "npx.npz": lambda path, x: npx.save(path, {"x": x}),
    "npx.safetensors": lambda path, x: npx.save(path, {"x": x}),
    "optimizer.npz": save_optimizer,
}


@contextmanager
def files_end_at(size):
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("length", [40, 3000])
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_loses_nothing(name, length, tmp_path):
    """The last bytes matter most: they are still in a buffer when the writer believes that it has finished."""
    path, x = tmp_path / name, np.array(numpy.random.default_rng(0).normal(size=length))
    WRITERS[name](path, x)
    size = path.stat().st_size
    path.write_bytes(b"old")
    for room in (0, 10, size // 2, size - 1):
        with pytest.raises(OSError), files_end_at(room):
            WRITERS[name](path, x)
        assert path.read_bytes() == b"old" and os.listdir(tmp_path) == [name]
    with files_end_at(size):
        WRITERS[name](path, x)
    assert path.stat().st_size == size
