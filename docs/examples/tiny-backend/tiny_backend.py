"""A partial backend with an array class of its own, which can only multiply matrices."""

import sys

import numpy as np

import ctp

CTP_INTERFACE = 1

float64 = np.float64


class Array:
    def __init__(self, values):
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


def asarray(obj, /, *, dtype=None, copy=None):
    return Array(np.asarray(getattr(obj, "values", obj), dtype=dtype, copy=copy))


def matmul(x1, x2, /):
    return asarray(x1.values @ x2.values)


backend = ctp.Backend("tiny", sys.modules[__name__])
