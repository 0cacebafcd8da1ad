"""The ranks of a job, addressed together. The calls are those of tests/support/actor."""

import time
from contextlib import contextmanager
from pathlib import Path

from harness.waiting import PATIENCE, starvation, until


class SluiceError(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")
        self.code = code
        self.text = text


@contextmanager
def fails(code, *mentions):
    """Expects that error on every rank. The code may be a tuple of alternatives."""
    try:
        yield
    except SluiceError as error:
        assert error.code in (code if isinstance(code, tuple) else (code,)), str(error)
        for mention in mentions:
            assert str(mention) in error.text, f"no mention of '{mention}' in: {error.text}"
    else:
        raise AssertionError(f"expected the error {code}, and the call succeeded")


def outcome_of(reply):
    assert "failure" not in reply, reply["failure"]  # wrong bytes, or a foreign exception
    return SluiceError(reply["error"], reply["text"]) if "error" in reply else reply["result"]


class Pending:
    """A call that the ranks have been told to make."""

    def __init__(self, ranks):
        self.ranks = ranks

    def still_waits(self):
        """A slow machine can make this true of a call that is not waiting, but never false."""
        return not self.ranks[0].has_replied(within=0.15)

    def each(self, patience=PATIENCE):
        """Each rank's result or SluiceError."""
        return [outcome_of(reply) for reply in [rank.receive(patience) for rank in self.ranks]]

    def result(self, patience=PATIENCE):
        """The outcome, which must be the same on every rank."""
        outcomes = self.each(patience)
        kinds = [o.code if isinstance(o, SluiceError) else o for o in outcomes]
        assert all(kind == kinds[0] for kind in kinds), f"the ranks disagree: {outcomes}"
        if isinstance(outcomes[0], SluiceError):
            raise outcomes[0]
        return outcomes[0]


def stream(writer, *readers, steps=5, **step):
    """Writes that many steps and closes. Each reader must get them all, and then the end."""
    reads = [reader.start("read") for reader in readers]
    written = writer.write(steps=steps, **step)
    writer.close()
    assert len(written) == steps
    for reader, read in zip(readers, reads, strict=True):
        assert read.result() == written
        reader.close()


class Job:
    """job.end_step() makes a call and waits for it; job.start("end_step") only starts it."""

    def __init__(self, ranks, side, log_file, options):
        self.ranks = ranks
        self.side = side
        self.log_file = log_file
        self.options = options

    def __getitem__(self, rank):
        return Job([self.ranks[rank]], self.side, self.log_file, self.options)

    def __getattr__(self, call):
        if call.startswith("_"):
            raise AttributeError(call)
        return lambda **arguments: self.start(call, **arguments).result()

    def as_a(self, side):
        """The same processes, which can hold one stream of each side."""
        return Job(self.ranks, side, self.log_file, self.options)

    def start(self, call, **arguments):
        for rank in self.ranks:
            rank.send({"side": self.side, "call": call, **arguments})
        return Pending(self.ranks)

    def start_open(self, name="heat", **options):
        """An option of None is left at Sluice's default."""
        merged = {**self.options, **options}
        entries = [[key, str(value)] for key, value in merged.items() if value is not None]
        return self.start("open", name=name, options=entries)

    def open(self, name="heat", **options):
        self.start_open(name, **options).result()
        return self

    def start_waiting(self, call, **arguments):
        """Starts a call that must not return yet."""
        pending = self.start(call, **arguments)
        assert pending.still_waits(), f"{call} did not wait: {pending.each()}"
        return pending

    @contextmanager
    def within(self, seconds):
        """Checks a promised bound, less the time that the machine kept this job from running."""
        procs = [Path("/proc/self"), *(rank.proc for rank in self.ranks)]
        start, before = time.monotonic(), starvation(procs)
        yield
        lost = sum(total - before.get(task, 0) for task, total in starvation(procs).items())
        assert time.monotonic() - start - lost < seconds

    def planes(self):
        """For each reader rank, the plane to each writer rank that it has used."""
        return [[route["plane"] for route in routes] for routes in self.start("routes").each()]

    def drop_privileges(self):
        self.start("drop_privileges").result()
        for rank in self.ranks:
            rank.killed = True  # in the end, since LeakSanitizer could not inspect it at its exit

    def kill(self):
        for rank in self.ranks:
            rank.kill()

    def freeze(self):
        for rank in self.ranks:
            rank.freeze()

    def thaw(self):
        for rank in self.ranks:
            rank.thaw()

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def warnings(self):
        return [line for line in self.log.splitlines() if "warning" in line]

    def wait_for_log(self, text):
        """Returns the first whole line that has the text."""

        def lines():
            return [line for line in self.log.split("\n")[:-1] if text in line]

        return until(lines, f"'{text}' in the {self.side}'s log")[0]

    def wait_for(self, **expected):
        """Asks an observer until the stream's status has these values."""
        until(lambda: expected.items() <= self.status().items(), f"the status {expected}")
