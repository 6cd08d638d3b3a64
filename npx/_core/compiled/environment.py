"""The addresses that native code needs in this process: of objects, of C functions, and of NumPy's inner loops."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Mapping
from typing import Any

import numpy

from npx._core import flat, keys, tape
from npx._core.arguments import NUMBERS, PLAIN
from npx._core.array import ndarray, own
from npx._core.compiled import objects
from npx._kernels import settings

_DTYPES = [numpy.dtype(code) for code in "?bBhHiIlLqQfdFD"]
_LOOPED_DTYPES = [numpy.dtype(name) for name in ("?", "i4", "i8", "f4", "f8", "c16")]
# Each of these has one right result. That of another function, or of a complex product, may depend on the strides.
_EXACT = "add subtract multiply divide negative square sqrt absolute floor ceil rint sign maximum minimum".split()
_EXACT += "less less_equal greater greater_equal equal not_equal invert bitwise_and bitwise_or bitwise_xor".split()
_SLOTS = {"DATA": "_content", "BASE": "_base", "STORAGE": "_storage", "ENTRY": "_entry"}

_kept: list[Any] = []
"""What native code points to. It is never freed, since methods may be called while the interpreter shuts down."""
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_kept))

rows: dict[Any, int] = {}
"""For NumPy's ufuncs and routines; `objects.py` describes them."""


def words_at(address: int, count: int = 64) -> Any:
    return (ctypes.c_ssize_t * count).from_address(address)


def address_of(value: Any) -> int:
    _kept.append(value)
    return id(value)


def table(*words: int) -> int:
    _kept.append((ctypes.c_ssize_t * len(words))(*words))
    return ctypes.addressof(_kept[-1])


def text(value: str) -> int:
    _kept.append(ctypes.create_string_buffer(value.encode()))
    return ctypes.addressof(_kept[-1])


