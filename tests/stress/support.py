"""What the hostile-input tests share. `NPX_FUZZ_SCALE` multiplies their examples, and frees their seed."""

import os
import signal
import tracemalloc
import warnings
from contextlib import contextmanager

import numpy
from hypothesis import Phase, settings
from hypothesis import strategies as st

import npx

SCALE = int(os.environ.get("NPX_FUZZ_SCALE", 0))
MOST_BYTES = 64 << 20
_HUNG_SECONDS = 20

LIMITS = [sign * (2**bits + near) for bits in (63, 62, 61, 64, 32, 31) for near in (0, -1) for sign in (1, -1)]


def examples(count):
    """The inputs are small already, and a mutation does not shrink."""
    phases = Phase.explicit, Phase.generate
    return settings(max_examples=count * (SCALE or 1), derandomize=not SCALE, print_blob=True, phases=phases)


class Hung(BaseException):
    """Not an `Exception`, so that the code under test cannot take it for a fault of its input."""


def _give_up(*_):
    raise Hung


@contextmanager
def bounded():
    """Fails if the block spins or takes much memory, as no small input should make it."""
    can_interrupt = hasattr(signal, "setitimer")
    if can_interrupt:
        handler = signal.signal(signal.SIGVTALRM, _give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, _HUNG_SECONDS)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
        if can_interrupt:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, handler)


def attempt(function, *args, **kwargs):
    """The result, with any deferred work done, or the exception."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return plain(function(*args, **kwargs))
        except Exception as error:
            return error


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return numpy.asarray(npx.asnumpy(value)) if hasattr(value, "dtype") else value


def assert_equal(got, want, rtol=0):
    """Of two results of `attempt`, of which the second is no error."""
    if isinstance(got, Exception):
        raise got
    if isinstance(want, list | dict):
        assert type(got) is type(want) and len(got) == len(want)
        for key in want if isinstance(want, dict) else range(len(want)):
            assert_equal(got[key], want[key], rtol)
    elif isinstance(want, numpy.ndarray):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.dtype.kind not in "biufc":
            assert got.tobytes() == want.tobytes() or repr(got) == repr(want)
        elif want.size and rtol:
            numpy.testing.assert_allclose(got, want, rtol, rtol)
        elif want.size:
            numpy.testing.assert_array_equal(got, want)
    else:
        assert got == want


def assert_refused(got, *kinds):
    if not isinstance(got, kinds):
        raise got if isinstance(got, Exception) else AssertionError(f"gave {got!r}, where {kinds} was due")
    assert str(got)


def assert_agree(got, want, rtol=0):
    """NumPy's result, or an error of its type."""
    if isinstance(want, Exception):
        assert_refused(got, next(kind for kind in type(want).__mro__ if not kind.__name__.startswith("_")))
    else:
        assert_equal(got, want, rtol)


@st.composite
def mutated(draw, valid, words):
    """One of the valid texts or byte strings after a few cuts, repeats, changed bits and inserted words."""
    text = draw(st.sampled_from(valid))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.choice([1, 1, 1, 2, 2, 4])):
        at = random.randint(0, len(text))
        end, word = at + random.choice([0, 1, 1, 2, 4, 8, 30]), random.choice(words)
        changed = bytes(byte ^ 1 << random.randrange(8) for byte in text[at : at + 1]) if type(text) is bytes else word
        text = random.choice(
            [
                *[text[:at] + word + text[end:], text[:at] + word + text[at + len(word) :]] * 2,
                *[text[:at] + changed + text[at + 1 :]] * 2,
                text[:at] + text[end:],
                text[:end] + text[at:],
                text[:at],
            ]
        )
    return text
