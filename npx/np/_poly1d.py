"""NumPy's older polynomial class, holding an npx array."""

from __future__ import annotations

from typing import Any

import numpy

from npx import np
from npx._core.array import asnumpy
from npx.np._polynomials import without_leading_zeros

# NumPy's class types its members with NumPy's arrays, and these give npx arrays.
_Base: Any = numpy.poly1d


class poly1d(_Base):
    __doc__ = _Base.__doc__
    __module__ = "npx.np"

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        if isinstance(c_or_r, _Base):
            super().__init__(c_or_r, variable=variable)
            self._coeffs = np.asanyarray(c_or_r.coeffs)
        else:
            self._coeffs = without_leading_zeros(np.poly(c_or_r) if r else c_or_r)
            self._variable = "x" if variable is None else variable

    def _on_host(self) -> numpy.poly1d:
        return numpy.poly1d(asnumpy(self.coeffs), variable=self.variable)

    def __repr__(self) -> str:
        return repr(self._on_host())

    def __str__(self) -> str:
        return str(self._on_host())

    @property
    def roots(self) -> Any:
        """The values at which the polynomial is zero."""
        return np.roots(self)

    r = roots

    def __call__(self, val: Any) -> Any:
        return np.polyval(self, val)

    def _like(self, other: Any) -> poly1d:
        with self.coeffs.device:
            return poly1d(other)

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __add__(self, other: Any) -> Any:
        return np.polyadd(self, self._like(other))

    def __sub__(self, other: Any) -> Any:
        return np.polysub(self, self._like(other))

    def __rsub__(self, other: Any) -> Any:
        return np.polysub(self._like(other), self)

    def __mul__(self, other: Any) -> Any:
        return poly1d(self.coeffs * other) if np.isscalar(other) else np.polymul(self, self._like(other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self.coeffs / other) if np.isscalar(other) else np.polydiv(self, self._like(other))

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self.coeffs) if np.isscalar(other) else np.polydiv(self._like(other), self)

    def __pow__(self, val: Any) -> Any:
        if not np.isscalar(val) or val < 0 or val % 1:
            raise ValueError("Power to non-negative integers only.")
        product = self._like(1)
        for _ in range(val):
            product = self * product
        return product

    def __setitem__(self, key: int, val: Any) -> None:
        if key < 0:
            raise ValueError("Does not support negative powers.")
        if key > self.order:
            self._coeffs = np.concatenate([np.zeros_like(self.coeffs, shape=key - self.order), self.coeffs])
        self._coeffs[self.order - key] = val

    def integ(self, m: int = 1, k: Any = 0) -> Any:
        """The `m`th antiderivative, with the constants `k`, as `np.polyint`."""
        return np.polyint(self, m, k)

    def deriv(self, m: int = 1) -> Any:
        """The `m`th derivative, as `np.polyder`."""
        return np.polyder(self, m)
