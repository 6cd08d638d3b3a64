"""The small languages that npx reads: the right result, NumPy's where it has one, or a clear error."""

import os
import platform
import re
import subprocess
import sys

import numpy
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import npx
from npx import np
from npx._extensions import cuda_signature
from npx._kernels import settings
from tests.stress.support import assert_agree, assert_refused, attempt, bounded, examples, mutated
from tests.support import tuned

ODD = ["", " ", "\0", "\n", "é", "٣", "²", "-", "_", "1", "9" * 30]
EQUATIONS = {
    "ij,jk->ik": [(2, 3), (3, 2)],
    "ii->i": [(3, 3)],
    "...ij, ...j": [(2, 1, 3), (3,)],
    "iA...,Aj,j->...i": [(2, 3, 2), (3, 2), (1,)],
    "ba": [(2, 3)],
    ",i->": [(), (2,)],
}


def both(compute, *shapes):
    """npx's outcome, by its own code and not by the shortcut, and then NumPy's."""
    arrays = [numpy.arange(1.0, 1 + numpy.prod(shape)).reshape(shape) for shape in shapes]
    with tuned(large=0, fuse="never"), bounded():
        got = attempt(compute, np, *map(np.array, arrays))
    return got, attempt(compute, numpy, *arrays)


@examples(150)
@given(st.sampled_from(list(EQUATIONS)), st.data())
def test_einsum_subscripts(valid, data):
    text = data.draw(mutated([valid], [*"ijkA,.>", "...", "->", "ii", *ODD]))
    assert_agree(*both(lambda np, *operands: np.einsum(text, *operands), *EQUATIONS[valid]))


@pytest.mark.parametrize("text", ["...ij,...\0j", "...ij,j\0->", "...ij,j\0é"])
def test_subscripts_end_at_a_null(text):
    assert_agree(*both(lambda np, a, b: np.einsum(text, a, b), (2, 1, 3), (3,)))


sublists = st.lists(st.integers(0, 2) | st.sampled_from([..., 25, 26, 51, 52, -1, 2**63, "i", None, 1.0]), max_size=3)


@examples(60)
@given(sublists, sublists, st.lists(sublists, max_size=1))
def test_einsum_sublists(first, second, output):
    got, want = both(lambda np, a, b: np.einsum(a, first, b, second, *output), (2, 2), (2,))
    if isinstance(want, Exception):
        assert_refused(got, ValueError, TypeError)
    else:
        assert_agree(got, want)


@examples(100)
@example("(m,n\n),(n)->(m,n)")
@given(mutated(["(n),(n)->(n)", "(m,n),(n)->(m,n)", "(),()->()", " ( a , b ) , ( b ) -> ( a, b )"], [*"(),n?", *ODD]))
def test_signatures_of_vectorize(signature):
    assert_agree(*both(lambda np, a, b: np.vectorize(lambda x, y: x * y, signature=signature)(a, b), (2, 3), (3,)))


@examples(100)
@example("0,3,-11", "r_")
@example("0,3,2", "r_")
@example("0,3,,", "c_")
@example("0,9999999999", "c_")
@example("9999999999999", "r_")
@given(mutated(["0", "-1", "0,2", "1,2,0", "0,3,-1", "r"], [*"0123,-+c", ",1", *ODD]), st.sampled_from(["r_", "c_"]))
def test_directives(text, name):
    for compute in (lambda np, a, b: getattr(np, name)[text, a, a], lambda np, a, b: getattr(np, name)[text, 0:2, b]):
        got, want = both(compute, (2, 2), (2,))
        if isinstance(want, Exception):
            assert_refused(got, ValueError, type(want))
        else:
            assert_agree(got, want)


@examples(60)
@given(mutated(["cpu", "cpu:0", "gpu:0", "gpu:12", "cpu_pinned"], [":", "gpu", "+", "9" * 5000, *ODD]))
def test_device_strings(text):
    got = attempt(npx._core.device.placement, text)
    named = re.fullmatch(r"(cpu|cpu_pinned|gpu)(?::(\d{1,4300}))?", text)
    if named is None:
        assert_refused(got, ValueError)
    else:
        assert got == (npx.gpu(int(named[2] or 0)) if named[1] == "gpu" else npx.cpu())


