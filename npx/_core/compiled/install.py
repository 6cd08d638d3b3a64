"""Compiles the native flat paths, and puts them in front of their Python twins."""

from __future__ import annotations

import ctypes
import inspect
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy

from npx._core import flat
from npx._core.array import ndarray
from npx._core.compiled import (
    arithmetic,
    calls,
    composites,
    environment,
    indexing,
    looping,
    objects,
    products,
    reductions,
    sheets,
    spares,
    views,
)
from npx._core.compiled.environment import address_of, python, rows, table, text, words_at
from npx._core.ufunc import ufunc
from npx._kernels import interpreter
from npx._kernels.cpu import native, words

# Words of a type: three slots, and the tables of its number and mapping slots.
_DEALLOCATE, _CALL, _COMPARE, _NUMBER, _MAPPING = 6, 16, 25, 12, 14
# METH_O, METH_FASTCALL, and that with METH_KEYWORDS.
_ONE, _SEVERAL, _KEYWORDS = 0x8, 0x80, 0x82
_COPY_SIGNATURE = "copy($self, /, order='C')\n--\n\n"


class _Method(NamedTuple):
    name: str
    body: str
    """A call of native code, whose arguments after `method` are those that Python passes."""
    slot: tuple[int, ...] = ()
    """The way from the type to the slot that it fills."""
    function: Any = None
    holder: type = ndarray


# Each operator's ufunc, and the places of its slot and of its in-place slot.
_OPERATORS = {
    **{"add": (numpy.add, 0, 19), "sub": (numpy.subtract, 1, 20), "mul": (numpy.multiply, 2, 21)},
    **{"truediv": (numpy.divide, 30, 32), "floordiv": (numpy.floor_divide, 29, 31), "mod": (numpy.remainder, 3, 22)},
    **{"and": (numpy.bitwise_and, 13, 26), "xor": (numpy.bitwise_xor, 14, 27), "or": (numpy.bitwise_or, 15, 28)},
    **{"lshift": (numpy.left_shift, 11, 24), "rshift": (numpy.right_shift, 12, 25)},
}
_UNARY = {"neg": (numpy.negative, 6), "abs": (numpy.absolute, 8), "invert": (numpy.invert, 10)}
# In the order of Python's numbers for them. One slot serves all, and finds the others' rows after the first's.
_COMPARISONS = {
    **{"lt": numpy.less, "le": numpy.less_equal, "eq": numpy.equal},
    **{"ne": numpy.not_equal, "gt": numpy.greater, "ge": numpy.greater_equal},
}
_METHODS = [
    *(_Method(name, "binary(method, a, b)", (_NUMBER, k), f) for name, (f, k, _) in _OPERATORS.items()),
    *(_Method(f"i{name}", "update(method, a, b)", (_NUMBER, k), f) for name, (f, _, k) in _OPERATORS.items()),
    *(_Method(name, "unary(method, a)", (_NUMBER, k), f) for name, (f, k) in _UNARY.items()),
    *(_Method(name, "compare(method, a, b, c)", (_COMPARE,), f) for name, f in _COMPARISONS.items()),
    _Method("pow", "power(method, a, b, c)", (_NUMBER, 5)),
    _Method("ipow", "update(method, a, b)", (_NUMBER, 23)),
    _Method("matmul", "product(method, a, b)", (_NUMBER, 34), numpy.matmul),
    _Method("getitem", "getitem(method, a, b)", (_MAPPING, 1)),
    _Method("setitem", "setitem(method, a, b, c)", (_MAPPING, 2)),
    _Method("call", "ufunc_call(method, a, b, c)", (_CALL,), holder=ufunc),
    _Method("array_ufunc", "array_ufunc(method, a, b, c, d)"),
    _Method("copy", "copied(method, a, b, c, d)"),
    _Method("T", "transposed(method, a)"),
]
# NumPy's routines that have a native form, and the ufunc that each uses.
_ROUTINES: dict[Any, tuple[str, Any]] = {
    **{numpy.sum: ("total", numpy.add), numpy.mean: ("mean", numpy.add)},
    **dict.fromkeys([numpy.max, numpy.amax], ("extreme", numpy.maximum)),
    **dict.fromkeys([numpy.min, numpy.amin], ("extreme", numpy.minimum)),
    **{numpy.dot: ("dot", numpy.matmul), numpy.flip: ("flipped", None)},
    **{numpy.where: ("chosen", None), numpy.diff: ("differenced", numpy.subtract), numpy.full: ("filled", None)},
}
_EXPORTS = [
    *(f"method{k}" for k in range(len(_METHODS))),
    *dict.fromkeys(body for body, _ in _ROUTINES.values()),
    *(sheet.symbol for sheet in sheets.SHEETS),
    *("routine", "deallocate"),
]
_MODULES = (objects, spares, looping, arithmetic, products, reductions, views, indexing, composites, calls)
_ENV_WORDS = spares.METHODS + len(_METHODS) * objects.METHOD_WORDS

_swaps: list[tuple[Callable[[Any], None], Any, Any]] = []
"""What sets an attribute or a slot, its Python version and its native one."""
installed = False


