"""A long link between two hosts. Not every kernel has netem, so it is a thread and TUN devices."""

import fcntl
import os
import select
import struct
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress

from harness.waiting import PATIENCE

TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
IFF_TUN, IFF_NO_PI, IFF_VNET_HDR = 0x1, 0x1000, 0x4000
TUN_F_CSUM, TUN_F_TSO4 = 0x1, 0x2
VIRTIO_HEADER = 10
HEADERS = 52  # of IPv4 and TCP, with timestamps
ETHERNET_FRAMING = 38


def bits_on_the_wire(packet):
    """The kernel hands over up to 64 KiB at once, which a cable carries in 1,500-byte frames."""
    size = len(packet) - VIRTIO_HEADER
    (segment,) = struct.unpack_from("H", packet, 4)
    frames = -(-(size - HEADERS) // segment) if segment else 1
    return 8 * (size - HEADERS + frames * (HEADERS + ETHERNET_FRAMING))


class Direction:
    def __init__(self, source, sink, delay, bits_per_second):
        self.source, self.sink = source, sink
        self.delay, self.bits_per_second = delay, bits_per_second
        self.busy_until = 0
        self.in_flight = deque()

    def take_in(self):
        with suppress(BlockingIOError):
            while packet := os.read(self.source, 1 << 17):
                now = time.monotonic()
                if self.busy_until - now > 2 * self.delay:
                    continue  # A router's queue holds one round trip, and drops the rest.
                sending = bits_on_the_wire(packet) / self.bits_per_second
                self.busy_until = max(self.busy_until, now) + sending
                self.in_flight.append((self.busy_until + self.delay, packet))

    def deliver(self):
        """Returns the seconds for which there is nothing to do."""
        while self.in_flight and self.in_flight[0][0] <= time.monotonic():
            os.write(self.sink, self.in_flight.popleft()[1])
        return max(self.in_flight[0][0] - time.monotonic(), 0) if self.in_flight else 0.1


def plug_in(host, interface, address):
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    host.lab.cleanup.callback(os.close, device)
    request = struct.pack("16sH22x", interface.encode(), IFF_TUN | IFF_NO_PI | IFF_VNET_HDR)
    fcntl.ioctl(device, TUNSETIFF, request)
    fcntl.ioctl(device, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4)
    move = ["ip", "link", "set", interface, "netns", str(host.pid)]
    subprocess.run(move, check=True, timeout=PATIENCE)
    host.run("ip", "address", "add", address, "dev", interface)
    host.run("ip", "link", "set", interface, "txqueuelen", "10000", "up")
    return device


def long_cable(interface, one, one_address, other, other_address, round_trip, bits_per_second):
    """Like `cable`, for IPv4. The caller has a network of its own."""
    ends = [plug_in(one, interface, one_address), plug_in(other, interface, other_address)]
    ways = [Direction(*pair, round_trip / 2, bits_per_second) for pair in (ends, ends[::-1])]
    unplugged = threading.Event()

    def carry():
        while not unplugged.is_set():
            ready = select.select(ends, [], [], min(way.deliver() for way in ways))[0]
            for way in ways:
                if way.source in ready:
                    way.take_in()

    thread = threading.Thread(target=carry)
    thread.start()
    one.lab.cleanup.callback(thread.join)
    one.lab.cleanup.callback(unplugged.set)
