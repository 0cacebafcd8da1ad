"""The control link between two hosts, on a network that drops out or is slow. No array is read."""

import subprocess
import sys
import time

import pytest
from harness.job import fails
from harness.network import cable, outage

WRITER = "192.0.2.1"
SOURCE = f"""
import socket
listener = socket.create_server(("{WRITER}", 9000))
print(flush=True)
peer = listener.accept()[0]
while True: peer.sendall(bytes(1 << 20))
"""
SINK = f"""
import socket
peer = socket.create_connection(("{WRITER}", 9000))
print(flush=True)
while peer.recv(1 << 20): pass
"""


@pytest.fixture
def hosts(lab, host):
    lab.options |= {"DataTransport": "sockets", "QueueLimit": 4}
    both = host("simulation"), host("analysis")
    cable("eth0", both[0], f"{WRITER}/30", both[1], "192.0.2.2/30")
    return both


def open_pair(hosts, **options):
    return hosts[0].job("writer").open(**options), hosts[1].job("reader").open(**options)


def write_text(writer, size=10):
    writer.begin_step()
    writer.put_text(variable="text", size=size)
    writer.end_step()


def read_text(reader):
    step, size = reader.begin_step(), reader.text_size(variable="text")
    reader.end_step()
    return step, size


def end_well(writer, reader):
    writer.close()
    assert reader.begin_step() == "end_of_stream"
    assert writer.counts()["unread"] == 0
    assert writer.warnings == reader.warnings == []


def test_an_outage_ends_though_tcp_has_backed_off(hosts):
    """TCP tries after 6.4 s, and next after 13 s."""
    writer, reader = open_pair(hosts, PeerTimeoutSecs=11)
    write_text(writer)
    assert reader.begin_step() == 0
    with outage(hosts, "eth0"):
        reader.end_step()
        write_text(writer)
        time.sleep(8)
    assert read_text(reader) == (1, 10)
    end_well(writer, reader)


def test_an_outage_in_which_tcp_gives_up(hosts):
    for host in hosts:
        host.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/tcp_retries2")
    writer, reader = open_pair(hosts)
    with outage(hosts, "eth0"):
        write_text(writer)
        time.sleep(4)
        assert hosts[0].run("ss", "-Htn", "state", "established") == ""
    assert read_text(reader) == (0, 10)
    end_well(writer, reader)


def test_an_unreachable_network_is_no_refusal(hosts):
    writer, reader = open_pair(hosts, PeerTimeoutSecs=8)
    hosts[1].run("ip", "link", "set", "eth0", "down")
    write_text(writer)
    time.sleep(3)
    hosts[1].run("ip", "link", "set", "eth0", "up")
    assert read_text(reader) == (0, 10)
    end_well(writer, reader)


def test_a_firewall_that_resets_the_connection(lab, hosts):
    writer, reader = open_pair(hosts)
    port = hosts[1].run("ss", "-Htn", "state", "established").split()[2].rpartition(":")[2]
    hosts[0].filter("input", f"tcp sport {port} reject with tcp reset")
    hosts[1].filter("input", f"tcp dport {port} tcp flags & rst == 0 reject with tcp reset")
    for step in range(3):
        write_text(writer)
        assert read_text(reader) == (step, 10)
    end_well(writer, reader)


def test_a_writer_that_died_in_an_outage_is_known_as_it_ends(hosts):
    writer, reader = open_pair(hosts)
    with outage(hosts, "eth0"):
        writer.kill()
        waiting = reader.start_waiting("begin_step")
    with reader.within(3), fails("peer_lost", "died"):
        waiting.result()


def test_a_message_that_takes_longer_than_the_timeout(hosts):
    hosts[0].slow_down("eth0", "2mbit")
    writer, reader = open_pair(hosts, PeerTimeoutSecs=2)
    write_text(writer, 1 << 20)
    assert read_text(reader) == (0, 1 << 20)
    end_well(writer, reader)


def test_a_link_that_bulk_data_fills(lab, hosts):
    hosts[0].slow_down("eth0", "2mbit")
    writer, reader = open_pair(hosts, PeerTimeoutSecs=3)
    for host, program in zip(hosts, (SOURCE, SINK), strict=True):
        command = [*host.enter, sys.executable, "-c", program]
        process = lab.cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        lab.cleanup.callback(process.kill)
        process.stdout.readline()
    for step in range(5):
        write_text(writer)
        assert read_text(reader) == (step, 10)
        time.sleep(1)
    end_well(writer, reader)
