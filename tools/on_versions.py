"""Runs pytest on each given Python, with the oldest and the newest dependencies that pyproject.toml allows.

python tools/on_versions.py --python python3.11 python3.13 --dependencies oldest -- -q tests/kernels
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
_REPORT = (
    "import platform, sys; from importlib.metadata import version;"
    "print('Python', platform.python_version(), *(f'{name} {version(name)}' for name in sys.argv[1:]))"
)


def floors() -> dict[str, str]:
    """The oldest version allowed of each dependency."""
    needs = map(Requirement, PROJECT["dependencies"])
    return {need.name: next(bound.version for bound in need.specifier if bound.operator == ">=") for need in needs}


def supported_pythons() -> list[str]:
    prefix = "Programming Language :: Python :: 3."
    return [f"python3.{line.removeprefix(prefix)}" for line in PROJECT["classifiers"] if line.startswith(prefix)]


def _passes(python: str, dependencies: str, arguments: list[str]) -> bool:
    folder = ROOT / "build" / "versions" / dependencies
    pins = [f"{name}=={version}" for name, version in floors().items()] if dependencies == "oldest" else []
    inside = str(folder / ("Scripts" if os.name == "nt" else "bin") / "python")
    shutil.rmtree(folder, ignore_errors=True)  # or "newest" would be the newest of some earlier day
    steps = [
        [python, "-m", "venv", str(folder)],
        [inside, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", ".[test]", *pins],
        [inside, "-c", _REPORT, *floors()],
        [inside, "-m", "pytest", *arguments],
    ]
    return all(subprocess.call(step, cwd=ROOT) == 0 for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", nargs="+", default=supported_pythons(), help="names on PATH, or paths")
    parser.add_argument("--dependencies", nargs="+", choices=["oldest", "newest"], default=["oldest", "newest"])
    parser.add_argument("arguments", nargs="*", help="for pytest, after --")
    options = parser.parse_args()
    for python in options.python:
        if not shutil.which(python) or subprocess.call([python, "--version"]):
            parser.error(f"cannot run {python}; install it, or name the interpreters with --python")
    results = {
        f"{python}, {dependencies} dependencies": _passes(python, dependencies, options.arguments)
        for python in options.python
        for dependencies in options.dependencies
    }
    for name, passed in results.items():
        print(f"{name}: {'passed' if passed else 'FAILED'}")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()
