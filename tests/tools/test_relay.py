"""sluice relay and the option Proxy, on loopback. netns/test_firewall.py has them with ssh."""

import socket
import time
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
from harness.job import fails, stream
from harness.proxies import Relay
from harness.waiting import PATIENCE

LARGE = [1000, 1000]
NOT_ALLOWED, NO_SUCH_COMMAND, NO_SUCH_ADDRESS_TYPE = 2, 7, 8


@pytest.fixture(autouse=True)
def default_planes(lab):
    lab.options |= {"DataTransport": None, "FabricProvider": None}


def serving(lab, *arguments, **keywords):
    relay = Relay(lab, *arguments, **keywords)
    relay.wait_for("serving")
    return relay


def socks_reply(relay, request):
    with socket.create_connection((relay.address, relay.port), PATIENCE) as connection:
        for byte in b"\5\1\0" + request:
            connection.sendall(bytes([byte]))
        return connection.makefile("rb").read(4)[3]


def test_readers_and_tools_come_through_one_port(lab, sh):
    relay = Relay(lab)
    assert relay.address == "127.0.0.1"
    writer = lab.writer(ranks=3)
    reader = lab.reader(ranks=2, Proxy=relay.proxy)
    options = f"--json -o Proxy={relay.proxy} -o OpenTimeoutSecs=60"
    for command in ("ls heat", "watch heat --count 1"):
        assert len(sh(f"sluice {command} {options}").json()["readers"]) == 1
    stream(writer, reader, shape=LARGE)
    for routes in reader.start("routes").each():
        assert [route["plane"] for route in routes] == ["sockets"] * 3
        assert all(f"through {relay.proxy}, encrypted" in route["detail"] for route in routes)
    assert writer.warnings == reader.warnings == []
    assert relay.process.wait(PATIENCE) == 0


def test_it_forwards_only_to_its_stream(lab):
    lab.writer()
    lab.writer("other")
    relay = serving(lab)
    with fails("unreachable", "is it the relay of this run"):
        lab.reader("other", Proxy=relay.proxy, OpenTimeoutSecs=2)

    stranger = lab.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    stranger.setblocking(False)
    loopback = socket.inet_aton("127.0.0.1")
    theirs, ours = stranger.getsockname()[1].to_bytes(2), lab.control_address()[1].to_bytes(2)
    assert socks_reply(relay, b"\5\1\0\1" + loopback + theirs) == NOT_ALLOWED
    assert socks_reply(relay, b"\5\1\0\3\x09localhost" + theirs) == NO_SUCH_ADDRESS_TYPE
    assert socks_reply(relay, b"\5\2\0\1" + loopback + ours) == NO_SUCH_COMMAND
    assert socks_reply(relay, b"\5\1\0\1" + loopback + ours) == 0
    with pytest.raises(BlockingIOError):
        stranger.accept()


def test_a_relay_that_dies_and_comes_back_is_an_outage(lab):
    writer = lab.writer(ranks=2, QueueLimit=3)  # The relay may die with the release of step 0.
    relay = serving(lab)
    reader = lab.reader(ranks=2, Proxy=relay.proxy, ReadAhead=False)
    writer.write(steps=2, shape=LARGE)
    assert reader.read(steps=1) == [0]
    assert reader.begin_step() == 1
    relay.kill()
    reading = reader.start_waiting("check")
    writer.write(steps=1, shape=LARGE)
    closing = writer.start_waiting("close")
    time.sleep(1.5)  # A reader that has no proxy gets one second to come back.
    Relay(lab, "--port", relay.port)
    reading.result()
    reader.end_step()
    assert reader.read() == [2]
    closing.result()
    assert writer.counts()["unread"] == 0 and writer.warnings == []


def test_so_it_is_before_the_first_read(lab):
    writer = lab.writer()
    relay = serving(lab)
    reader = lab.reader(Proxy=relay.proxy)
    writer.write(steps=1)
    assert reader.begin_step() == 0
    relay.kill()
    reading = reader.start_waiting("check")
    Relay(lab, "--port", relay.port)
    reading.result()


def test_a_relay_that_stays_dead_frees_both_jobs(lab):
    writer = lab.writer(PeerTimeoutSecs=2)
    relay = serving(lab)
    reader = lab.reader(Proxy=relay.proxy, PeerTimeoutSecs=2)
    relay.kill()
    writer.write(steps=1)
    with fails("peer_lost", f"proxy 127.0.0.1:{relay.port}"):
        reader.begin_step()
    writer.close()
    assert writer.counts()["unread"] == 1


def test_a_writers_death_shows_and_its_next_run_is_served(lab):
    writer = lab.writer()
    relay = serving(lab)
    reader = lab.reader(Proxy=relay.proxy)
    writer.kill()
    with fails("peer_lost", "died"):
        reader.begin_step()
    relay.wait_for("lost")
    writer = lab.writer()
    stream(writer, lab.reader(Proxy=relay.proxy))


class WebServer(BaseRequestHandler):
    def handle(self):
        self.request.recv(100)
        self.request.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")


def test_a_readers_mistakes(lab):
    lab.writer()
    for value in ("7000", "localhost:", "localhost:70000", "socks5://localhost:7000", "::1:7000"):
        with fails("invalid_option", "HOST:PORT"):
            lab.reader(Proxy=value)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with fails("unreachable", "cannot reach the proxy: Connection refused"):
            lab.reader(Proxy=f"127.0.0.1:{unused.getsockname()[1]}", OpenTimeoutSecs=0)
    server = lab.cleanup.enter_context(ThreadingTCPServer(("127.0.0.1", 0), WebServer))
    Thread(target=server.serve_forever).start()
    lab.cleanup.callback(server.shutdown)
    with fails("unreachable", "does not speak SOCKS5"):
        lab.reader(Proxy=f"127.0.0.1:{server.server_address[1]}", OpenTimeoutSecs=1)


def test_a_writer_without_sockets_cannot_be_read_through_a_proxy(lab):
    lab.writer(DataTransport="shm")
    relay = serving(lab)
    with fails("no_route", "cannot go through a Proxy"):
        lab.reader(Proxy=relay.proxy)


def test_a_relays_mistakes(lab, sh):
    taken = lab.cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    assert f"port {taken} is taken" in sh(f"sluice relay heat --port {taken}").ends(1).err
    assert "takes no Proxy" in sh("sluice relay heat -o Proxy=localhost:7000").ends(2).err
    assert "found no writer" in sh("sluice relay heat -o OpenTimeoutSecs=0").ends(1).err
