// What a kernel with complex numbers or atomics starts with. This header is precompiled.
#include "language.h"
#include "intrinsics.h"
#include "atomics.h"
#include "any_rank.h"
#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/float16.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
