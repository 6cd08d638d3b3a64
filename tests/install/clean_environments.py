"""Builds the distributions and installs them as a user would. It downloads, so only `make test-install` runs it.

The git URL installs the last commit, and the wheel the working tree.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

import npx

ROOT = Path(__file__).parents[2]
SCRIPT = "import numpy as np\nx = np.arange(100_000.0)\nprint(type(x).__module__, (2 * x + 1).sum())\n"


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NPX_"))}
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def source_files():
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    return {name for name in listed if (ROOT / name).is_file()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that is complete too; and from a copy, so no stale build output gets in."""
    copy = tmp_path_factory.mktemp("source")
    for name in source_files():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run(sys.executable, "-m", "build", cwd=copy)
    assert (copy / "dist" / f"npx_array-{npx.__version__}.tar.gz").is_file()
    return copy / "dist" / f"npx_array-{npx.__version__}-py3-none-any.whl"


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {name for name in source_files() if name.startswith("npx/")}
    assert {"npx/py.typed", "npx/_core/methods.pyi"} <= held


def test_metadata(wheel):
    info = zipfile.Path(wheel, f"npx_array-{npx.__version__}.dist-info/")
    metadata = message_from_bytes((info / "METADATA").read_bytes())
    needed = [re.match(r"[\w-]+", line)[0] for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert sorted(needed) == ["llvmlite", "numba", "numpy", "scipy"]
    assert (metadata["Name"], metadata["Requires-Python"]) == ("npx-array", ">=3.11")
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert "[dask.array.backends]" in (info / "entry_points.txt").read_text()
    documented = (ROOT / "docs" / "install.md").read_text(encoding="utf-8")
    assert [extra for extra in metadata.get_all("Provides-Extra") if f"`{extra}`" not in documented] == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installs_and_runs_the_main_job(source, request, tmp_path):
    home = tmp_path / "a user's földer"
    venv.create(home, symlinks=os.name != "nt")
    programs = sysconfig.get_path("scripts", "venv", {"base": home})
    python = shutil.which("python", path=programs)
    requirement = request.getfixturevalue("wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement, cwd=tmp_path)
    run(sys.executable, "-m", "pip", "--python", python, "check", cwd=tmp_path)

    def as_user(*arguments):
        """With nothing on PATH but the environment's own programs, so with no C compiler."""
        return run(python, *arguments, cwd=tmp_path, PATH=programs, NPX_CACHE_DIR=str(home / "cache"))

    job = shutil.copy(Path(__file__).with_name("main_job.py"), tmp_path)
    cold, warm = json.loads(as_user(job)), json.loads(as_user(job))
    assert Path(cold["package"]).resolve().is_relative_to(home.resolve())
    assert min(cold["compiled"], cold["fused"], cold["numba_kernel"]) > 0
    assert (warm.get("compiled", 0), warm["loaded"]) == (0, cold["compiled"])

    (tmp_path / "script.py").write_text(SCRIPT)
    assert as_user("-m", "npx", "script.py").split() == ["npx.np", "10000000000.0"]
    shutil.rmtree(home)
