// The functions that CUDA has beyond C's maths library.
#pragma once

template <class To, class From> To host_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}
inline int __float_as_int(float x) { return host_bits<int>(x); }
inline float __int_as_float(int x) { return host_bits<float>(x); }
inline unsigned __float_as_uint(float x) { return host_bits<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return host_bits<float>(x); }
inline long long __double_as_longlong(double x) { return host_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return host_bits<double>(x); }

inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

// A GPU reads 32 bits of a count, and from the width on it shifts everything out. x86 would wrap.
template <class T> auto host_shift_left(T x, unsigned count) {
  return count < 8 * sizeof(+x) ? x << count : 0;
}
template <class T> auto host_shift_right(T x, unsigned count) {
  return count < 8 * sizeof(+x) ? x >> count : x < 0 ? -1 : 0;
}

// As in CUDA, an unsigned operand makes the comparison unsigned, and a number wins over a NaN.
#define HOST_EXTREMES(R, A, B)                                \
  inline R min(A a, B b) { return (R)a < (R)b ? a : b; }      \
  inline R max(A a, B b) { return (R)a > (R)b ? a : b; }
#define HOST_INTEGER_EXTREMES(T)                      \
  HOST_EXTREMES(T, T, T)                              \
  HOST_EXTREMES(unsigned T, unsigned T, unsigned T)   \
  HOST_EXTREMES(unsigned T, T, unsigned T)            \
  HOST_EXTREMES(unsigned T, unsigned T, T)
HOST_INTEGER_EXTREMES(int)
HOST_INTEGER_EXTREMES(long)
HOST_INTEGER_EXTREMES(long long)
#define HOST_FLOAT_EXTREMES(R, A, B)                    \
  inline R min(A a, B b) { return fmin((R)a, (R)b); }   \
  inline R max(A a, B b) { return fmax((R)a, (R)b); }
HOST_FLOAT_EXTREMES(float, float, float)
HOST_FLOAT_EXTREMES(double, double, double)
HOST_FLOAT_EXTREMES(double, float, double)
HOST_FLOAT_EXTREMES(double, double, float)

// As templates, these three yield to those of a newer glibc.
template <class = void> double rsqrt(double x) { return 1 / sqrt(x); }
template <class = void> double sinpi(double x) { return sinl(M_PIl * fmod(x, 2)); }
template <class = void> double cospi(double x) { return cosl(M_PIl * fmod(x, 2)); }
inline double erfinv(double y) { return host_erfinv(y); }
inline float erfinvf(float y) { return host_erfinv(y); }
inline double normcdfinv(double p) { return host_normcdfinv(p); }
inline float normcdfinvf(float p) { return host_normcdfinv(p); }
