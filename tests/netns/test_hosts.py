"""Two hosts with default options, joined only by the cables that each test lays."""

import pytest
from harness.job import fails, stream
from harness.network import cable
from harness.waiting import until

LARGE = [1000, 1000]
TIMEOUT = 2


@pytest.fixture
def hosts(lab, host):
    lab.options |= {"DataTransport": None, "FabricProvider": None}
    return host("simulation"), host("analysis")


def ipv4(hosts, number=0):
    """Returns the writer's address."""
    near, far = f"192.0.2.{4 * number + 1}", f"192.0.2.{4 * number + 2}"
    cable(f"eth{number}", hosts[0], f"{near}/30", hosts[1], f"{far}/30")
    return near


def open_pair(hosts, **options):
    return hosts[0].job("writer", 2).open(**options), hosts[1].job("reader", 2).open(**options)


def flaky_job(lab, host, side, ranks=1):
    env = {"SLUICE_PLUGIN_PATH": lab.build / "tests/flaky", "FLAKY_WRAPS": "sockets"}
    return lab.job(side, ranks, env=env, prefix=host.enter)


def other_ports(lab):
    """Matches all but the control link's ports and sockets.PortRange=20000-20099."""
    control = {endpoint.rpartition(":")[2] for endpoint in lab.contact()["endpoints"]}
    return f"tcp dport != {{ 20000-20099, {', '.join(control)} }}"


def stream_across(hosts, address, **options):
    writer, reader = open_pair(hosts, **options)
    stream(writer, reader, shape=LARGE)
    for routes in reader.start("routes").each():
        assert [(r["plane"], address in r["detail"]) for r in routes] == [("sockets", True)] * 2
    assert writer.warnings == reader.warnings == []


def test_a_remote_reader_beside_a_local_one(hosts):
    ipv4(hosts)
    writer, remote = open_pair(hosts)
    local = hosts[0].job("reader").open()
    stream(writer, remote, local, shape=LARGE)
    assert (remote.planes(), local.planes()) == ([["sockets"] * 2] * 2, [["shm"] * 2])


@pytest.mark.parametrize(
    ("writers", "readers", "outcome"),
    [(None, None, ", encrypted"), ("off", None, ", encrypted"), ("off", "off", "not encrypted")],
)
def test_what_leaves_the_host_is_encrypted_unless_both_refuse(hosts, writers, readers, outcome):
    ipv4(hosts)
    writer = hosts[0].job("writer").open(Encryption=writers)
    remote = hosts[1].job("reader").open(Encryption=readers)
    local = hosts[0].job("reader").open(DataTransport="sockets")
    stream(writer, remote, local, shape=LARGE)
    assert outcome in remote.start("routes").result()[0]["detail"]
    assert "not encrypted" in local.start("routes").result()[0]["detail"]


@pytest.mark.parametrize("strict", ["writer", "reader"])
def test_required_encryption_rules_out_rdma(hosts, all_planes, strict):
    ipv4(hosts)
    writer, reader = (
        host.job(side).open(
            FabricProvider="tcp;ofi_rxm", Encryption="required" if side == strict else "off"
        )
        for host, side in zip(hosts, ("writer", "reader"), strict=True)
    )
    stream(writer, reader, shape=LARGE)
    [route] = reader.start("routes").result()
    assert route["plane"] == "sockets" and ", encrypted" in route["detail"]
    assert writer.warnings == reader.warnings == []


def test_rdma_between_hosts(hosts, all_planes):
    ipv4(hosts)
    writer, reader = open_pair(hosts, FabricProvider="tcp;ofi_rxm")
    stream(writer, reader, shape=LARGE)
    assert reader.planes() == [["rdma"] * 2] * 2


@pytest.mark.parametrize("dead", [0, 1])
def test_an_address_that_drops_packets_costs_no_timeout(hosts, dead):
    addresses = [ipv4(hosts, 0), ipv4(hosts, 1)]
    hosts[0].filter("input", f"ip daddr {addresses[dead]} drop")
    stream_across(hosts, addresses[1 - dead])  # The timeouts are 300 s.


def test_a_remote_reader_does_not_dial_its_own_loopback(hosts):
    address = ipv4(hosts)
    hosts[1].filter("output", 'oifname "lo" tcp dport 7000-7009 counter')
    stream_across(hosts, address, **{"sockets.PortRange": "7000-7009"})
    assert "packets 0 " in hosts[1].run("nft", "list", "ruleset")


def test_ipv6_only(hosts):
    cable("eth0", hosts[0], "2001:db8::1/64", hosts[1], "2001:db8::2/64")
    for host in hosts:
        host.run("ip", "address", "del", "127.0.0.1/8", "dev", "lo")
    stream_across(hosts, "2001:db8::1")


def test_a_reader_behind_a_firewall_that_admits_nothing_inbound(hosts):
    address = ipv4(hosts)
    hosts[1].filter("input", "tcp flags & (syn | ack) == syn drop", "meta l4proto udp drop")
    stream_across(hosts, address)


def test_control_and_data_keep_to_their_interfaces(lab, hosts):
    control, data = ipv4(hosts, 0), ipv4(hosts, 1)
    options = {"NetworkInterface": "eth1", "ControlInterface": "eth0", "DataTransport": "sockets"}
    writer, reader = open_pair(hosts, **options)
    assert all(control in endpoint for endpoint in lab.contact()["endpoints"])
    assert {address for address, _ in writer.ranks[0].listening()} == {control, data}
    assert reader.ranks[0].listening() == []
    stream(writer, reader, shape=LARGE)


