"""Bessel functions of any real order, which CUDA and CuPy lack.

One integral gives K, or the Hankel function J + iY, at the fractional part of the order and one above it.
These grow with the order, so recurrence carries them up stably. I, and J where it decays, follow from the
Wronskian and a continued fraction.
"""

from __future__ import annotations

import numpy

from npx._kernels.buffers import Buffer
from npx._kernels.cuda import compiler, runtime
from npx._kernels.cuda.tiling import ceil_div

NAMES = ("jv", "yv", "iv", "kv")
_THREADS = 128

_SOURCE = """\
enum { J, Y, I, K };
constexpr double PI = 3.141592653589793, LN2 = 0.6931471805599453;
// The recurrence takes a step for each unit of the order.
constexpr double MAX_ORDER = 1e7;

// F(v) and x F(v + 1), each times 2^-scale. F is J + iY, or K exp(x).
struct Pair { double re, im, next_re, next_im, scale; };

// K(m, z) = sqrt(pi) (2z)^-m exp(-z) / gamma(m + 1/2) times the integral of exp(-t) (t (t + 2z))^(m - 1/2),
// with z = x or -ix, by the trapezoid rule in u, where log t = u - exp(knee - u).
__device__ Pair by_integral(bool modified, double m, double x) {
  const double step = 0.1875, knee = fmin(floor(log(2 * x)), 0.0) - 2;
  Pair f = {0, 0, 0, 0, 0};
  for (double u = knee - 4.5; u < 4; u += step) {
    const double bend = exp(knee - u), t = exp(u - bend);
    const double re = modified ? t + 2 * x : t, im = modified ? 0 : -2 * x;
    const double size = (1 + bend) * exp((m + 0.5) * (u - bend) - t) * pow(hypot(re, im), m - 0.5);
    const double turn = (m - 0.5) * atan2(im, re), a = size * cos(turn), b = size * sin(turn);
    f.re += a, f.im += b, f.next_re += t * (a * re - b * im), f.next_im += t * (a * im + b * re);
  }
  const double size = step * sqrt(PI) * pow(2 * x, -m) / tgamma(m + 0.5), next = 1 / (2 * m + 1);
  const double c = size * (modified ? 1 : 2 / PI * sin(x)), s = size * (modified ? 0 : -2 / PI * cos(x));
  return {c * f.re - s * f.im, c * f.im + s * f.re,
          next * (c * f.next_re - s * f.next_im), next * (c * f.next_im + s * f.next_re), 0};
}

__device__ Pair at_order(bool modified, double v, double x) {
  const double m = v - floor(v), signed_x = modified ? x : -x;
  Pair f = by_integral(modified, m, x);
  for (double k = 1; k <= v; k++) {
    // Small enough that dividing by any x cannot overflow.
    const int shift = (int)logb(fabs(f.next_re) + fabs(f.next_im)) + 100;
    const double re = ldexp(f.next_re, -shift) / x, im = ldexp(f.next_im, -shift) / x;
    f = {re, im, 2 * (m + k) * re + signed_x * ldexp(f.re, -shift),
         2 * (m + k) * im + signed_x * ldexp(f.im, -shift), f.scale + shift};
  }
  return f;
}

// x J(v + 1) / J(v) for x below v or 1, or x I(v + 1) / I(v).
__device__ double ratio(bool modified, double v, double x) {
  double r = 0;
  for (double k = 20 + ceil(7 * sqrt(x)); k > 0; k--) r = x * x / (2 * (v + k) + (modified ? r : -r));
  return r;
}

// value * 2^scale * exp(exponent), of which only the whole need be in range.
__device__ double scaled(double value, double scale, double exponent) {
  const double whole = rint(exponent / LN2), rest = fma(-whole, 2.3190468138462996e-17, fma(-whole, LN2, exponent));
  return ldexp(value * exp(rest), (int)fmax(fmin(scale + whole, 4000.0), -4000.0));
}

// J and Y, or I and K, for v and x that are not negative.
__device__ void both_kinds(bool modified, double v, double x, double infinity, double& first, double& second) {
  if (x == 0) {
    first = v == 0, second = modified ? infinity : -infinity;
  } else if (modified && x > 2 * v + 1500) {
    first = infinity, second = 0;
  } else if (modified) {
    const Pair f = at_order(true, v, x);
    first = scaled(1 / (f.next_re + ratio(true, v, x) * f.re), -f.scale, x), second = scaled(f.re, f.scale, -x);
  } else {
    const Pair f = at_order(false, v, x);
    const bool decays = x < fmax(v, 1.0);
    first = decays ? scaled(2 / PI / (ratio(false, v, x) * f.im - f.next_im), -f.scale, 0) : scaled(f.re, f.scale, 0);
    second = scaled(f.im, f.scale, 0);
  }
}

// Exactly zero at whole numbers.
__device__ double sin_pi(double v) {
  const double whole = rint(v);
  return sin(PI * (v - whole)) * (fmod(whole, 2.0) == 0 ? 1 : -1);
}

__device__ double times(double weight, double value) { return weight == 0 ? 0 : weight * value; }

__device__ double bessel(int kind, double order, double x) {
  const double infinity = __longlong_as_double(0x7ffll << 52), nan = __longlong_as_double(0xfffll << 51);
  const double v = fabs(order), s = sin_pi(v), c = sin_pi(0.5 - fmod(v, 2.0));
  if (!(v <= MAX_ORDER) || x != x || (x < 0 && (kind == Y || kind == K || s != 0))) return nan;
  if (kind <= Y && fabs(x) == infinity) return nan;
  double first, second;
  both_kinds(kind >= I, v, fabs(x), infinity, first, second);
  if (x < 0) first *= c;
  if (order >= 0 || kind == K) return kind == J || kind == I ? first : second;
  if (kind == I) return first + times(2 / PI * s, second);
  return kind == J ? times(c, first) - times(s, second) : times(s, first) + times(c, second);
}

extern "C" __global__ void npx_bessel(const long long size, const int kind, const double* orders, double* values) {
  const long long k = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (k < size) values[k] = bessel(kind, orders[k], values[k]);
}
"""


def evaluate(name: str, orders: Buffer, values: Buffer) -> None:
    """Replace `values` by the function of them. Both are float64, of one shape and in C order."""
    device_id, size = values.data.device_id, values.size
    if size:
        kernel = compiler.compile(_SOURCE, "npx_bessel", device_id)
        arguments = numpy.int64(size), numpy.int32(NAMES.index(name)), orders, values
        runtime.start(kernel, device_id, ceil_div(size, _THREADS), _THREADS, *arguments)
