"""NumPy's namespace."""

# The lists are wrapped by hand: one name a line would take over a thousand.
# ruff: noqa: I001
# fmt: off

import typing as _typing

from numpy import (
    False_, ScalarType, True_, __array_api_version__ as __array_api_version__, __version__, asmatrix, bool, bool_,
    busdaycalendar, byte, bytes_, cdouble, character, clongdouble, complex128, complex64, complexfloating, csingle,
    datetime64, datetime_data, double, dtype, e, errstate, euler_gamma, finfo, flexible, float16, float32, float64,
    floating, generic, get_include, get_printoptions, getbufsize, geterr, geterrcall, half, iinfo, index_exp, inexact,
    inf, int16, int32, int64, int8, int_, intc, integer, intp, isdtype, issubdtype, iterable, little_endian, long,
    longdouble, longlong, matrix, nan, ndindex, newaxis, number, object_, pi, printoptions, promote_types, recarray,
    record, s_, sctypeDict, set_printoptions, setbufsize, seterr, seterrcall, short, show_config, show_runtime,
    signedinteger, single, str_, timedelta64, typecodes, typename, ubyte, uint, uint16, uint32, uint64, uint8, uintc,
    uintp, ulong, ulonglong, unsignedinteger, ushort, void,
)

# The array's operators and the other families are declared in terms of these, which must come first.
from npx._core import naming as _naming
from npx._core.array import ndarray
from npx._core.ufunc import ufunc
from npx.np._arithmetic import (
    abs_ as abs, absolute, add, cbrt, conj, conjugate, divide, divmod_ as divmod, fabs, float_power, floor_divide, fmod,
    gcd, heaviside, lcm, mod, multiply, negative, positive, pow_ as pow, power, reciprocal, remainder, sign, sqrt,
    square, subtract, true_divide,
)
from npx.np._conversion import array, asanyarray, asarray, ascontiguousarray, asfortranarray, astype, copy
from npx.np._creation import (
    arange, empty, empty_like, eye, full, full_like, identity, linspace, ones, ones_like, zeros, zeros_like,
)
from npx.np._exponents import exp, exp2, expm1, log, log10, log1p, log2, logaddexp, logaddexp2
from npx.np._extrema import clip, fmax, fmin, maximum, minimum, where
from npx.np._floating import (
    around, ceil, copysign, fix, floor, frexp, ldexp, modf, nextafter, rint, round_ as round, signbit, spacing, trunc,
)
from npx.np._joining import column_stack, concat, concatenate, dstack, hstack, stack, vstack
from npx.np._logic import (
    bitwise_and, bitwise_count, bitwise_invert, bitwise_left_shift, bitwise_not, bitwise_or, bitwise_right_shift,
    bitwise_xor, equal, greater, greater_equal, invert, isfinite, isinf, isnan, isnat, left_shift, less, less_equal,
    logical_and, logical_not, logical_or, logical_xor, not_equal, right_shift,
)
from npx.np._matmul import matmul, matvec, vecdot, vecmat
from npx.np._reductions import all, amax, amin, any, argmax, argmin, max, mean, min, prod, sum
from npx.np._shapes import (
    array_split, atleast_1d, atleast_2d, atleast_3d, broadcast_to, dsplit, expand_dims, hsplit, imag, matrix_transpose,
    moveaxis, permute_dims, ravel, real, reshape, rollaxis, split, squeeze, swapaxes, transpose, vsplit,
)
from npx.np._trigonometry import (
    acos, acosh, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, asin, asinh, atan, atan2, atanh, cos, cosh,
    deg2rad, degrees, hypot, rad2deg, radians, sin, sinh, tan, tanh,
)

