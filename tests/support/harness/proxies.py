"""`sluice relay`, and OpenSSH between two hosts of a lab."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness.waiting import PATIENCE, until

SSHD = Path("/usr/sbin/sshd")


class Service:
    """A program that runs until it is killed, or the lab closes."""

    def __init__(self, lab, name, command):
        handle, log = tempfile.mkstemp(prefix=f"{name}-", suffix=".log", dir=lab.folder)
        self.log_file = Path(log)
        with open(handle, "w") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=lab.folder,
                env={k: v for k, v in os.environ.items() if not k.startswith("SLUICE")},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        lab.cleanup.callback(self.kill)

    def kill(self):
        self.process.kill()
        self.process.wait(PATIENCE)

    def wait_until(self, condition, what):
        def has_happened():
            has_ended = self.process.poll() is not None
            outcome = condition()
            assert outcome or not has_ended, self.log_file.read_text()
            return outcome

        return until(has_happened, what)


class Relay(Service):
    def __init__(self, lab, *arguments, name="heat", host=None):
        command = [lab.build / "bin/sluice", "relay", name, "--json", *arguments]
        super().__init__(lab, "relay", [*(host.enter if host else []), *command])
        listening = self.wait_for("listening")
        self.address, self.port = listening["address"], listening["port"]
        self.proxy = f"localhost:{self.port}"

    def wait_for(self, event, count=1):
        def later_ones():
            lines = self.log_file.read_text().split("\n")[:-1]
            reports = [json.loads(line) for line in lines if line.startswith("{")]
            return [each for each in reports if each.get("event") == event][count - 1 :]

        return self.wait_until(later_ones, f"the relay's event '{event}'")[0]


def listens(host, port):
    return host.run("ss", "-Hltn", f"sport = {port}") != ""


class SshServer(Service):
    """It has keys of its own, and Debian's defaults for all that bears on forwarding."""

    def __init__(self, host, address):
        self.lab, self.address = host.lab, address
        self.folder = folder = Path(tempfile.mkdtemp(dir=host.lab.folder))
        for key in ("host", "user"):
            host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known").write_text(f"{address} {(folder / 'host.pub').read_text()}")
        (folder / "config").write_text(
            f"ListenAddress {address}\nHostKey {folder}/host\n"
            f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
            "StrictModes no\nPidFile none\n"
        )
        own_run = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", own_run, "-", SSHD, "-Def", folder / "config"]
        super().__init__(host.lab, "sshd", [*host.enter, *command])
        self.wait_until(lambda: listens(host, 22), "sshd to listen")

    def connect(self, host, flag, forwarding):
        """`flag` is -L or -D. The forwarding starts with the port on `host`."""
        command = ["ssh", "-N", "-F", "none", "-i", self.folder / "user", flag, forwarding]
        known = f"UserKnownHostsFile={self.folder}/known"
        for option in ("BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", known):
            command += ["-o", option]
        client = Service(self.lab, "ssh", [*host.enter, *command, self.address])
        client.wait_until(lambda: listens(host, forwarding.split(":")[0]), "ssh to listen")
        return client
