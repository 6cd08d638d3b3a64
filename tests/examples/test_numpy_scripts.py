"""Programs that were written for NumPy alone run unchanged under `python -m npx`, and the profiler explains them."""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCALE = os.environ.get("SCRIPT_SCALE", "0.05")
# A piece of the line that does each script's main work, and a routine that it calls.
HOT = {
    "ocean_gyre.py": ("c -= dt * (np.diff(", "diff"),
    "portfolio_risk.py": ("np.linalg.eigh(np.corrcoef(", "linalg.eigh"),
    "stepping_stone_cline.py": ("freq = rng.binomial(copies", "random.binomial"),
}
COUNT_LINES = """
import collections, json, runpy, sys
del sys.argv[0]
runs = collections.Counter()
def count(frame, event, arg):
    runs[frame.f_lineno] += event == "line"
    return count
sys.settrace(lambda frame, *_: count if frame.f_code.co_filename == sys.argv[0] else None)
runpy.run_path(sys.argv[0], run_name="__main__")
print(json.dumps(runs), file=sys.stderr)
"""


def python(launcher, name):
    command = [sys.executable, *launcher, str(ROOT / "examples" / "numpy_scripts" / name), "--scale", SCALE]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "NPX_DEVICE": ""}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout, ran.stderr


@cache
def with_numpy(name):
    """The output, and how often each line ran."""
    output, runs = python(["-c", COUNT_LINES], name)
    assert len(output.splitlines()) > 5
    return output, json.loads(runs)


def test_every_script_is_listed_and_knows_nothing_of_npx():
    texts = {path.name: path.read_text() for path in (ROOT / "examples" / "numpy_scripts").glob("*.py")}
    assert texts.keys() == HOT.keys()
    assert all("npx" not in text and len(text.splitlines()) >= 100 for text in texts.values())


@pytest.mark.parametrize("name", HOT)
def test_same_output(name):
    assert python(["-m", "npx"], name) == (with_numpy(name)[0], "")


@pytest.mark.parametrize("name", HOT)
def test_the_profile_accounts_for_the_time_and_names_the_hot_line(name, tmp_path):
    output, report = python(["-m", "npx", "--trace", str(tmp_path / "trace.json")], name)
    assert output == with_numpy(name)[0]
    heading, totals, routines, lines = report.strip().split("\n\n")[:4]
    wall = float(re.match(r"npx profile: ([\d.]+) s(;|$)", heading)[1])

    def seconds(table):
        return sum(float(row.split()[0]) for row in table.splitlines()[2:])

    overhead = float(re.search(r"([\d.]+) +\d+% +profiler", totals)[1])
    assert "unrecorded" not in totals
    assert seconds(totals) == pytest.approx(wall, abs=0.01)  # each row is rounded
    assert seconds(lines) + overhead == pytest.approx(wall, abs=0.02)

    piece, routine = HOT[name]
    source = (ROOT / "examples" / "numpy_scripts" / name).read_text().splitlines()
    (number,) = [k for k, text in enumerate(source, 1) if piece in text]
    rows = {int(line): runs for runs, line in re.findall(rf"% +([\d,]+) .* {name}:(\d+) ", lines)}
    assert number in rows
    assert rows == {line: f"{with_numpy(name)[1][str(line)]:,}" for line in rows}
    assert re.search(rf" {routine}$", routines, re.MULTILINE)
    spans = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any(span["name"] == routine and span["args"]["line"] == number for span in spans)
