"""Bounds checks, which `NPX_CHECK_BOUNDS=1` compiles into every kernel. An access that fails one is not made.

A launch has a table of *limits*. Word 0 becomes the number, from 1, of an operand that was overstepped.
"""

from __future__ import annotations

import ast
import inspect
from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy

from npx._kernels import settings
from npx._kernels.buffers import address, extent
from npx._kernels.cpu import drivers, vectors

# Where refused accesses go instead: room for the widest vector.
_SINK_BYTES = 1024
_sink = numpy.zeros(2, numpy.complex128)
# Memory that is no operand's.
_SCRATCH, _TABLE, _RESULT = -1, -2, -3
_NAMES = {_SCRATCH: "its scratch", _TABLE: "a table of constants", _RESULT: "its result"}


class OutOfBounds(SystemError):
    """A fault of npx, and so of a type that no handler of bad indices catches."""

    def __init__(self, kernel: str, operand: int) -> None:
        what = _NAMES.get(operand, f"operand {operand - 1}")
        super().__init__(f"{kernel} tried to reach outside the memory of {what}; the access was not made")


def _span(x: numpy.ndarray) -> tuple[int, int]:
    low, high = extent(x.shape, x.strides, x.itemsize)
    start = x.__array_interface__["data"][0]
    return start + low, start + high


def true_extent(x: numpy.ndarray) -> tuple[int, int]:
    """The addresses that `x` spans, less any that the array which owns its memory lacks."""
    owner: Any = x
    while owner is not None and not (isinstance(owner, numpy.ndarray) and owner.flags.owndata):
        owner = getattr(owner, "base", getattr(owner, "keep", None))
    (low, high), (first, end) = _span(x), _span(x if owner is None else owner)
    return max(low, first), min(high, end)


def require(kernel: str, *needs: tuple[numpy.ndarray, int]) -> None:
    """For a kernel that stops at the lengths it is given: each operand has so many elements from its first."""
    for operand, (x, count) in enumerate(needs, 1):
        low, high = true_extent(x)
        if count and not low <= address(x) <= high - count * x.itemsize:
            raise OutOfBounds(kernel, operand)


# Generated kernels. Their table runs backwards from the job's faults, with a pair of addresses for each operand.


def attach(words: array[int], operands: Sequence[numpy.ndarray], result: numpy.ndarray | None = None) -> None:
    """Give a job its limits. The first pair is for the `result` of a fold."""
    pairs = [(0, 0) if result is None else true_extent(result), *map(true_extent, operands), (0, 0)]
    table, at = [0, *(word for pair in pairs for word in pair)], words[drivers.FAULTS]
    words[at:at] = array("q", table[::-1])
    words[drivers.FAULTS] += len(table)


def verify(words: array[int]) -> None:
    if operand := words[words[drivers.FAULTS] - 1]:
        raise OutOfBounds("a generated kernel", operand)


_ALLOWS = """define internal i1 @allows(ptr %limits, i64 %operand, i64 %low, i64 %high, i64 %from, i64 %to) noinline {
%above = icmp uge i64 %from, %low
%below = icmp ule i64 %to, %high
%ordered = icmp ult i64 %from, %to
%between = and i1 %above, %below
%inside = and i1 %between, %ordered
%nothing = icmp eq i64 %from, %to
%fine = or i1 %inside, %nothing
br i1 %fine, label %done, label %refused
refused:
%word = getelementptr i64, ptr %limits, i64 -1
store volatile i64 %operand, ptr %word
br label %done
done:
ret i1 %fine
}"""


