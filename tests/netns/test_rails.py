"""Two hosts that are joined by two links."""

import json

import pytest
from harness.fixtures import use_plane
from harness.job import stream
from harness.network import cable, outage

LINKS = ["eth0", "eth1"]
STEP = {"shape": [1024, 1024]}


@pytest.fixture(params=["sockets", "rdma"])
def hosts(request, lab, host):
    use_plane(lab, request.param)
    lab.options |= {"Compression": "off", "ReadAhead": False}
    both = host("simulation"), host("analysis")
    for number, link in enumerate(LINKS):
        cable(link, both[0], f"10.0.{number}.1/24", both[1], f"10.0.{number}.2/24")
        both[0].slow_down(link, "200mbit")
    return both


def bytes_received(host):
    links = json.loads(host.run("ip", "-json", "-statistics", "link"))
    return {link["ifname"]: link["stats64"]["rx"]["bytes"] for link in links}


def test_a_large_read_takes_both_links(hosts):
    writer, reader = hosts[0].job("writer").open(), hosts[1].job("reader").open()
    stream(writer, reader, steps=3, **STEP)
    received = bytes_received(hosts[1])
    assert all(received[link] > 4 << 20 for link in LINKS), received
    assert "striped over 2 rails" in reader.routes()[0]["detail"]
    assert writer.warnings == reader.warnings == []


def test_the_reads_of_a_failed_rail_move_to_the_other(hosts):
    options = {"PeerTimeoutSecs": 30, "ControlInterface": "eth0"}
    writer, reader = hosts[0].job("writer").open(**options), hosts[1].job("reader").open(**options)
    writer.write(steps=2, **STEP)
    assert reader.read(steps=1) == [0]
    with outage(hosts, "eth1"):
        assert reader.read(steps=1) == [1]
        stream(writer, reader, steps=1, **STEP)
    (warning,) = reader.warnings
    assert "over the other rails" in warning
