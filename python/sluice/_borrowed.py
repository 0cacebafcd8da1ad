"""Other libraries' arrays, through DLPack or __cuda_array_interface__, as NumPy describes them."""

from __future__ import annotations

import contextlib
import operator
from typing import Any, Protocol

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from . import _dlpack, _native
from ._errors import ArgumentError, ElementTypeError


class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class _CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


Foreign = _DLPack | _CudaArray


class GpuArray(np.ndarray[Any, np.dtype[Any]]):
    """A shape, strides and views over GPU addresses. NumPy must never touch its elements."""

    stream: int

    def __array_finalize__(self, parent: Any) -> None:
        self.stream = stream_of(parent)

    def __setitem__(self, key: Any, value: Any) -> None:
        target = self[key]
        # Assigning casts as it would on the host, and a repeated value is stored only once.
        source = np.empty(np.shape(value), self.dtype)
        source[...] = value
        _native.copy(np.broadcast_to(source, target.shape), target, self.itemsize, self.stream)

    def __repr__(self) -> str:
        return f"<GPU array: {self.dtype.name}, {self.shape}>"

    __str__ = __repr__


class _Exported:
    """Shows NumPy an address, and keeps its owner alive."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__: dict[str, Any] = interface | {"version": 3}
        self._owner = owner


def stream_of(array: object) -> int:
    return array.stream if isinstance(array, GpuArray) else 0


def as_array(data: object) -> NDArray[Any]:
    return data if isinstance(data, GpuArray) else np.asarray(data)


def borrow(data: Any, stream: Any, what: str, *, to_write: bool = False) -> Any:
    """A view of `data` if it is another library's array, and otherwise `data` itself."""
    if stream is None and isinstance(data, np.ndarray):
        return data
    handle = _handle_of(stream)
    if hasattr(data, "__dlpack_device__"):
        try:
            is_on_gpu = _dlpack.is_on_gpu(data, what)
        except Exception:
            # Some copy themselves to the host: one that is spread over several devices, say.
            if stream is None and not to_write and hasattr(data, "__array__"):
                with contextlib.suppress(TypeError):
                    return np.asarray(data)
            raise
        if is_on_gpu:
            # One whose DLPack cannot say that it is immutable may say so in the other way.
            interface = getattr(data, "__cuda_array_interface__", None) if to_write else None
            if interface is not None and interface["data"][1]:
                raise ArgumentError(f"{what} is read-only")
            return _gpu_view(data, handle, what)
        if stream is None and (to_write or not hasattr(data, "__array__")):
            if to_write and hasattr(data, "__array__") and not np.asarray(data).flags.writeable:
                raise ArgumentError(f"{what} is read-only")
            return np.asarray(_Exported(*_dlpack.export(data, 0, what)))
    elif (interface := getattr(data, "__cuda_array_interface__", None)) is not None:
        # Naming no stream waits for them all, and so for both of these.
        if interface.get("stream") not in (None, handle):
            handle = 0
        return _on_gpu(_Exported(_from_cuda_interface(interface, what), data), handle, what)
    if stream is not None:
        raise ArgumentError(f"{what} is not in GPU memory, so it takes no stream")
    return data


def _gpu_view(data: Any, stream: int, what: str) -> NDArray[Any]:
    try:
        return _on_gpu(_Exported(*_dlpack.export(data, stream, what)), stream, what)
    except ArgumentError as refusal:
        # PyTorch's DLPack refuses a tensor of another device than the current one. Its other
        # interface does not say that a tensor's values are yet to be conjugated or negated.
        is_lazy = any(getattr(data, name, bool)() for name in ("is_conj", "is_neg"))
        if is_lazy or not isinstance(refusal.__cause__, BufferError):
            raise
        try:
            interface = data.__cuda_array_interface__
        except (AttributeError, RuntimeError, TypeError):
            raise refusal from None
        return _on_gpu(_Exported(_from_cuda_interface(interface, what), data), 0, what)


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        stream = (protocol() if callable(protocol) else protocol)[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is None:
        return 0
    if not hasattr(handle, "__index__") or not 0 <= operator.index(handle) < 2**64:
        raise ArgumentError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return operator.index(handle)


def _from_cuda_interface(interface: dict[str, Any], what: str) -> dict[str, Any]:
    if interface.get("mask") is not None:
        raise ElementTypeError(f"{what} would lose its mask")
    return {key: interface[key] for key in ("shape", "typestr", "data")} | {
        key: interface[key] for key in ("strides", "descr") if interface.get(key) is not None
    }


def _on_gpu(exported: _Exported, stream: int, what: str) -> NDArray[Any]:
    interface = exported.__array_interface__
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = descr_to_dtype(interface["descr"])  # type: ignore[no-untyped-call]
    if dtype.hasobject or dtype != dtype.newbyteorder("="):
        raise ElementTypeError(f"{what} has dtype {dtype}, which cannot be converted on a GPU")
    address, is_read_only = interface["data"]
    if 0 in interface["shape"]:  # Its address may be null.
        empty = np.empty(interface["shape"], dtype)
        empty.flags.writeable = not is_read_only
        return empty
    if not _native.is_gpu_memory(address):
        raise ArgumentError(f"{what} claims to be in CUDA's memory, but its driver denies that")
    # As raw elements first, or NumPy would make fields of a record's padding.
    interface.pop("descr", None)
    array = np.asarray(exported).view(dtype, GpuArray)
    array.stream = stream
    return array
