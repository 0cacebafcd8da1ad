"""Reads DLPack's capsules. One is kept and never consumed, so its producer still frees it."""

import ctypes
from typing import Any

from ._errors import ArgumentError, ElementTypeError

_HOST_DEVICES = (1, 3, 11)  # plain, and pinned by CUDA or by ROCm
_CUDA_DEVICES = (2, 13)  # device, and managed
_OTHER_DEVICES = {4: "OpenCL", 7: "Vulkan", 10: "ROCm", 14: "oneAPI"}
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BITS = {"i": (8, 16, 32, 64), "u": (8, 16, 32, 64), "f": (16, 32, 64), "c": (64, 128), "b": (8,)}
_READ_ONLY, _IS_A_COPY = 1, 2


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


# With prototypes of their own, since the program shares those in ctypes.pythonapi.
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_contents_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_on_gpu(array: Any, what: str) -> bool:
    device = int(array.__dlpack_device__()[0])
    if device not in _HOST_DEVICES + _CUDA_DEVICES:
        vendor = _OTHER_DEVICES.get(device, f"DLPack's device type {device}")
        raise ArgumentError(
            f"{what} is in the memory of {vendor}, and Sluice takes only the host's and CUDA's: "
            "copy it to the host"
        )
    return device in _CUDA_DEVICES


def export(array: Any, stream: int, what: str) -> tuple[dict[str, Any], object]:
    """Its __array_interface__, and what keeps that valid. Its pending work goes before `stream`."""
    try:
        capsule = _capsule_of(array, stream)
    except BufferError as error:
        raise ArgumentError(f"{what} cannot be shared through DLPack: {error}") from error
    name = _name_of(capsule)
    if name == b"dltensor":
        return _describe(_Tensor.from_address(_contents_of(capsule, name)), 0, what), capsule
    if name == b"dltensor_versioned":
        versioned = _Versioned.from_address(_contents_of(capsule, name))
        if versioned.major == 1:
            return _describe(versioned.tensor, versioned.flags, what), capsule
    raise ArgumentError(f"{what} gives a DLPack capsule that is used up, or newer than version 1")


def _capsule_of(array: Any, stream: int) -> object:
    try:
        return array.__dlpack__(stream=stream or None, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream or None)


def _describe(tensor: _Tensor, flags: int, what: str) -> dict[str, Any]:
    kind = _KINDS.get(tensor.code)
    if kind is None or tensor.bits not in _BITS[kind] or tensor.lanes != 1:
        raise ElementTypeError(
            f"{what} has elements that Sluice cannot carry (DLPack's type {tensor.code}, "
            f"{tensor.lanes} x {tensor.bits} bits): convert it to float32 or wider"
        )
    size, axes = tensor.bits // 8, range(tensor.ndim)
    return {
        "shape": tuple(tensor.shape[axis] for axis in axes),
        "strides": tuple(tensor.strides[axis] * size for axis in axes) if tensor.strides else None,
        "typestr": f"={kind}{size}",
        # Writing to a copy would be lost.
        "data": (tensor.data + tensor.byte_offset, bool(flags & (_READ_ONLY | _IS_A_COPY))),
    }
