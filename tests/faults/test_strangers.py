"""Peers that have not read the contact file can neither read nor disturb a stream."""

import json
import random
import resource
import select
import socket
import struct
from contextlib import suppress

import pytest
from harness import zeromq
from harness.job import fails, stream
from harness.waiting import PATIENCE, until

DATA_PORTS = range(20000, 21000)
UNAUTHENTICATED = 256  # the limit on such connections


def greeting(mechanism):
    """How a ZeroMQ client opens a connection (ZMTP 3.0)."""
    return b"\xff" + bytes(8) + b"\x7f\x03\x00" + mechanism.ljust(20, b"\0") + bytes(32)


NONSENSE = {
    "noise": random.Random(1).randbytes(1 << 16),
    "zeros": bytes(1 << 16),
    "web": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 8,
    "no_security": greeting(b"NULL") + b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER",
    "bad_handshake": greeting(b"CURVE") + b"\x04\xc8\x05HELLO\x01\x00" + bytes(192),
    "endless_frame": greeting(b"CURVE") + b"\x06" + struct.pack(">Q", 1 << 60) + bytes(256),
    "large_frame": greeting(b"CURVE") + b"\x06" + struct.pack(">Q", 200 << 20) + bytes(1 << 20),
}


def is_dropped(connection, within=0):
    """Takes what has arrived, and says whether the other end has hung up."""
    with suppress(ConnectionError):
        while select.select([connection], [], [], within)[0]:
            if not connection.recv(1 << 16):
                return True
        return False
    return True


FIRST_FRAME = bytes(24)  # the header of a whole message, numbered 0
OPEN_SESSION = struct.pack("<QQQ32sII", 4, 0, 0, b"a name", 500_000, 0)
NONSENSE_MESSAGES = {
    "short": [b"?"],
    "unverifiable": [FIRST_FRAME + NONSENSE["noise"][:200]],
    "of_no_kind": [FIRST_FRAME + bytes(64)],
    "in_parts": [FIRST_FRAME, b"?", b"?"],
}


@pytest.fixture(autouse=True)
def over_tcp(lab):
    lab.options |= {
        "DataTransport": "sockets",
        "ControlRing": False,
        "sockets.PortRange": f"{DATA_PORTS.start}-{DATA_PORTS.stop - 1}",
    }


def doors(lab, writer):
    """The addresses of the control link and of the sockets plane."""
    listening = writer.ranks[0].listening()
    return lab.control_address(), next(door for door in listening if door[1] in DATA_PORTS)


@pytest.fixture
def running(lab):
    """A stream whose writer has little memory to spare. It must work afterwards."""
    writer, reader = lab.pair()
    writer.write()
    reader.read(steps=1)
    writer.ranks[0].cap_memory(160 << 20)
    yield writer
    stream(writer, reader, lab.reader())


# A writer that has another key looks like any stranger on a dead writer's port.
@pytest.mark.parametrize(
    ("field", "code"), [("secret", "authentication"), ("server_key", "unreachable")]
)
def test_a_wrong_key_is_refused(lab, running, field, code):
    lab.writer("other")
    wrong = json.loads((lab.folder / "other.sluice").read_text())[field]
    (lab.folder / "forged.sluice").write_text(json.dumps(lab.contact() | {field: wrong}))
    for side in ("reader", "observer"):
        with fails(code, "forged"):
            lab.job(side).open("forged", OpenTimeoutSecs=0.1 if code == "unreachable" else 300)
    assert lab.observer().status()["readers"] == 1


def test_a_peer_that_sends_garbage_is_dropped(lab, running):
    for port in doors(lab, running):
        for kind, bytes_sent in NONSENSE.items():
            with socket.create_connection(port, timeout=PATIENCE) as connection:
                with suppress(ConnectionError):
                    connection.sendall(bytes_sent.ljust(256, b"?"))
                assert is_dropped(connection, within=PATIENCE), f"{kind} to {port}"


@pytest.mark.parametrize("kind", [*NONSENSE_MESSAGES, "oversized"])
def test_a_peer_with_the_key_that_sends_garbage_is_dropped(lab, running, kind):
    sockets = running.ranks[0].sockets
    before = sockets()  # Some may be about to close, so a count would not do.
    peer = zeromq.client(lab)
    peers = until(lambda: sockets() - before, "the peer to connect")
    peer.send(OPEN_SESSION)
    peer.send(*NONSENSE_MESSAGES.get(kind) or [bytes(200 << 20)])
    until(lambda: not sockets() & peers, "the peer to be dropped")


