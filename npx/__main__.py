"""`python -m npx script.py [args]`: run a program with its own `import numpy` giving `npx.np`; and `npx info`."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress

import npx
from npx import _launcher
from npx._core.device import placement

_TRACE = "npx-trace.json"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m npx",
        usage="%(prog)s [options] (script.py | -m module) [args ...]\n       %(prog)s info",
        description="Run a program with its own `import numpy` giving npx.np. Installed libraries keep NumPy.",
        epilog="`info` is --info, unless there is a script of that name.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"npx {npx.__version__}")
    parser.add_argument("--info", action="store_true", help="print versions, threads, CPU features, GPUs and the cache")
    parser.add_argument("--profile", action="store_true", help=f"report time and memory on stderr, and write {_TRACE}")
    parser.add_argument("--trace", metavar="FILE", help="as --profile, with the Chrome trace written to FILE")
    parser.add_argument("--device", help="where new arrays are made: cpu, gpu:0, gpu:1, ...")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as `python -m` does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the program and its own arguments")
    return parser


def _restart_on(device: str) -> None:
    """Only NPX_DEVICE, which is read at import, reaches the program's threads and child processes."""
    os.environ["NPX_DEVICE"] = device
    command = [sys.executable, *sys.orig_argv[1:]]
    if os.name == "posix":
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))


def _is_script(name: str) -> bool:
    return os.path.exists(os.path.join(name, "__main__.py") if os.path.isdir(name) else name)


def _run_profiled(program: Sequence[str], is_module: bool, trace: str) -> None:
    """However the program ends, its profile is reported and its exit status is kept."""
    profile, process, stderr = npx.profile(), os.getpid(), sys.stderr
    try:
        _launcher.run(program, is_module, profile)
    finally:
        # There are no results if it did not compile, and a forked child must not replace its parent's.
        if profile._results is not None and os.getpid() == process:
            try:
                profile.save_trace(trace)
                ending = f"The Chrome trace is in {trace}"
            except OSError as error:
                ending = f"The Chrome trace could not be written: {error}"
            with suppress(AttributeError, OSError, ValueError):  # the program may have closed or replaced it
                sys.stdout.flush()
            with suppress(OSError, ValueError):
                print(f"\n{profile}\n\n{ending}", file=stderr)


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    # The parser gives what follows a `--` to `script`, even after `-m`.
    program = [*(options.module or ()), *options.script]
    if options.module is None and program[:1] == ["info"] and not _is_script("info"):
        options.info, program = True, program[1:]
    if options.info and (program or options.profile or options.trace is not None):
        parser.error("info runs no program, and takes no option but --device")
    if not program and not options.info:
        taken = "" if options.trace is None else f"; --trace took {options.trace!r} as the name of the trace"
        parser.error(f"expected a script, or -m and a module{taken}")
    if options.device is not None:
        try:
            device = placement(options.device)
        except ValueError as error:
            parser.error(str(error))
        if device != npx.current_device():
            _restart_on(options.device)
    if options.info:
        from npx import _info

        print(_info.text())
        return
    if options.module is None and not os.path.exists(program[0]):
        parser.exit(2, f"{parser.prog}: can't open file {program[0]!r}: no such file or directory\n")
    if not options.profile and options.trace is None:
        _launcher.run(program, options.module is not None, nullcontext())
        return
    from npx._profiling import chrome

    trace = os.path.abspath(_TRACE if options.trace is None else options.trace)  # the program may change folder
    if os.path.isdir(trace) or not os.path.isdir(os.path.dirname(trace)):
        parser.error(f"cannot write the trace to {trace!r}; expected a file in a folder that exists")
    # `--trace a.py b.py` and `--trace data.csv a.py` are easy slips.
    if trace.endswith(".py") or trace == os.path.abspath(program[0]) or chrome.would_lose_data(trace):
        parser.error(f"the trace would replace {trace!r}, which is not a trace; give --trace a new name, as in t.json")
    _run_profiled(program, options.module is not None, trace)


if __name__ == "__main__":
    main(sys.argv[1:])