SPELLINGS = {"float": "f4", "unsigned long long int": "u8", "real": "f8", "complex<float>": "c8", "std::int8_t": "i1"}
PRELUDE = "typedef double wide;\n#define real wide\nusing count = int;\n// __global__ void k(bool decoy)\n"
parameters = st.tuples(
    st.sampled_from(list(SPELLINGS)), st.booleans(), st.booleans(), st.sampled_from([" ", "/*,*/\n"])
)


def kernel_source(listed):
    texts = [
        f"{'const ' * const}{kind}{gap}{'*' * pointer} x{k}" for k, (kind, pointer, const, gap) in enumerate(listed)
    ]
    return f'{PRELUDE}extern "C" __global__ void k({", ".join(texts)}) {{ puts("k(int)"); }}'


C_WORDS = [*'(),*&;"<>[]{}#\\', "/*", "//", "const ", "void", "\n#define wide real real ", " wide" * 12, *ODD]


@examples(100)
@given(st.lists(parameters, max_size=4), st.data())
def test_cuda_signatures(listed, data):
    found = cuda_signature.parameters_of(source := kernel_source(listed), "k")
    assert [each[1:] for each in found] == [(SPELLINGS[kind], pointer, const) for kind, pointer, const, _ in listed]
    with bounded():
        damaged = data.draw(mutated([source], C_WORDS))
        got = attempt(lambda: cuda_signature.confirmation("k", cuda_signature.parameters_of(damaged, "k")))
    if not isinstance(got, str):
        assert_refused(got, ValueError, TypeError)
        assert str(got).startswith("cuda_kernel: ")


def test_macros_that_multiply_each_other_are_refused_at_once():
    with bounded(), pytest.raises(TypeError, match="cannot be checked"):
        cuda_signature.parameters_of(f"#define T {'T ' * 40}\n__global__ void k(T x) {{}}", "k")


def settable(text):
    return "\0" not in text


@examples(60)
@given(mutated(["2", " 16 "], ["0", "+", ".", "x", "9" * 5000, *ODD]).filter(settable))
def test_the_number_of_threads(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NPX_NUM_THREADS", text)
        got = attempt(settings._threads)
    if not text.strip():
        assert 1 <= got <= os.cpu_count()
    elif re.fullmatch(r"\s*\d{1,4300}\s*", text) and int(text):
        assert got == int(text)
    else:
        assert_refused(got, ValueError)


SCRIPT = "import numpy\nprint((numpy.exp(numpy.zeros(100_000)) * 2).sum())\n"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    (folder / "script.py").write_text(SCRIPT)
    inherited = os.environ | {"PYTHONPATH": os.path.dirname(npx.__path__[0])}

    def run(arguments, **variables):
        words = [sys.executable, "-m", "npx", *arguments]
        return subprocess.run(words, cwd=folder, env=inherited | variables, capture_output=True, text=True, timeout=300)

    return run


VARIABLES = {"NPX_NUM_THREADS": "2", "NPX_DEVICE": "cpu:0", "NPX_CHECK_BOUNDS": "0", "NPX_CPU": "generic"}


@examples(2)
@given(st.sampled_from(list(VARIABLES)), st.data())
def test_environment_variables(command, name, data):
    done = command(["script.py"], **{name: data.draw(mutated([VARIABLES[name]], ["x", *ODD]).filter(settable))})
    if done.returncode:
        assert done.returncode == 1 and name in done.stderr.splitlines()[-1], done.stderr
    else:
        assert done.stdout == "200000.0\n"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="elsewhere LLVM warns and goes on")
def test_a_misspelt_cpu_is_refused(command):
    assert "ValueError: NPX_CPU is 'generc'" in command(["script.py"], NPX_CPU="generc").stderr


WORDS = "script.py script.py script -m --device --device= cpu cpu:1 gpu:x --profile --version -h info -- - -x é".split()


@examples(2)
@given(st.lists(st.sampled_from([*WORDS, "", "missing.py", "no.such.module"]), max_size=4))
def test_the_command_line(command, arguments):
    done = command(arguments)
    assert done.returncode in (0, 1, 2) and "Traceback" not in done.stderr, done.stderr
    assert done.stderr if done.returncode else done.stdout