@pytest.mark.parametrize("kind", NONSENSE_MESSAGES)
def test_a_writer_that_sends_garbage_is_an_error(lab, kind):
    lab.writer().kill()
    impostor, fields = zeromq.server(lab)
    lab.contact_file.write_text(json.dumps(lab.contact() | fields))
    opening = lab.job("reader", 2).start_open()
    impostor.send(impostor.receive(), *NONSENSE_MESSAGES[kind])
    with fails("protocol", "heat"):
        opening.result()


def test_a_peer_that_sends_nothing_is_dropped(lab):
    writer = lab.writer(PeerTimeoutSecs=0.5)
    ports = doors(lab, writer)
    silent = [lab.cleanup.enter_context(socket.create_connection(port)) for port in ports]
    assert [is_dropped(connection, within=PATIENCE) for connection in silent] == [True, True]


def test_silent_peers_are_limited_and_keep_no_reader_out(lab, running):
    writer = running.ranks[0]
    writer.limit(resource.RLIMIT_NOFILE, 1024)
    before = len(writer.descriptors())
    silent = [
        lab.cleanup.enter_context(socket.create_connection(lab.control_address()))
        for _ in range(UNAUTHENTICATED + 100)
    ]
    until(lambda: sum(map(is_dropped, silent)) >= 100, "the surplus connections to be dropped")
    until(lambda: len(writer.descriptors()) <= before + UNAUTHENTICATED, "their descriptors")


def test_the_control_link_is_encrypted(lab):
    writer = lab.writer()
    with socket.create_server(("127.0.0.1", 0)) as relay:
        relay.settimeout(PATIENCE)
        detour = {"endpoints": [f"tcp://127.0.0.1:{relay.getsockname()[1]}"]}
        (lab.folder / "tapped.sluice").write_text(json.dumps(lab.contact() | detour))
        reader = lab.job("reader")
        opening = reader.start_open("tapped")
        near = lab.cleanup.enter_context(relay.accept()[0])
    far = lab.cleanup.enter_context(socket.create_connection(lab.control_address()))
    recording = bytearray()

    def relay_until(pending):
        while not pending.ranks[0].has_replied():
            ready = select.select([near, far, pending.ranks[0].line], [], [], PATIENCE)[0]
            assert ready
            for source, sink in ((near, far), (far, near)):
                if source in ready:
                    recording.extend(part := source.recv(1 << 16))
                    sink.sendall(part)
        return pending.result()

    relay_until(opening)
    writer.set_attribute(attribute="unpublished", text="a confidential result")
    writer.write()
    assert relay_until(reader.start("begin_step")) == 0
    assert reader.attributes() == {"unpublished": "a confidential result"}
    assert b"CURVE" in recording
    for private in ("unpublished", "confidential", lab.contact()["secret"]):
        assert private.encode() not in recording


def test_the_secret_reaches_no_log_and_no_error(lab, plane):
    writer, reader = lab.pair(2, 2, Verbose=2)
    contact = lab.contact()
    writer.write()
    reader.read(steps=1)
    writer.kill()
    texts = [error.text for error in reader.start("begin_step").each()]
    whole = json.dumps(contact)
    cut = whole.index(contact["secret"]) + len(contact["secret"]) - 1
    for damaged in (whole, whole[:cut], json.dumps(contact | {"secret": contact["secret"] + "!"})):
        lab.contact_file.write_text(damaged)
        texts += [error.text for error in reader.start_open(OpenTimeoutSecs=0.1, Verbose=2).each()]
    assert writer.log and reader.log
    for text in (writer.log, reader.log, *texts):
        assert contact["secret"][:12] not in text


def test_names_stay_text(lab):
    hostile = "a\x1b]0;title\x07\nb"
    escaped = "a\\x1b]0;title\\x07"
    writer, reader = lab.writer(hostile, Verbose=2), lab.reader(hostile, Verbose=2)
    writer.write(variable=hostile)
    reader.begin_step()
    assert hostile in reader.shapes()
    with fails("out_of_bounds", escaped):
        reader.check(variable=hostile, start=[99, 99], count=[1, 1])
    writer.kill()
    file = lab.folder / f"{hostile}.sluice"
    lab.contact_file.write_text(json.dumps(json.loads(file.read_text()) | {"host": hostile}))
    with fails(("unreachable", "contact_file"), escaped):
        lab.reader(OpenTimeoutSecs=0.1)
    for log in (writer.log, reader.log):
        assert escaped in log and "\x1b" not in log and "\nb" not in log
