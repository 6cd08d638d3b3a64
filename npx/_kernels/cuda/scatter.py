"""Kernels that read, write or add to elements at given byte offsets. None of them waits."""

from __future__ import annotations

from functools import lru_cache
from string import Template
from typing import Literal

import numpy

from npx._kernels.buffers import Buffer
from npx._kernels.cuda import compiler, runtime, scalars, templates
from npx._kernels.cuda.arguments import layout_of, sort_operands
from npx._kernels.cuda.templates import THREADS
from npx._kernels.cuda.tiling import ceil_div
from npx._kernels.space import Shape

Action = Literal["gather", "scatter", "accumulate"]

_ACTIONS = {"gather": "value = element;", "scatter": "element = value;", "accumulate": "add(element, value);"}

# The offset of an index whose write is left out.
_SKIP = "constexpr long long SKIP = -0x7fffffffffffffffll;\n"

_WALK = Template("""\
extern "C" __global__ void __launch_bounds__(THREADS) npx_$action(
    const Layout layout, const Index size, char* origins, const char* offsets, char* values) {
  const Index first = (Index)blockIdx.x * THREADS + (Index)threadIdx.x;
  if (first >= size) return;
  Run run;
  run.low = 0;
  locate(run, layout, first, 1);
  const long long distance = *(const long long*)(offsets + offset(run, layout.stride[1]));
  if (distance == SKIP) return;
  $element& element = *($element*)(origins + offset(run, layout.stride[0]) + distance);
  $element& value = *($element*)(values + offset(run, layout.stride[2]));
  $statement
}
""")

_ADDS = """\
// Replaces an element of up to four bytes by `next` of it, through the aligned word that holds it.
template <class Bits, class Next> __device__ __forceinline__ void update(Bits* p, Next next) {
  unsigned* const word = (unsigned*)((unsigned long long)p & ~3ull);
  const unsigned shift = 8 * (unsigned)((unsigned long long)p & 3), mask = (unsigned)(Bits)~0u << shift;
  for (unsigned seen = *(volatile unsigned*)word, expected = ~seen; seen != expected;) {
    expected = seen;
    const unsigned wanted = (seen & ~mask) | (unsigned)(Bits)next((Bits)(seen >> shift)) << shift;
    if (wanted != seen) seen = atomicCAS(word, expected, wanted);
  }
}

__device__ __forceinline__ void add(Flag& x, Flag y) {
  update(&x.byte, [=](unsigned char old) { return old || y.byte; });
}
__device__ __forceinline__ void add(unsigned char& x, unsigned char y) {
  update(&x, [=](unsigned char old) { return old + y; });
}
__device__ __forceinline__ void add(unsigned short& x, unsigned short y) {
  update(&x, [=](unsigned short old) { return old + y; });
}
__device__ __forceinline__ void add(Half& x, Half y) {
  update(&x.bits, [=](unsigned short old) { return narrow(widen(Half{old}) + widen(y)).bits; });
}
// atomicAdd flushes float subnormals. An addend of 2^-100 or more absorbs them, and cannot leave one.
__device__ __forceinline__ void add(float& x, float y) {
  if (fabsf(y) >= 0x1p-100f) atomicAdd(&x, y);
  else update((unsigned*)&x, [=](unsigned old) { return __float_as_int(__int_as_float(old) + y); });
}
__device__ __forceinline__ void add(unsigned& x, unsigned y) { atomicAdd(&x, y); }
__device__ __forceinline__ void add(unsigned long long& x, unsigned long long y) { atomicAdd(&x, y); }
__device__ __forceinline__ void add(double& x, double y) { atomicAdd(&x, y); }
__device__ __forceinline__ void add(Complex64& x, Complex64 y) { add(x.real, y.real), add(x.imag, y.imag); }
__device__ __forceinline__ void add(Complex128& x, Complex128 y) { add(x.real, y.real), add(x.imag, y.imag); }
"""

# `order` sorts the offsets stably, so the last of each run of equal ones came last.
_LAST = """\
extern "C" __global__ void npx_keep_last(
    const long long size, const long long* offsets, const long long* order, long long* kept) {
  const long long k = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= size) return;
  const long long own = offsets[order[k]];
  kept[order[k]] = k + 1 < size && offsets[order[k + 1]] == own ? SKIP : own;
}
"""


def run(action: Action, origins: Buffer, offsets: Buffer, values: Buffer, order: Shape) -> None:
    """Pair each of `values` with the element that lies `offsets` bytes after that of `origins`.

    `offsets` and `values` broadcast to the shape of `origins`, which is walked in `order`.
    """
    if not origins.size:
        return
    _, arrays, device_id = sort_operands([origins, offsets], [values])
    layout = layout_of(origins.shape, order, arrays)
    kernel = _kernel(action, _element(action, origins.dtype), layout.rank, layout.wide, device_id)
    count = numpy.int64(origins.size) if layout.wide else numpy.int32(origins.size)
    runtime.start(kernel, device_id, ceil_div(origins.size, THREADS), THREADS, layout.struct, count, *arrays)


def keep_last(offsets: Buffer) -> Buffer:
    """Contiguous `offsets` in which `run` skips every one that is repeated later."""
    device_id, size = offsets.data.device_id, offsets.size
    kept = runtime.empty(offsets.shape, offsets.dtype, None, device_id)
    kernel = compiler.compile(_SKIP + _LAST, "npx_keep_last", device_id)
    with runtime.on(device_id):
        order = runtime.allocating(device_id, offsets.ravel().argsort, kind="stable")
    runtime.start(kernel, device_id, ceil_div(size, THREADS), THREADS, numpy.int64(size), offsets, order, kept)
    return kept


def _element(action: Action, dtype: numpy.dtype) -> str:
    """Unsigned integers serve for whatever is only moved, and for signed sums."""
    own_type = dtype.kind == "c" or (action == "accumulate" and dtype.kind in "bf")
    return scalars.stored_type(dtype if own_type else numpy.dtype(f"u{dtype.itemsize}"))


@lru_cache(maxsize=256)
def _kernel(action: Action, element: str, rank: int, wide: bool, device_id: int) -> compiler.Kernel:
    index = "long long" if wide else "int"
    source = scalars.TYPES + _SKIP + (scalars.HALF_CASTS + _ADDS if action == "accumulate" else "")
    source += templates.ACCESS.substitute(index=index, threads=THREADS, lanes=1, rank=rank, arrays=3)
    source += _WALK.substitute(action=action, element=element, statement=_ACTIONS[action])
    return compiler.compile(source, f"npx_{action}", device_id)
