"""Network namespaces that pose as hosts. They have no names, and vanish with their processes."""

import ctypes
import subprocess
from contextlib import contextmanager

from harness.waiting import PATIENCE, until

CLONE_NEWNET = 0x40000000


def isolate():
    """Moves this process to a network of its own, if it is allowed to, and says whether it did."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        return False
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, timeout=PATIENCE)
    return True


class Host:
    def __init__(self, lab, name):
        self.lab = lab
        script = f"hostname {name} && ip link set lo up && echo ready && exec cat"
        command = ["unshare", "--net", "--uts", "sh", "-c", script]
        keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        lab.cleanup.enter_context(keeper)
        assert keeper.stdout.readline() == b"ready\n"
        self.pid = keeper.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--uts"]

    def run(self, *command, text=None):
        done = subprocess.run(
            [*self.enter, *command], input=text, text=True, capture_output=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def job(self, side, ranks=1):
        return self.lab.job(side, ranks, prefix=self.enter)

    def filter(self, hook, *rules):
        """Adds an nftables chain at the hook `input` or `output`."""
        chain = "\n".join([f"type filter hook {hook} priority 0", *rules])
        self.run("nft", "-f", "-", text=f"table inet t {{\nchain {hook} {{\n{chain}\n}}\n}}\n")

    def clear_filters(self):
        self.run("nft", "flush", "ruleset")

    def slow_down(self, interface, rate):
        shaping = f"tc qdisc add dev {interface} root tbf rate {rate} burst 16k latency 200ms"
        self.run(*shaping.split())


@contextmanager
def outage(hosts, interface):
    """Packets are lost, and neither host is told."""
    for host in hosts:
        host.filter("input", f"iifname {interface} drop")
    yield
    for host in hosts:
        host.clear_filters()


def cable(interface, one, one_address, other, other_address):
    """Joins two hosts. The interface has the same name on both."""
    one.run(
        "ip", "link", "add", interface, "type", "veth", "peer", interface, "netns", f"{other.pid}"
    )
    for host, address in ((one, one_address), (other, other_address)):
        at_once = ["nodad"] if ":" in address else []
        host.run("ip", "address", "add", address, "dev", interface, *at_once)
        host.run("ip", "link", "set", interface, "up")

    # The kernel marks a link as running a moment later, and until then libfabric does not list it.
    def is_running(host):
        return "state UP" in host.run("ip", "link", "show", interface)

    until(lambda: is_running(one) and is_running(other), f"{interface} to run")
