"""A look inside DLPack capsules, for objects whose library ctp knows nothing about."""

import ctypes
from typing import Any, NamedTuple

from ctp._base.types import Place

CPU = 1
#: Plain memory, and memory that CUDA or ROCm has pinned.
HOST_DEVICES = (CPU, 3, 11)
_ACCELERATORS = {2: "cuda", 10: "rocm"}
_TYPE_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_UINT, _BFLOAT, _BOOL = 1, 4, 6
_READ_ONLY = 1
_MAJOR_VERSION = 1

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """DLPack's `DLTensor`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    """DLPack's `DLManagedTensorVersioned`."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def _open(capsule: Any) -> tuple[_Tensor, bool]:
    """Return the capsule's tensor, valid while the capsule lives, and whether it is writable."""
    name = _capsule_name(capsule)
    pointer = _capsule_pointer(capsule, name)
    if name != b"dltensor_versioned":
        # Before version 1, a capsule could not say that it is read-only.
        return _Tensor.from_address(pointer), False
    managed = _VersionedTensor.from_address(pointer)
    if (major := managed.version[0]) != _MAJOR_VERSION:
        # All that follows the version may be laid out differently.
        raise BufferError(f"The capsule is of DLPack version {major}, and ctp reads only 1.")
    return managed.tensor, not managed.flags & _READ_ONLY


def accelerator(obj: Any) -> Place | None:
    if not hasattr(obj, "__dlpack_device__"):
        return None
    kind, index = obj.__dlpack_device__()
    return (_ACCELERATORS[kind], index) if kind in _ACCELERATORS else None


class Layout(NamedTuple):
    dtype: str
    #: Whether the elements are in C order with no gaps, and start at a multiple of the alignment.
    compact: bool
    writable: bool


def layout(obj: Any, alignment: int = 1) -> Layout:
    try:
        capsule = obj.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = obj.__dlpack__()
    tensor, writable = _open(capsule)
    compact, expected = ((tensor.data or 0) + tensor.byte_offset) % alignment == 0, 1
    for axis in reversed(range(tensor.ndim if tensor.strides else 0)):
        compact &= tensor.shape[axis] == 1 or tensor.strides[axis] == expected
        expected *= tensor.shape[axis]
    dtype = "bool" if tensor.code == _BOOL else f"{_TYPE_CODES.get(tensor.code)}{tensor.bits}"
    return Layout(dtype, compact, writable)


class ForNumPy:
    """Passes on an object's capsule, with bfloat16, which NumPy refuses, marked as uint16."""

    def __init__(self, obj: Any, **options: Any) -> None:
        self._obj = obj
        self._options = options
        self.is_bfloat16 = False

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._obj.__dlpack__(**options | self._options)
        tensor, _ = _open(capsule)
        if tensor.code == _BFLOAT:
            tensor.code = _UINT
            self.is_bfloat16 = True
        return capsule
