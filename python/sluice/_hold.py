"""A reader's hold on one step."""

import os
import pickle
import threading
from typing import Any

from . import _native
from ._errors import PeerLostError, from_code
from ._recording import RecordedHold, Recording
from ._recycler import Recycler


class Hold:
    """`with hold as native` gives the reader to one thread at a time, while the step lasts.

    Every object that a step hands out shares it, so none can fetch from a later step by mistake.
    A step of a recording can still be read after its end.
    """

    def __init__(
        self,
        native: _native.Reader,
        recycler: Recycler,
        unmapped: set[int],
        outlives_writer: bool,
        recording: Recording | None,
    ) -> None:
        self.number = native.step()
        self.recycler = recycler
        # The writer's ranks whose memory this process has found that it cannot map.
        self.unmapped = unmapped
        self._native = native
        self._outlives_writer = outlives_writer
        self._lock = threading.RLock()
        self._ended = False
        self._owner = os.getpid() if recording else 0
        self._recorded = RecordedHold(recording, self.number) if recording else None

    def end(self) -> None:
        with self._lock:
            if self._ended:
                return
            self._ended = True
            try:
                self._native.end_step()
            except PeerLostError:
                # Every fetch has waited for its bytes, and has raised if they did not come.
                if not self._outlives_writer:
                    raise

    def await_other_threads(self) -> None:
        with self._lock:
            pass

    def __enter__(self) -> _native.Reader:
        if self._recorded and self._owner != os.getpid():
            return self._recorded.__enter__()
        self._lock.acquire()
        if not self._ended:
            return self._native
        self._lock.release()
        if self._recorded:
            return self._recorded.__enter__()
        raise from_code(
            "invalid_state",
            f"step {self.number} has ended: read what you want to keep before the next one",
        )

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        # The step cannot have ended meanwhile, since that takes the lock.
        if self._recorded and (self._ended or self._owner != os.getpid()):
            self._recorded.__exit__(raised)
        else:
            self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._recorded:
            return self._recorded.__reduce__()
        raise pickle.PicklingError(
            f"step {self.number} is of a live stream, whose writer lends it to this process alone. "
            "Fetch the data first, use Dask's threaded scheduler, or open a recording."
        )
