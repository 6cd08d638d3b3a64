"""Renders a program as a vector loop over a rectangle of elements.

    kernel(pointers, column_strides, row_strides, columns, rows, faults)

The first three have a word for each input and then each output. `faults` has `FAULT_KINDS` words for
each step, set to 1 when the step meets that fault. An operand's *access* says how it lies along a row:
`c` contiguous, `b` broadcast, `s` strided.
"""

from __future__ import annotations

import numpy

from npx._kernels import formula
from npx._kernels.cpu.bounds import KernelWriter
from npx._kernels.cpu.native import ENTRY, Target
from npx._kernels.cpu.vectors import Writer
from npx._kernels.formula import Value, parts, real_dtype
from npx._kernels.program import HALF, Program, Traced, trace_program

FAULT_KINDS = 3
_DOUBLE = numpy.dtype("float64")

# A formula this long waits on its own results, so it gains from two vectors in flight; past the upper
# bound, registers and compile time run out first.
_UNROLLED_LENGTHS = range(24, 400)


def render(program: Program, access: str, target: Target) -> str:
    traced = trace_program(program, target.fast_fma)
    alarm = _alarm(program, traced) if program.checked else None
    widest = max(4 if i.dtype == HALF else i.dtype.itemsize for i in traced.trace.instructions)
    unroll = 2 if len(traced.trace.instructions) in _UNROLLED_LENGTHS else 1
    return _Kernel(program, access, traced, min(unroll * target.vector_bytes // widest, 64)).render(alarm)


def _alarm(program: Program, traced: Traced) -> Value | None:
    """True in every lane where some step may have faulted.

    A result is tested only if no later tested step is sure to pass its NaN or infinity on, which
    leaves one or two tests in most chains.
    """
    passed_on = {args[k] for operation, args in program.steps if operation.faults for k in operation.spreads}
    tests = [condition for faults in traced.faults.values() for condition, _ in faults]
    for number, (operation, _) in enumerate(program.steps, len(program.inputs)):
        if operation.faults and number not in passed_on:
            tests.append(~formula.isfinite(traced.values[number]))
    alarm = None
    for test in tests:
        alarm = test if alarm is None else alarm | test
    return alarm


class _Kernel(KernelWriter):
    def __init__(self, program: Program, access: str, traced: Traced, lanes: int) -> None:
        super().__init__(lanes)
        self.program, self.access, self.traced = program, access, traced
        self.dtypes = [*program.inputs, *map(program.dtype_of, program.outputs)]
        self.operands = range(len(self.dtypes))
        self.inputs, self.outputs = self.operands[: len(program.inputs)], self.operands[len(program.inputs) :]

    def render(self, alarm: Value | None) -> str:
        bases = [self.word("%pointers", k, "ptr") for k in self.operands]
        row_strides = [self.word("%row_strides", k) for k in self.operands]
        strides = {k: self.word("%column_strides", k) for k in self.operands if self.access[k] == "s"}
        self.offsets = {k: self.lane_offsets(stride) for k, stride in strides.items()}
        self.do("br label %row")

        self.label("row")
        self.do("%r = phi i64 [0, %entry], [%r.next, %row.end]")
        starts = [self.advance(base, "%r", stride) for base, stride in zip(bases, row_strides)]
        values = {k: self.load_splat(self.dtypes[k], starts[k]) for k in self.inputs if self.access[k] == "b"}
        self.do("br label %column")

        # The body is emitted once; only its loads and stores have a masked twin for the end of a row.
        self.label("column")
        self.do("%c = phi i64 [0, %row], [%c.next, %store.whole]")
        self.do("%left = sub i64 %columns, %c")
        self.do(f"%whole = icmp sge i64 %left, {self.lanes}")
        self.places = [self.advance(starts[k], "%c", strides.get(k, self.dtypes[k].itemsize)) for k in self.operands]
        values |= self._load_all([k for k in self.inputs if k not in values])
        names = self.compute(self.traced.trace.instructions, [values[k] for k in self.inputs])
        if alarm is not None:
            self._inspect(names, names[alarm.index])
        self._store_all([[names[p.index] for p in parts(self.traced.values[v])] for v in self.program.outputs])

        self.label("row.end")
        self.do("%r.next = add i64 %r, 1")
        self.do(f"br i1 {self.let('icmp slt i64 %r.next, %rows')}, label %row, label %exit")
        self.label("exit")
        self.do("ret void")
        arguments = "ptr %pointers, ptr %column_strides, ptr %row_strides, i64 %columns, i64 %rows, ptr %faults"
        return self.module(f"{ENTRY}({arguments})")

    def _load(self, k: int, mask: str | None) -> list[str]:
        if self.access[k] == "c":
            return self.load(self.dtypes[k], self.places[k], mask)
        return self.gather(self.dtypes[k], self.places[k], self.offsets[k], mask)

    def _load_all(self, moving: list[int]) -> dict[int, list[str]]:
        self.branch("%whole", "load.whole", "load.part")
        self.label("load.whole")
        whole = [self._load(k, None) for k in moving]
        self.do("br label %body")
        self.label("load.part")
        mask = self.first_lanes("%left")
        part = [self._load(k, mask) for k in moving]
        self.do("br label %body")
        self.label("body")
        loaded = {}
        for k, wholes, partials in zip(moving, whole, part):
            phi = f"phi {self.vector(real_dtype(self.dtypes[k]))}"
            loaded[k] = [self.let(f"{phi} [{x}, %load.whole], [{y}, %load.part]") for x, y in zip(wholes, partials)]
        return loaded

    def _store(self, results: list[list[str]], mask: str | None) -> None:
        for k, result in zip(self.outputs, results):
            if self.access[k] == "c":
                self.store(self.dtypes[k], self.places[k], result, mask)
            else:
                self.scatter(self.dtypes[k], self.places[k], self.offsets[k], result, mask)

    def _store_all(self, results: list[list[str]]) -> None:
        self.branch("%whole", "store.whole", "store.part")
        self.label("store.whole")
        self._store(results, None)
        self.do(f"%c.next = add i64 %c, {self.lanes}")
        self.branch(self.let("icmp slt i64 %c.next, %columns"), "column", "row.end")
        self.label("store.part")
        self._store(results, self.first_lanes("%left"))
        self.do("br label %row.end")

    def _inspect(self, names: list[str], alarm: str) -> None:
        """On the rare alarm, find out which steps faulted, and how."""
        self.branch(self.let(f"xor i1 {self.any(alarm)}, true"), "inspected", "inspect")
        self.label("inspect")
        live = self.first_lanes(self.let(f"select i1 %whole, i64 {self.lanes}, i64 %left"))
        live_bits = self.let(f"bitcast {self.mask_type} {live} to i{self.lanes}")
        doubles = self.vector(_DOUBLE)
        for step, (operation, args) in enumerate(self.program.steps):
            words = self.let(f"getelementptr i64, ptr %faults, i64 {FAULT_KINDS * step}")
            for condition, kind in self.traced.faults.get(step, ()):
                _raise_flag(self, words, kind, self.let(f"and {self.mask_type} {names[condition.index]}, {live}"))
            if operation.faults:
                self.globals["classify"] = _classifier(self.lanes)
                numbers = len(self.program.inputs) + step, args[0], args[-1]
                vectors = ", ".join(f"{doubles} {self._as_double(names, number)}" for number in numbers)
                self.do(f"call void @classify(ptr {words}, i{self.lanes} {live_bits}, {vectors})")
        self.do("br label %inspected")
        self.label("inspected")

    def _as_double(self, names: list[str], number: int) -> str:
        """A double that is NaN, infinite or zero when the value is; for a complex, from its larger part."""
        pieces = [self.cast(names[p.index], p.dtype, _DOUBLE) for p in parts(self.traced.values[number])]
        if len(pieces) == 1:
            return pieces[0]
        doubles, suffix = self.vector(_DOUBLE), f"v{self.lanes}f64"
        sizes = [(doubles, self.call(doubles, f"llvm.fabs.{suffix}", (doubles, piece))) for piece in pieces]
        return self.call(doubles, f"llvm.maximum.{suffix}", *sizes)


def _raise_flag(out: Writer, words: str, kind: int, mask: str) -> None:
    """Set a fault's word if any lane has it. Threads share the words, so they only ever store a 1."""
    name = f"flag{len(out.lines)}"
    out.do(f"br i1 {out.any(mask)}, label %{name}, label %{name}.end")
    out.label(name)
    place = out.let(f"getelementptr i64, ptr {words}, i64 {kind}")
    unset = out.let(f"icmp eq i64 {out.let(f'load volatile i64, ptr {place}')}, 0")
    out.do(f"br i1 {unset}, label %{name}.set, label %{name}.end")
    out.label(f"{name}.set")
    out.do(f"store volatile i64 1, ptr {place}")
    out.do(f"br label %{name}.end")
    out.label(f"{name}.end")


def _classifier(lanes: int) -> str:
    """A NaN from no NaN is invalid; an infinity from finite operands is a pole, or else an overflow.

    A pole has a zero operand, or only operands of size 1, as in `log1p(-1)` and `arctanh(1)`.
    """
    out = Writer(lanes)
    doubles, mask = out.vector(_DOUBLE), out.mask_type

    def test(predicate: str, x: str, y: str) -> str:
        return out.let(f"fcmp {predicate} {doubles} {x}, {y}")

    def both(x: str, y: str) -> str:
        return out.let(f"and {mask} {x}, {y}")

    def finite(x: str) -> str:
        return test("ord", out.let(f"fsub {doubles} {x}, {x}"), "zeroinitializer")

    def negated(x: str) -> str:
        return out.let(f"xor {mask} {x}, splat (i1 true)")

    live = out.let(f"bitcast i{lanes} %live to {mask}")
    is_number = test("ord", "%result", "%result")
    _raise_flag(out, "%words", formula.INVALID, both(live, both(negated(is_number), test("ord", "%x", "%y"))))
    infinite = both(both(live, is_number), both(negated(finite("%result")), both(finite("%x"), finite("%y"))))
    nonzero = both(test("one", "%x", "zeroinitializer"), test("one", "%y", "zeroinitializer"))
    units = [test("oeq", out.let(f"fmul {doubles} {x}, {x}"), "splat (double 1.0)") for x in ("%x", "%y")]
    regular = both(nonzero, negated(both(*units)))
    _raise_flag(out, "%words", formula.OVERFLOW, both(infinite, regular))
    _raise_flag(out, "%words", formula.DIVIDE, both(infinite, negated(regular)))
    arguments = f"ptr %words, i{lanes} %live, {doubles} %result, {doubles} %x, {doubles} %y"
    body = "\n".join(out.lines)
    return f"define internal void @classify({arguments}) #0 {{\n{body}\nret void\n}}"
