"""Writes the loops for the commonest small operations, in which a call of NumPy's loop for each row would dominate.

    sheet(places, steps, columns, rows)

`places` has the addresses of two operands and the result, and `steps` their strides along a row and then from row to
row. No lane computes anything but an element, so the processor's fault flags are the ones that NumPy would see.
"""

from __future__ import annotations

from typing import NamedTuple

_VECTOR_BYTES = 32
_TYPES = {"f8": "double", "f4": "float", "i8": "i64", "i4": "i32"}


class Sheet(NamedTuple):
    name: str
    """That of the ufunc; `copy` and `widen` read the second operand alone; `choose` copies where the first is true."""
    takes: str
    gives: str
    instruction: str

    @property
    def symbol(self) -> str:
        return f"{self.name}_{self.takes}"


SHEETS = [
    *(
        Sheet(name, dtype, dtype, instruction + " {taken} %x, %y")
        for name, instruction in {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}.items()
        for dtype in ("f8", "f4")
    ),
    *(Sheet("copy", dtype, dtype, "bitcast {taken} %y to {given}") for dtype in ("i8", "i4")),
    *(Sheet("choose", dtype, dtype, "select {truth} %x, {taken} %y, {taken} %old") for dtype in ("i8", "i4")),
    Sheet("widen", "f4", "f8", "fpext {taken} %y to {given}"),
    *(Sheet("widen", dtype, "f8", "sitofp {taken} %y to {given}") for dtype in ("i8", "i4")),
]

_SHEET = """
def {symbol}(places, steps, columns, rows):
    a = places[0]
    b = places[1]
    out = places[2]
    a_step = steps[0]
    b_step = steps[1]
    out_step = steps[2]
    whole = columns & -{lanes} if out_step == {given} else 0
    for _ in range(rows):
        k = 0
        {vector_loops}
        while k < columns:
            {symbol}_one(a + k * a_step, b + k * b_step, out + k * out_step)
            k += 1
        a += steps[3]
        b += steps[4]
        out += steps[5]
"""
_VECTOR_LOOP = """if {test}:
            while k < whole:
                {symbol}_{access}(a + k * {a_step}, b + k * {b_step}, out + k * {given})
                k += {lanes}
        """


def sources() -> tuple[str, dict[str, str]]:
    """The sheets in the subset of `words.py`, and the IR of their steps by name."""
    texts, steps = [], {}
    for sheet in SHEETS:
        taken, given, binary = int(sheet.takes[1]), int(sheet.gives[1]), "%x" in sheet.instruction
        fields = {"symbol": sheet.symbol, "lanes": _VECTOR_BYTES // given, "given": given}
        steps[f"{sheet.symbol}_one"] = _step(sheet, "one", 1)
        loops = []
        for access in ("cc", "cb", "bc") if binary and sheet.name != "choose" else ("cc", "cb"):
            a_step, b_step = (access[0] == "c") * (1 if sheet.name == "choose" else taken), (access[1] == "c") * taken
            test = f"b_step == {b_step}" + f" and a_step == {a_step}" * binary
            loops.append(_VECTOR_LOOP.format(test=test, access=access, a_step=a_step, b_step=b_step, **fields))
            steps[f"{sheet.symbol}_{access}"] = _step(sheet, access, _VECTOR_BYTES // given)
        texts.append(_SHEET.format(vector_loops="el".join(loops), **fields))
    return "".join(texts), steps


def _step(sheet: Sheet, access: str, lanes: int) -> str:
    """One vector's work. An operand's letter in `access` is `b` if it is broadcast."""
    element = _TYPES[sheet.takes]
    taken, given = (f"<{lanes} x {name}>" for name in (element, _TYPES[sheet.gives]))
    lines = [f"%{name}.at = inttoptr i64 %{name}.address to ptr" for name in "xyz"]
    for name, letter in zip("xy", access):
        if f"%{name}" not in sheet.instruction:
            continue
        if name == "x" and sheet.name == "choose":
            lines.append(f"%bytes = load <{lanes} x i8>, ptr %x.at, align 1")
            lines.append(f"%x = icmp ne <{lanes} x i8> %bytes, zeroinitializer")
            lines.append(f"%old = load {given}, ptr %z.at, align 1")
        elif letter == "b":
            lines.append(f"%{name}.one = load <1 x {element}>, ptr %{name}.at, align 1")
            lines.append(
                f"%{name} = shufflevector <1 x {element}> %{name}.one, <1 x {element}> poison, "
                f"<{lanes} x i32> zeroinitializer"
            )
        else:
            lines.append(f"%{name} = load {taken}, ptr %{name}.at, align 1")
    instruction = sheet.instruction.format(taken=taken, given=given, truth=f"<{lanes} x i1>")
    lines += [f"%z = {instruction}", f"store {given} %z, ptr %z.at, align 1"]
    head = f"@{sheet.symbol}_{access}(i64 %x.address, i64 %y.address, i64 %z.address)"
    return "\n".join([f"define internal i64 {head} alwaysinline nounwind {{", *lines, "ret i64 0", "}"])
