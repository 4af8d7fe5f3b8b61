// What the device says of itself. Work is done when it is asked for, so nothing ever waits.
#include <cstring>

#include "status.h"

constexpr int VERSION = 12090;

static const char *describe(int status) {
  switch (status) {
    case INVALID_VALUE: return "invalid argument";
    case OUT_OF_MEMORY: return "out of memory";
    case INVALID_DEVICE: return "invalid device ordinal";
    case NOT_FOUND: return "named symbol not found";
    default: return "the stand-in cannot do this";
  }
}

extern "C" {
SUCCEEDS(succeed)
int cuda_unsupported() { return NOT_SUPPORTED; }

const char *cudaGetErrorName(int) { return "cudaError"; }
const char *cudaGetErrorString(int status) { return describe(status); }
int cuGetErrorName(int, const char **name) { return *name = "CUDA_ERROR", SUCCESS; }
int cuGetErrorString(int status, const char **text) { return *text = describe(status), SUCCESS; }
SUCCEEDS(cudaGetLastError)

GIVES(cuDriverGetVersion, int, VERSION)
GIVES(cudaDriverGetVersion, int, VERSION)
GIVES(cudaRuntimeGetVersion, int, VERSION)
int nvrtcVersion(int *major, int *minor) {
  *major = VERSION / 1000;
  *minor = VERSION % 1000 / 10;
  return SUCCESS;
}

SUCCEEDS(cuInit)
GIVES(cuCtxGetCurrent, long, 1)
GIVES(cuCtxGetDevice, int, 0)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cudaGetDevice, int, 0)
GIVES(cudaGetDeviceCount, int, 1)
int cudaSetDevice(int device) { return device ? INVALID_DEVICE : SUCCESS; }

int cudaDeviceGetAttribute(int *value, int attribute) {
  switch (attribute) {
    case 1: *value = 1024; break;   // The most threads in a block.
    case 8: *value = 49152; break;  // The shared memory of a block.
    case 10: *value = 32; break;    // The size of a warp.
    case 16: *value = 132; break;   // The number of multiprocessors.
    case 75: *value = 9; break;     // The major part of the compute capability.
    default: *value = 0;
  }
  return SUCCESS;
}

// The name is the first field. By it, a conformance report says that it was simulated.
int cudaGetDeviceProperties(char *properties) {
  constexpr int SIZE = 1024, WARP_SIZE_AT = 308;
  memset(properties, 0, SIZE);
  strcpy(properties, "GPU (simulated)");
  *(int *)(properties + WARP_SIZE_AT) = 32;
  return SUCCESS;
}

GIVES(cudaStreamCreate, long, 16)
GIVES(cudaStreamCreateWithFlags, long, 16)
GIVES(cudaStreamCreateWithPriority, long, 16)
GIVES(cudaEventCreate, long, 8)
GIVES(cudaEventCreateWithFlags, long, 8)
int cudaStreamIsCapturing(void *, int *capturing) { return *capturing = 0, SUCCESS; }
SUCCEEDS(cudaDeviceSynchronize)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventSynchronize)
}
