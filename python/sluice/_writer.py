"""The writing side."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _native
from ._attributes import WriterAttributes
from ._borrowed import Foreign, borrow, stream_of
from ._elements import STRING, encode, to_elements
from ._errors import ArgumentError, Error, from_code
from ._indexing import to_dims
from ._native import Kind
from ._options import Option
from ._stream import Stream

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
        data: ArrayLike | Foreign,
        shape: int | Sequence[int] | None = None,
        start: int | Sequence[int] | None = None,
        *,
        stream: Any = None,
    ) -> None:
        """Puts a number, a string, a whole array, or the block at `start` of one with `shape`.

        An array on a GPU is copied after the work on `stream`, or else after all work there.
        """
        if shape is None and start is not None:
            raise ArgumentError(f"{name!r} has a start, so it needs the whole array's shape too")
        data = borrow(data, stream, repr(name))
        if shape is None and isinstance(data, str):
            self._put(name, Kind.value, STRING, b"", (), (), encode(data), 0)
            return
        array, element_type, tag = to_elements(name, data)
        whole = array.shape if shape is None else to_dims(shape, f"the shape of {name!r}")
        corner = (0,) * len(whole) if start is None else to_dims(start, f"the start of {name!r}")
        kind = Kind.value if shape is None and array.ndim == 0 else Kind.global_array
        self._put(name, kind, element_type, tag, whole, corner, array, stream_of(array))

    def put_local(self, name: str, data: ArrayLike | Foreign, *, stream: Any = None) -> None:
        """Puts a block that has no place in a global shape, such as one rank's particles."""
        array, element_type, tag = to_elements(name, borrow(data, stream, repr(name)))
        self._put(name, Kind.local_array, element_type, tag, (), (), array, stream_of(array))

    def __setitem__(self, name: str, data: ArrayLike | Foreign) -> None:
        self.put(name, data)

    def _put(self, name: str, *description: Any) -> None:
        if self._native is None:
            raise from_code("invalid_state", f"step {self.number} has ended: put inside its `with`")
        self._native.put(encode(name), *description)


class Writer(Stream[_native.Writer]):
    """Publishes steps under `name`. Opening is collective over `comm`, and waits for a reader.

    Keywords are the stream's options, such as QueueLimit=4.
    """

    def __init__(
        self, name: str | os.PathLike[str], comm: MPI.Intracomm | None = None, **options: Option
    ) -> None:
        super().__init__(_native.Writer, name, comm, options)
        self._attrs = WriterAttributes(self._native)

    @property
    def attrs(self) -> MutableMapping[str, Any]:
        """Numbers, strings or lists of either. They go with the next step or close, and last."""
        return self._attrs

    @property
    def recording(self) -> str | None:
        """After close: the folder of the steps that a reader missed by dying, if there are any."""
        return os.fsdecode(self._native.recording()) or None

    @contextlib.contextmanager
    def step(self) -> Iterator[WriterStep]:
        """Collective. Publishes the step when the block ends; an exception discards all of it."""
        self._native.begin_step()
        step = WriterStep(self._native)
        try:
            yield step
            self._attrs.send_changes()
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
        try:
            self._attrs.send_changes()
        finally:
            self._native.close()
