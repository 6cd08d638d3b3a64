"""Every code block of the manual runs, and prints what its page shows."""

import pytest

from tests.manual import blocks, running


@pytest.mark.parametrize("page", blocks.needing(None))
def test_the_page_runs(page):
    running.run_page(page)


@pytest.mark.parametrize("page", blocks.needing("torch"))
def test_the_page_runs_beside_pytorch(page):
    pytest.importorskip("torch")
    running.run_page(page, "torch")


@pytest.mark.parametrize(("size", "kernels"), [(131_071, 0), (131_072, 1)])
def test_blocks_run_at_the_default_settings(size, kernels):
    """Cheap steps are deferred from 1 MiB, as docs/numpy.md says."""
    code = f"""
import npx
a = npx.np.ones({size})
a.wait_to_read()
with npx.profile() as p:
    (2 * a + 1).wait_to_read()
"""
    events = running.run_blocks(blocks.parse("sizes.md", f"```python{code}```"))["p"].events
    assert sum(event.detail == "multiply add" for event in events) == kernels


def test_every_block_is_covered():
    found = [block for page in blocks.pages().values() for block in page]
    assert {str(block): reason for block in found if (reason := running.why_not_covered(block))} == {}
    assert blocks.needing("checkout") == ["CONTRIBUTING.md"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```python\nprint(1)\n```\n\n```text\n2\n```", AssertionError),
        ("```python\n1 / 0\n```\n\n```text\n...\n```", ZeroDivisionError),
        ("```python\npass\n```\n\n```text\nKeyError: ...\n```", AssertionError),
        ("- a list\n\n  ```python\n  missing\n  ```", NameError),
        ("```pycon\n>>> 1\n2\n```", AssertionError),
        ("```sh\nexit 1\necho\n```", AssertionError),
        ("```sh\necho 1\n```\n\n```text\n2\n```", AssertionError),
        ("```sh\nmake nothing\n```", AssertionError),
        ("```sh\npip install '.[nothing]'\n```", AssertionError),
    ],
)
def test_a_wrong_block_fails(text, error):
    with pytest.raises(error):
        running.run_blocks(blocks.parse("wrong.md", text))


@pytest.mark.parametrize(
    "text",
    [
        "```\nx\n```",
        "    x",
        "```python\nx\n```\n\nProse.\n\n```text\nx\n```",
        "<!-- needs: tpu -->\n```python\nx\n```",
        "<!-- need: gpu -->\n```python\nx\n```",
    ],
)
def test_a_block_that_nothing_would_run_is_noticed(text):
    assert running.why_not_covered(blocks.parse("wrong.md", text)[-1])
