// Running the threads of one block, in turn.
//
// If the kernel has barriers, each thread is a fiber: it has a stack of its own, and at a barrier
// it hands back to the scheduler. `swapcontext` would do that too, with a system call each time.
#include <algorithm>

#include "device.h"

extern "C" {
HostDim threadIdx, blockIdx, blockDim, gridDim;
alignas(256) char host_shared_memory[1 << 18];
char host_lanes[HOST_BLOCK_LIMIT][16];

// Saves the registers that a call must keep, stores the stack in `from`, and goes on at `to`.
void switch_stacks(void **from, void *to);
}
asm(R"(
  .pushsection .text
  .globl switch_stacks
switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
constexpr int SAVED_REGISTERS = 6;

struct Fiber {
  // With the odd 64 bytes, the stacks' tops do not compete for the same lines of the CPU's cache.
  alignas(64) char stack[(1 << 15) + 64];
  void *resume_at;
  HostBarrier waits_at;
  bool is_done;
};

static Fiber fibers[HOST_BLOCK_LIMIT], *current;
static void *scheduler;
static struct {
  const HostKernel *kernel;
  void **arguments;
  const char *ranks;
} launch;

void host_wait(HostBarrier barrier) {
  current->waits_at = barrier;
  switch_stacks(&current->resume_at, scheduler);
}

static void run_thread() { launch.kernel->run(launch.arguments, launch.ranks); }

static void run_fiber() {
  run_thread();
  current->is_done = true;
  host_wait(BLOCK_BARRIER);
}

// Makes the stack look as if `run_fiber` were about to start when the fiber was switched out.
static void reset(Fiber &fiber) {
  void **top = (void **)(fiber.stack + sizeof fiber.stack) - 2;
  *top = (void *)run_fiber;
  fiber.resume_at = top - SAVED_REGISTERS;
  fiber.waits_at = BLOCK_BARRIER;
  fiber.is_done = false;
}

static void select_thread(unsigned t) {
  threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
}

// Resumes those of a warp's threads that wait at `barrier`. Returns whether there were any.
static bool release(int first, int end, HostBarrier barrier) {
  bool any = false;
  for (int t = first; t < end; t++) {
    if (fibers[t].is_done || fibers[t].waits_at != barrier) continue;
    select_thread(t);
    current = &fibers[t];
    switch_stacks(&scheduler, current->resume_at);
    any = true;
  }
  return any;
}

void run_block(const HostKernel &kernel, void **arguments, const char *ranks) {
  int threads = blockDim.x * blockDim.y * blockDim.z;
  launch = {&kernel, arguments, ranks};
  if (!kernel.has_barriers) {
    for (int t = 0; t < threads; t++) select_thread(t), run_thread();
    return;
  }
  std::for_each(fibers, fibers + threads, reset);
  // Each round takes every warp from one barrier of the block to the next.
  for (bool any = true; any;) {
    any = false;
    for (int first = 0; first < threads; first += warpSize) {
      int end = std::min(first + warpSize, threads);
      any |= release(first, end, BLOCK_BARRIER);
      while (release(first, end, WARP_BARRIER)) {}
    }
  }
}
