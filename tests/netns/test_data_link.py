"""Arrays between two hosts, on a network that drops out or is slow."""

import json
import time

import pytest
from harness.fixtures import use_plane
from harness.job import fails, stream
from harness.network import cable, outage
from harness.waiting import until


@pytest.fixture(params=["sockets", "rdma"])
def hosts(request, lab, host):
    use_plane(lab, request.param)
    lab.options |= {"NetworkInterface": "eth0", "Compression": "off"}
    both = host("simulation"), host("analysis")
    cable("eth0", both[0], "192.0.2.1/30", both[1], "192.0.2.2/30")
    return both


def open_pair(hosts, **options):
    return hosts[0].job("writer").open(**options), hosts[1].job("reader").open(**options)


def test_a_read_that_takes_longer_than_the_timeout(hosts):
    hosts[0].slow_down("eth0", "2mbit")
    writer, reader = open_pair(hosts, PeerTimeoutSecs=3)
    stream(writer, reader, steps=1, shape=[400, 400])
    assert writer.warnings == reader.warnings == []


def test_a_read_outlasts_an_outage_though_tcp_has_backed_off(hosts):
    """TCP tries after 6.4 s, and next after 13 s."""
    writer, reader = open_pair(hosts, PeerTimeoutSecs=11, ReadAhead=False)
    writer.write(steps=2)
    assert reader.read(steps=1) == [0]
    assert reader.begin_step() == 1
    with outage(hosts, "eth0"):
        reading = reader.start_waiting("check")
        time.sleep(8)
    reading.result()
    reader.end_step()
    stream(writer, reader)


def test_a_step_that_is_announced_in_mid_read_is_fetched_next(hosts):
    def bytes_received():
        (link,) = json.loads(hosts[1].run("ip", "-json", "-statistics", "link", "show", "eth0"))
        return link["stats64"]["rx"]["bytes"]

    shape, step_bytes = [400, 400], 400 * 400 * 8
    writer, reader = open_pair(hosts)
    for step in range(3):
        writer.write(steps=1, shape=shape)
        assert reader.read(steps=1) == [step]
    hosts[0].slow_down("eth0", "2mbit")
    before = bytes_received()
    writer.write(steps=1, shape=shape)
    assert reader.begin_step() == 3
    reading = reader.start_waiting("check")
    writer.write(steps=1, shape=shape)
    reading.result()
    until(lambda: bytes_received() > before + 1.2 * step_bytes, "a part of the next step")


def test_a_network_that_drops_only_large_packets_is_an_error(hosts):
    """As where one switch lacks jumbo frames. Each new connection works, until data flows."""
    writer, reader = open_pair(hosts, PeerTimeoutSecs=3, ReadAhead=False)
    writer.write(steps=2, shape=[400, 400])
    assert reader.read(steps=1) == [0]
    assert reader.begin_step() == 1
    hosts[1].filter("input", "iifname eth0 meta length > 1400 drop")
    with fails("peer_lost", "no answer"):
        reader.check()
