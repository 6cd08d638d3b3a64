"""`python -m npx --profile` and `python -m npx info`."""

import json
import os
import platform
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import llvmlite
import numpy
import pytest

import npx
from npx import _info
from npx.__main__ import main
from npx._kernels import cache, settings

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def run(tmp_path):
    def run(files, *arguments, launcher=("-m", "npx"), **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), "NPX_DEVICE": "", **variables}
        command = [sys.executable, *launcher, *arguments]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        return ran.returncode, ran.stdout, ran.stderr

    return run


def spans(path):
    return [span["name"] for span in json.loads(path.read_text())["traceEvents"]]


@pytest.mark.parametrize(
    ("ending", "status", "says"),
    [
        ("sys.exit(3)", 3, ""),
        ("1 / 0", 1, "ZeroDivisionError"),
        pytest.param("signal.raise_signal(signal.SIGINT)", -2, "KeyboardInterrupt", marks=posix),
    ],
)
def test_a_script_is_reported_however_it_ends(run, tmp_path, ending, status, says):
    script = f"import os, signal, sys, numpy\nos.chdir('..')\nprint(numpy.ones(2).cumsum(), sys.argv[1:])\n{ending}"
    code, output, errors = run({"script.py": script}, "--profile", "script.py", "--profile", "info")
    assert (code, output) == (status, "[1. 2.] ['--profile', 'info']\n")
    assert "script.py:3" in errors and says in errors
    assert re.findall(r'File ".*?(\w+\.py)"', errors) == ["script.py"] * bool(says)
    assert "cumsum" in spans(tmp_path / "npx-trace.json")


def test_compiling_and_then_loading_are_reported_for_a_module(run, tmp_path):
    files = {"job.py": "import numpy as np\nnp.tanh(np.ones(40_000)).max()"}
    for expected, absent in [("compiled", "loaded from cache"), ("loaded from cache", "compiled")]:
        code, _, report = run(files, "--trace", "t.json", "-m", "job", NPX_CACHE_DIR=str(tmp_path / "cache"))
        assert code == 0 and expected in report and absent not in report and "job.py:2" in report
        assert spans(tmp_path / "t.json").count(expected) == len(os.listdir(tmp_path / "cache"))


@posix
def test_peak_memory_goes_to_its_line_and_a_forked_child_reports_nothing(run):
    script = """
        import os, sys, numpy as np
        if not os.fork():
            np.ones(2)
            sys.exit(sys.gettrace() is not None)
        print(os.wait()[1])
        np.array(["ab"]).repeat(25_000_000)  # strings need no compiler, which would take memory too
    """
    # A process starts with its parent's peak, so a small one stands between.
    between = ("-c", "import subprocess, sys; subprocess.run([sys.executable, '-m', 'npx', *sys.argv[1:]])")
    _, output, report = run({"script.py": script}, "--profile", "script.py", launcher=between)
    assert (output, report.count("npx profile")) == ("0\n", 1)
    assert 170 < int(re.search(r"191 MiB +(\d+) MiB +script.py:7", report)[1]) < 230


def test_a_trace_that_cannot_be_written_costs_neither_report_nor_status(run):
    code, _, report = run({"out/job.py": "import shutil; shutil.rmtree('out')"}, "--trace", "out/t.json", "out/job.py")
    assert code == 0 and "job.py:1" in report and "could not be written" in report


def test_a_trace_replaces_only_a_trace(run, tmp_path):
    code, output, error = run({"job.py": "print(1)", "data.json": '{"rows": 1}'}, "--trace", "data.json", "job.py")
    assert (code, output, (tmp_path / "data.json").read_text()) == (2, "", '{"rows": 1}')
    assert "which is not a trace" in error
    with npx.profile() as earlier:
        pass
    earlier.save_trace(tmp_path / "t.json")
    assert run({}, "--trace", "t.json", "job.py")[:2] == (0, "1\n")
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"][0]["pid"] != os.getpid()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--trace", "absent/t.json", "job.py"], "a folder that exists"),
        (["--trace", "other.py", "job.py"], "would replace"),
        (["--trace", "job.py"], "--trace took 'job.py'"),
        (["--profile"], "expected a script"),
        (["info", "job.py"], "runs no program"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause, tmp_path, monkeypatch, capsys):
    (tmp_path / "job.py").touch()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert cause in capsys.readouterr().err


def test_the_profiler_is_not_imported_until_it_is_named_and_works_from_a_string(run):
    script = """if True:
        import sys, npx
        assert not [name for name in sys.modules if name.startswith(("npx._profiling", "npx._info"))]
        with npx.profile() as p:
            npx.np.ones(2)
        assert sys.gettrace() is None and sys.getprofile() is None
        print([(row.file, row.line) for row in p.lines if "ones" in row.routines])
    """
    assert run({}, script, launcher=["-c"]) == (0, "[('<string>', 5)]\n", "")


def fields(text):
    return dict(re.findall(r"(?m)^  (\S+(?: \S+)*)  +(.*)", text))


def test_info_survives_a_broken_cupy_and_a_folder_called_info(run):
    files = {"cupy.py": "raise SystemError('half installed')", "info/notes.txt": ""}
    code, output, errors = run(files, "info", NPX_NUM_THREADS="5")
    found = fields(output)
    assert (code, errors, found["none"], found["NumPy"]) == (0, "", "half installed", numpy.__version__)
    assert (found["threads"].split(",")[0], found["llvmlite"]) == ("5", llvmlite.__version__)
    assert found["npx"].startswith(npx.__version__) and found["Python"].startswith(platform.python_version())
    assert re.search("NPX_NUM_THREADS +'5'", output) and "failed" not in found
    assert {"Numba", "SciPy", "CuPy", "BLAS", "model", "features", "folder", "limit"} <= found.keys()


def test_a_script_called_info_still_runs(run, tmp_path, monkeypatch, capsys):
    assert run({"info": "print('mine')"}, "info") == (0, "mine\n", "")
    monkeypatch.chdir(tmp_path)
    main(["--info"])
    assert fields(capsys.readouterr().out)["threads"].startswith(f"{settings.threads},")


@posix
def test_info_describes_the_cache_and_makes_none(tmp_path, monkeypatch):
    def state(folder):
        monkeypatch.setenv("NPX_CACHE_DIR", str(folder))
        return dict(_info._cache())

    folder = tmp_path / "cache"
    assert state(folder)["size"] == "0.0 MiB in 0 entries" and not os.listdir(tmp_path)
    for key in "ab":
        cache.store(cache.digest(key), bytes(1 << 20))
    assert (state(folder)["size"], state(folder)["state"]) == ("2.0 MiB in 2 entries", "in use")
    folder.chmod(0o777)
    assert re.match("not used: .*others can write", state(folder)["state"])
    (tmp_path / "file").touch()
    assert state(tmp_path / "file")["state"].startswith("not used: ")
    assert state(tmp_path / "file" / "cache")["state"].startswith("not used: ")
