"""Past one machine: collectives and a key-value store over MPI ranks, and gradients over Dask's chunks.

Without `mpiexec` the world is one process, and the same script runs.
"""

from npx._core import naming as _naming
from npx._neural import _channel_norms
from npx.distributed import _world
from npx.distributed._chunks import value_and_grad
from npx.distributed._collectives import all_gather, all_reduce, broadcast, exchange_halos, reduce_scatter
from npx.distributed._kvstore import KVStore
from npx.distributed._world import MismatchError, barrier, local_rank, rank, world_size

__all__ = [
    "KVStore",
    "MismatchError",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "exchange_halos",
    "local_rank",
    "rank",
    "reduce_scatter",
    "value_and_grad",
    "world_size",
]
_naming.publish(__name__)

# Joining at once means that whatever fails from here on ends the job, and that no early work takes every core.
if not _world.is_child() and world_size() > 1:
    _channel_norms.sum_over_ranks = all_reduce
