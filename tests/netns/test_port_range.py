"""PortRange, on hosts where no other program has a port."""

import pytest
from harness.fixtures import use_plane
from harness.job import fails, stream
from harness.network import cable

RANGE = range(20000, 20040)


@pytest.fixture
def hosts(lab, host):
    lab.options |= {"DataTransport": "sockets", "PortRange": "20000-20039"}
    both = host("simulation"), host("analysis")
    cable("eth0", both[0], "192.0.2.1/30", both[1], "192.0.2.2/30")
    return both


def listening_ports(host):
    rows = [line.split() for line in host.run("ss", "-Hltun").splitlines()]
    return [(row[0], int(row[4].rpartition(":")[2])) for row in rows]


@pytest.mark.parametrize("provider", [None, "tcp;ofi_rxm", "udp;ofi_rxd"])
def test_a_firewall_need_open_nothing_else(lab, hosts, provider):
    if provider:
        use_plane(lab, "rdma")
        lab.options |= {"FabricProvider": provider, "NetworkInterface": "eth0"}
    hosts[0].filter(
        "input",
        "iifname eth0 udp dport != 20000-20039 drop",
        "iifname eth0 tcp dport != 20000-20039 drop",
    )
    writer, reader = hosts[0].job("writer", 2).open(), hosts[1].job("reader", 2).open()
    writer.write(steps=1)
    assert reader.read(steps=1) == [0]
    for host in hosts:
        ports = listening_ports(host)
        assert ports and all(port in RANGE for _, port in ports), ports
    stream(writer, reader)
    assert writer.warnings == reader.warnings == []


def test_two_ports_a_rank_and_one_more_are_enough(hosts):
    with fails("resource_exhausted", "PortRange=20000-20003"):
        hosts[0].job("writer", 2).open(PortRange="20000-20003")
    writer = hosts[0].job("writer", 2).open(PortRange="20010:20014")
    stream(writer, hosts[1].job("reader").open())


def test_the_next_run_takes_the_same_ports_at_once(hosts):
    writer = hosts[0].job("writer").open(PortRange="20000-20002")
    reader = hosts[1].job("reader").open()
    writer.write(steps=1)
    assert reader.read(steps=1) == [0]
    writer.kill()
    with fails("peer_lost"):
        reader.begin_step()
    writer = hosts[0].job("writer").open(PortRange="20000-20002")
    stream(writer, hosts[1].job("reader").open())