def test_an_unreachable_writer_is_reported_with_its_addresses(hosts):
    address = ipv4(hosts)
    hosts[0].job("writer").open()
    hosts[0].filter("input", "iifname eth0 drop")
    with fails("unreachable", "simulation", address):
        hosts[1].job("reader", 2).open(OpenTimeoutSecs=0.5)


def test_a_live_name_is_refused_on_another_host_and_a_dead_one_is_taken(hosts):
    ipv4(hosts)
    first = hosts[0].job("writer").open()
    second = hosts[1].job("writer")
    with fails("name_in_use", "simulation"):
        second.open()
    first.kill()
    stream(second.open(), hosts[0].job("reader").open())


@pytest.mark.parametrize("transport", ["sockets", "rdma"])
def test_the_network_drops_everything_in_mid_stream(hosts, all_planes, transport):
    ipv4(hosts)
    options = {"DataTransport": transport, "FabricProvider": "tcp;ofi_rxm"}
    writer, fetching = open_pair(hosts, PeerTimeoutSecs=TIMEOUT, **options)
    waiting = hosts[1].job("reader").open(PeerTimeoutSecs=TIMEOUT, **options)
    writer.write(steps=2, shape=LARGE)
    assert waiting.read(steps=2) == [*fetching.read(steps=1), fetching.begin_step()] == [0, 1]

    hosts[0].filter("input", "iifname eth0 drop")
    hosts[0].filter("output", "oifname eth0 drop")
    writing = writer.start("write", steps=4)
    calls = [waiting.start("begin_step"), fetching.start("check")]
    with writer.within(TIMEOUT + 1), fetching.within(TIMEOUT + 1), waiting.within(TIMEOUT + 1):
        assert writing.result() == [2, 3, 4, 5]
        for call in calls:
            with fails(("peer_lost", "no_route"), "PeerTimeoutSecs"):
                call.result()
    with fails("peer_lost"):
        fetching.end_step()

    hosts[0].clear_filters()
    stream(writer, hosts[1].job("reader").open(**options), shape=LARGE)


def test_a_fabric_that_dies_in_mid_stream_is_left_for_sockets(lab, hosts, all_planes):
    ipv4(hosts)
    options = {"FabricProvider": "tcp;ofi_rxm", "sockets.PortRange": "20000-20099"}
    writer, reader = open_pair(hosts, PeerTimeoutSecs=2 * TIMEOUT, **options)
    writer.write(shape=LARGE)
    assert reader.read(steps=1) == [0]
    assert reader.planes() == [["rdma"] * 2] * 2
    hosts[0].filter("input", f"{other_ports(lab)} drop")
    stream(writer, reader, shape=LARGE)
    assert reader.planes() == [["sockets"] * 2] * 2


def test_a_firewall_that_rejects_the_liveness_port_is_not_taken_for_a_death(lab, hosts):
    ipv4(hosts)
    options = {"DataTransport": "flaky,sockets", "sockets.PortRange": "20000-20099"}
    writer = flaky_job(lab, hosts[0], "writer").open(**options)
    hosts[0].filter("input", f"{other_ports(lab)} reject with tcp reset")
    reader = flaky_job(lab, hosts[1], "reader")
    reader.open(**options, Verbose=1, **{"flaky.Fault": "fail", "flaky.After": 1000})
    assert "liveness port does not answer" in reader.log
    stream(writer, reader, shape=LARGE)
    assert reader.planes() == [["sockets"]]


def test_a_ranks_death_shows_on_a_silent_plane_though_one_address_drops_packets(lab, hosts):
    dead, _ = ipv4(hosts, 0), ipv4(hosts, 1)
    hosts[0].filter("input", f"ip daddr {dead} drop")
    writer = flaky_job(lab, hosts[0], "writer", 2).open(DataTransport="flaky")
    reader = flaky_job(lab, hosts[1], "reader")
    reader.open(DataTransport="flaky", **{"flaky.Fault": "silent", "flaky.After": 0})
    writer.write()
    reader.begin_step()
    writer[1].kill()
    with reader.within(2), fails("peer_lost", "rank 1", "gone"):
        reader.check()


def test_out_of_ports(hosts):
    writer = hosts[0].job("writer", 2)
    for last in range(40000, 40100):  # until each listener in turn has found its port
        hosts[0].run("sh", "-c", f"echo 40000 {last} >/proc/sys/net/ipv4/ip_local_port_range")
        errors = writer.start_open(DataTransport="sockets").each()
        if errors == [None, None]:
            break
        for error in errors:
            assert error.code == "resource_exhausted" and "ip_local_port_range" in error.text
            assert f"40000 to {last}" in error.text
    assert 40000 < last < 40099


def test_knocks_leave_nothing_in_the_liveness_ports_queue(hosts):
    ipv4(hosts)
    open_pair(hosts)

    def queued():
        return {row.split()[1] for row in hosts[0].run("ss", "-Hltn").splitlines()}

    until(lambda: queued() == {"0"}, "the writer's listening sockets to have empty queues")
