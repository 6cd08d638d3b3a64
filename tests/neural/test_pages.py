"""The page on MXNet says what the package does."""

import operator
import re
from pathlib import Path

import npx
from tests.manual import running

ROOT = Path(__file__).parents[2]
MXNET = (ROOT / "docs" / "mxnet.md").read_text(encoding="utf-8")


def test_every_name_on_the_mxnet_page_exists():
    names = set(re.findall(r"(?<![\w.])(?:npx|np|autograd)(?:\.(?!md\b)\w+)+", MXNET))
    assert len(names) > 200
    for name in names:
        assert operator.attrgetter(name.removeprefix("npx."))(npx) is not None


def test_the_example_on_the_mxnet_page_runs(device):
    assert running.run_page("docs/mxnet.md")["w"].grad.device == device
