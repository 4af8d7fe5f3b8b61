// What the kernels and the library in ../device know of each other.
#pragma once

struct HostDim { unsigned x, y, z; };

struct HostKernel {
  // Runs one thread. `ranks` is for a kernel that any_rank.py has rewritten.
  void (*run)(void **arguments, const char *ranks);
  bool has_barriers;
  bool flushes_subnormals;
};

enum HostBarrier { WARP_BARRIER, BLOCK_BARRIER };
constexpr int warpSize = 32, HOST_BLOCK_LIMIT = 1024, HOST_RANK_LIMIT = 64;

#pragma GCC visibility push(default)
extern "C" {
extern HostDim threadIdx, blockIdx, blockDim, gridDim;
extern char host_shared_memory[];
// Where each thread of a block puts a value for the others of its warp.
extern char host_lanes[HOST_BLOCK_LIMIT][16];
// Lets the other threads run until they have all reached this barrier.
void host_wait(HostBarrier barrier);

void host_unravel(const long *shape, int rank, long flat, long *index);
void *host_element(const long *array, int rank, const long *index);

unsigned short host_to_half(double x);
float host_from_half(unsigned short bits);
unsigned short host_to_bfloat16(double x);
double host_erfinv(double y);
double host_normcdfinv(double p);
}
#pragma GCC visibility pop
