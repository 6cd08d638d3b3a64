"""Kernels that fill a contiguous float32 or float64 buffer with random numbers. None of them waits."""

from __future__ import annotations

from string import Template
from typing import Any

import numpy

from npx._kernels.buffers import Buffer
from npx._kernels.cuda import compiler, runtime
from npx._kernels.cuda.templates import THREADS
from npx._kernels.cuda.tiling import ceil_div

_COMMON = """\
typedef unsigned long long Word;
// As NumPy does it: the top 53 or 24 bits, as a fraction.
__device__ __forceinline__ double fraction(Word bits) { return (double)(bits >> 11) * (1.0 / 9007199254740992.0); }
__device__ __forceinline__ float fraction(unsigned bits) { return (float)(bits >> 8) * (1.0f / 16777216.0f); }
"""

# Each step is x -> a x + c modulo 2^128, so n steps are one such map, found by squaring. A thread jumps to
# its first word, and from there by the size of the grid, which keeps neighbouring threads' stores together.
_PCG = Template("""\
struct Wide { Word high, low; };
__device__ __forceinline__ Wide operator*(Wide a, Wide b) {
  return {__umul64hi(a.low, b.low) + a.high * b.low + a.low * b.high, a.low * b.low};
}
__device__ __forceinline__ Wide operator+(Wide a, Wide b) {
  const Word low = a.low + b.low;
  return {a.high + b.high + (low < a.low), low};
}
__device__ __forceinline__ void store(double* out, long long size, long long k, Word word, long long) {
  out[k] = fraction(word);
}
__device__ __forceinline__ void store(float* out, long long size, long long k, Word word, long long spares) {
  const long long i = 2 * k + spares;
  out[i] = fraction((unsigned)word);
  if (i + 1 < size) out[i + 1] = fraction((unsigned)(word >> 32));
}
extern "C" __global__ void npx_pcg($real* out, const long long size, const long long words, const long long spares,
    const unsigned spare, const Word state_high, const Word state_low, const Word c_high, const Word c_low) {
  const long long first = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (first == 0 && spares) out[0] = fraction(spare);
  if (first >= words) return;
  Wide x = {state_high, state_low}, a = $multiplier, c = {c_high, c_low};
  $lead
  // The grid's size is a power of two, so this also leaves in a and c the jump by that size.
  const long long grid = (long long)gridDim.x * blockDim.x;
  for (long long bit = 1; bit < grid; bit *= 2) {
    if (first & bit) x = a * x + c;
    c = a * c + c;
    a = a * a;
  }
  for (long long k = first; k < words; k += grid, x = a * x + c) {
    $output
    store(out, size, k, word, spares);
  }
}
""")

_PCG_KINDS = {
    "PCG64": {
        "multiplier": "{0x2360ed051fc65da4ull, 0x4385df649fccf645ull}",
        "lead": "x = a * x + c;",
        "output": "const Word mixed = x.high ^ x.low, turn = x.high >> 58;\n"
        "    const Word word = mixed >> turn | mixed << (-turn & 63);",
    },
    "PCG64DXSM": {
        "multiplier": "{0, 0xda942042e4dd58b5ull}",
        "lead": "",
        "output": "const Word mixed = (x.high ^ x.high >> 32) * 0xda942042e4dd58b5ull;\n"
        "    const Word word = (mixed ^ mixed >> 48) * (x.low | 1);",
    },
}

# Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) turns a key and a counter into 128 bits.
_PHILOX = Template("""\
typedef $real Real;
constexpr int LANES = 16 / sizeof(Real);
__device__ __forceinline__ void fractions(const unsigned* bits, float* u) {
  for (int j = 0; j < 4; ++j) u[j] = fraction(bits[j]);
}
__device__ __forceinline__ void fractions(const unsigned* bits, double* u) {
  for (int j = 0; j < 2; ++j) u[j] = fraction((Word)bits[2 * j + 1] << 32 | bits[2 * j]);
}
extern "C" __global__ void npx_philox(Real* out, const long long size, const Word key, const Word stream) {
  const long long counter = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const long long groups = (size + LANES - 1) / LANES;
  if (counter >= groups) return;
  unsigned bits[4] = {(unsigned)counter, (unsigned)(counter >> 32), (unsigned)stream, (unsigned)(stream >> 32)};
  unsigned k0 = (unsigned)key, k1 = (unsigned)(key >> 32);
  for (int round = 0; round < 10; ++round, k0 += 0x9e3779b9u, k1 += 0xbb67ae85u) {
    const Word p = (Word)0xd2511f53u * bits[0], q = (Word)0xcd9e8d57u * bits[2];
    bits[0] = (unsigned)(q >> 32) ^ bits[1] ^ k0;
    bits[1] = (unsigned)q;
    bits[2] = (unsigned)(p >> 32) ^ bits[3] ^ k1;
    bits[3] = (unsigned)p;
  }
  Real u[LANES];
  fractions(bits, u);
  $transform
  for (int j = 0; j < LANES; ++j)
    if (counter + j * groups < size) out[counter + j * groups] = u[j];
}
""")

_TRANSFORMS = {
    "random": "",
    "standard_exponential": "for (int j = 0; j < LANES; ++j) u[j] = -log1p$f(-u[j]);",
    # Box and Muller's pairs.
    "standard_normal": """for (int j = 0; j < LANES; j += 2) {
    const Real radius = sqrt$f(-2 * log1p$f(-u[j])), angle = (Real)6.283185307179586 * u[j + 1];
    u[j] = radius * cos$f(angle);
    u[j + 1] = radius * sin$f(angle);
  }""",
}

# Enough to fill a large card, and few enough that a long draw spends little on the threads' first jumps.
_MOST_BLOCKS = 1024


def _launch(source: str, name: str, blocks: int, out: Buffer, *arguments: Any) -> None:
    device_id = out.device.id
    kernel = compiler.compile(_COMMON + source, name, device_id)
    runtime.start(kernel, device_id, blocks, THREADS, out, numpy.int64(out.size), *arguments, event="cuda_draw")


def _real(out: Buffer) -> str:
    return "double" if out.dtype == numpy.float64 else "float"


def fill_from_pcg(out: Buffer, state: dict[str, Any]) -> None:
    """What `Generator.random` gives from this state of a `PCG64` or `PCG64DXSM`."""
    spares = state["has_uint32"] if out.dtype == numpy.float32 else 0
    words = ceil_div((out.size - spares) * out.itemsize, 8)
    blocks = min(1 << (ceil_div(max(words, 1), THREADS) - 1).bit_length(), _MOST_BLOCKS)
    halves = [numpy.uint64(half) for name in ("state", "inc") for half in divmod(state["state"][name], 1 << 64)]
    source = _PCG.substitute(_PCG_KINDS[state["bit_generator"]], real=_real(out))
    counts = numpy.int64(words), numpy.int64(spares), numpy.uint32(state["uinteger"])
    _launch(source, "npx_pcg", blocks, out, *counts, *halves)


def fill_from_key(out: Buffer, distribution: str, key: int, stream: int) -> None:
    """Numbers of a standard distribution, named as `Generator` names it, that depend only on two 64-bit words."""
    transform = Template(_TRANSFORMS[distribution]).substitute(f="f" if out.dtype == numpy.float32 else "")
    source = _PHILOX.substitute(real=_real(out), transform=transform)
    blocks = ceil_div(ceil_div(out.nbytes, 16), THREADS)
    _launch(source, "npx_philox", blocks, out, numpy.uint64(key), numpy.uint64(stream))
