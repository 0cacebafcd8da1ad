"""One job whose two ranks are on two hosts."""

import time

import pytest
from harness.job import fails, stream
from harness.network import cable
from harness.waiting import until

TIMEOUT = 2


@pytest.fixture
def hosts(host):
    hosts = host("node0"), host("node1")
    cable("eth0", hosts[0], "192.0.2.1/30", hosts[1], "192.0.2.2/30")
    cable("eth1", hosts[0], "2001:db8::1/64", hosts[1], "2001:db8::2/64")
    return hosts


def open_across(lab, hosts, **options):
    writer = lab.job("writer", 2, prefix=lambda rank: hosts[rank].enter)
    return writer.open(PeerTimeoutSecs=TIMEOUT, DataTransport="sockets", **options)


def test_a_rank_is_lost_only_with_its_last_network(lab, hosts):
    writer = open_across(lab, hosts)
    for broken in ("eth0", "eth1"):
        hosts[1].clear_filters()
        hosts[1].filter("input", f"iifname {broken} drop")
        time.sleep(1.5 * TIMEOUT)
        writer.write()
    hosts[1].filter("input", "drop")
    writer.wait_for_log("was silent")
    with fails("cohort", "on node"):
        writer.write()


def test_heartbeats_keep_to_the_network_interface(lab, hosts):
    writer = open_across(lab, hosts, NetworkInterface="eth1")
    hosts[0].filter("input", "iifname eth1 drop")
    assert "rank 1 of this job, on node1" in writer.wait_for_log("was silent")


def test_a_firewall_costs_one_warning_and_nothing_else(lab, hosts):
    for each in hosts:
        each.filter("input", "meta l4proto udp drop")
    writer = open_across(lab, hosts)
    assert "UDP" in writer.wait_for_log("no heartbeat")
    stream(writer, hosts[0].job("reader").open(DataTransport="sockets"))
    assert len(writer.warnings) == 1


def test_a_firewall_that_goes_up_does_not_end_a_job_that_steps(lab, hosts):
    writer = open_across(lab, hosts, QueueFullPolicy="Discard")
    for each in hosts:
        each.filter("input", "meta l4proto udp drop")
    until(lambda: writer.write() and writer.warnings, "a warning")
    writer.write()
    assert ["no heartbeat" in warning for warning in writer.warnings] == [True]
