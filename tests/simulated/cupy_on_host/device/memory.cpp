// The device's memory, which is the host's.
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "status.h"

constexpr size_t CAPACITY = 8ul << 30, ALIGNMENT = 512;

struct PointerAttributes {
  enum { UNREGISTERED = 0, DEVICE = 2 } type;
  int device;
  void *on_device, *on_host;
};

// The size of each allocation. It is never destroyed, since CuPy frees memory at exit.
static auto &sizes = *new std::map<char *, size_t>;
static std::mutex guard;

static bool is_allocated(char *pointer) {
  std::lock_guard lock(guard);
  auto next = sizes.upper_bound(pointer);
  if (next == sizes.begin()) return false;
  auto [start, size] = *--next;
  return pointer <= start + size;
}

extern "C" {
int cudaMalloc(char **pointer, size_t size) {
  if (size > CAPACITY || posix_memalign((void **)pointer, ALIGNMENT, size)) return OUT_OF_MEMORY;
  std::lock_guard lock(guard);
  sizes[*pointer] = size;
  return SUCCESS;
}

int cudaFree(char *pointer) {
  std::lock_guard lock(guard);
  sizes.erase(pointer);
  free(pointer);
  return SUCCESS;
}

int cudaHostAlloc(void **pointer, size_t size) {
  return posix_memalign(pointer, ALIGNMENT, size) ? OUT_OF_MEMORY : SUCCESS;
}
int cudaFreeHost(void *pointer) { return free(pointer), SUCCESS; }

int cudaMemcpy(void *to, void *from, size_t size) { return memmove(to, from, size), SUCCESS; }
int cudaMemcpyAsync(void *to, void *from, size_t size) { return cudaMemcpy(to, from, size); }
int cudaMemset(void *to, int byte, size_t size) { return memset(to, byte, size), SUCCESS; }
int cudaMemsetAsync(void *to, int byte, size_t size) { return cudaMemset(to, byte, size); }

int cudaMemGetInfo(size_t *unused, size_t *total) { return *unused = *total = CAPACITY, SUCCESS; }

int cudaPointerGetAttributes(PointerAttributes *attributes, char *pointer) {
  *attributes = {};
  if (is_allocated(pointer)) *attributes = {PointerAttributes::DEVICE, 0, pointer, nullptr};
  return SUCCESS;
}
}