from npx.np._array_api import __array_namespace_info__
from npx.np._assembling import block, c_, r_, row_stack, unstack
from npx.np._calculus import diff, ediff1d, gradient, trapezoid, unwrap
from npx.np._comparison import allclose, array_equal, array_equiv, isclose, iscomplex, isneginf, isposinf, isreal
from npx.np._convolution import convolve, correlate
from npx.np._dates import busday_count, busday_offset, datetime_as_string, is_busday
from npx.np._diagonals import diag, diagflat, diagonal, tri, tril, triu, vander
from npx.np._editing import append, delete, insert, trim_zeros
from npx.np._einsum import einsum, einsum_path
from npx.np._elementary import angle, nan_to_num, real_if_close, sinc
from npx.np._exchange import from_dlpack
from npx.np._files.binary import load, save, savez, savez_compressed
from npx.np._files.mapping import frombuffer, memmap
from npx.np._files.text import fromfile, fromregex, fromstring, genfromtxt, loadtxt, savetxt
from npx.np._functional import apply_along_axis, apply_over_axes, fromfunction, fromiter, piecewise
from npx.np._grids import geomspace, logspace, meshgrid, mgrid, ogrid
from npx.np._histograms import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd
from npx.np._index_arrays import (
    argwhere, diag_indices, diag_indices_from, flatnonzero, indices, ix_, mask_indices, nonzero, ravel_multi_index,
    tril_indices, tril_indices_from, triu_indices, triu_indices_from, unravel_index,
)
from npx.np._inspection import (
    can_cast, common_type, iscomplexobj, isfortran, isrealobj, isscalar, may_share_memory, min_scalar_type, mintypecode,
    ndim, result_type, shape, shares_memory, size,
)
from npx.np._interpolation import interp
from npx.np._iteration import broadcast, flatiter, ndenumerate, nditer, nested_iters
from npx.np._moments import average, corrcoef, cov, std, var
from npx.np._nan_reductions import (
    nanargmax, nanargmin, nancumprod, nancumsum, nanmax, nanmean, nanmin, nanprod, nanstd, nansum, nanvar,
)
from npx.np._order_statistics import median, nanmedian, nanpercentile, nanquantile, percentile, ptp, quantile
from npx.np._packing import packbits, unpackbits
from npx.np._padding import pad
from npx.np._poly1d import poly1d
from npx.np._polynomials import poly, polyadd, polyder, polydiv, polyfit, polyint, polymul, polysub, polyval, roots
from npx.np._printing import (
    array2string, array_repr, array_str, base_repr, binary_repr, format_float_positional, format_float_scientific, info,
)
from npx.np._products import cross, dot, inner, kron, outer, tensordot, trace, vdot
from npx.np._putting import copyto, fill_diagonal, place, put, put_along_axis, putmask
from npx.np._rearranging import flip, fliplr, flipud, roll, rot90
from npx.np._requirements import asarray_chkfinite, require
from npx.np._scans import cumprod, cumsum, cumulative_prod, cumulative_sum
from npx.np._sets import (
    intersect1d, isin, setdiff1d, setxor1d, union1d, unique, unique_all, unique_counts, unique_inverse, unique_values,
)
from npx.np._sorting import (
    argpartition, argsort, count_nonzero, digitize, lexsort, partition, searchsorted, sort, sort_complex,
)
from npx.np._stride_tricks import broadcast_arrays, broadcast_shapes
from npx.np._subclasses import bmat
from npx.np._taking import choose, compress, extract, select, take, take_along_axis
from npx.np._tiling import repeat, resize, tile
from npx.np._vectorizing import frompyfunc, vectorize
from npx.np._windows import bartlett, blackman, hamming, hanning, i0, kaiser

# These give the array and the ufuncs their methods.
from npx.np import _flags, _interoperability, _memory, _methods, _operators, _scalars, _ufunc_methods  # noqa: F401
from npx.np import _names

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first named
    from numpy import complex256 as complex256, float128 as float128

    from npx import fft, linalg, random
    from npx.np import char, ctypeslib, dtypes, emath, exceptions, lib, ma, polynomial, rec, strings, testing, typing
else:
    __getattr__, __dir__ = _names.attribute, _names.listing

