"""One actor process: the line to it, signals, limits, and what /proc says of it."""

import json
import os
import resource
import select
import signal
import socket
from contextlib import suppress
from pathlib import Path

from harness.waiting import PATIENCE, until


class Rank:
    def __init__(self, line):
        self.line = line
        self.replies = line.makefile("rb")
        self.busy = True
        self.killed = False
        hello = self.receive()
        self.number = hello["rank"]
        self.pid = hello["pid"]
        self.proc = Path(f"/proc/{self.pid}")
        self.pidfd = os.pidfd_open(self.pid)  # never another process, even after this one ends

    def send(self, request):
        assert not self.busy, "the last call has not been answered"
        self.busy = True
        self.line.sendall(json.dumps(request).encode() + b"\n")

    def has_replied(self, within=0):
        return bool(select.select([self.line], [], [], within)[0])

    def receive(self, patience=PATIENCE):
        assert self.has_replied(patience), f"the call hangs: no reply in {patience} s"
        reply = self.replies.readline()
        assert reply, "the actor died"
        self.busy = False
        return json.loads(reply)

    def hang_up(self):
        self.line.shutdown(socket.SHUT_WR)

    def kill(self):
        self.killed = True
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.pidfd, signal.SIGKILL)
        assert select.select([self.pidfd], [], [], PATIENCE)[0], "SIGKILL had no effect"

    def freeze(self):
        signal.pidfd_send_signal(self.pidfd, signal.SIGSTOP)
        until(lambda: all(s.startswith("T") for s in self.of_threads("State")), "SIGSTOP")

    def thaw(self):
        signal.pidfd_send_signal(self.pidfd, signal.SIGCONT)

    def discard(self):
        if self.replies.closed:
            return
        self.kill()
        os.close(self.pidfd)
        self.replies.close()
        self.line.close()

    def limit(self, kind, value):
        """Sets a soft limit, and returns the old one."""
        self.send({"side": "writer", "call": "set_limit", "kind": kind, "value": value})
        return self.receive()["result"]

    def cap_memory(self, headroom):
        return self.limit(resource.RLIMIT_AS, self.memory("VmSize") + headroom)

    def memory(self, field):
        """A figure of /proc/PID/status, in bytes."""
        return 1024 * int(status_of(self.proc)[field].split()[0])

    def of_threads(self, field):
        """A field of each thread's status, the main thread's first."""
        values = []
        for task in sorted(self.proc.glob("task/*"), key=lambda t: t.name != str(self.pid)):
            with suppress(FileNotFoundError, ProcessLookupError):
                values.append(status_of(task)[field])
        return values

    def cpu_seconds(self):
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def descriptors(self):
        """What each open descriptor refers to, by number."""
        targets = {}
        for link in (self.proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                targets[int(link.name)] = os.readlink(link)
        return targets

    def sockets(self):
        return {target for target in self.descriptors().values() if target.startswith("socket:")}

    def listening(self):
        """The address and port of each TCP socket that this process listens on."""
        own = set(self.descriptors().values())
        found = []
        for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
            for row in map(str.split, (self.proc / "net" / table).read_text().splitlines()[1:]):
                if row[3] == "0A" and f"socket:[{row[9]}]" in own:
                    address, port = row[1].split(":")
                    words = (address[at : at + 8] for at in range(0, len(address), 8))
                    packed = b"".join(socket.htonl(int(w, 16)).to_bytes(4, "big") for w in words)
                    found.append((socket.inet_ntop(family, packed), int(port, 16)))
        return found


def status_of(folder):
    lines = (line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {key: value.strip() for key, value in lines}