def is_supported() -> bool:
    """The native code knows the object layouts of 64-bit, little-endian CPython with a GIL, and NumPy 2's ABI."""
    return (
        interpreter.IS_KNOWN
        and sys.byteorder == "little"
        and object.__basicsize__ == 16
        and numpy.__version__.startswith("2.")
    )


def start() -> None:
    """Install at once from the disk cache, or else compile on another thread while the program goes on."""
    if is_supported() and _compiled(cached_only=True):
        install()
    elif is_supported():
        native.in_background(_write_and_install)


def _write_and_install() -> None:
    """The source is written before the compiler's lock is taken, for which another kernel may be waiting."""
    source = _source()
    _compiled(lambda: source)
    install()


def install(on: bool = True) -> None:
    global installed
    if not is_supported():
        return
    with native.lock:
        if on and not _swaps:
            _swaps.extend(_build())
        for put, twin, compiled in _swaps:
            put(compiled if on else twin)
        installed = on


def _compiled(render: Callable[[], str] | None = None, cached_only: bool = False) -> int:
    origin = [inspect.getsource(module) for module in (*_MODULES, sheets, words, sys.modules[__name__])]
    origin.append(repr({name: value for name, value in _constants().items() if type(value) is int}))
    return native.made(origin, render or _source, optimize=True, cached_only=cached_only)


def _constants() -> dict[str, Any]:
    return {name: value for module in _MODULES for name, value in vars(module).items()}


def _source() -> str:
    entrances = [
        f"def method{k}({method.body.partition(', ')[2]}:\n"
        f"    method = shared() + {8 * (spares.METHODS + k * objects.METHOD_WORDS)}\n    return {method.body}\n"
        for k, method in enumerate(_METHODS)
    ]
    listed = "".join(f"    table[{k}] = {name}\n" for k, name in enumerate(_EXPORTS))
    loops, steps = sheets.sources()
    parts = [*map(inspect.getsource, _MODULES), loops, *entrances, f"def locate(table):\n{listed}    return shared()"]
    return words.translate("\n".join(parts), _constants(), "locate", _ENV_WORDS, steps)


def _build() -> list[tuple[Callable[[Any], None], Any, Any]]:
    addresses = (ctypes.c_size_t * len(_EXPORTS))()
    env = words_at(ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)(_compiled())(addresses), _ENV_WORDS)
    exported = dict(zip(_EXPORTS, addresses))
    environment.fill(env, exported)
    for function, (body, uses) in _ROUTINES.items():
        rows[getattr(function, "_implementation", function)] = table(exported[body], rows.get(uses, 0))
    slots = {_slot(ndarray, (_DEALLOCATE,)): exported["deallocate"]}
    for k, method in enumerate(_METHODS):
        first = spares.METHODS + k * objects.METHOD_WORDS
        env[first : first + objects.METHOD_WORDS] = _method_row(method)
        if method.slot:
            slots.setdefault(_slot(method.holder, method.slot), addresses[k])
    named = {method.name: address for method, address in zip(_METHODS, addresses)}
    hook = table(text("__array_ufunc__"), named["array_ufunc"], _KEYWORDS, 0)
    reader = table(text("__getitem__"), named["getitem"], _ONE, 0)
    copier = table(text("copy"), named["copy"], _KEYWORDS, text(_COPY_SIGNATURE + vars(ndarray)["copy"].__doc__))
    getter = table(text("T"), named["T"], 0, text(vars(ndarray)["T"].__doc__), 0)
    attributes = {
        (ndarray, "__array_ufunc__"): _made_by("PyDescr_NewMethod", id(ndarray), hook),
        # The interpreter would run a Python `__getitem__` inline, past the slot.
        (ndarray, "__getitem__"): _made_by("PyDescr_NewMethod", id(ndarray), reader),
        (ndarray, "copy"): _made_by("PyDescr_NewMethod", id(ndarray), copier),
        (ndarray, "T"): _made_by("PyDescr_NewGetSet", id(ndarray), getter),
        (flat, "call"): _made_by("PyCFunction_NewEx", table(text("call"), exported["routine"], _SEVERAL, 0), 0, 0),
    }
    return [
        *((partial(setattr, *place), vars(place[0])[place[1]], made) for place, made in attributes.items()),
        *((partial(words_at(slot).__setitem__, 0), words_at(slot)[0], made) for slot, made in slots.items()),
    ]


def _method_row(method: _Method) -> list[int]:
    members = vars(method.holder)
    if method.name == "copy":
        return [0, address_of(members["copy"]), 0, address_of(numpy.ndarray.copy), 0]
    twin = members["T"].fget if method.name == "T" else members[f"__{method.name}__"]
    python_forms = twin, members.get(f"__r{method.name}__"), getattr(operator, f"__{method.name}__", None)
    slot = words_at(_slot(method.holder, method.slot))[0] if method.slot else 0
    return [slot, *map(address_of, python_forms), rows.get(method.function, 0)]


def _slot(holder: type, way: tuple[int, ...]) -> int:
    """The address of a slot."""
    return id(holder) + 8 * way[0] if len(way) == 1 else words_at(id(holder))[way[0]] + 8 * way[1]


def _made_by(function: str, *args: int) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_size_t] * len(args))(python(function))(*args)