def python(name: str) -> int:
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def fill(env: Any, sheets: Mapping[str, int]) -> None:
    """Fill the words of `env` that `objects.py` names, and the rows of the ufuncs."""
    for function in {value for value in vars(numpy).values() if type(value) is numpy.ufunc}:
        if function.nout == 1 and function.nin <= 2 and (function.signature is None or function is numpy.matmul):
            rows[function] = _ufunc_row(function, sheets)
    for dtype in _DTYPES:
        env[objects.DTYPES + dtype.num] = address_of(dtype)
    copies = {dtype: (0, 0, dtype.num, 1, sheets.get(f"copy_i{dtype.itemsize}", 0)) for dtype in _DTYPES}
    choices = {dtype: (0, 0, dtype.num, 1, sheets.get(f"choose_i{dtype.itemsize}", 0)) for dtype in _DTYPES}
    widenings = {dtype: (0, 0, objects.DOUBLE, 1, sheets.get(f"widen_{dtype.str[1:]}", 0)) for dtype in _DTYPES}
    words = {
        **{name: address_of(value) for name, value in _objects().items()},
        **_functions(),
        **{f"{name}_SLOT": _slot(slot) for name, slot in _SLOTS.items()},
        **{"WEAK_SLOT": ndarray.__weakrefoffset__ // 8, "ITEMS": tuple.__basicsize__ // 8},
        **{"SQUARE": rows[numpy.square], "DIVIDE": rows[numpy.divide]},
        **{"COPY": _row(0, 2, copies), "CHOOSE": _row(0, 2, choices), "WIDEN": _row(0, 2, widenings)},
    }
    for name, word in words.items():
        env[getattr(objects, name)] = word


def _ufunc_row(function: numpy.ufunc, sheets: Mapping[str, int]) -> int:
    """Words 4 and 5 of NumPy's ufunc are its tables of inner loops and of their data."""
    name, types, loops = function.__name__, function.types, {}
    functions, data = words_at(id(function))[4:6]
    for dtype in _LOOPED_DTYPES:
        takes = dtype.char * function.nin
        gives = next((code for code in (dtype.char, "?", dtype.char.lower()) if f"{takes}->{code}" in types), None)
        # A loop of integer powers can raise, and NumPy refuses some loops that it has for booleans.
        if gives is None or (name == "power" and dtype.kind == "i") or not _resolves(function, dtype, gives):
            continue
        k = types.index(f"{takes}->{gives}")
        exact = name in _EXACT and (dtype.kind != "c" or name in ("add", "subtract", "negative"))
        own_loop = sheets.get(f"{name}_{dtype.str[1:]}", 0)
        loop = words_at(functions)[k], data and words_at(data)[k]
        loops[dtype] = *loop, numpy.dtype(gives).num, exact, own_loop
    return _row(text(name), function.nin, loops)


def _resolves(function: numpy.ufunc, dtype: numpy.dtype, gives: str) -> bool:
    try:
        return function.resolve_dtypes((dtype,) * function.nin + (None,)) == (dtype,) * function.nin + (gives,)
    except TypeError:
        return False


def _row(name: int, nin: int, loops: Mapping[Any, tuple[int, ...]]) -> int:
    by_number = {dtype.num: loop for dtype, loop in loops.items()}
    nothing = (0,) * objects.LOOP_WORDS
    return table(name, nin, *(word for k in range(objects.DTYPE_COUNT) for word in by_number.get(k, nothing)))


def _objects() -> dict[str, Any]:
    names = {name.upper(): name for name in ("large", "readers", "device", "axis", "keepdims")}
    names |= {"EAGER": "eager_bytes", "FLAT": "_flat", "CALL": "__call__"}
    return {
        **{"NONE": None, "TRUE": True, "FALSE": False, "ELLIPSIS": ..., "MINUS_ONE": -1},
        **{"NOT_IMPLEMENTED": NotImplemented, "MISS": flat.MISS, "ADOPT": flat.adopted, "ROWS": rows},
        **{"OURS": ndarray, "HOST": numpy.ndarray, "TUPLE": tuple, "SLICE": slice, "INTEGER": int, "FLOAT": float},
        **{"INT64_TYPE": numpy.int64, "DOUBLE_TYPE": numpy.float64, "UFUNC_TYPE": numpy.ufunc},
        **{"NUMBERS": NUMBERS, "PLAIN": PLAIN, "WHOLE": keys.INTEGERS},
        **{"RECORDINGS": tape.open_recordings, "SETTINGS": vars(settings)},
        **{f"{word}_NAME": name for word, name in names.items()},
    }


def _functions() -> dict[str, int]:
    of_python = {
        **{"INCREF": "Py_IncRef", "DECREF": "Py_DecRef", "BIND": "PyMethod_New", "CLEAR_ERROR": "PyErr_Clear"},
        **{"VECTORCALL": "PyObject_Vectorcall", "CALL_WITH_DICT": "PyObject_VectorcallDict"},
        **{"GET_ITEM": "PyObject_GetItem", "SET_ITEM": "PyObject_SetItem", "GET_ATTRIBUTE": "PyObject_GenericGetAttr"},
        **{"DICT_GET": "PyDict_GetItemWithError", "DICT_NEXT": "PyDict_Next", "SET_HAS": "PySet_Contains"},
        **{"AS_INDEX": "PyLong_AsSsize_t", "SAME_TEXT": "PyObject_RichCompareBool"},
        **{"UNPACK": "PySlice_Unpack", "ADJUST": "PySlice_AdjustIndices"},
        **{"TRACK": "PyObject_GC_Track", "UNTRACK": "PyObject_GC_UnTrack", "CLEAR_WEAK": "PyObject_ClearWeakRefs"},
    }
    # Places in NumPy's C API tables: PyArray_NewFromDescr and PyArray_Scalar; PyUFunc_clearfperr, PyUFunc_getfperr
    # and PyUFunc_GiveFloatingpointErrors.
    of_arrays, of_ufuncs = (
        {"NEW_ARRAY": 94, "NEW_SCALAR": 60},
        {"CLEAR_FAULTS": 27, "GET_FAULTS": 28, "REPORT_FAULTS": 46},
    )
    return {
        **{name: python(function) for name, function in of_python.items()},
        **{name: _numpy("_ARRAY_API", k) for name, k in of_arrays.items()},
        **{name: _numpy("_UFUNC_API", k) for name, k in of_ufuncs.items()},
    }


def _numpy(api: str, index: int) -> int:
    opened = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(python("PyCapsule_GetPointer"))
    return words_at(opened(getattr(sys.modules["numpy._core._multiarray_umath"], api), None), index + 1)[index]


def _slot(name: str) -> int:
    """The word in which our array keeps an attribute."""
    x, marker = own(None), object()
    setattr(x, name, marker)
    return words_at(id(x), ndarray.__basicsize__ // 8)[:].index(id(marker))
