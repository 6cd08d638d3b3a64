"""The public names and signatures, against the committed list."""

import pytest

from tests.kernels.support import ROOT, finish, start_python
from tools.public_names import broken, committed


def test_public_names_are_kept_and_listed():
    # A process of its own, since other tests patch and extend the package.
    present = finish(start_python("tools/public_names.py", "--print", PYTHONPATH=str(ROOT))).splitlines()
    assert broken(committed(), present) == []
    added = sorted(set(present) - set(committed()))
    assert added == [], "make these private, or run `python tools/public_names.py` to keep them for good"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f(a)", "g(a)"),
        ("f(a)", "f"),
        ("f(a, b)", "f(a)"),
        ("f(a, b)", "f(b, a)"),
        ("f(a)", "f(x)"),
        ("f(a)", "f(a, /)"),
        ("f(a)", "f(*, a)"),
        ("f(a)", "f(a, b)"),
        ("f(a)", "f(a, *, b)"),
        ("f(a=1)", "f(a)"),
        ("f(a=1)", "f(a=1.0)"),
        ("f(a, c=1)", "f(a, b=1, c=1)"),
        ("f(*, a=1)", "f(**options)"),
        ("f(*args)", "f(a=1, *args)"),
        ("f(a, **options)", "f(a)"),
        ("f as in NumPy", "f(a)"),
        ("python -m npx --device", "python -m npx --devices"),
    ],
)
def test_a_change_that_breaks_a_caller_is_found(old, new):
    assert len(broken([old], [new])) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f(a)", "f(a, b=1, *args, c=float, **options)"),
        ("f(a)", "f(a=1)"),
        ("f(a, /)", "f(x)"),
        ("f(*, a=..., b=(1, 2))", "f(b=(1, 2), a=...)"),
    ],
)
def test_a_wider_signature_breaks_nobody(old, new):
    assert broken([old], [new, "g()"]) == []
