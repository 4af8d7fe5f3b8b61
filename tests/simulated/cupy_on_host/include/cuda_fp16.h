// As much of CUDA's half precision as CuPy's own float16 is built on.
#pragma once

struct __half_raw { unsigned short x; };

struct half {
  unsigned short bits;
  half() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>>
  half(T x) : bits(host_to_half(x)) {}
  half(__half_raw raw) : bits(raw.x) {}
  operator float() const { return host_from_half(bits); }
  operator __half_raw() const { return {bits}; }
};
typedef half __half;

inline unsigned short __half_as_ushort(half x) { return x.bits; }
inline half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
inline bool __heq(half a, half b) { return (float)a == (float)b; }
inline bool __hneu(half a, half b) { return (float)a != (float)b; }
inline bool __hlt(half a, half b) { return (float)a < (float)b; }
inline bool __hle(half a, half b) { return (float)a <= (float)b; }
inline bool __hgt(half a, half b) { return (float)a > (float)b; }
inline bool __hge(half a, half b) { return (float)a >= (float)b; }
