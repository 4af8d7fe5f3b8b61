// Loading the shared objects that kernels.py compiles, and launching their kernels.
#include <dlfcn.h>
#include <ucontext.h>
#include <xmmintrin.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>

#include "device.h"
#include "status.h"

// From blocks.cpp.
void run_block(const HostKernel &kernel, void **arguments, const char *ranks);

struct Module {
  void *library;
  std::string ranks;
};

struct Function {
  HostKernel kernel;
  std::string ranks;
};

// A GPU does not trap on an integer division, so this steps over the instruction that did.
// The dividend stays as the quotient, which is right for the least integer over -1.
static void skip_division(int, siginfo_t *, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  auto *code = (unsigned char *)registers[REG_RIP];
  while (*code != 0xF6 && *code != 0xF7) code++;  // Prefixes come before the opcode.
  int mode = code[1] >> 6;
  int index_byte = mode != 3 && (code[1] & 7) == 4;
  int displacement = mode == 1 ? 1 : mode == 2 ? 4 : 0;
  registers[REG_RIP] = (greg_t)code + 2 + index_byte + displacement;
  registers[REG_RDX] = 0;  // The remainder.
}

// While one of these lives, the CPU's arithmetic is nearer to a GPU's.
class LikeAGpu {
  static constexpr unsigned FLUSH_TO_ZERO = 0x8000, SUBNORMALS_ARE_ZERO = 0x40;
  unsigned control = _mm_getcsr();
  struct sigaction before;

 public:
  explicit LikeAGpu(bool flushes_subnormals) {
    struct sigaction action = {};
    action.sa_sigaction = skip_division;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGFPE, &action, &before);
    if (flushes_subnormals) _mm_setcsr(control | FLUSH_TO_ZERO | SUBNORMALS_ARE_ZERO);
  }
  ~LikeAGpu() {
    _mm_setcsr(control);
    sigaction(SIGFPE, &before, nullptr);
  }
};

extern "C" {
// The image is the ranks of the kernel's parameters, a space, and the shared object's path.
int cuModuleLoadData(Module **module, const char *image) {
  const char *space = strchr(image, ' ');
  void *library = dlopen(space + 1, RTLD_NOW);
  if (!library) return fprintf(stderr, "%s\n", dlerror()), INVALID_IMAGE;
  *module = new Module{library, {image, space}};
  return SUCCESS;
}

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  void *kernel = dlsym(module->library, (std::string("host_kernel_") + name).c_str());
  if (!kernel) return NOT_FOUND;
  *function = new Function{*(HostKernel *)kernel, module->ranks};
  return SUCCESS;
}

SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncSetAttribute)
GIVES(cuFuncGetAttribute, int, HOST_BLOCK_LIMIT)

int cuLaunchKernel(Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned /* shared */,
                   void * /* stream */, void **arguments) {
  unsigned threads = block_x * block_y * block_z;
  bool is_empty = !grid_x || !grid_y || !grid_z || !threads;
  if (is_empty || grid_y > 65535 || grid_z > 65535 || threads > HOST_BLOCK_LIMIT)
    return INVALID_VALUE;

  static std::mutex one_at_a_time;
  std::lock_guard lock(one_at_a_time);
  LikeAGpu arithmetic(function->kernel.flushes_subnormals);
  gridDim = {grid_x, grid_y, grid_z};
  blockDim = {block_x, block_y, block_z};
  for (blockIdx.z = 0; blockIdx.z < grid_z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < grid_y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < grid_x; blockIdx.x++)
        run_block(function->kernel, arguments, function->ranks.c_str());
  return SUCCESS;
}
}
