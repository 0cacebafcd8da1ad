"""The reading side."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from . import _native
from ._attributes import ReaderAttributes
from ._elements import decode, encode
from ._errors import ArgumentError, Error, from_code
from ._hold import Hold
from ._indexing import slab
from ._native import StepStatus
from ._notebook import show_step
from ._options import Option
from ._recording import RecordedHold, Recording
from ._recycler import Recycler
from ._stream import Stream
from ._variable import Block, Variable

if TYPE_CHECKING:
    import xarray
    from mpi4py import MPI


class Route(NamedTuple):
    """How this rank reaches one of the writer's."""

    writer_rank: int
    plane: str
    detail: str  # the provider and domain, or the address
    bytes: int  # fetched or viewed so far


class ReaderStep(Mapping[str, Any]):
    """One step. step[name] is a number or a string for a value, and otherwise a Variable."""

    def __init__(self, hold: Hold | RecordedHold) -> None:
        self._hold = hold
        self.number = hold.number

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The stream's attributes, as they stood at this step."""
        with self._hold as native:
            return ReaderAttributes(native)

    def variable(self, name: str) -> Variable:
        return Variable(self._hold, name)

    def value(self, name: str, block: int | None = None) -> Any:
        """A number or a string: the lowest rank's last put, or else the put numbered `block`."""
        return self.variable(name)._value(block)

    def view(self, name: str, block: int | None = None) -> NDArray[Any]:
        """Block.view of one block. `block` may be left out where there is only one."""
        variable = self.variable(name)
        if block is None and variable._block_count > 1:
            raise ArgumentError(
                f"{name!r} lies in {variable._block_count} blocks: "
                "say which to view, or index the variable to fetch across them"
            )
        return Block(variable, block or 0).view()

    def to_xarray(self, drop_variables: Collection[str] = (), **decoders: Any) -> xarray.Dataset:
        """A Dataset that fetches what is used of it. Keywords are those of xarray.decode_cf."""
        from ._dataset import step_to_dataset  # Only this needs xarray.

        return step_to_dataset(self, drop_variables, decoders)

    def end(self) -> None:
        """Collective. Releases the step now, and not when the next one is asked for."""
        self._hold.end()

    def __getitem__(self, name: str) -> Any:
        variable = self.variable(name)
        return variable._value(None) if variable.kind == "value" else variable

    def __contains__(self, name: object) -> bool:
        with self._hold as native:
            return isinstance(name, str) and native.lists(encode(name))

    def __iter__(self) -> Iterator[str]:
        with self._hold as native:
            return map(decode, native.names())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        # A step with no variables must not end `while step := reader.next_step()`.
        return True

    def __repr__(self) -> str:
        return f"<sluice.ReaderStep {self.number}>"

    def _repr_html_(self) -> str:
        return show_step(self)


class Reader(Stream[_native.Reader]):
    """Iterates over the stream or recording `name`. Opening is collective over `comm`.

    Keywords are the stream's options, such as AlwaysProvideLatestTimestep=True.
    """

    def __init__(
        self, name: str | os.PathLike[str], comm: MPI.Intracomm | None = None, **options: Option
    ) -> None:
        super().__init__(_native.Reader, name, comm, options)
        self._hold: Hold | None = None
        self._recycler = Recycler()
        self._unmapped: set[int] = set()
        self._reconnects = self._native.reconnects()
        self._finished = False
        self._stepping = threading.RLock()
        self._closing = False
        self._recording = None
        if (steps := self.recorded_steps) is not None:
            self._recording = Recording(os.path.realpath(self.name), self.run, len(steps))

    def next_step(self, timeout: float | None = None) -> ReaderStep | None:
        """Collective. Releases the step in hand and waits for the next.

        Gives None after `timeout` seconds, and at the end of the stream, when `finished` is true.
        """
        if timeout is not None and not timeout >= 0:
            raise ArgumentError(f"timeout must be None or at least 0 seconds, not {timeout!r}")
        if not self._stepping.acquire(blocking=False):
            raise from_code(
                "invalid_state",
                "the stream is in another call: only one thread at a time may use it",
            )
        try:
            return self._next_step(timeout)
        except Error as error:
            if self._closing and error.code == "interrupted":
                raise from_code(error.code, f"another thread has closed {self!r}") from None
            raise
        finally:
            self._stepping.release()

    def _next_step(self, timeout: float | None) -> ReaderStep | None:
        self._end_step()
        status = self._native.begin_step(timeout)
        self._finished = status == StepStatus.end_of_stream
        if status != StepStatus.ok:
            return None
        self._hold = Hold(
            self._native, self._recycler, self._unmapped, self._reconnects, self._recording
        )
        return ReaderStep(self._hold)

    def seek(self, step: int) -> ReaderStep:
        """Collective. Goes to a step of a recording. Iteration goes on from the one after it."""
        if not 0 <= operator.index(step) < 1 << 64:
            raise from_code("not_found", f"there is no step {step}: see `recorded_steps`")
        with self._stepping:
            self._end_step()
            self._native.seek(step)
            return next(self)

    @property
    def recorded_steps(self) -> list[int] | None:
        """The numbers of a recording's steps, or None for a live stream."""
        return self._native.recorded_steps()

    @property
    def run(self) -> str:
        """Tells the writer's run from any other. It changes when the reader reconnects."""
        return self._native.run()

    @property
    def finished(self) -> bool:
        """Whether the writer has closed, and this reader has had its last step."""
        return self._finished

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The attributes of the step in hand or the last one; once `finished`, the final ones."""
        return ReaderAttributes(self._native)

    @property
    def writer_ranks(self) -> int:
        return self._native.writer_ranks()

    @property
    def routes(self) -> list[Route]:
        """The routes that this rank has used."""
        return [Route(*route[:4]) for route in self._native.routes()]

    @property
    def bytes_read_ahead(self) -> int:
        """How many of the routes' bytes were fetched before they were asked for."""
        return sum(route[4] for route in self._native.routes())

    def slab(self, shape: Sequence[int], axis: int = 0) -> tuple[slice, ...]:
        """This rank's share of `shape`, as an index. It may be empty."""
        return slab(shape, self._rank, self._ranks, axis)

    def __iter__(self) -> Iterator[ReaderStep]:
        return self

    def __next__(self) -> ReaderStep:
        step = self.next_step()
        if step is None:
            raise StopIteration
        return step

    def _end_step(self) -> None:
        if self._hold is not None:
            self._hold.end()

    def _finish(self) -> None:
        # Another thread may be waiting for a step, or for its data.
        self._closing = True
        self._native.interrupt_waits(True)
        with self._stepping:
            if self._hold is not None:
                self._hold.await_other_threads()
            self._native.interrupt_waits(False)
            self._recycler.close()
            self._end_step()
            self._native.close()