__all__ = [  # noqa: RUF022
    "False_", "ScalarType", "True_", "__array_namespace_info__", "__version__", "abs", "absolute", "acos", "acosh",
    "add", "all", "allclose", "amax", "amin", "angle", "any", "append", "apply_along_axis", "apply_over_axes", "arange",
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "argpartition",
    "argsort", "argwhere", "around", "array", "array2string", "array_equal", "array_equiv", "array_repr", "array_split",
    "array_str", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray", "asin", "asinh",
    "asmatrix", "astype", "atan", "atan2", "atanh", "atleast_1d", "atleast_2d", "atleast_3d", "average", "bartlett",
    "base_repr", "binary_repr", "bincount", "bitwise_and", "bitwise_count", "bitwise_invert", "bitwise_left_shift",
    "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "blackman", "block", "bmat", "bool", "bool_",
    "broadcast", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "busday_count", "busday_offset",
    "busdaycalendar", "byte", "bytes_", "c_", "can_cast", "cbrt", "cdouble", "ceil", "char", "character", "choose",
    "clip", "clongdouble", "column_stack", "common_type", "complex128", "complex64", "complexfloating", "compress",
    "concat", "concatenate", "conj", "conjugate", "convolve", "copy", "copysign", "copyto", "corrcoef", "correlate",
    "cos", "cosh", "count_nonzero", "cov", "cross", "csingle", "ctypeslib", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "datetime64", "datetime_as_string", "datetime_data", "deg2rad", "degrees", "delete", "diag",
    "diag_indices", "diag_indices_from", "diagflat", "diagonal", "diff", "digitize", "divide", "divmod", "dot",
    "double", "dsplit", "dstack", "dtype", "dtypes", "e", "ediff1d", "einsum", "einsum_path", "emath", "empty",
    "empty_like", "equal", "errstate", "euler_gamma", "exceptions", "exp", "exp2", "expand_dims", "expm1", "extract",
    "eye", "fabs", "fft", "fill_diagonal", "finfo", "fix", "flatiter", "flatnonzero", "flexible", "flip", "fliplr",
    "flipud", "float16", "float32", "float64", "float_power", "floating", "floor", "floor_divide", "fmax", "fmin",
    "fmod", "format_float_positional", "format_float_scientific", "frexp", "from_dlpack", "frombuffer", "fromfile",
    "fromfunction", "fromiter", "frompyfunc", "fromregex", "fromstring", "full", "full_like", "gcd", "generic",
    "genfromtxt", "geomspace", "get_include", "get_printoptions", "getbufsize", "geterr", "geterrcall", "gradient",
    "greater", "greater_equal", "half", "hamming", "hanning", "heaviside", "histogram", "histogram2d",
    "histogram_bin_edges", "histogramdd", "hsplit", "hstack", "hypot", "i0", "identity", "iinfo", "imag", "index_exp",
    "indices", "inexact", "inf", "info", "inner", "insert", "int16", "int32", "int64", "int8", "int_", "intc",
    "integer", "interp", "intersect1d", "intp", "invert", "is_busday", "isclose", "iscomplex", "iscomplexobj",
    "isdtype", "isfinite", "isfortran", "isin", "isinf", "isnan", "isnat", "isneginf", "isposinf", "isreal",
    "isrealobj", "isscalar", "issubdtype", "iterable", "ix_", "kaiser", "kron", "lcm", "ldexp", "left_shift", "less",
    "less_equal", "lexsort", "lib", "linalg", "linspace", "little_endian", "load", "loadtxt", "log", "log10", "log1p",
    "log2", "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or", "logical_xor", "logspace", "long",
    "longdouble", "longlong", "ma", "mask_indices", "matmul", "matrix", "matrix_transpose", "matvec", "max", "maximum",
    "may_share_memory", "mean", "median", "memmap", "meshgrid", "mgrid", "min", "min_scalar_type", "minimum",
    "mintypecode", "mod", "modf", "moveaxis", "multiply", "nan", "nan_to_num", "nanargmax", "nanargmin", "nancumprod",
    "nancumsum", "nanmax", "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd",
    "nansum", "nanvar", "ndarray", "ndenumerate", "ndim", "ndindex", "nditer", "negative", "nested_iters", "newaxis",
    "nextafter", "nonzero", "not_equal", "number", "object_", "ogrid", "ones", "ones_like", "outer", "packbits", "pad",
    "partition", "percentile", "permute_dims", "pi", "piecewise", "place", "poly", "poly1d", "polyadd", "polyder",
    "polydiv", "polyfit", "polyint", "polymul", "polynomial", "polysub", "polyval", "positive", "pow", "power",
    "printoptions", "prod", "promote_types", "ptp", "put", "put_along_axis", "putmask", "quantile", "r_", "rad2deg",
    "radians", "random", "ravel", "ravel_multi_index", "real", "real_if_close", "rec", "recarray", "reciprocal",
    "record", "remainder", "repeat", "require", "reshape", "resize", "result_type", "right_shift", "rint", "roll",
    "rollaxis", "roots", "rot90", "round", "row_stack", "s_", "save", "savetxt", "savez", "savez_compressed",
    "sctypeDict", "searchsorted", "select", "set_printoptions", "setbufsize", "setdiff1d", "seterr", "seterrcall",
    "setxor1d", "shape", "shares_memory", "short", "show_config", "show_runtime", "sign", "signbit", "signedinteger",
    "sin", "sinc", "single", "sinh", "size", "sort", "sort_complex", "spacing", "split", "sqrt", "square", "squeeze",
    "stack", "std", "str_", "strings", "subtract", "sum", "swapaxes", "take", "take_along_axis", "tan", "tanh",
    "tensordot", "testing", "tile", "timedelta64", "trace", "transpose", "trapezoid", "tri", "tril", "tril_indices",
    "tril_indices_from", "trim_zeros", "triu", "triu_indices", "triu_indices_from", "true_divide", "trunc", "typecodes",
    "typename", "typing", "ubyte", "ufunc", "uint", "uint16", "uint32", "uint64", "uint8", "uintc", "uintp", "ulong",
    "ulonglong", "union1d", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values", "unpackbits",
    "unravel_index", "unsignedinteger", "unstack", "unwrap", "ushort", "vander", "var", "vdot", "vecdot", "vecmat",
    "vectorize", "void", "vsplit", "vstack", "where", "zeros", "zeros_like",
]
if not _typing.TYPE_CHECKING:
    __all__ += _names.PASSED_ON
_naming.publish(__name__)
