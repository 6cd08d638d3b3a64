"""Compiles Python functions over 64-bit integers to LLVM IR.

The thread pool and the drivers are needed by the very first kernel, and starting Numba for them
would cost seconds. They use this small subset instead: integer locals, `+ - * // % & | ^ << >>`, single
comparisons, `and`, `or`, `not`, `if` in both forms, `while`, `for` over `range`, `min`, `max`, module
constants and calls; a function's name is its address. `p[i]` is the word at address `p + 8 * i`; `//` and
`%` take no negative operand.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Mapping
from typing import Any

from npx._kernels.cpu.native import ENTRY
from npx._kernels.cpu.vectors import Writer

Word = Any

_BINARY = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "udiv",
    ast.Mod: "urem",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "lshr",
}
_COMPARE = {ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge", ast.Eq: "eq", ast.NotEq: "ne"}


def native_only(*args: Word) -> Word:
    raise RuntimeError("this function exists only in compiled code")


invoke = native_only
"""`invoke(address, *words)` calls native code."""
stack = native_only
"""`stack(count)` is the address of so many words, aligned to a cache line, that last until the return."""
shared = native_only
"""`shared()` is the address of the module's own static words."""
load = store = native_only
"""`load(address, bits)` and `store(address, bits, value)`, of an unsigned number whose width is a constant."""
as_double = as_single = native_only
"""The bits of a whole number as a float64, and of a float64 as a float32."""
atomic_load = atomic_store = atomic_add = native_only
"""`(p, i)` or `(p, i, value)`, sequentially consistent."""
atomic_swap_if = native_only
"""`atomic_swap_if(p, i, expected, value)` is 1 if it stored."""


def translate(
    source: str, constants: Mapping[str, Any], entry: str, shared_words: int = 0, extra: Mapping[str, str] | None = None
) -> str:
    """The IR of every function in `source`, with `entry` exported. `extra` are functions, by name, already in IR."""
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    extra = extra or {}
    symbols = {name: ENTRY if name == entry else f"@{name}" for name in (*extra, *(node.name for node in functions))}
    static = f"@shared = internal global [{shared_words} x i64] zeroinitializer"
    return "\n".join([static, *extra.values(), *(_Function(constants, symbols).define(node) for node in functions)])


