"""Random programs of every dtype and of up to four axes, which NumPy and npx run step by step beside each other.

A term is the text of a Python expression in `np` and the variables, so a failure prints as a program. Only what has
NumPy's very bits is given a name that later steps may use. What agrees to rounding is compared at the end.
"""

import warnings
from math import prod
from random import Random

import numpy

import npx
from tests.support import assert_same

DTYPES = "float64 float64 float64 float32 float32 float16 int64 int32 int16 int8 uint8 uint32 uint64 bool".split()
SCALARS = "0 1 2 (-1) 3 300 0.5 (-2.5) 1e30 True np.float32(1.5) np.int8(-7) np.uint64(5) np.array(2.0) np.nan".split()
SLICES = [":", ":", "1:", ":-1", "::-1", "::2", "1::3", "::-2", "-1:"]

# Adding False makes either zero positive, where NumPy leaves open which of them is picked.
EXACT = [
    *(f"({{x}} {symbol} {{y}})" for symbol in "+ + + - - * * * / // % < <= == !=".split()),
    *(f"np.{name}({{x}}, {{y}})" for name in "add fmod logical_and logical_xor".split()),
    *(f"(np.{name}({{x}}, {{y}}) + False)" for name in "maximum minimum fmax".split()),
    *(f"np.{name}({{x}})" for name in "abs negative square sign floor ceil rint sqrt isnan isfinite".split()),
    "({y} - {x})",
    "({y} / {x})",
    "({x} ** 2)",
    "np.where({x} > {y}, {x}, {y})",
    "(np.clip({x}, 1, 4) + False)",
]
BITWISE = [*(f"({{x}} {symbol} {{y}})" for symbol in "& | ^ << >>".split()), "(~{x})"]
ROUNDED = "exp expm1 log log1p log2 sin cos tan tanh sinh arctan arcsinh cbrt".split()
EXACT_FOLDS = "max min any all argmax argmin count_nonzero".split()


class Mismatch(AssertionError):
    pass


