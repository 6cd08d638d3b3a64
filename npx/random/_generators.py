"""`Generator` and `RandomState`.

Each subclasses NumPy's, so that other libraries accept it, and draws through a plain one, its `_source`:
NumPy's methods call one another, and must get NumPy's arrays back.
"""

from __future__ import annotations

import copy
from functools import partial
from typing import Any, Self

import numpy.random

from npx.np._host import host_copies
from npx.random import _replay
from npx.random._methods import Method, with_draws
from npx.random._seeding import CountsNumPys


class _Draws:
    """The methods of both classes, named for editors and type checkers."""

    __slots__ = ()
    _source: Any
    _native = False

    beta: Method
    binomial: Method
    bytes: Method
    chisquare: Method
    choice: Method
    dirichlet: Method
    exponential: Method
    f: Method
    gamma: Method
    geometric: Method
    gumbel: Method
    hypergeometric: Method
    laplace: Method
    logistic: Method
    lognormal: Method
    logseries: Method
    multinomial: Method
    multivariate_normal: Method
    negative_binomial: Method
    noncentral_chisquare: Method
    noncentral_f: Method
    normal: Method
    pareto: Method
    permutation: Method
    poisson: Method
    power: Method
    random: Method
    rayleigh: Method
    shuffle: Method
    standard_cauchy: Method
    standard_exponential: Method
    standard_gamma: Method
    standard_normal: Method
    standard_t: Method
    triangular: Method
    uniform: Method
    vonmises: Method
    wald: Method
    weibull: Method
    zipf: Method


@with_draws
class Generator(_Draws, numpy.random.Generator, metaclass=CountsNumPys):
    """NumPy's `Generator`, with the same streams, giving npx arrays. Each method also takes `device=`."""

    __module__ = "npx.random"

    integers: Method
    multivariate_hypergeometric: Method
    permuted: Method

    def __init__(self, bit_generator: numpy.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._source = numpy.random.Generator(bit_generator)
        if _replay.open_blocks:
            _replay.before_draw(self._source)
            _replay.after_seeding(self._source)

    def __reduce__(self) -> Any:
        return partial(default_rng, native=True) if self._native else type(self), (self.bit_generator,)

    def spawn(self, n_children: int) -> list[Self]:  # type: ignore[override]
        """New, independent generators, as `numpy.random.Generator.spawn`."""
        # Spawning counts its children, and a replay must leave the count alone.
        bits = copy.deepcopy(self.bit_generator) if _replay.is_replaying() else self.bit_generator
        children = [type(self)(child) for child in bits.spawn(n_children)]
        for child in children:
            child._native = self._native
        return children


@with_draws
class RandomState(_Draws, numpy.random.RandomState, metaclass=CountsNumPys):
    """NumPy's `RandomState`, with the same streams, giving npx arrays. Each draw also takes `device=`."""

    __module__ = "npx.random"

    rand: Method
    randint: Method
    randn: Method
    random_integers: Method
    random_sample: Method
    tomaxint: Method

    def __init__(self, seed: Any = None) -> None:
        super().__init__(host_copies(seed))
        self._source = numpy.random.RandomState(super()._bit_generator)
        if _replay.open_blocks:
            _replay.before_draw(self._source)
            _replay.after_seeding(self._source)

    @property
    def _bit_generator(self) -> Any:  # type: ignore[override]
        """NumPy's `default_rng` reads this, and `set_bit_generator` can change the global one."""
        return self._source._bit_generator

    def __reduce__(self) -> Any:
        return type(self), (self._bit_generator,), self.get_state(legacy=False)

    def seed(self, seed: Any = None) -> None:
        """Start the stream again, as `numpy.random.RandomState.seed`."""
        _replay.before_draw(self._source)
        self._source.seed(host_copies(seed))
        _replay.after_seeding(self._source)

    def get_state(self, legacy: bool = True) -> Any:
        """The state of the stream, as `numpy.random.RandomState.get_state`."""
        return self._source.get_state(legacy)

    def set_state(self, state: Any) -> None:
        """Go back to a state from `get_state`."""
        _replay.before_draw(self._source)
        self._source.set_state(host_copies(state))


def default_rng(seed: Any = None, *, native: bool = False) -> Generator:
    """A `Generator` with the stream that `numpy.random.default_rng(seed)` has, on every device.

    With `native=True` it gives up that stream for the device's fastest generator. The same seed and calls
    then give the same numbers on one kind of device, whatever the number of threads.
    """
    if Generator in type(seed).__mro__ and (seed._native or not native):
        return seed
    has_stream = isinstance(seed, numpy.random.BitGenerator | numpy.random.Generator | numpy.random.RandomState)
    if native and not has_stream:
        generator = Generator(numpy.random.SFC64(host_copies(seed)))
    else:
        generator = Generator(numpy.random.default_rng(host_copies(seed)).bit_generator)
    generator._native = native
    return generator


default_rng.__module__ = "npx.random"

global_state = RandomState(0)
global_state._source = _replay.GLOBAL
