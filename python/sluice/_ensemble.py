"""One reader for many streams."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterator

from . import _native
from ._errors import ArgumentError, Error, from_code
from ._hold import Hold
from ._options import Option, to_entries
from ._reader import ReaderStep
from ._recycler import Recycler


def _log_failure(_name: str, error: Error) -> None:
    logging.getLogger("sluice").warning("%s", error)


def _check_seconds(what: str, seconds: float | None) -> None:
    if seconds is not None and not seconds >= 0:
        raise ArgumentError(f"{what} must be None or at least 0 seconds, not {seconds!r}")


class Ensemble:
    """Iterates over (name, step) for the streams that match `pattern`, now or later.

    Iteration ends once it has had no stream for `idle_timeout` seconds. A stream that dies, or has
    left a stale file, goes to `on_failure`. Other keywords are a reader's options.
    """

    def __init__(
        self,
        pattern: str | os.PathLike[str],
        *,
        idle_timeout: float | None = 60,
        on_failure: Callable[[str, Error], object] = _log_failure,
        **options: Option,
    ) -> None:
        _check_seconds("idle_timeout", idle_timeout)
        self.pattern = os.fsdecode(pattern)
        self.ended = 0
        self.failed = 0
        self._idle_timeout = idle_timeout
        self._on_failure = on_failure
        self._native = _native.Ensemble(os.fsencode(pattern), to_entries(options))
        self._recycler = Recycler()
        self._in_hand: tuple[_native.Reader, Hold] | None = None
        self._last_event = time.monotonic()
        self._closed = False

    @property
    def members(self) -> int:
        """The streams that it has joined, and that have not ended or failed."""
        return self._native.members()

    def next_step(self, timeout: float | None = None) -> tuple[str, ReaderStep] | None:
        """Releases the step in hand and waits for the next. Gives None after `timeout` seconds."""
        _check_seconds("timeout", timeout)
        self._end_step()
        start = time.monotonic()
        while event := self._native.next(
            None if timeout is None else max(0, start + timeout - time.monotonic())
        ):
            self._last_event = time.monotonic()
            name, (_, reader, failure) = os.fsdecode(event[0]), event
            if reader is not None:
                hold = Hold(reader, self._recycler, set(), outlives_writer=True, recording=None)
                self._in_hand = reader, hold
                return name, ReaderStep(hold)
            if failure is None:
                self.ended += 1
            else:
                self.failed += 1
                self._on_failure(name, from_code(*failure))
        return None

    def __iter__(self) -> Iterator[tuple[str, ReaderStep]]:
        return self

    def __next__(self) -> tuple[str, ReaderStep]:
        idle = self._idle_timeout
        timeout = idle
        while (found := self.next_step(timeout)) is None:
            assert idle is not None
            timeout = max(idle, 1) if self.members else self._last_event + idle - time.monotonic()
            if timeout <= 0:
                raise StopIteration
        return found

    def close(self) -> None:
        """Releases the step in hand, and leaves every stream."""
        if not self._closed:
            self._end_step()
            self._recycler.close()
            self._closed = True
            self._native.close()

    def _end_step(self) -> None:
        if self._in_hand is not None:
            self._in_hand[1].end()
            self._in_hand[0].abandon()  # Only this hold on the member.
            self._in_hand = None

    def __enter__(self) -> Ensemble:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        # After an exception the writers should keep their steps for the next reader.
        try:
            if raised is None:
                self.close()
        finally:
            self._closed = True
            if self._in_hand is not None:
                self._in_hand[0].abandon()
            self._native.abandon()

    def __del__(self) -> None:
        # Views must be recalled before the member goes.
        if getattr(self, "_in_hand", None) is not None:
            self.__exit__(RuntimeError)

    def __repr__(self) -> str:
        return f"<sluice.Ensemble {self.pattern!r}{', closed' if self._closed else ''}>"
