"""Finds the code blocks of the manual. CONTRIBUTING.md has the rules for writing them."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from tools import reference

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
WRITTEN = sorted(path.relative_to(ROOT).as_posix() for path in FILES)


@dataclass
class Block:
    page: str
    line: int
    language: str
    code: str
    marks: dict
    """From a comment above it, such as `<!-- needs: gpu -->`."""
    heading: str | None
    """The heading that it comes straight after, if it does."""
    output: str | None = None

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def needs(self):
        return self.marks.get("needs")


def parse(page, text):
    found, marks = [], {}
    tokens = MarkdownIt().parse(text)
    for k, token in enumerate(tokens):
        before = tokens[k - 1].type if k else None
        if token.type == "html_block":
            marks = dict(re.findall(r"(\w+): ([^\s,]+)", token.content))
        elif token.type in ("fence", "code_block"):
            if token.info == "text" and before == "fence" and found[-1].output is None:
                found[-1].output = token.content
                continue
            heading = tokens[k - 2].content if before == "heading_close" else None
            own = marks if before == "html_block" else {}
            found.append(Block(page, token.map[0] + 1, token.info, token.content, own, heading))
    return found


@functools.cache
def pages():
    """The blocks of each page, written or generated."""
    texts = {name: (ROOT / name).read_text(encoding="utf-8") for name in WRITTEN} | reference.pages()
    return {name: parse(name, text) for name, text in texts.items()}


def needing(need):
    """The pages that have a block for the test which provides `need`; None is nothing beyond `make test`."""
    return [name for name, found in pages().items() if any(block.needs == need for block in found)]
