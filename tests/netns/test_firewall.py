"""A laptop that reaches only the ssh port of a login node, and a compute node behind that."""

import shutil
import socket
import sys

import pytest
from harness.delay_line import long_cable
from harness.job import stream
from harness.network import cable
from harness.proxies import SSHD, Relay, SshServer

COMPUTE, LOGIN = "192.0.2.1", "198.51.100.1"
LARGE = [1000, 1000]
PROXY = "localhost:7000"


class Site:
    def __init__(self, lab, host, lay_cable=cable, **link):
        if not SSHD.exists():
            pytest.skip("it needs sshd: scripts/install-deps ssh")
        self.lab = lab
        lab.options |= {"DataTransport": None, "FabricProvider": None}
        self.compute, self.login, self.laptop = host("compute"), host("login"), host("laptop")
        cable("eth0", self.compute, f"{COMPUTE}/30", self.login, "192.0.2.2/30")
        lay_cable("wan", self.login, f"{LOGIN}/30", self.laptop, "198.51.100.2/30", **link)
        self.login.filter("input", "iifname wan tcp dport != 22 drop")
        self.sshd = SshServer(self.login, LOGIN)

    def start_relay(self):
        relay = Relay(self.lab, "--port", "7100", host=self.login)
        relay.wait_for("serving")
        return relay

    def start_ssh(self, flag):
        forwarding = "7000:localhost:7100" if flag == "-L" else "7000"
        return self.sshd.connect(self.laptop, flag, forwarding)

    def open_reader(self, ranks):
        shutil.copy(self.lab.contact_file, self.lab.folder / "copy.sluice")
        return self.laptop.job("reader", ranks).open("copy", Proxy=PROXY)


@pytest.fixture
def site(lab, host):
    return Site(lab, host)


@pytest.mark.parametrize("flag", ["-L", "-D"])
def test_a_laptop_reads_every_rank_and_outlives_its_ssh(lab, site, flag):
    # The release of step 0 may still be inside ssh when that is killed, so step 2 must not need it.
    writer = site.compute.job("writer", 3).open(QueueLimit=3)
    if flag == "-L":
        site.start_relay()
    ssh = site.start_ssh(flag)
    reader = site.open_reader(ranks=2)
    listing = [lab.build / "bin/sluice", "ls", lab.folder / "copy", "-o", f"Proxy={PROXY}"]
    assert "on compute" in site.laptop.run(*listing, "-o", "OpenTimeoutSecs=60")

    writer.write(steps=2, shape=LARGE)
    assert reader.read(steps=1) == [0]
    ssh.kill()
    writer.write(steps=1, shape=LARGE)
    reading = reader.start_waiting("read", steps=2)
    site.start_ssh(flag)
    assert reading.result() == [1, 2]

    stream(writer, reader, shape=LARGE)
    for routes in reader.start("routes").each():
        assert [route["plane"] for route in routes] == ["sockets"] * 3
        for route in routes:
            assert COMPUTE in route["detail"] and f"{PROXY}, encrypted" in route["detail"]
    assert writer.warnings == []


def test_a_far_writer_is_read_over_several_connections(lab, host):
    site = Site(lab, host, long_cable, round_trip=0.03, bits_per_second=1e9)
    writer = site.compute.job("writer").open(Compression="off")
    site.start_relay()
    site.start_ssh("-L")
    reader = site.open_reader(ranks=1)
    stream(writer, reader, steps=3, shape=[1500, 1001])
    assert " connections" in reader.start("routes").result()[0]["detail"]


def test_the_relay_does_not_take_its_own_loopback_for_the_writers(lab, site):
    site.compute.job("writer").open()
    site.start_relay()
    ports = dict(url.removeprefix("tcp://").rsplit(":", 1) for url in lab.contact()["endpoints"])

    def reply_to(address):
        request = b"\5\1\0\5\1\0\1" + socket.inet_aton(address) + int(ports[address]).to_bytes(2)
        script = (
            "import socket; relay = socket.create_connection(('127.0.0.1', 7100));"
            f"relay.sendall({request!r}); print(relay.makefile('rb').read(4)[3])"
        )
        return int(site.login.run(sys.executable, "-c", script))

    connected, not_allowed = 0, 2
    assert (reply_to(COMPUTE), reply_to("127.0.0.1")) == (connected, not_allowed)
