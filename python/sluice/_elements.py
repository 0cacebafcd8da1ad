"""Between Python's strings and NumPy's dtypes, and the element types of a stream."""

import ast
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from . import _native
from ._borrowed import as_array
from ._errors import ElementTypeError

# The numbers are those of sluice::Element, which never change.
_OPAQUE, _UINT8, _STRING = 0, 6, 16
_CODES = ("S1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "g", "c8", "c16", "G")
_DTYPES: dict[int, np.dtype[Any]] = dict(enumerate(map(np.dtype, _CODES), start=1))
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}

# What C++ has no name for travels as plain elements, with its dtype in the variable's tag.
_TAG_PREFIX = "numpy:"
_BOOL_TAG = b"numpy:bool"

STRING = _native.Type(_STRING, 1)


class Elements(NamedTuple):
    array: NDArray[Any]
    type: _native.Type
    tag: bytes


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise ElementTypeError(f"expected a str, not {text!r}")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def is_string(element_type: _native.Type) -> bool:
    return element_type.element == _STRING


def to_elements(name: str, data: object) -> Elements:
    """Describes `data` for sending. It is copied only to change its byte order."""
    if isinstance(data, np.ma.MaskedArray):
        raise ElementTypeError(f"{name!r} would lose its mask: send array.filled(value) instead")
    array = as_array(data)
    dtype = array.dtype.newbyteorder("=")
    if dtype in _NUMBERS:
        number, tag = _NUMBERS[dtype], b""
    elif dtype == np.bool_:
        number, tag = _UINT8, _BOOL_TAG
    elif dtype.kind == "V" and dtype.itemsize > 0 and not dtype.hasobject:
        number, tag = _OPAQUE, _record_tag(name, dtype)
    else:
        raise ElementTypeError(
            f"{name!r} has dtype {array.dtype}, which Sluice cannot carry: convert it to bool, "
            "an integer, float32 or wider, a complex number, or a record with no objects"
        )
    return Elements(array.astype(dtype, copy=False), _native.Type(number, dtype.itemsize), tag)


def to_dtype(name: str, element_type: _native.Type, tag: bytes = b"") -> np.dtype[Any]:
    if element_type.is_foreign:
        raise ElementTypeError(
            f"{name!r} holds {element_type}, which is not this machine's format: send float64"
        )
    if is_string(element_type):
        return np.dtype(str)
    if element_type.element == _UINT8 and tag == _BOOL_TAG:
        return np.dtype(bool)
    if element_type.element in _DTYPES:
        return _DTYPES[element_type.element]
    return _record_dtype(decode(tag), element_type.size)


def _record_tag(name: str, dtype: np.dtype[Any]) -> bytes:
    try:
        return encode(_TAG_PREFIX + repr(dtype.descr)) if dtype.names else b""
    except ValueError:
        raise ElementTypeError(
            f"the fields of {name!r} overlap or are out of order: "
            "see numpy.lib.recfunctions.repack_fields"
        ) from None


@functools.lru_cache
def _record_dtype(tag: str, size: int) -> np.dtype[Any]:
    """A tag is free text from another process: one that does not fit leaves the records raw."""
    raw: np.dtype[Any] = np.dtype((np.void, size))
    if not tag.startswith(_TAG_PREFIX):
        return raw
    try:
        fields = ast.literal_eval(tag.removeprefix(_TAG_PREFIX))
        dtype: np.dtype[Any] = descr_to_dtype(fields)  # type: ignore[no-untyped-call]
    except (SyntaxError, TypeError, ValueError, LookupError, MemoryError, RecursionError):
        return raw
    return dtype if dtype.names and dtype.itemsize == size and not dtype.hasobject else raw