class _Function(Writer):
    def __init__(self, constants: Mapping[str, Any], symbols: Mapping[str, str]) -> None:
        super().__init__(1)
        self.constants, self.symbols = constants, symbols
        self.labels = (f"b{n}" for n in itertools.count())

    def define(self, node: ast.FunctionDef) -> str:
        parameters = [argument.arg for argument in node.args.args]
        assigned = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self.locals = sorted({*parameters, *assigned})
        for name in self.locals:
            self.do(f"%var.{name} = alloca i64")
        for name in parameters:
            self.do(f"store i64 %arg.{name}, ptr %var.{name}")
        self.statements(node.body)
        symbol = self.symbols[node.name]
        arguments = ", ".join(f"i64 %arg.{name}" for name in parameters)
        head = f"{'' if symbol == ENTRY else 'internal '}i64 {symbol}({arguments})"
        return "\n".join([f"define {head} nounwind {{", *self.lines, "ret i64 0", "}"])

    def statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            match node:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Expr(value):
                    self.value(value)
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self.assign(target, self.value(value))
                case ast.AugAssign(target, op, value):
                    self.assign(target, self.value(ast.BinOp(target, op, value)))
                case ast.Return(returned):
                    self.do(f"ret i64 {self.value(returned) if returned else 0}")
                    self.label(next(self.labels))
                case ast.If(test, body, otherwise):
                    self.conditional(test, body, otherwise, next(self.labels))
                case ast.While(test, body, []):
                    self.loop(test, body)
                case ast.For(name, ast.Call(ast.Name("range"), [*start, stop]), body, []) if len(start) < 2:
                    self.assign(name, self.value(start[0]) if start else "0")
                    step = ast.AugAssign(name, ast.Add(), ast.Constant(1))  # type: ignore[arg-type]
                    self.loop(ast.Compare(name, [ast.Lt()], [stop]), [*body, step])
                case _:
                    raise SyntaxError(f"not in the compiled subset: {ast.unparse(node)}")

    def conditional(
        self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt], name: str, again: bool = False
    ) -> None:
        holds = self.let(f"icmp ne i64 {self.value(test)}, 0")
        self.do(f"br i1 {holds}, label %{name}.then, label %{name}.else")
        self.label(f"{name}.then")
        self.statements(body)
        self.do(f"br label %{name}" if again else f"br label %{name}.end")
        self.label(f"{name}.else")
        self.statements(otherwise)
        self.do(f"br label %{name}.end")
        self.label(f"{name}.end")

    def loop(self, test: ast.expr, body: list[ast.stmt]) -> None:
        name = next(self.labels)
        self.do(f"br label %{name}")
        self.label(name)
        self.conditional(test, body, [], name, again=True)

    def assign(self, target: ast.expr, value: str) -> None:
        self.do(f"store i64 {value}, ptr {self.place(target)}")

    def place(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return f"%var.{name}"
            case ast.Subscript(base, index):
                return self.element(self.value(base), self.value(index))
        raise SyntaxError(f"not in the compiled subset: {ast.unparse(node)}")

    def element(self, base: str, index: str) -> str:
        return self.let(f"getelementptr i64, ptr {self.let(f'inttoptr i64 {base} to ptr')}, i64 {index}")

    def value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int(number)):
                return str(int(number))
            case ast.Name(name) if name in self.symbols:
                return self.let(f"ptrtoint ptr {self.symbols[name]} to i64")
            case ast.Name(name) if name not in self.locals:
                return str(int(self.constants[name]))
            case ast.BinOp(left, op, right):
                return self.let(f"{_BINARY[type(op)]} i64 {self.value(left)}, {self.value(right)}")
            case ast.Compare(left, [op], [right]):
                holds = self.let(f"icmp {_COMPARE[type(op)]} i64 {self.value(left)}, {self.value(right)}")
                return self.let(f"zext i1 {holds} to i64")
            case ast.UnaryOp(ast.Not(), operand):
                return self.value(ast.Compare(operand, [ast.Eq()], [ast.Constant(0)]))
            case ast.UnaryOp(ast.USub(), operand):
                return self.let(f"sub i64 0, {self.value(operand)}")
            case ast.IfExp(test, chosen, otherwise):
                return self.choice(self.value(test), chosen, otherwise)
            case ast.BoolOp(logic, [first, *rest]):
                known, others = self.value(first), ast.BoolOp(logic, rest) if len(rest) > 1 else rest[0]
                return self.choice(known, *((others, known) if isinstance(logic, ast.And) else (known, others)))
            case ast.Call(ast.Name(name), args):
                return self.apply(name, [self.value(arg) for arg in args])
        return self.let(f"load i64, ptr {self.place(node)}")

    def choice(self, condition: str, *branches: ast.expr | str) -> str:
        """Evaluate one of two expressions; a string is a value that is known already."""
        name, incoming = next(self.labels), []
        self.do(f"br i1 {self.let(f'icmp ne i64 {condition}, 0')}, label %{name}.0, label %{name}.1")
        for k, branch in enumerate(branches):
            self.label(f"{name}.{k}")
            incoming.append(f"[{branch if isinstance(branch, str) else self.value(branch)}, %{name}.{k}.end]")
            self.do(f"br label %{name}.{k}.end")
            self.label(f"{name}.{k}.end")
            self.do(f"br label %{name}")
        self.label(name)
        return self.let(f"phi i64 {', '.join(incoming)}")

    def apply(self, name: str, args: list[str]) -> str:
        match name, args:
            case "min" | "max", [x, y]:
                first = self.let(f"icmp {'slt' if name == 'min' else 'sgt'} i64 {x}, {y}")
                return self.let(f"select i1 {first}, i64 {x}, i64 {y}")
            case "shared", []:
                return self.let("ptrtoint ptr @shared to i64")
            case "stack", [count]:
                return self.let(f"ptrtoint ptr {self.let(f'alloca i64, i64 {count}, align 64')} to i64")
            case "load", [address, bits]:
                narrow = self.let(f"load i{bits}, ptr {self.let(f'inttoptr i64 {address} to ptr')}, align 1")
                return self.let(f"zext i{bits} {narrow} to i64")
            case "store", [address, bits, value]:
                narrow = self.let(f"trunc i64 {value} to i{bits}")
                self.do(f"store i{bits} {narrow}, ptr {self.let(f'inttoptr i64 {address} to ptr')}, align 1")
                return value
            case "as_double", [whole]:
                return self.let(f"bitcast double {self.let(f'sitofp i64 {whole} to double')} to i64")
            case "as_single", [bits]:
                single = self.let(f"fptrunc double {self.let(f'bitcast i64 {bits} to double')} to float")
                return self.let(f"zext i32 {self.let(f'bitcast float {single} to i32')} to i64")
            case "atomic_load", [base, index]:
                return self.let(f"load atomic i64, ptr {self.element(base, index)} seq_cst, align 8")
            case "atomic_store" | "atomic_add", [base, index, value]:
                op = "add" if name == "atomic_add" else "xchg"
                return self.let(f"atomicrmw {op} ptr {self.element(base, index)}, i64 {value} seq_cst")
            case "atomic_swap_if", [base, index, old, new]:
                pair = self.let(f"cmpxchg ptr {self.element(base, index)}, i64 {old}, i64 {new} seq_cst seq_cst")
                return self.let(f"zext i1 {self.let(f'extractvalue {{i64, i1}} {pair}, 1')} to i64")
            case "invoke", [address, *args]:
                callee = self.let(f"inttoptr i64 {address} to ptr")
            case _:
                callee = self.symbols[name]
        return self.let(f"call i64 {callee}({', '.join(f'i64 {arg}' for arg in args)})")
