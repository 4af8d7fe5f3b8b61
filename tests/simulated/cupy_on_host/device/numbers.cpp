// Half precision, which only newer releases of g++ have, and two inverses that C lacks.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "device.h"

constexpr unsigned short SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7FFF;

unsigned short host_to_half(double x) {
  if (std::isnan(x)) return HALF_NAN;
  unsigned short sign = std::signbit(x) ? SIGN : 0;
  double size = std::fabs(x);
  if (size >= 65520) return sign | HALF_INFINITY;
  int exponent = std::max(std::ilogb(size), -14);
  // The leading bit, and any carry from rounding, add to the exponent's field.
  int significand = std::nearbyint(std::ldexp(size, 10 - exponent));
  return sign | (((exponent + 14) << 10) + significand);
}

float host_from_half(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31  ? (fraction ? NAN : INFINITY)
               : exponent == 0 ? std::ldexp(fraction, -24)
                               : std::ldexp(1024 + fraction, exponent - 25);
  return bits & SIGN ? -size : size;
}

unsigned short host_to_bfloat16(double x) {
  if (std::isnan(x)) return HALF_NAN;
  int unit = std::clamp(std::ilogb(x), -126, 127) - 7;
  float rounded = std::ldexp(std::nearbyint(std::ldexp(x, -unit)), unit);
  unsigned bits;
  memcpy(&bits, &rounded, sizeof bits);
  return bits >> 16;
}

// Returns the point between `low` and `high` from which on `is_below` is false.
template <class Test> static double bisect(long double low, long double high, Test is_below) {
  for (int step = 0; step < 110; step++) {
    long double middle = (low + high) / 2;
    (is_below(middle) ? low : high) = middle;
  }
  return low;
}

double host_erfinv(double y) {
  double size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  if (size < 1e-9) return y / M_2_SQRTPI;
  auto is_below = [=](long double x) { return size < 0.5 ? erfl(x) < size : erfcl(x) > 1 - size; };
  return std::copysign(bisect(0, 7, is_below), y);
}

double host_normcdfinv(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -INFINITY : p == 1 ? INFINITY : NAN;
  if (p >= 0.25) return M_SQRT2 * host_erfinv(2 * p - 1);
  return bisect(-40, 0, [=](long double x) { return erfcl(-x / M_SQRT2l) / 2 < p; });
}
