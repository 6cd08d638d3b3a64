"""The README's figures are the measured ones, and the commands that the pages name exist."""

import re

from benchmarks import chart
from tests.manual import running
from tests.manual.blocks import ROOT, WRITTEN


def test_the_table_and_the_chart_show_the_measured_speeds():
    measured = [f"{speed:.1f}" for speed in chart.headlines().values()]
    rows = re.findall(r"^\|.*\| ([\d.]+) \| `make bench SUITES=(\w+)` \|$", (ROOT / "README.md").read_text(), re.M)
    assert [speed for speed, _ in rows] == measured
    assert all((ROOT / "benchmarks" / f"{suite}.py").is_file() for _, suite in rows)
    drawn = re.findall(r">([\d.]+)</text>", (ROOT / "docs" / "headline.svg").read_text())
    assert drawn == measured, "run `python -m benchmarks.chart`"


def test_the_targets_that_the_prose_names_exist():
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in WRITTEN)
    named = set(re.findall(r"`make ([\w-]+)", text))
    assert {"docs", "bench"} <= named <= running.make_targets()


def test_every_target_is_listed():
    text = (ROOT / "README.md").read_text() + (ROOT / "CONTRIBUTING.md").read_text()
    assert running.make_targets() <= set(re.findall(r"\bmake ([\w-]+)", text))
