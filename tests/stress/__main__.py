"""`python -m tests.stress`: random programs, with bounds checks and an empty cache, until both targets are met."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import count

_MOST_FAILURES = 20
# The drivers and the native twins.
_OTHER_MODULES = 2


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="run at least this long")
    parser.add_argument("--kernels", type=int, default=5000, help="and until so many distinct kernels have run")
    parser.add_argument("--seed", type=int, default=int(time.time()) * 1000, help="of the first program; they count up")
    return parser.parse_args()


def trials(seeds):
    """Each seed with its mode, its failure if any, and the keys of new machine code.

    One process at a time runs them. It is replaced when it dies, or when it is full: machine code is never unloaded.
    """
    from npx._kernels.cpu import native
    from tests.stress import modes

    while True:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            held = 0
            while held < native.MAX_KERNELS:
                seed = next(seeds)
                try:
                    failure, keys = process.submit(modes.trial, seed, held).result()
                    held += len(keys)
                except BrokenExecutor:
                    failure, keys, held = "The process crashed or hung.\n", [], native.MAX_KERNELS
                yield seed, modes.mode_of(seed).__name__, failure, keys


def stress(minutes, kernels, first):
    """Gives the seeds that failed."""
    began, ran, failed, linked, reported = time.monotonic(), Counter(), [], set(), 0
    for seed, mode, failure, keys in trials(count(first)):
        ran[mode] += 1
        linked.update(keys)  # a key is a digest of the source, and a kernel is linked only to be run
        if failure:
            failed.append(seed)
            print(f"{failure}To repeat it: python -m tests.stress --minutes 0 --kernels 0 --seed {seed}", flush=True)
        spent, distinct = (time.monotonic() - began) / 60, max(len(linked) - _OTHER_MODULES, 0)
        summary = f"{ran.total():,} programs, {distinct:,} distinct kernels, {spent:.1f} minutes, {len(failed)} failed"
        if (spent >= minutes and distinct >= kernels) or len(failed) >= _MOST_FAILURES:
            print(f"{summary}\nseeds {first} to {seed}: {', '.join(f'{n:,} {mode}' for mode, n in ran.items())}")
            return failed
        if int(spent) > reported:
            reported = int(spent)
            print(summary, flush=True)


def main():
    chosen = options()
    with tempfile.TemporaryDirectory(prefix="npx-stress-") as folder:
        os.environ.update(NPX_CHECK_BOUNDS="1", NPX_CACHE_DIR=folder)
        failed = stress(chosen.minutes, chosen.kernels, chosen.seed)
    sys.exit(f"failed seeds: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
