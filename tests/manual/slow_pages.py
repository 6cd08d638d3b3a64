"""The blocks that need JAX or a copy of the checkout: `make test-docs`."""

import ast
import re
import shutil
import subprocess
import sys

import pytest

from tests.manual import blocks, running

FAMILY, EXPORTS, ROWS = "npx/np/_order_statistics.py", "npx/np/__init__.py", "tests/table/rows_statistics.py"


@pytest.mark.parametrize("page", blocks.needing("jax"))
def test_the_page_runs_beside_jax(page):
    running.run_page(page, "jax")


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, lambda _: replacement, path.read_text(), count=1, flags=re.MULTILINE)
    assert count, f"{path} has no {pattern}"
    path.write_text(text)


def append(path, code):
    path.write_text(f"{path.read_text()}\n\n{code}")


def take_out_ptp(copy):
    source = (copy / FAMILY).read_text()
    [function] = [node for node in ast.parse(source).body if getattr(node, "name", None) == "ptp"]
    lines = source.splitlines(keepends=True)
    del lines[function.decorator_list[0].lineno - 1 : function.end_lineno]
    (copy / FAMILY).write_text("".join(lines))
    edit(copy / EXPORTS, r" ptp,", "")
    edit(copy / EXPORTS, r' "ptp",', "")
    edit(copy / ROWS, r'^row\("ptp",.*\n', "")
    edit(copy / "docs/coverage.md", r" `ptp`", "")


def test_the_walk_through_adds_a_routine(tmp_path):
    """Takes `ptp` out of a copy of the checkout, and puts it back as CONTRIBUTING.md says."""
    for folder in ("npx", "tests", "tools", "docs"):
        shutil.copytree(blocks.ROOT / folder, tmp_path / folder)
    shutil.copy(blocks.ROOT / "pyproject.toml", tmp_path)
    take_out_ptp(tmp_path)
    probe = subprocess.run([sys.executable, "-c", "from npx import np; np.ptp"], cwd=tmp_path, capture_output=True)
    assert b"AttributeError" in probe.stderr

    for block in blocks.pages()["CONTRIBUTING.md"]:
        if block.needs != "checkout":
            continue
        match block.marks.get("step", block.language):
            case "declare":
                append(tmp_path / FAMILY, block.code)
            case "export":
                edit(tmp_path / EXPORTS, r"^from npx\.np\._order_statistics import .*\n", block.code)
                edit(tmp_path / EXPORTS, r"^__all__ = \[", '__all__ = ["ptp",')
            case "row":
                append(tmp_path / ROWS, block.code)
            case "sh":
                running.run_shell(block, tmp_path, tmp_path)
            case step:
                pytest.fail(f"{block}: no step is named {step}")
    assert (tmp_path / "docs/coverage.md").read_text() == (blocks.ROOT / "docs/coverage.md").read_text()
