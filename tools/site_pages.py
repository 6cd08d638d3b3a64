"""A MkDocs hook that adds the pages which docs/ does not hold: the README, CONTRIBUTING.md and the reference."""

import re
from pathlib import Path

import reference  # MkDocs puts a hook's folder on the path
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


def _moved_into_docs(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8").replace("](docs/", "](")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {"index.md": _moved_into_docs("README.md"), "contributing.md": _moved_into_docs("CONTRIBUTING.md")}
    for name, text in (pages | reference.pages()).items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"\]\((\.\./)?CONTRIBUTING\.md", "](contributing.md", markdown)
