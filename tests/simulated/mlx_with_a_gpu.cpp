// Preloaded, this makes MLX's CPU build report a GPU. MLX then refuses what a GPU cannot do, at the
// moment when it builds the graph. Whatever it accepts is sent back to the CPU.
#include <dlfcn.h>

#include "mlx/array.h"
#include "mlx/primitives.h"

#define NEW_STREAM "_ZN3mlx4core10new_streamENS0_6DeviceE"
#define NEW_ARRAY                                                                       \
  "_ZN3mlx4core5arrayC1ENS0_11SmallVectorIiLm10ESaIiEEENS0_5DtypeESt10shared_ptrINS0_9" \
  "PrimitiveEESt6vectorIS1_SaIS1_EE"

namespace mlx::core {

template <class Function>
static Function* original(const char* symbol) {
  void* library = dlopen("libmlx.so", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(library, symbol));
}

namespace gpu {

using Info = std::unordered_map<std::string, std::variant<std::string, size_t>>;

int device_count() { return 1; }

bool is_available() { return device_count() > 0; }

const Info& device_info(int) {
  static const Info info = {{"device_name", "Simulated"}};
  return info;
}

}  // namespace gpu

// Each stream is one of the CPU's, under the name of the device that was asked for.
Stream new_stream(Device device) {
  return Stream(original<Stream(Device)>(NEW_STREAM)(Device::cpu).index, device);
}

using Constructor = void(array*, Shape, Dtype, std::shared_ptr<Primitive>, std::vector<array>);
Constructor new_array asm(NEW_ARRAY);

// MLX makes its checks in this constructor, so only afterwards may the operation change device.
void new_array(array* result, Shape shape, Dtype dtype, std::shared_ptr<Primitive> operation,
               std::vector<array> operands) {
  static Constructor* checked = original<Constructor>(NEW_ARRAY);
  checked(result, std::move(shape), dtype, operation, std::move(operands));
  if (operation) {
    const_cast<Device&>(operation->stream().device).type = Device::cpu;
  }
}

}  // namespace mlx::core
