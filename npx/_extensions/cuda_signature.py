"""Reads a kernel's parameter list from its CUDA C source."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_ALIASES = (
    re.compile(r"\btypedef\s+(?P<meaning>[^;{}()]+?)\s*\b(?P<name>\w+)\s*;"),
    re.compile(r"\busing\s+(?P<name>\w+)\s*=\s*(?P<meaning>[^;{}()]+);"),
    re.compile(r"^[ \t]*#[ \t]*define[ \t]+(?P<name>\w+)[ \t]+(?P<meaning>[^\n]+)", re.MULTILINE),
)
_IGNORED = {"__restrict__", "__restrict", "__grid_constant__", "volatile", "std", "cuda", "thrust", "::"}
_MAX_ALIAS_DEPTH = 8
_MAX_WORDS = 32

_INTEGERS = {"char": "b", "short": "h", "int": "i", "long": "l", "long long": "q"}
_CODES = {
    **_INTEGERS,
    **{f"signed {name}": code for name, code in _INTEGERS.items()},
    **{f"unsigned {name}": code.upper() for name, code in _INTEGERS.items()},
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"signed": "i", "unsigned": "I", "size_t": "uintp", "ptrdiff_t": "intp", "bool": "?"},
    **{"half": "e", "__half": "e", "float": "f", "double": "d", "complex < float >": "F", "complex < double >": "D"},
}

# The compiler confirms what was read here, which `#if` or a macro could otherwise make wrong. It compares a number
# for each parameter, made of its kind, size and constness. Every name has a prefix, out of the way of macros.
_CHECK = """
template <class npx_T> constexpr int npx_kind = 'V';
{kinds}
template <class npx_T> constexpr int npx_code = npx_kind<npx_T> + 1000 * int(sizeof(npx_T));
template <> constexpr int npx_code<void> = 0;
template <class npx_T> constexpr int npx_code<volatile npx_T> = npx_code<npx_T>;
template <class npx_T> constexpr int npx_code<npx_T*> = npx_code<npx_T> + 100000;
template <class npx_T> constexpr int npx_code<const npx_T*> = npx_code<npx_T> + 200000;
template <int...> struct npx_codes {{}};
template <class... npx_T> __device__ npx_codes<npx_code<npx_T>...> npx_codes_of(void (*)(npx_T...));
template <class npx_T> constexpr bool npx_as_read = false;
template <> constexpr bool npx_as_read<npx_codes<{codes}>> = true;
static_assert(npx_as_read<decltype(npx_codes_of({name}))>,
              "npx.cuda_kernel misread the parameter list; write its types out, without macros or #if");
"""


class Parameter(NamedTuple):
    declaration: str
    dtype: numpy.dtype | None
    """None for a `void*`."""
    pointer: bool
    const: bool
    """Whether what a pointer points to is."""


def parameters_of(source: str, name: str) -> list[Parameter]:
    code = _COMMENT_OR_STRING.sub(" ", source)
    found = re.search(rf"\b__global__\b[^;{{}}]*?\b{name}\s*\(([^()]*)\)", code)
    if found is None:
        raise ValueError(
            f"cuda_kernel: the source has no kernel named {name}; "
            f'declare it as `extern "C" __global__ void {name}(...)`'
        )
    aliases = {m["name"]: m["meaning"] for pattern in _ALIASES for m in pattern.finditer(code, 0, found.start())}
    listed = [" ".join(text.split()) for text in found[1].split(",")]
    return [] if listed in ([""], ["void"]) else [_parameter(text, aliases) for text in listed]


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+|::|\S", text) if word not in _IGNORED]


def _tokens(text: str, aliases: dict[str, str]) -> list[str]:
    words = _words(text)
    for _ in range(_MAX_ALIAS_DEPTH):
        if len(words) > _MAX_WORDS:  # no known type is this long, and macros can multiply without end
            break
        words = [token for word in words for token in (_words(aliases[word]) if word in aliases else [word])]
    return words


def _parameter(declaration: str, aliases: dict[str, str]) -> Parameter:
    words = _tokens(re.sub(r"(\w+)\s*\[\s*\w*\s*\]$", r"* \1", declaration), aliases)
    pointer = "*" in words
    kind = words[: words.index("*")] if pointer else words
    const, kind = "const" in kind, [word for word in kind if word != "const"]
    for spelling in [kind] if pointer else [kind, kind[:-1]]:
        text = re.sub(r"\b(short|long) int$", r"\1", " ".join(spelling))
        if words.count("*") <= 1 and (text in _CODES or (pointer and text == "void")):
            return Parameter(declaration, numpy.dtype(_CODES[text]) if text in _CODES else None, pointer, const)
    raise TypeError(
        f"cuda_kernel: the parameter `{declaration}` has a type that cannot be checked; use bool, an integer type, "
        "half, float, double, complex<float> or complex<double>, a pointer to one of those, or void*"
    )


def confirmation(name: str, parameters: list[Parameter]) -> str:
    """C++ to append to the source, which compiles only if the kernel has these parameters."""
    kinds = {"bool": "b", "float": "f", "double": "f", "char": "i"}
    kinds |= {f"{sign} {kind}": letter for kind in _INTEGERS for sign, letter in (("signed", "i"), ("unsigned", "u"))}
    lines = [f"template <> constexpr int npx_kind<{kind}> = '{letter}';" for kind, letter in kinds.items()]
    return _CHECK.format(kinds="\n".join(lines), name=name, codes=", ".join(str(_code(p)) for p in parameters))


def _code(parameter: Parameter) -> int:
    dtype, code = parameter.dtype, 100_000 * (1 + parameter.const) * parameter.pointer
    return code if dtype is None else code + 1000 * dtype.itemsize + ord("V" if dtype.char in "eFD" else dtype.kind)
