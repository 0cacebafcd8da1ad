"""Stands between readers and a writer's control port, to slow, stall or break their connections."""

import json
import select
import socket
import struct
import threading
import time
from contextlib import suppress


class Forwarder:
    """Readers that open the stream `forwarded` come through it. Their data does not."""

    def __init__(self, lab):
        self.bytes_per_second = None  # towards the reader
        self.carried = 0  # likewise
        self._target = lab.control_address()
        self._listener = lab.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        detour = {"endpoints": [f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"]}
        (lab.folder / "forwarded.sluice").write_text(json.dumps(lab.contact() | detour))
        self._lock = threading.Lock()
        self._partners = {}
        self._from_writer = set()
        self._stalled = []
        self._down = False
        self._running = True
        thread = threading.Thread(target=self._run)
        thread.start()
        lab.cleanup.callback(self.cut)
        lab.cleanup.callback(thread.join)
        lab.cleanup.callback(setattr, self, "_running", False)

    def cut(self, reset=False):
        """Closes every connection, with whatever is on its way."""
        with self._lock:
            for end in [*self._partners, *self._stalled]:
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
                end.close()
            self._partners, self._stalled = {}, []

    def go_down(self):
        """The present connections never move again. New ones are closed, until come_up."""
        with self._lock:
            self._stalled += self._partners
            self._partners, self._down = {}, True

    def come_up(self):
        self._down = False

    def _run(self):
        while self._running:
            with self._lock:
                ready = select.select([self._listener, *self._partners], [], [], 0)[0]
                pause = sum(self._serve(end) for end in ready)
            time.sleep(pause if ready else 0.002)

    def _serve(self, end):
        """Returns the time that the bytes take."""
        if end is self._listener:
            self._accept()
        if end not in self._partners:
            return 0
        part = b""
        with suppress(ConnectionError):
            part = end.recv((self.bytes_per_second or 1 << 22) // 50)
            self._partners[end].sendall(part)
        if not part:
            del self._partners[other := self._partners.pop(end)]
            end.close()
            other.close()
        if end not in self._from_writer:
            return 0
        self.carried += len(part)
        return len(part) / self.bytes_per_second if self.bytes_per_second else 0

    def _accept(self):
        near = self._listener.accept()[0]
        if self._down:
            near.close()
            return
        try:
            far = socket.create_connection(self._target)
        except ConnectionError:
            near.close()
            return
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._partners |= {near: far, far: near}
        self._from_writer.add(far)
