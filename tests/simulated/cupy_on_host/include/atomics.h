// CUDA's atomic updates. Only one thread runs at a time, so a plain update is atomic.
#pragma once

#define HOST_ATOMIC(name, T, updated)   \
  inline T name(T *place, T value) {    \
    T old = *place;                     \
    *place = updated;                   \
    return old;                         \
  }
#define HOST_INTEGER_ATOMICS(T)                        \
  HOST_ATOMIC(atomicAdd, T, old + value)               \
  HOST_ATOMIC(atomicMin, T, min(old, value))           \
  HOST_ATOMIC(atomicMax, T, max(old, value))           \
  HOST_ATOMIC(atomicAnd, T, old & value)               \
  HOST_ATOMIC(atomicOr, T, old | value)                \
  HOST_ATOMIC(atomicXor, T, old ^ value)               \
  HOST_ATOMIC(atomicExch, T, value)                    \
  inline T atomicCAS(T *place, T expected, T value) {  \
    T old = *place;                                    \
    if (old == expected) *place = value;               \
    return old;                                        \
  }

HOST_INTEGER_ATOMICS(int)
HOST_INTEGER_ATOMICS(unsigned)
HOST_INTEGER_ATOMICS(unsigned long long)
HOST_ATOMIC(atomicAdd, float, old + value)
HOST_ATOMIC(atomicAdd, double, old + value)
HOST_ATOMIC(atomicSub, int, old - value)
HOST_ATOMIC(atomicSub, unsigned, old - value)
HOST_ATOMIC(atomicMin, long long, min(old, value))
HOST_ATOMIC(atomicMax, long long, max(old, value))
