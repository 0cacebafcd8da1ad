"""The attributes of a stream, as each side sees them."""

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._elements import STRING, decode, encode, is_string, to_dtype, to_elements
from ._errors import ArgumentError, NotFoundError

_IMMUTABLE = (str, int, float, complex, tuple, np.number, np.bool_)


class _Encoded(NamedTuple):
    element: int
    size: int
    is_list: bool
    data: bytes
    strings: list[bytes]


def _encode(name: str, value: Any) -> _Encoded:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and items and all(isinstance(i, str) for i in items):
        strings = [encode(item) for item in items]
        return _Encoded(STRING.element, STRING.size, items is value, b"", strings)
    array, element_type, _ = to_elements(name, value)
    if array.ndim > 1:
        raise ArgumentError(f"attribute {name!r} has shape {array.shape}: at most 1-D fits")
    return _Encoded(element_type.element, element_type.size, array.ndim == 1, array.tobytes(), [])


class WriterAttributes(MutableMapping[str, Any]):
    """The attributes that this rank has set. Setting one copies it, as a put does."""

    def __init__(self, native: _native.Writer) -> None:
        self._native = native
        self._values: dict[str, Any] = {}
        # What was last sent of each value that the program has fetched, and so may change in place.
        self._lent: dict[str, _Encoded] = {}

    def send_changes(self) -> None:
        for name, sent in self._lent.items():
            if (now := _encode(name, self._values[name])) != sent:
                self._lent[name] = self._send(name, now)

    def __setitem__(self, name: str, value: Any) -> None:
        sent = self._send(name, _encode(name, value))
        if name in self._lent and value is self._values[name]:  # as after +=
            self._lent[name] = sent
            return
        self._lent.pop(name, None)
        self._values[name] = np.array(value) if isinstance(value, memoryview) else copy.copy(value)

    def __delitem__(self, name: str) -> None:
        self._require(name)
        self._native.remove_attribute(encode(name))
        self._lent.pop(name, None)
        del self._values[name]

    def __getitem__(self, name: str) -> Any:
        self._require(name)
        value = self._values[name]
        if name not in self._lent and not isinstance(value, _IMMUTABLE):
            self._lent[name] = _encode(name, value)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)

    def _send(self, name: str, value: _Encoded) -> _Encoded:
        element_type = _native.Type(value.element, value.size)
        self._native.set_attribute(
            encode(name), element_type, value.is_list, value.data, value.strings
        )
        return value

    def _require(self, name: str) -> None:
        if name not in self._values:
            raise NotFoundError(f"this rank has set no attribute {name!r}")


class ReaderAttributes(Mapping[str, Any]):
    """A snapshot. Each is decoded when it is asked for, so one that cannot be spoils no other."""

    def __init__(self, native: _native.Reader) -> None:
        self._contents = native.contents()

    def _changed_since(self, earlier: "ReaderAttributes | None") -> Iterator[str]:
        """The names that were added, changed or removed."""
        contents = None if earlier is None else earlier._contents
        return map(decode, self._contents.attribute_names(contents))

    def __getitem__(self, name: str) -> Any:
        found = self._contents.find_attribute(encode(name)) if isinstance(name, str) else None
        if found is None:
            raise NotFoundError(f"there is no attribute {name!r}")
        element_type, is_list, data, strings = found
        items: Any
        if is_string(element_type):
            items = [decode(text) for text in strings]
        else:
            items = np.frombuffer(data, to_dtype(name, element_type))
        return items if is_list else items[0]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._contents.find_attribute(encode(name)) is not None

    def __iter__(self) -> Iterator[str]:
        return map(decode, self._contents.attribute_names())

    def __len__(self) -> int:
        return self._contents.attribute_count()

    def __repr__(self) -> str:
        return repr(dict(self))
