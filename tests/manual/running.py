"""Runs the code blocks of a page, and compares what they print with what the page shows."""

import contextlib
import doctest
import io
import linecache
import operator
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy

import npx
from npx import np
from npx._kernels import settings
from tests.manual import blocks
from tests.manual.blocks import ROOT
from tests.support import tuned

# A reader has these, and not the ones that conftest.py sets.
DEFAULTS = {name: value for name, value in runpy.run_path(settings.__file__).items() if type(value) is int}

# Who runs the blocks that are marked with each need.
NEEDS = {
    None: "tests/manual/test_pages.py",
    "torch": "tests/manual/test_pages.py",
    "gpu": "tests/cuda/test_manual.py",
    "jax": "tests/manual/slow_pages.py",
    "checkout": "tests/manual/slow_pages.py",
    "dask": "tests/distributed/test_dask_cluster.py",
    "mpi": "tests/distributed/test_ranks.py",
}


def make_targets():
    makefiles = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("mk/*.mk")])
    return set(re.findall(r"^([a-z][\w-]*):", makefiles, re.MULTILINE))


def _targets_exist(words):
    return {word for word in words[1:] if "=" not in word} <= make_targets()


def _extras_exist(words):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    return all(extra in extras for listed in re.findall(r"\[(.*?)\]", " ".join(words)) for extra in listed.split(","))


def _script_exists(words):
    return (ROOT / words[1]).is_file()


# The commands that are only checked, each with the reason.
NOT_RUN = {
    r"make ": _targets_exist,  # it would build a virtual environment, and `make test` would call itself
    r"(python -m )?pip install ": _extras_exist,  # it needs a package index, and would change the tests' own Python
    r"python benchmarks/accuracy\.py": _script_exists,  # it takes minutes
}


def why_not_covered(block):
    if block.language not in ("python", "pycon", "sh"):
        return "it is not python, pycon or sh, nor the text output of the block above it"
    if block.needs not in NEEDS:
        return f"no test provides {block.needs!r}"
    if not set(block.marks) <= ({"needs", "file"} if block.needs != "checkout" else {"needs", "step"}):
        return f"it has an unknown mark among {sorted(block.marks)}"
    if block.output is not None and ("file" in block.marks or block.language == "pycon"):
        return "its output would not be compared"
    return None


def compare(block, printed):
    if block.output is not None:
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(block.output, printed, flags), f"{block} printed:\n{printed}"


def run_shell(block, folder, checkout=ROOT):
    """`python` is the tests' own, with the npx of `checkout`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "PYTHONPATH": str(checkout)}
    printed = ""
    for line in block.code.replace("\\\n", "").splitlines():
        check = next((check for pattern, check in NOT_RUN.items() if re.match(pattern, line)), None)
        if check:
            assert check(shlex.split(line, comments=True)), f"{block}: {line!r} names something that does not exist"
            continue
        done = subprocess.run(line, shell=True, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, f"{block}: {line}\n{done.stdout}{done.stderr}"
        printed += done.stdout + done.stderr
    compare(block, printed)


def _run_python(block, names):
    name = f"<{block.page}>"
    source = "\n" * block.line + block.code  # tracebacks then give the page's line numbers
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile(source, name, "exec"), names)
        except Exception as error:
            if not re.search(rf"^{type(error).__name__}: ", block.output or "", re.MULTILINE):
                raise
            print(f"{type(error).__name__}: {error}", *getattr(error, "__notes__", []), sep="\n")
    compare(block, printed.getvalue())


def _run_session(block, names):
    """As in a docstring, `np` and `npx` need no import."""
    given = {"np": np, "npx": npx, **names}
    session = doctest.DocTestParser().get_doctest(block.code, given, str(block), block.page, block.line)
    report = []
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False).run(session, out=report.append)
    assert result.attempted and not result.failed, f"{block}: {''.join(report)}"


def _is_signature(block):
    is_reference = block.page == "docs/operators.md" or block.page.startswith("reference/")
    return is_reference and block.heading is not None


def _check_signature(block):
    """It is generated, so what is left to check is that it parses and that its name can be reached."""
    name, _, parameters = block.code.partition("(")
    compile(f"def f({parameters.strip()}: pass", str(block), "exec")
    if name.startswith("npx."):
        assert callable(operator.attrgetter(name.removeprefix("npx."))(npx)), block


def run_blocks(found):
    """In order, in one namespace and an empty folder, at the default settings. Gives the namespace."""
    names, state = {"__name__": "manual"}, numpy.random.get_state()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), tuned(**DEFAULTS):
        for block in found:
            if "file" in block.marks:
                Path(block.marks["file"]).write_text(block.code, encoding="utf-8")
            elif _is_signature(block):
                _check_signature(block)
            elif block.language == "sh":
                run_shell(block, folder)
            elif block.language == "pycon":
                _run_session(block, names)
            else:
                _run_python(block, names)
    numpy.random.set_state(state)
    npx.cpu().empty_cache()  # buffers that were kept for reuse would hide from the tests that count memory
    return names


def run_page(page, need=None):
    """The blocks that need nothing, and those that need `need`."""
    return run_blocks([block for block in blocks.pages()[page] if block.needs in (None, need)])
