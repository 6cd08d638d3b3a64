"""Why a table of text could not be read as numbers, and which argument would read it. It never changes a result."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", None: "spaces", "|": "bars"}
_WITH_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+)?,\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,' \u00a0\u202f]\d{3})+(\.\d*)?")
# Other spellings of a number, each with its pattern and the expression that mends the text `s`.
_SPELLINGS = {
    "a Fortran exponent": (r"[-+]?[\d.]+[dD][-+]?\d+", "s.lower().replace('d', 'e')"),
    "a typographic minus sign": (r"\u2212[\d.]+([eE][-+\u2212]?\d+)?", r"s.replace('\u2212', '-')"),
    "brackets for a minus sign": (r"\([\d.]+\)", "s.replace('(', '-').replace(')', '')"),
    "its minus sign last": (r"[\d.]+-", "'-' + s.strip()[:-1] if s.strip().endswith('-') else s"),
}
_NUMERIC = ("number", "comma", "grouped", *_SPELLINGS)
# The kinds of fields are found for this many columns, which bounds the work.
_COLUMNS = 200


class Request(NamedTuple):
    """What a reader was asked to do."""

    reader: str
    delimiter: Any
    comments: Any
    skipped: int
    usecols: Any
    quotechar: str | None
    named: bool
    """Whether the first row is taken as names."""
    numeric: bool
    """Whether every field that is read must be a number as it stands."""


class Row(NamedTuple):
    line: int
    """Counted from 1."""
    text: str
    fields: list[str]
    kinds: tuple[str, ...]

    def numeric(self) -> tuple[bool, ...]:
        return tuple(kind in _NUMERIC for kind in self.kinds)


def _kind(field: str) -> str:
    with suppress(ValueError):
        complex(field) if "j" in field else float(field)
        return "number"
    patterns: dict[str, Any] = {
        "grouped": _GROUPED,
        "comma": _WITH_COMMA,
        **{kind: rule[0] for kind, rule in _SPELLINGS.items()},
    }
    return next((kind for kind in patterns if re.fullmatch(patterns[kind], field)), "text" if field else "empty")


def _fields(text: str, delimiter: str | None) -> list[str]:
    if '"' in text and len(text) < csv.field_size_limit() and len(delimiter or " ") == 1 and "\r" not in text:
        return next(csv.reader([text.replace("\n", " ")], delimiter=delimiter or " ", skipinitialspace=True))
    return text.split(delimiter)


def _rows(lines: list[tuple[int, str]], delimiter: str | None) -> list[Row]:
    split = [(number, text, [field.strip() for field in _fields(text, delimiter)]) for number, text in lines]
    return [Row(number, text, fields, tuple(map(_kind, fields[:_COLUMNS]))) for number, text, fields in split]


def _merit(rows: list[Row]) -> float:
    """The share of the characters that are in numbers."""
    numbers = sum(len(field) for row in rows for field, kind in zip(row.fields, row.kinds) if kind in _NUMERIC)
    return numbers / (sum(len(field) for row in rows for field in row.fields[:_COLUMNS]) or 1)


def _is_well_formed(request: Request) -> bool:
    """NumPy may have failed before it came to an argument of the wrong type."""
    marks = request.comments if isinstance(request.comments, list | tuple | set) else [request.comments]
    return isinstance(request.skipped, Integral) and all(isinstance(mark, str | bytes | None) for mark in marks)


def _uncommented(lines: list[str], request: Request) -> list[tuple[int, str]]:
    given = request.comments
    marks = [] if given is None else [given] if isinstance(given, str | bytes) else list(given)
    kept = []
    for number, text in enumerate(lines, 1):
        for mark in marks:
            text = text.partition(mark.decode("latin1") if isinstance(mark, bytes) else mark or "\n")[0]
        if number > request.skipped and text.strip():
            kept.append((number, text))
    return kept


def _shown(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def encoding_causes(lines: list[str], undecodable: bool) -> list[str]:
    start = lines[0] if lines else ""
    if start[1:6] == "NUMPY":
        return ["This is an .npy file, not text: read it with np.load."]
    if start.startswith("PK\x03\x04"):
        return ["This is a zip archive, not text: read an .npz file with np.load, or export a spreadsheet as CSV."]
    if start.count("\0") * 3 > len(start):
        order = "be" if start.startswith("\0") else "le"
        return [f"The text seems to be in UTF-16, with no byte-order mark: pass encoding='utf-16-{order}'."]
    if undecodable:
        return ["The text is in another encoding: pass the right one, such as encoding='cp1252' for Windows."]
    return []


def _leading_rows(rows: list[Row], first: int, request: Request) -> Iterator[str]:
    """`first` is the first row of numbers. From a stream, the row that failed may be all that was seen."""
    top, argument = rows[0], "skiprows" if request.reader == "loadtxt" else "skip_header"
    if len(rows) == 1 and "text" in top.kinds:
        yield f"If line {top.line} is a title or a header, pass {argument}={top.line}."
    elif first > request.named:
        skip = rows[first - request.named].line - 1
        yield f"Line {top.line} ({_shown(top.text)}) seems to be a title or a header: pass {argument}={skip}."


def _odd_rows(body: list[Row], model: Row, request: Request) -> Iterator[str]:
    for row in body:
        no_numbers = request.numeric and any(model.numeric()) and not any(row.numeric())
        if no_numbers or len(row.fields) != len(model.fields):
            ending = "max_rows=" if request.reader == "loadtxt" else "skip_footer="
            yield (
                f"Line {row.line} ({_shown(row.text)}) is unlike the rows around it: correct it, name its first "
                f"character in comments=, or, if it ends the table, leave it out with {ending}."
            )
            return


def _used(request: Request, count: int) -> list[int]:
    chosen = request.usecols
    if chosen is None or isinstance(chosen, str):
        return list(range(count))
    listed = list(chosen) if hasattr(chosen, "__iter__") else [chosen]
    return [k for k in range(count) if k in listed or k - count in listed]


def _spellings(cells: list[tuple[Row, int]], request: Request) -> Iterator[str]:
    """Numbers that are written in a way that NumPy does not read."""
    found = {row.kinds[k]: row.fields[k] for row, k in reversed(cells)}

    def converters(mended: str) -> str:
        function = f"lambda s: float({mended})"
        columns = sorted({k for row, k in cells if row.kinds[k] in _NUMERIC})
        return "converters=" + (function if request.reader == "loadtxt" else f"dict.fromkeys({columns}, {function})")

    to_point = converters("s.replace(',', '.')")
    if "comma" in found:
        dotted = any(row.kinds[k] == "comma" and "." in row.fields[k] for row, k in cells)
        fix = converters("s.replace('.', '').replace(',', '.')") if dotted else to_point
        yield f"{found['comma']!r} seems to have a decimal comma: pass {fix}."
    elif "grouped" in found:
        value = found["grouped"]
        mark = value.strip("+-0123456789.")[0]
        fix = converters(f"s.replace({mark!r}, '')")
        yield f"If {value!r} has a thousands separator, pass {fix}."
        if _WITH_COMMA.fullmatch(value):
            yield f"If that is a decimal comma, pass {to_point}."
    for kind, (_, mended) in _SPELLINGS.items():
        if kind in found:
            yield f"{found[kind]!r} seems to have {kind}: pass {converters(mended)}."


def _other_fields(cells: list[tuple[Row, int]], request: Request) -> Iterator[str]:
    numbers = tuple(sorted({k for row, k in cells if row.kinds[k] in _NUMERIC}))
    for kind in ("text", "empty"):
        row, k = next(((row, k) for row, k in cells if row.kinds[k] == kind), (None, 0))
        if row is None or (kind == "empty" and not numbers):
            continue
        what = "empty" if kind == "empty" else f"{_shown(row.fields[k])}, which is not a number"
        if k not in numbers:
            fix = f"choose the numeric columns with usecols={numbers}" if numbers else "read text with dtype=str"
        elif request.reader == "loadtxt":
            fix = "np.genfromtxt reads missing values as NaN, and converters= reads other spellings"
        else:
            continue
        yield f"Column {k} (from 0) of line {row.line} is {what}: {fix}."


def causes(lines: list[str], request: Request, only_losses: bool = False) -> list[str]:
    """Sentences that each name a likely cause and its remedy.

    With `only_losses` there are none unless numbers are being missed, as opposed to words and gaps.
    """
    given = request.delimiter.decode("latin1") if isinstance(request.delimiter, bytes) else request.delimiter
    if not isinstance(given, str | None) or given in ("", '"', "\n", "\r") or not _is_well_formed(request):
        return []
    if not (kept := _uncommented(lines, request)):
        return []
    tables = {delimiter: _rows(kept, delimiter) for delimiter in dict.fromkeys((given, *_SEPARATORS))}
    # "1,5" on each line is two columns or one, and is taken as two unless that was ruled out.
    delimiter = max(tables, key=lambda d: (round(_merit(tables[d]), 6), d == "," and len(tables[d][-1].fields) > 1))
    rows, found = tables[delimiter], []
    if delimiter != given:
        found.append(f"The columns seem to be separated by {_SEPARATORS[delimiter]}: pass delimiter={delimiter!r}.")
        if delimiter == "," and all(_WITH_COMMA.fullmatch(row.text.strip()) for row in rows[-3:]):
            found.append("If it is one column with a decimal comma, replace that with a point through converters=.")
    with_numbers = [row for row in rows if any(row.numeric())] or rows
    votes = Counter((len(row.fields), row.numeric()) for row in with_numbers)
    model = max(reversed(with_numbers), key=lambda row: votes[len(row.fields), row.numeric()])
    first = next(
        k
        for k, row in enumerate(rows)
        if row is model
        or not any(model.numeric())
        or (len(row.fields) == len(model.fields) and 2 * sum(row.numeric()) > sum(model.numeric()))
    )
    found += _leading_rows(rows, first, request)
    body = rows[first:]
    blank = [number for number, text in enumerate(lines, 1) if number > request.skipped and text.isspace()]
    if blank and given is not None and request.reader == "loadtxt":
        found.append(f"Line {blank[0]} has only spaces: remove it, or use np.genfromtxt, which skips such lines.")
    if request.quotechar is None and any('"' in row.text for row in body):
        advice = "pass" if request.reader == "loadtxt" else "use np.loadtxt with"
        found.append(f"Fields are in quotes: {advice} quotechar='\"'.")
    misread = delimiter != given and _merit(body) == 1
    if request.numeric:
        used = _used(request, len(model.kinds))
        alike = [row for row in body if len(row.fields) == len(model.fields) and (row is model or any(row.numeric()))]
        cells = [(row, k) for row in alike for k in used]
        spellings = list(_spellings(cells, request))
        misread |= bool(spellings)
        found += [*spellings, *_other_fields(cells, request)]
    return [*found, *_odd_rows(body, model, request)] if misread or not only_losses else []
