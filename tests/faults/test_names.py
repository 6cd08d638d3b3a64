"""Names that users give are only ever text."""

import ast
from pathlib import Path

import numpy
import pytest

import npx
from npx import np, optimizer
from npx._kernels.cpu import launch, native
from tests.support import assert_same

NAMES = [
    "hostile\"'); raise SystemExit #",
    "hostile\n}\ndefine void @npx_entry() {",
    "hostile */ \\ {0} %s $x",
    "hostile é λ 名 \u202e \U0001f600",
    "../hostile",
]


def test_no_python_source_is_generated():
    """The launcher runs the user's script, and the bounds checker a copy of one of npx's own kernels."""
    package = Path(npx.__file__).parent
    running = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if "eval(" in (text := path.read_text("utf-8")) or "exec(" in text or "compile(" in text
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("eval", "exec", "compile")
    }
    assert running <= {"_launcher.py", "_kernels/cpu/bounds.py"}


@pytest.mark.parametrize("name", NAMES)
def test_a_kernels_source_has_no_name_of_a_function_argument_field_or_key(name, kernels, monkeypatch, tmp_path):
    origins, made = [], native.made
    monkeypatch.setattr(native, "made", lambda origin, *a, **k: origins.extend(origin) or made(origin, *a, **k))
    monkeypatch.setattr(launch, "_kernels", {})
    launch.job_for.cache_clear()

    def function(**named):
        return named[name] * 3 if named[name] > 0 else -named[name]

    function.__name__ = function.__qualname__ = function.__doc__ = name
    a = numpy.arange(-3.0, 4 + NAMES.index(name) + 1000)
    records = np.zeros(a.size, [(name, numpy.dtype(float, metadata={name: name}))])
    records[name] = a
    assert_same(npx.elementwise(function)(**{name: records[name]}), numpy.where(a > 0, a * 3, -a))

    weights = {name: np.array(a)}
    first, second = (optimizer.SGD(weights, 0.5, momentum=0.5) for _ in range(2))
    first.step({name: np.ones(a.size)})
    first.save(tmp_path / "state", weights)
    assert_same(second.load(tmp_path / "state")[name], a - 0.5)
    second.step({name: np.zeros(a.size)})
    assert_same(weights[name], a - 0.75)
    assert origins and not any("hostile" in text for text in origins)


@pytest.mark.parametrize("suffix", ["npz", "safetensors"])
def test_the_names_of_saved_arrays_come_back(suffix, tmp_path):
    npx.save(path := tmp_path / f"arrays.{suffix}", {name: np.full(2, k) for k, name in enumerate(NAMES)})
    assert {name: x.tolist() for name, x in npx.load(path).items()} == {name: [k, k] for k, name in enumerate(NAMES)}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", [*NAMES, "kernel\n", "λ"])
def test_a_cuda_kernels_name_must_be_an_identifier(name):
    with pytest.raises(ValueError, match="not a C identifier"):
        npx.cuda_kernel(f'extern "C" __global__ void {name}() {{}}', name)
