"""Each kind of kernel compiles for other platforms, and calls only what their C library has.

A JIT cannot count on a compiler's support library, so a call of a helper such as `__extendhfsf2` would be a crash.
`make test-install` runs this.
"""

import json
import re
import runpy
from pathlib import Path

import numpy
import pytest
from llvmlite import binding

from npx import np
from npx._kernels import settings
from npx._kernels.cpu import native
from tests.kernels.support import DTYPES, finish, start_python
from tests.support import forced_kernels

# llvmlite's JIT loads ELF objects on Windows.
TRIPLES = ["aarch64-unknown-linux-gnu", "arm64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc-elf"]
MATHS = "ceil cos floor fma fmod nextafter rint sin tan trunc".split()
# Windows probes a large stack frame with `__chkstk`, which every process has from ntdll.
AVAILABLE = {*MATHS, *(f"{name}f" for name in MATHS), "memcpy", "memmove", "memset", "bzero", "chkstk"}


def run_every_kind_of_kernel():
    runpy.run_path(str(Path(__file__).with_name("main_job.py")), run_name="__main__")
    with forced_kernels(), numpy.errstate(all="ignore"):
        for dtype in DTYPES:
            x = np.array(numpy.arange(1, 65).reshape(8, 8).astype(dtype))
            (x[::2, ::2] * x[1::2, 1::2]).astype("complex64").wait_to_read()
            x.sum(), x.max(axis=0)
            if dtype.kind in "iuf":
                (x // x + x % x + (x + 1.0).astype("float16")).wait_to_read()
        for dtype in ("float32", "float64"):
            x = np.array(numpy.linspace(0, 1, 64, dtype=dtype).reshape(8, 8))
            for function in {f for f in vars(numpy).values() if isinstance(f, numpy.ufunc) and not f.signature}:
                if any(types.startswith("d" * function.nin + "->") for types in function.types):
                    np.array(getattr(np, function.__name__)(*[x] * function.nin)).wait_to_read()
            stack, index = x.reshape(16, 2, 2), np.arange(8)[::-1].copy()
            (stack @ stack).sum(), x.argmax(axis=0), x[x > 0.5], x[index], np.histogram(x, 4), np.bincount(index)
            np.searchsorted(x.ravel(), x), np.add.at(x, index, x.copy())
            x[x > 0.5] = 0


def record(path):
    sources, compiling = [], native.Target.object_code

    def noting(self, source, optimize):
        sources.append((source, optimize))
        return compiling(self, source, optimize)

    native.Target.object_code = noting
    native.target().fast_fma = True  # as on ARM
    run_every_kind_of_kernel()
    assert settings.counts["numba_kernel"] > 10
    Path(path).write_text(json.dumps(sources))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    script = "import sys; from tests.install.other_targets import record; record(sys.argv[1])"
    generic = {"NPX_CPU": "generic", "NUMBA_CPU_NAME": "generic", "NPX_CACHE_DIR": str(folder / "cache")}
    finish(start_python("-c", script, str(folder / "sources"), **generic))
    return json.loads((folder / "sources").read_text())


def outside_symbols(assembly):
    named = re.findall(r"(?:\t(?:bl|b|callq|jmp|movabsq|adrp\tx\d+,)\s\*?\$?|:abs_g0_nc:)([A-Za-z_][\w.$]*)", assembly)
    defined = re.findall(r"(?m)^([\w.$]+):|\.(?:comm\s|zerofill\s\w+,\w+,)([\w.$]+)", assembly)
    return {name.lstrip("_") for name in set(named) - {label or common for label, common in defined}}


@pytest.mark.parametrize("triple", TRIPLES)
def test_kernels_need_only_the_c_library(sources, triple):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    reloc = "static" if triple.startswith("x86") else "default"
    machine = binding.Target.from_triple(triple).create_target_machine(reloc=reloc, codemodel="jitdefault", jit=True)
    needed = set()
    for source, optimize in sources:
        module = binding.parse_assembly(source)
        module.triple, module.data_layout = triple, str(machine.target_data)
        if optimize:
            passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=1))
            passes.getModulePassManager().run(module, passes)
        needed |= outside_symbols(machine.emit_assembly(module))
    assert {"sin", "cosf"} <= needed <= AVAILABLE, sorted(needed)
