// The arithmetic of include/any_rank.h. Here it is compiled once, and optimised.
#include "device.h"

void host_unravel(const long *shape, int rank, long flat, long *index) {
  for (int axis = rank - 1; axis > 0; axis--) {
    // A reduction of nothing still sets its index.
    long length = shape[axis] ? shape[axis] : 1;
    index[axis] = flat % length;
    flat /= length;
  }
  index[0] = flat;
}

void *host_element(const long *array, int rank, const long *index) {
  const long *strides = array + 2 + rank;
  long address = array[0];
  for (int axis = 0; axis < rank; axis++) address += strides[axis] * index[axis];
  return (void *)address;
}
