"""The writing side."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _native
from ._elements import STRING, encode, to_elements
from ._errors import ArgumentError, Error, NotFoundError, from_code
from ._indexing import to_dims
from ._native import Kind
from ._stream import Option, Stream

if TYPE_CHECKING:
    from mpi4py import MPI


class WriterStep:
    """A step that is being written. Each put copies its data, so the array is free at once."""

    def __init__(self, native: _native.Writer) -> None:
        self._native: _native.Writer | None = native
        self.number = native.step()
        # True once the step has been refused, under QueueFullPolicy=Discard.
        self.dropped = False

    def put(
        self,
        name: str,
        data: ArrayLike,
        shape: int | Sequence[int] | None = None,
        start: int | Sequence[int] | None = None,
    ) -> None:
        """Puts a number, a string, a whole array, or the block at `start` of one with `shape`."""
        if shape is None and start is not None:
            raise ArgumentError(f"{name!r} has a start, so it needs the whole array's shape too")
        if shape is None and isinstance(data, str):
            self._put(name, Kind.value, STRING, b"", (), (), encode(data))
            return
        array, element_type, tag = to_elements(name, data)
        whole = array.shape if shape is None else to_dims(shape, f"the shape of {name!r}")
        corner = (0,) * len(whole) if start is None else to_dims(start, f"the start of {name!r}")
        kind = Kind.value if shape is None and array.ndim == 0 else Kind.global_array
        self._put(name, kind, element_type, tag, whole, corner, array)

    def put_local(self, name: str, data: ArrayLike) -> None:
        """Puts a block that has no place in a global shape, such as one rank's particles."""
        array, element_type, tag = to_elements(name, data)
        self._put(name, Kind.local_array, element_type, tag, (), (), array)

    def __setitem__(self, name: str, data: ArrayLike) -> None:
        self.put(name, data)

    def _put(self, name: str, *description: Any) -> None:
        if self._native is None:
            raise from_code("invalid_state", f"step {self.number} has ended: put inside its `with`")
        self._native.put(encode(name), *description)


class _Attributes(MutableMapping[str, Any]):
    """The attributes that this rank has set."""

    def __init__(self, native: _native.Writer) -> None:
        self._native = native
        self._values: dict[str, Any] = {}

    def __setitem__(self, name: str, value: Any) -> None:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list | tuple) and items and all(isinstance(i, str) for i in items):
            strings = [encode(item) for item in items]
            self._native.set_attribute(encode(name), STRING, items is value, b"", strings)
        else:
            array, element_type, _ = to_elements(name, value)
            if array.ndim > 1:
                raise ArgumentError(f"attribute {name!r} has shape {array.shape}: at most 1-D fits")
            is_list = array.ndim == 1
            self._native.set_attribute(encode(name), element_type, is_list, array.tobytes(), [])
        self._values[name] = value

    def __delitem__(self, name: str) -> None:
        self._require(name)
        self._native.remove_attribute(encode(name))
        del self._values[name]

    def __getitem__(self, name: str) -> Any:
        self._require(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)

    def _require(self, name: str) -> None:
        if name not in self._values:
            raise NotFoundError(f"this rank has set no attribute {name!r}")


class Writer(Stream[_native.Writer]):
    """Publishes steps under `name`. Opening is collective over `comm`, and waits for a reader.

    Keywords are the stream's options, such as QueueLimit=4.
    """

    def __init__(
        self, name: str | os.PathLike[str], comm: MPI.Intracomm | None = None, **options: Option
    ) -> None:
        super().__init__(_native.Writer, name, comm, options)
        self._attrs = _Attributes(self._native)

    @property
    def attrs(self) -> MutableMapping[str, Any]:
        """Numbers, strings or lists of either. They reach readers with the next step, and last."""
        return self._attrs

    @contextlib.contextmanager
    def step(self) -> Iterator[WriterStep]:
        """Collective. Publishes the step when the block ends; an exception discards all of it."""
        self._native.begin_step()
        step = WriterStep(self._native)
        try:
            yield step
        except BaseException:
            # An error here must not hide the first exception.
            with contextlib.suppress(Error):
                if self._native.step_is_spoiled():
                    self._native.end_step()  # It publishes nothing, and tells the other ranks why.
                else:
                    self._native.cancel_step()
            raise
        else:
            step.dropped = not self._native.end_step()
        finally:
            step._native = None

    def _finish(self) -> None:
        self._native.close()
