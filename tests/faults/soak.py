"""Streams many steps while reader jobs are killed at random.

It fails on a wrong byte, on a lost step, or if the writer or the one reader that is never killed
grows in memory, mappings or descriptors. It then kills readers, recorders and writers around a
spill. Build the tests first, with scripts/test.
"""

import argparse
import random
import sys
from statistics import median

import soak_spill
from harness import network
from harness.lab import Lab

ROUNDS = 100
VICTIMS = 2
SHAPES = [[8, 8], [60, 70], [128, 256]]  # The first rides in the announcement.
SLACK = {"KiB": 4096, "mappings": 24, "descriptors": 16}  # what readers in passing may hold


class Soak:
    def __init__(self, lab, arguments):
        self.lab = lab
        self.arguments = arguments
        self.random = random.Random(arguments.seed)
        self.journal = lab.folder / "journal"
        self.kills = 0
        self.writer = lab.writer(ranks=2, QueueLimit=4, StepDistributionMode=arguments.mode)
        self.survivor = lab.reader()
        self.survivors_steps = self.survivor.start("read", journal=str(self.journal))
        self.victims = [self.new_victim() for _ in range(VICTIMS)]

    def new_victim(self):
        reader = self.lab.reader(
            ranks=self.random.randint(1, 2),
            DataTransport=self.random.choice(self.arguments.planes.split(",")),
            ControlRing=self.random.choice([True, False]),
        )
        return reader, reader.start("read", journal=str(self.journal))

    def kill_a_victim(self):
        reader, reading = self.victims.pop(self.random.randrange(VICTIMS))
        # It answers only at the end of the stream, or on a wrong byte or an error.
        assert not any(rank.has_replied() for rank in reader.ranks), reading.each()
        self.lab.remove(reader)
        self.kills += 1
        self.victims.append(self.new_victim())

    def run_round(self, number):
        steps = self.arguments.steps // ROUNDS
        writing = self.writer.start("write", steps=steps, shape=SHAPES[number % len(SHAPES)])
        for _ in range(self.arguments.kills // ROUNDS):
            self.writer.ranks[0].has_replied(within=self.random.uniform(0, 0.03))
            self.kill_a_victim()
        assert len(writing.result(patience=600)) == steps
        assert not self.survivor.ranks[0].has_replied(), self.survivors_steps.result()

    def footprints(self):
        watched = zip(
            ("writer 0", "writer 1", "reader"), self.writer.ranks + self.survivor.ranks, strict=True
        )
        return {
            (name, unit): amount
            for name, rank in watched
            for unit, amount in {
                "KiB": rank.memory("VmRSS") >> 10,
                "mappings": len((rank.proc / "maps").read_text().splitlines()),
                "descriptors": len(rank.descriptors()),
            }.items()
        }

    def lost_steps(self):
        self.writer.close()
        for _, reading in self.victims:
            reading.result()
        written = set(range(self.arguments.steps // ROUNDS * ROUNDS))
        if self.arguments.mode == "AllToAll":
            return written - set(self.survivors_steps.result())
        self.survivors_steps.result()
        return written - set(map(int, self.journal.read_text().split()))


def report_growth(samples):
    """Compares the second fifth of the run with the last. Returns whether all stayed flat."""
    fifth = len(samples) // 5
    flat = True
    print(f"{'':22}{'early':>9}{'late':>9}")
    for name, unit in samples[0]:
        amounts = [sample[name, unit] for sample in samples]
        early, late = median(amounts[fifth : 2 * fifth]), median(amounts[-fifth:])
        grew = late > early + SLACK[unit]
        print(f"{name:10}{unit:12}{early:9.0f}{late:9.0f}{'  GREW' if grew else ''}")
        flat = flat and not grew
    return flat


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--build", required=True, help="default: build/release")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--runs", type=int, default=40, help="of a writer, around a spill")
    parser.add_argument("--seed", type=int, default=1)
    modes = ["AllToAll", "RoundRobin", "OnDemand"]
    parser.add_argument("--mode", choices=modes, default="RoundRobin")
    parser.add_argument("--planes", default="shm,rdma,sockets", help="each reader takes one")
    arguments = parser.parse_args()
    if min(arguments.steps, arguments.kills) < ROUNDS:
        parser.error(f"--steps and --kills must be at least {ROUNDS}")

    network.isolate()
    with Lab(arguments.build) as lab:
        lab.options["DataTransport"] = arguments.planes
        soak = Soak(lab, arguments)
        samples = []
        for number in range(ROUNDS):
            soak.run_round(number)
            samples.append(soak.footprints())
        lost = soak.lost_steps()
        queued = soak.writer.counts()["queued"]
    print(f"{queued} steps, {soak.kills} reader jobs killed, {len(lost)} steps lost, no wrong byte")
    is_sound = report_growth(samples) and not lost
    with Lab(arguments.build) as lab:
        lab.options["DataTransport"] = arguments.planes
        is_sound &= soak_spill.run(lab, arguments)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
