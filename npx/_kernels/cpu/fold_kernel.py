"""Renders the loops that fold a dense block of `rows` x `columns` values.

    fold(result, block, rows, columns, fresh)

The lane count depends on the dtype alone, so the order of a sum is the same on every CPU.
"""

from __future__ import annotations

from collections.abc import Sequence

from npx._kernels.cpu.bounds import KernelWriter
from npx._kernels.cpu.native import ENTRY, Target
from npx._kernels.formula import Trace, parts, real_dtype
from npx._kernels.program import Fold

_SIGNATURE = f"{ENTRY}(ptr %result, ptr %block, i64 %rows, i64 %columns, i64 %fresh)"


class _Folder(KernelWriter):
    def __init__(self, fold: Fold, target: Target) -> None:
        self.dtype = dtype = fold.operation.gives
        super().__init__(min(128 // dtype.itemsize, 64))
        self.trace = Trace(target.fast_fma)
        self.combined = parts(fold.operation.apply(self.trace.input(0, dtype), self.trace.input(1, dtype)))
        self.type = self.vector(real_dtype(dtype))
        identity = (fold.identity.real, fold.identity.imag)[: len(self.combined)]
        self.identity = [self.constant(number, real_dtype(dtype)) for number in identity]

    def combine(self, x: Sequence[str], y: Sequence[str]) -> list[str]:
        names = self.compute(self.trace.instructions, [x, y])
        return [names[part.index] for part in self.combined]

    def choose(self, condition: str, x: Sequence[str], y: Sequence[str]) -> list[str]:
        return [self.let(f"select {condition}, {self.type} {a}, {self.type} {b}") for a, b in zip(x, y)]

    def fold_strided(
        self, start: Sequence[str], pointer: str, count: str, stride: str | int, mask: str | None
    ) -> list[str]:
        """Fold `count` vectors, `stride` bytes apart, into `start`."""
        before, loop = self.block, f"fold{len(self.lines)}"
        self.do(f"br label %{loop}")
        self.label(loop)
        i = self.let(f"phi i64 [0, %{before}], [%{loop}.next, %{loop}.body]")
        totals = [
            self.let(f"phi {self.type} [{s}, %{before}], [%{loop}.{k}, %{loop}.body]") for k, s in enumerate(start)
        ]
        self.do(f"br i1 {self.let(f'icmp slt i64 {i}, {count}')}, label %{loop}.body, label %{loop}.end")
        self.label(f"{loop}.body")
        for k, total in enumerate(self.combine(totals, self.load(self.dtype, self.advance(pointer, i, stride), mask))):
            self.do(f"%{loop}.{k} = bitcast {self.type} {total} to {self.type}")
        self.do(f"%{loop}.next = add i64 {i}, 1")
        self.do(f"br label %{loop}")
        self.label(f"{loop}.end")
        return totals

    def open_loop(self) -> None:
        self.do("br label %outer")
        self.label("outer")
        self.do("%i = phi i64 [0, %entry], [%i.next, %outer.end]")

    def close_loop(self, step: int, limit: str) -> str:
        self.do("br label %outer.end")
        self.label("outer.end")
        self.do(f"%i.next = add i64 %i, {step}")
        self.do(f"br i1 {self.let(f'icmp slt i64 %i.next, {limit}')}, label %outer, label %exit")
        self.label("exit")
        self.do("ret void")
        return self.module(_SIGNATURE)


def along_rows(fold: Fold, target: Target) -> str:
    """`result[i]` is the fold of row `i`: each lane in sequence, then the lanes as a tree."""
    out = _Folder(fold, target)
    lanes, size = out.lanes, out.dtype.itemsize
    vectors = out.let(f"udiv i64 %columns, {lanes}")
    tail, first = out.first_lanes(out.let(f"urem i64 %columns, {lanes}")), out.first_lanes("1")
    row_bytes = out.let(f"mul i64 %columns, {size}")
    out.open_loop()
    row = out.advance("%block", "%i", row_bytes)
    total = out.fold_strided(out.identity, row, vectors, lanes * size, None)
    rest = out.load(out.dtype, out.advance(row, vectors, lanes * size), tail)
    total = out.choose(f"{out.mask_type} {tail}", out.combine(total, rest), total)
    half = lanes // 2
    while half:
        total = out.combine(total, [out.shuffle(out.type, t, t, range(half, half + lanes)) for t in total])
        half //= 2
    out.store(out.dtype, out.advance("%result", "%i", size), total, first)
    return out.close_loop(1, "%rows")


def along_columns(fold: Fold, target: Target) -> str:
    """Fold the rows, in sequence, into `result`, which holds the fold so far unless `fresh`."""
    out = _Folder(fold, target)
    size = out.dtype.itemsize
    row_bytes, fresh = out.let(f"mul i64 %columns, {size}"), out.let("icmp ne i64 %fresh, 0")
    out.open_loop()
    left = out.let("sub i64 %columns, %i")
    place, column = out.advance("%result", "%i", size), out.advance("%block", "%i", size)
    out.branch(out.let(f"icmp sge i64 {left}, {out.lanes}"), "whole", "part")
    for name in ("whole", "part"):
        out.label(name)
        mask = out.first_lanes(left) if name == "part" else None
        start = out.choose(f"i1 {fresh}", out.identity, out.load(out.dtype, place, mask))
        out.store(out.dtype, place, out.fold_strided(start, column, "%rows", row_bytes, mask), mask)
        out.do("br label %stored")
    out.label("stored")
    return out.close_loop(out.lanes, "%columns")
