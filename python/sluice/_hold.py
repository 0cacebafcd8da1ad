"""A reader's hold on one step."""

import threading

from . import _native
from ._errors import PeerLostError, from_code
from ._recycler import Recycler


class Hold:
    """`with hold as native` gives the reader to one thread at a time, while the step lasts.

    Every object that a step hands out shares it, so none can fetch from a later step by mistake.
    """

    def __init__(
        self, native: _native.Reader, recycler: Recycler, unmapped: set[int], outlives_writer: bool
    ) -> None:
        self.number = native.step()
        self.recycler = recycler
        # The writer's ranks whose memory this process has found that it cannot map.
        self.unmapped = unmapped
        self._native = native
        self._outlives_writer = outlives_writer
        self._lock = threading.RLock()
        self._ended = False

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
        self._lock.acquire()
        if self._ended:
            self._lock.release()
            raise from_code(
                "invalid_state",
                f"step {self.number} has ended: read what you want to keep before the next one",
            )
        return self._native

    def __exit__(self, *_: object) -> None:
        self._lock.release()
