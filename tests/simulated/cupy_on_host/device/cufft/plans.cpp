// The functions of cuFFT whose answers CuPy reads. A plan needs no memory to work in.
#include "../status.h"

constexpr int INVALID_SIZE = 8;

extern "C" {
GIVES(cufftCreate, int, 1)
GIVES(cufftGetVersion, int, 11400)

int cufftMakePlan1d(int, int length, int, int, long *work) {
  *work = 0;
  return length < 1 ? INVALID_SIZE : SUCCESS;
}

// The parameters without a name describe the layout, and each takes one register or slot.
#define LAYOUT long, long, long, long, long, long, long, long, long, long, long
int cufftMakePlanMany(LAYOUT, long *work) { return *work = 0, SUCCESS; }
int cufftMakePlanMany64(LAYOUT, long *work) { return *work = 0, SUCCESS; }
int cufftXtMakePlanMany(LAYOUT, long, long *work) { return *work = 0, SUCCESS; }
}