class _CheckingWriter(vectors.Writer):
    """Follows each pointer back to its operand, and asks before every load and store.

    A kernel takes two more arguments: the end of its limits, and the scratch of its task, or 0.
    """

    def __init__(self, lanes: int) -> None:
        super().__init__(lanes)
        self.limits: dict[str, tuple[str, ...]] = {}
        """For each pointer: its operand's number and lowest and highest addresses."""
        self.globals["allows"] = _ALLOWS
        self.globals["sink"] = f"@sink = internal global [{_SINK_BYTES} x i8] zeroinitializer"
        self.has_scratch = self.let("icmp ne i64 %scratch, 0")
        self.scratch = str(_SCRATCH), "%scratch", self.let(f"add i64 %scratch, {8 * drivers.SCRATCH_WORDS}")

    def module(self, signature: str) -> str:
        return super().module(signature.removesuffix(")") + ", ptr %limits, i64 %scratch)")

    def _pair(self, number: int, pair: int) -> tuple[str, ...]:
        return str(number), self.word("%limits", -2 - 2 * pair), self.word("%limits", -3 - 2 * pair)

    def _or_scratch(self, limits: tuple[str, ...], condition: str) -> tuple[str, ...]:
        return tuple(self.let(f"select i1 {condition}, i64 {x}, i64 {y}") for x, y in zip(self.scratch, limits))

    def _limits_of(self, pointer: str) -> tuple[str, ...]:
        if pointer == "%result":
            return self._pair(_RESULT, 0)
        if pointer == "%block":
            return self._or_scratch(self._pair(1, 1), self.has_scratch)
        if pointer.startswith("@"):
            low, table = self._number(pointer), self.globals[pointer].split("constant ")[1].split("]")[0] + "]"
            return str(_TABLE), low, self._number(self.let(f"getelementptr {table}, ptr {pointer}, i64 1"))
        return self.limits[pointer]

    def word(self, pointer: str, index: int, kind: str = "i64") -> str:
        loaded = super().word(pointer, index, kind)
        if pointer == "%pointers":
            # The operand that a scratch stands for is the one without memory of its own.
            limits = self._pair(index + 1, index + 1)
            absent = self.let(f"icmp eq i64 {limits[2]}, 0")
            self.limits[loaded] = self._or_scratch(limits, self.let(f"and i1 {absent}, {self.has_scratch}"))
        return loaded

    def advance(self, pointer: str, count: str, stride: str | int) -> str:
        moved = super().advance(pointer, count, stride)
        self.limits[moved] = self._limits_of(pointer)
        return moved

    def _number(self, pointer: str) -> str:
        return self.let(f"ptrtoint ptr {pointer} to i64")

    def _allows(self, pointer: str, start: str, size: str | int) -> str:
        words = *self._limits_of(pointer), start, self.let(f"add i64 {start}, {size}")
        return self.let(f"call i1 @allows(ptr %limits, {', '.join(f'i64 {word}' for word in words)})")

    def _run(self, dtype: numpy.dtype, pointer: str, lanes: int, mask: str | None = None) -> str:
        """The pointer, or the sink if the lanes up to the last live one are not all inside."""
        size: str | int = lanes * dtype.itemsize
        if mask is not None:
            bits = self.let(f"zext i{lanes} {self.let(f'bitcast {self.mask_type} {mask} to i{lanes}')} to i128")
            dead = self.let(f"trunc i128 {self.call('i128', 'llvm.ctlz.i128', ('i128', bits), ('i1', 'false'))} to i64")
            size = self.let(f"mul i64 {self.let(f'sub i64 128, {dead}')}, {dtype.itemsize}")
        return self.let(f"select i1 {self._allows(pointer, self._number(pointer), size)}, ptr {pointer}, ptr @sink")

    def _scattered(self, dtype: numpy.dtype, pointer: str, offsets: str, mask: str | None) -> str:
        """The mask, or no lane if a live one is outside."""
        words, mask = f"<{self.lanes} x i64>", mask or "splat (i1 true)"
        places = self.let(f"add {words} {self.splat('i64', self._number(pointer))}, {offsets}")
        ends = []
        for name, neutral in ("umin", -1), ("umax", 0):
            live = self.let(f"select {self.mask_type} {mask}, {words} {places}, {words} splat (i64 {neutral})")
            ends.append(self.call("i64", f"llvm.vector.reduce.{name}.v{self.lanes}i64", (words, live)))
        size = self.let(f"add i64 {self.let(f'sub i64 {ends[1]}, {ends[0]}')}, {dtype.itemsize}")
        fine = self._allows(pointer, ends[0], size)
        return self.let(f"select i1 {fine}, {self.mask_type} {mask}, {self.mask_type} zeroinitializer")

    def load_splat(self, dtype: numpy.dtype, pointer: str) -> list[str]:
        return super().load_splat(dtype, self._run(dtype, pointer, 1))

    def load(self, dtype: numpy.dtype, pointer: str, mask: str | None = None) -> list[str]:
        return super().load(dtype, self._run(dtype, pointer, self.lanes, mask), mask)

    def store(self, dtype: numpy.dtype, pointer: str, values: Sequence[str], mask: str | None = None) -> None:
        super().store(dtype, self._run(dtype, pointer, self.lanes, mask), values, mask)

    def gather(self, dtype: numpy.dtype, pointer: str, offsets: str, mask: str | None = None) -> list[str]:
        return super().gather(dtype, pointer, offsets, self._scattered(dtype, pointer, offsets, mask))

    def scatter(self, dtype: numpy.dtype, pointer: str, offsets: str, values: Sequence[str], mask: str | None) -> None:
        super().scatter(dtype, pointer, offsets, values, self._scattered(dtype, pointer, offsets, mask))


KernelWriter = vectors.Writer
"""The base of every generated kernel."""
if settings.check_bounds:
    KernelWriter = _CheckingWriter  # type: ignore[misc]


# Numba kernels. Their table is one more argument, with three indices for each of the others: the lowest, the end, and
# that of the sink. Numba's own checks would not do: they need its runtime, and let a negative index wrap.


def index_limits(args: Sequence[Any]) -> numpy.ndarray:
    table = [0]
    for x in args:
        places = (*true_extent(x), address(_sink) + _sink.itemsize) if type(x) is numpy.ndarray else None
        table += [(place - address(x)) // x.itemsize for place in places] if places else [0, 0, 0]
    return numpy.array(table, numpy.int64)


def _admitted(limits: Any, operand: int, index: int) -> int:
    if limits[3 * operand + 1] <= numpy.int64(index) < limits[3 * operand + 2]:
        return numpy.int64(index)  # type: ignore[return-value]
    limits[0] = operand + 1
    return limits[3 * operand + 3]


@cache
def _compiled_admission() -> Any:
    import numba

    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)(_admitted)


def with_checked_indices(function: Callable[..., None]) -> Callable[..., None]:
    """A copy of a Numba kernel that takes its limits last."""
    definition: Any = ast.parse(inspect.cleandoc("\n" + inspect.getsource(function))).body[0]
    operands = [argument.arg for argument in definition.args.args[2:]]
    for node in list(ast.walk(definition)):
        if isinstance(node, ast.Subscript):
            # Only arguments can be indexed: with an alias or a tuple this fails, and so leaves nothing unchecked.
            given = [ast.Name("_limits", ast.Load()), ast.Constant(operands.index(ast.unparse(node.value))), node.slice]
            node.slice = ast.Call(ast.Name("_admitted", ast.Load()), given, [])
    definition.decorator_list = []
    definition.args.args.append(ast.arg("_limits"))
    scope = function.__globals__ | {"_admitted": _compiled_admission()}
    exec(compile(ast.fix_missing_locations(ast.Module([definition], [])), "<checked kernel>", "exec"), scope)
    return scope[function.__name__]