class Program:
    def __init__(self, seed, elements):
        self.random, self.data = Random(seed), numpy.random.default_rng(seed)
        self.scopes = {"np": numpy}, {"np": npx.np}
        self.names, self.lines, self.rounded = [], [], {}
        self.shape = self.some_shape(elements)
        for _ in range(3):
            self.names.append(self.given(self.values(self.shape)))

    # Ingredients

    def some_shape(self, elements):
        short = [self.random.choice([1, 2, 3, 4, 5, 9, 17]) for _ in range(self.random.choice([0, 1, 1, 2, 3]))]
        if len(short) == 1 and self.random.random() < 0.5:
            short = [self.random.randint(1, int(elements**0.5) + 1)]
        shape = [*short, -(-elements // prod(short))]
        self.random.shuffle(shape)
        return tuple(shape)

    def values(self, shape, dtype=None):
        dtype = numpy.dtype(dtype or self.random.choice(DTYPES))
        x = numpy.asarray(self.data.normal(0, 6, shape))
        if dtype.kind != "f":
            return numpy.asarray(x > 0 if dtype.kind == "b" else x.astype(int).astype(dtype))
        if self.random.random() < 0.2 and x.size:
            x.flat[self.data.integers(x.size, size=4)] = numpy.nan, numpy.inf, 0, -0.0
        return x.astype(dtype, order=self.random.choice("CCF"))

    def given(self, x):
        name = f"c{len(self.lines)}"
        self.lines.append(f"# {name}: {x.dtype} of shape {x.shape} and strides {x.strides}")
        for scope in self.scopes:
            scope[name] = scope["np"].array(x)
        return name

    def peek(self, term):
        """NumPy's value."""
        return eval(term, self.scopes[0])

    def window(self):
        name = self.random.choice(self.names)
        shape = self.peek(name).shape
        if self.random.random() < 0.5 or not shape:
            return name
        return f"{name}[{', '.join(self.random.choice(SLICES) if n > 1 else ':' for n in shape)}]"

    def fitting(self, shape):
        """A variable, cut so that it broadcasts to `shape`; it is left pending if it does already."""
        name = self.random.choice(self.names)
        own = self.peek(name).shape
        extra = max(len(own) - len(shape), 0)
        cuts = [n if m >= n and self.random.random() < 0.9 else 1 for m, n in zip(own[::-1], shape[::-1])][::-1]
        if tuple(cuts) == own and self.random.random() < 0.8:
            return name
        parts = [self.random.choice([f":{n}", f"-{n}:", f"{n - 1}::-1"]) for n in cuts]
        return f"{name}[{', '.join([*['0'] * extra, *parts, '...'])}]"

    def term(self, x, depth=None):
        """An exact expression with the shape of the term `x`."""
        shape = numpy.shape(self.peek(x))
        for _ in range(self.random.randint(1, 4) if depth is None else depth):
            y = self.random.choice(SCALARS) if self.random.random() < 0.3 else self.fitting(shape)
            if y not in SCALARS and self.random.random() < 0.2:
                y = self.term(y, 1)
            dtype = self.peek(x).dtype
            if self.random.random() < 0.1:  # a float that an integer cannot hold has no defined cast
                longer = f"{x}.astype({self.random.choice(DTYPES[:6] if dtype.kind == 'f' else DTYPES)!r})"
            else:
                longer = self.random.choice(EXACT + BITWISE * (dtype.kind != "f")).format(x=x, y=y)
            if dtype.kind == "b" and longer == f"({x} ** 2)":  # NumPy fails on this if `x` is a large temporary
                longer = f"({x}[...] ** 2)"
            try:
                self.peek(longer)
                x = longer
            except (TypeError, OverflowError, ValueError):
                self.step(longer)
        return x

    def mask(self, shape):
        return self.given(numpy.asarray(self.data.random(shape) < self.random.choice([0.02, 0.5, 0.98])))

    def index(self, length):
        count = self.random.choice([1, 3, length, length + 7])
        return self.given(self.data.integers(-length, length, count, self.random.choice(["int64", "int32"])))

    def axis(self, x, several=True):
        ndim = self.peek(x).ndim
        if not ndim or self.random.random() < 0.2:
            return None
        if several and self.random.random() < 0.3:
            return tuple(self.random.sample(range(ndim), self.random.randint(1, ndim)))
        return self.random.randrange(-ndim, ndim)

    # Running

    def step(self, line):
        """Say whether it ran. Where NumPy refuses, so must npx."""
        self.lines.append(line)
        try:
            exec(line, self.scopes[0])
        except (TypeError, OverflowError, ValueError) as refusal:
            self.lines[-1] += f"  # {type(refusal).__name__}"
            try:
                exec(line, self.scopes[1])
            except type(refusal):
                return False
            raise Mismatch(f"npx does not refuse the last line: {refusal}") from None
        exec(line, self.scopes[1])
        return True

    def name(self, term):
        name = f"v{len(self.lines)}"
        if self.step(f"{name} = np.asarray({term})") and self.peek(name).size:
            self.names.append(name)

    def observe(self, term, scale):
        """`scale` is the term for the magnitude to which rounding errors are in proportion."""
        name = f"r{len(self.lines)}"
        if self.step(f"{name} = {term}"):
            self.rounded[name] = numpy.array(self.peek(scale), float)

    def compare(self):
        theirs, ours = self.scopes
        names = [name for name in theirs if name[0] in "cvr"]
        for name in self.random.sample(names, len(names)):
            self.lines.append(f"# comparing {name}")
            got, want = numpy.asarray(npx.asnumpy(ours[name])), numpy.asarray(theirs[name])
            if name in self.rounded and want.dtype.kind in "fc" and got.shape == want.shape and got.dtype == want.dtype:
                limits, scale = numpy.finfo(want.dtype), self.rounded[name]
                # Near overflow the order of a sum decides, and so does that of infinities.
                close = abs(got.astype(complex) - want) <= 16 * float(limits.eps) * scale + float(limits.tiny)
                got = numpy.where(close | (scale > float(limits.max) / 4), want, got)
            assert_same(got, want)
            self.lines.pop()

    # Actions

    def compute(self):
        self.name(self.term(self.window()))

    def extend(self):
        self.name(self.term(self.names[-1]))

    def view(self):
        x = self.window()
        axes = tuple(self.random.sample(range(self.peek(x).ndim), self.peek(x).ndim))
        self.name(self.random.choice([x, f"{x}.T", f"{x}.transpose({axes})"]))

    def forget(self):
        if len(self.names) > 3:
            self.step(f"del {self.names.pop(self.random.randrange(1, len(self.names)))}")

    def storable(self, target, shape=None):
        value = self.term(self.fitting(self.peek(target).shape if shape is None else shape))
        return f"({value} > 1)" if self.peek(value).dtype.kind == "f" != self.peek(target).dtype.kind else value

    def assign(self):
        target = self.window()
        self.step(f"{target}[...] = {self.storable(target)}")

    def update(self):
        target = self.window()
        shape, symbol = self.peek(target).shape, self.random.choice(["+", "-", "*", "/", "//"])
        value = self.random.choice([self.fitting(shape), self.storable(target), self.random.choice(SCALARS)])
        self.step(f"{target} {symbol}= {value}")

    def into(self):
        target = self.window()
        shape, name = self.peek(target).shape, self.random.choice(["add", "multiply", "less"])
        where = f", where={self.mask(shape)}" * (self.random.random() < 0.3)
        # If an operand overlaps `out`, NumPy sends even the elements that are masked out through the loop's dtype.
        form = "np.copy({})" if where else "{}"
        operands = map(form.format, (self.fitting(shape), self.storable(target)))
        self.step(f"np.{name}({', '.join(operands)}, out={target}{where})")

    def key(self, x):
        shape = self.peek(x).shape
        axis = self.random.randrange(len(shape)) if shape and self.random.random() < 0.4 else 0
        if not shape or self.random.random() < 0.5:
            return ":, " * axis + self.mask(shape[axis : self.random.choice([None, None, axis + 1])])
        return ":, " * axis + self.index(shape[axis])

    def gather(self):
        x = self.term(self.window(), self.random.randint(0, 1))
        self.name(f"{x}[{self.key(x)}]")

    def scatter(self):
        target = self.window()
        key = self.key(target)
        picked = self.peek(f"{target}[{key}]")
        value = self.random.choice(["1", self.given(self.values(picked.shape, picked.dtype).copy())])
        forms = [f"{target}[{key}] = {value}", f"{target}[{key}] += {value}"]
        self.step(self.random.choice([*forms, f"np.add.at({target}, np.s_[{key}], {value})"]))

    def fold(self):
        x, name = self.term(self.window(), self.random.randint(0, 2)), self.random.choice(EXACT_FOLDS)
        axis = self.axis(x, not name.startswith("arg"))
        self.name(f"np.{name}({x}, {axis}, keepdims={self.random.random() < 0.7}) + False")

    def total(self):
        x = self.term(self.window(), self.random.randint(0, 2))
        axis, values = self.axis(x), self.peek(x)
        if values.dtype.kind != "f":
            self.name(f"np.{self.random.choice(['sum', 'prod'])}({x}, {axis}, keepdims=True)")
        elif values.dtype != "float16":
            # The bound on the error of a sum in sequence, which is how NumPy adds along an outer axis.
            name, count = self.random.choice(["sum", "mean"]), values.size // numpy.sum(values, axis).size
            overflows = f"np.where(np.sum(abs({x}), {axis}) > {numpy.finfo(values.dtype).max / 4}, np.inf, 0)"
            scale = f"np.{name}(abs({x}), {axis}, float) * {1 + count / 16} + {overflows}"
            self.observe(f"np.{name}({x}, {axis})", scale)

    def scan(self):
        x = self.term(self.window(), self.random.randint(0, 1))
        name = self.random.choice(["cumsum", "cumprod", "sort", "argsort"])
        stable = ", stable=True" * name.endswith("sort")
        self.name(f"np.{name}({x}, {self.axis(x, False)}{stable}) + False")

    def search(self):
        x, table = self.term(self.window(), 1), self.given(numpy.sort(self.values(self.random.randint(1, 40))))
        finite = f"np.clip(np.nan_to_num({x} * np.float64(1)), -50, 50)"
        forms = [
            f"np.searchsorted({table}, {x}, {self.random.choice(['left', 'right'])!r})",
            f"np.bincount(abs({finite}).astype(int).ravel(), minlength={self.random.randrange(60)})",
            f"np.histogram({finite}, {self.random.randint(1, 30)}, (-9.5, 20))[0]",
            f"np.flatnonzero({x})",
        ]
        self.name(self.random.choice(forms))

    def function(self):
        x = self.term(self.window(), self.random.randint(0, 2))
        term = f"np.{self.random.choice(ROUNDED)}({x})"
        if term.startswith(("np.sin(", "np.cos", "np.tan(")):  # NumPy's own error is large for a huge argument
            term = term.replace(x, f"np.fmod({x}, 100)", 1) if len(x) > 3 else term
        self.observe(term, f"abs({term})")

    def complex_arithmetic(self):
        x = self.window()
        z = f"({x} + {self.fitting(self.peek(x).shape)} * 1j)"
        part = self.random.choice([f"(np.conj({z}) - {x})", f"np.where({x} > 0, {z}, -{z})", f"({z} + {z})"])
        self.name(f"np.nan_to_num({part}, posinf=0, neginf=0).{self.random.choice(['real', 'imag'])} + False")

    def softmax(self):
        x = self.given(numpy.nan_to_num(self.values(self.shape, self.random.choice("df")), posinf=0))
        self.scopes[0]["softmax"] = lambda x: (
            (powers := numpy.exp(x - x.max(-1)[..., None])) / powers.sum(-1)[..., None]
        )
        self.scopes[1]["softmax"] = npx.softmax
        self.observe(f"softmax({x})", f"softmax({x}) * {4 + self.shape[-1] / 16}")

    def matrices(self):
        n, count = self.random.randint(1, 4), -(-prod(self.shape) // 8)
        a = self.given(self.data.uniform(-1, 1, (count, n, n)) + 5 * numpy.eye(n))
        term = self.random.choice([f"np.linalg.inv({a})", f"np.linalg.det({a}[::-1])", f"{a} @ {a}.mT"])
        self.observe(term, f"abs({term}).max()")

    def run(self):
        actions = [
            *[self.compute, self.extend, self.assign, self.update] * 3,
            *[self.gather, self.scatter, self.fold, self.total, self.function] * 2,
            *[self.view, self.forget, self.into, self.scan, self.search],
            *[self.complex_arithmetic, self.softmax, self.matrices],
        ]
        for _ in range(self.random.randint(3, 12)):
            self.random.choice(actions)()
        self.compare()


def check(seed, elements):
    """Raises at a difference from NumPy, with the program in a note."""
    program = Program(seed, elements)
    try:
        # With faults ignored, kernels are generated without the code that notes them.
        with warnings.catch_warnings(action="ignore"), numpy.errstate(all="ignore" if seed % 3 else "warn"):
            program.run()
    except Exception as error:
        error.add_note("\n".join(program.lines))
        raise
