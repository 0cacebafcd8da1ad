"""What writers and readers have in common."""

from __future__ import annotations

import abc
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from . import _native
from ._options import Option, to_entries

if TYPE_CHECKING:
    from mpi4py import MPI

_Native = TypeVar("_Native", _native.Writer, _native.Reader)
_Self = TypeVar("_Self")


class StepCounts(NamedTuple):
    """Running totals of steps."""

    queued: int  # accepted from the writer
    dropped: int  # refused under QueueFullPolicy=Discard
    unread: int  # queued, and then freed before any reader finished them
    skipped: int  # passed over by this reader; for a writer, the sum over readers


class Stream(abc.ABC, Generic[_Native]):
    def __init__(
        self,
        side: type[_Native],
        name: str | os.PathLike[str],
        comm: MPI.Intracomm | None,
        options: Mapping[str, Option],
    ) -> None:
        self.name = os.fsdecode(name)
        entries = to_entries(options)
        cohort = None
        if comm is not None:
            # Importing mpi4py starts MPI, so programs without it must never do so.
            from ._cohort import MpiCohort

            cohort = MpiCohort(comm)
        self._rank, self._ranks = (cohort.rank, cohort.size) if cohort else (0, 1)
        self._native: _Native = side(os.fsencode(name), entries, cohort)
        self._closed = False

    @property
    def closed(self) -> bool:
        return self._closed

    @property
    def counts(self) -> StepCounts:
        return StepCounts(*self._native.counts())

    def close(self) -> None:
        """Collective. A writer waits until its readers have released their steps."""
        if not self._closed:
            self._finish()
            self._closed = True

    @abc.abstractmethod
    def _finish(self) -> None: ...

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        # After an exception the other ranks may never come to a collective close, and the other
        # side must not take a failed run for a finished one.
        try:
            if raised is None:
                self.close()
        finally:
            if not self._closed:
                self._closed = True
                self._native.abandon()

    def __repr__(self) -> str:
        return f"<sluice.{type(self).__name__} {self.name!r}{', closed' if self._closed else ''}>"
