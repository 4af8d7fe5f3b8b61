// CUDA's additions to C++: qualifiers, barriers and shuffles; and the way into a kernel.
#pragma once
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>
#include <utility>

#include "device.h"

#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 9
#define __CUDA_ARCH__ 900

#define __device__
#define __host__
#define __global__
#define __constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) alignas(n)
// Blocks run one after another, so one variable serves them all.
#define __shared__ static

inline void __syncthreads() { host_wait(BLOCK_BARRIER); }
inline void __syncwarp(unsigned = ~0u) { host_wait(WARP_BARRIER); }
inline void __threadfence() {}

// Returns the value of another lane of this warp, or this thread's own if there is no such lane.
template <class T> T host_shuffle(T value, int lane) {
  memcpy(host_lanes[threadIdx.x], &value, sizeof value);
  host_wait(WARP_BARRIER);
  if (lane >= 0 && lane < warpSize)
    memcpy(&value, host_lanes[threadIdx.x / warpSize * warpSize + lane], sizeof value);
  host_wait(WARP_BARRIER);
  return value;
}
#define HOST_SHUFFLE(name, source)                                  \
  template <class T> T name(unsigned, T value, int n, int = 32) {   \
    int lane = threadIdx.x % warpSize;                              \
    return host_shuffle(value, source);                             \
  }
HOST_SHUFFLE(__shfl_sync, n)
HOST_SHUFFLE(__shfl_up_sync, lane - n)
HOST_SHUFFLE(__shfl_down_sync, lane + n)
HOST_SHUFFLE(__shfl_xor_sync, lane ^ n)

// A launch gives the address of each argument.
template <class... A, size_t... I>
inline void host_call(void (*kernel)(A...), void **arguments, std::index_sequence<I...>) {
  kernel(*(A *)arguments[I]...);
}
template <class... A> inline void host_call(void (*kernel)(A...), void **arguments) {
  host_call(kernel, arguments, std::index_sequence_for<A...>());
}

#define HOST_KERNEL(name, has_barriers, flushes_subnormals, ...)                     \
  static void run_##name(void **arguments, const char *ranks) { __VA_ARGS__; }       \
  extern "C" {                                                                       \
  __attribute__((visibility("default"), externally_visible))                         \
  HostKernel host_kernel_##name = {run_##name, has_barriers, flushes_subnormals};    \
  }
