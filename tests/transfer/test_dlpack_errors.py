"""What `from_dlpack` raises, as the standard has it, and capsules that cannot be read."""

import ctypes

import numpy as np
import pytest
from helpers import before, name_of, needs

import ctp
from ctp._base import dlpack as _dlpack


class Producer:
    """Exports a NumPy array, through a function that may spoil the capsule or raise."""

    def __init__(self, spoil):
        self.spoil = spoil

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **options):
        capsule = np.ones(2, "float32").__dlpack__(max_version=(1, 0))
        self.spoil(capsule)
        return capsule


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.ones(2, "float32")


@pytest.mark.parametrize("x", [[1.0], 1.0, b"ab", OnlyArray(), None], ids=type)
def test_an_object_without_dlpack_is_an_attribute_error(xp, x):
    with pytest.raises(AttributeError, match="__dlpack__.*asarray"):
        xp.from_dlpack(x)


@pytest.mark.parametrize("kind", [BufferError, MemoryError])
def test_the_producers_error_is_passed_on(xp, kind):
    def refuse(capsule):
        raise kind("not today")

    with pytest.raises(kind, match="not today"):
        xp.from_dlpack(Producer(refuse))
    with pytest.raises(ctp.BackendError, match="not today"):
        ctp.to_backend(Producer(refuse), xp)


def test_a_dtype_that_numpy_cannot_export_is_a_buffer_error(xp):
    with pytest.raises(BufferError):
        xp.from_dlpack(np.array(["text"]))


@needs("torch")
def test_a_tensor_that_pytorch_cannot_export_is_a_buffer_error(xp):
    import torch

    if name_of(xp) == "torch":
        pytest.skip("it stays where it is")
    # An older PyTorch raises no BufferError itself, and then ctp says why it refuses.
    with pytest.raises(ctp.BackendError if before("torch", "2.13") else BufferError):
        xp.from_dlpack(torch.eye(2).to_sparse())


def test_a_capsule_of_another_major_version_is_refused(xp):
    def make_version_2(capsule):
        address = _dlpack._capsule_pointer(capsule, b"dltensor_versioned")
        ctypes.c_uint32.from_address(address).value = 2

    for read in (xp.from_dlpack, _dlpack.layout):
        with pytest.raises(BufferError, match="version 2"):
            read(Producer(make_version_2))
    with pytest.raises(ctp.BackendError, match="version 2"):
        ctp.to_backend(Producer(make_version_2), xp)
