// What a kernel on real numbers starts with. This header is precompiled.
#include "language.h"
#include "intrinsics.h"
#include "any_rank.h"
#include <cupy/carray.cuh>
