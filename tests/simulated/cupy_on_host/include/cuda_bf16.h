// As much of CUDA's bfloat16 as CuPy's own is built on. It is the upper half of a float.
#pragma once

struct __nv_bfloat16 {
  unsigned short bits;
  __nv_bfloat16() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>>
  __nv_bfloat16(T x) : bits(host_to_bfloat16(x)) {}
  operator float() const { return __uint_as_float((unsigned)bits << 16); }
  void operator+=(float x) { *this = *this + x; }
  void operator-=(float x) { *this = *this - x; }
  void operator*=(float x) { *this = *this * x; }
  void operator/=(float x) { *this = *this / x; }
};

inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 x) { return x.bits; }
inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short x) { return host_bits<__nv_bfloat16>(x); }
inline bool __hisnan(__nv_bfloat16 x) { return isnan((float)x); }
inline int __hisinf(__nv_bfloat16 x) { return isinf((float)x); }
