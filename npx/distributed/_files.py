"""One file for a whole job, which only rank 0 touches."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from pathlib import Path

import numpy

from npx import np
from npx.distributed._world import World
from npx.np._files.atomic import replacing

Arrays = Mapping[str, numpy.ndarray]


def write(job: World, path: str | os.PathLike[str], common: Arrays, own: Arrays) -> None:
    """Save rank 0's `common` arrays and every rank's `own`. A job killed meanwhile leaves the old file whole."""
    with job.together("KVStore.save"):
        each = [own] if job.comm is None else job.comm.gather(own)
    with job.checking("KVStore.save"):
        if job.rank == 0:
            named = {f"rank {rank} {name}": x for rank, arrays in enumerate(each) for name, x in arrays.items()}
            with replacing(path) as draft, open(draft, "wb") as file:
                numpy.savez(file, allow_pickle=False, **common, **named)
                file.flush()
                os.fsync(file.fileno())
    with job.together("the end of KVStore.save"):
        pass


def read(job: World, path: str | os.PathLike[str], missing_ok: bool) -> dict[str, numpy.ndarray] | None:
    """The common arrays and this rank's own, or None if there is no file."""
    content = None
    with job.checking("KVStore.load"):
        if job.rank == 0 and (not missing_ok or os.path.exists(path)):
            content = Path(path).read_bytes()
    with job.together("KVStore.load"):
        content = content if job.comm is None else job.comm.bcast(content)
    if content is None:
        return None
    if not content.startswith(b"PK"):
        raise ValueError(f"KVStore.load: {os.fspath(path)!r} is not a file that KVStore.save wrote")
    mine = f"rank {job.rank} "
    with np.load(io.BytesIO(content), device="cpu") as file:
        wanted = [name for name in file if name.startswith(mine) or not name.startswith("rank ")]
        return {name.removeprefix(mine): numpy.asarray(file[name]) for name in wanted}
