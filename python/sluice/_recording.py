"""Steps of a recording that need no reader's hold, and so can go to another process."""

from __future__ import annotations

import functools
import os
import threading
from pathlib import Path
from typing import Any

from . import _native
from ._errors import RecordingError
from ._recycler import Recycler


def is_recording(folder: str | os.PathLike[str]) -> bool:
    index = Path(folder, "index")
    if not index.is_file():
        return False
    with index.open("rb") as file:
        return file.read(8) == b"SLUICER\n"


class Recording:
    """Lends out readers of one recording: as many as there are threads that read at once."""

    def __init__(self, folder: str, run: str, steps: int) -> None:
        self._identity = (folder, run, steps)
        self._owner = os.getpid()
        self._idle: list[_native.Reader] = []

    def lend(self, number: int) -> _native.Reader:
        """A reader that holds the step `number`."""
        if self._owner != os.getpid():
            self._owner, self._idle = os.getpid(), []
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = self._open()
        else:
            if reader.step() == number:
                return reader
            reader.end_step()
        reader.seek(number)
        reader.begin_step(None)
        return reader

    def take_back(self, reader: _native.Reader) -> None:
        self._idle.append(reader)

    def close(self) -> None:
        """Closes its files until they are needed again."""
        self._idle = []

    def _open(self) -> _native.Reader:
        folder, run, _ = self._identity
        # Otherwise a reader would wait for a writer of that name.
        if not is_recording(folder):
            raise RecordingError(f"the recording {folder!r} is gone, or this host cannot see it")
        reader = _native.Reader(os.fsencode(folder), [], None)
        if reader.run() != run:
            raise RecordingError(f"{folder!r} now holds a recording of another run")
        return reader

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, self._identity


@functools.lru_cache(maxsize=8)
def _shared(folder: str, run: str, steps: int) -> Recording:
    """A worker unpickles each task afresh. `steps` tells a recording that has since grown."""
    return Recording(folder, run, steps)


class RecordedHold:
    """As a Hold, but it never ends, and threads do not wait for each other."""

    def __init__(self, recording: Recording, number: int) -> None:
        self.number = number
        self.recycler = Recycler(budget=0)
        self.unmapped: set[int] = set()
        self._recording = recording
        self._lent: dict[int, list[_native.Reader]] = {}

    def end(self) -> None:
        pass

    def __enter__(self) -> _native.Reader:
        reader = self._recording.lend(self.number)
        self._lent.setdefault(threading.get_ident(), []).append(reader)
        return reader

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        reader = self._lent[threading.get_ident()].pop()
        if raised is None:  # After an interrupt it would be broken.
            self._recording.take_back(reader)

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordedHold, (self._recording, self.number)
