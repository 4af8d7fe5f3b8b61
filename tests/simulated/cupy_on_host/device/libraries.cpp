// The routines of cuBLAS, cuSOLVER and cuFFT that would compute.
//
// They succeed, doing nothing, while solvers.py is about to give the values. At any other time they
// refuse, so that nobody takes unwritten memory for a result.
#include "status.h"

static thread_local int skipping;

extern "C" {
void allow_skipping(int change) { skipping += change; }

// Each library has its own number for "not supported".
int cublas_skip() { return skipping ? SUCCESS : 15; }
int cusolver_skip() { return skipping ? SUCCESS : 9; }
int cufft_skip() { return skipping ? SUCCESS : 16; }

// The major, minor and patch number of cuSOLVER's version.
int cusolverGetProperty(int part, int *value) {
  constexpr int version[] = {11, 7, 5};
  return *value = version[part], SUCCESS;
}
}
