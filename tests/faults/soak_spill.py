"""The soak's second half: readers, recorders and writers are killed around a spill.

A step is lost unless a reader has checked it, or a recording has it.
"""

import json
import random
import subprocess

from harness.waiting import PATIENCE

QUEUE = 4


class SpillSoak:
    def __init__(self, lab, arguments):
        self.lab = lab
        self.random = random.Random(arguments.seed)
        self.planes = arguments.planes
        self.journal = lab.folder / "spill-journal"
        self.journal.touch()
        self.written = set()
        self.kills = dict.fromkeys(["reader", "recorder", "writer"], 0)

    def command(self, *words):
        options = ["-o", "NetworkInterface=lo"]
        return subprocess.Popen(
            [self.lab.build / "bin/sluice", *words, *options],
            cwd=self.lab.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def start_analysis(self):
        """Returns what kills it."""
        if self.random.random() < 0.3:
            self.kills["recorder"] += 1
            recorder = self.command("record", "run", f"tape{self.kills['recorder']}")
            self.lab.cleanup.callback(recorder.kill)
            return lambda: (recorder.kill(), recorder.communicate())
        self.kills["reader"] += 1
        plane = self.random.choice(self.planes.split(","))
        reader = self.lab.reader("run", ranks=self.random.randint(1, 2), DataTransport=plane)
        reading = reader.start("read", journal=str(self.journal))

        def kill():
            assert not any(rank.has_replied() for rank in reader.ranks), reading.each()
            self.lab.remove(reader)

        return kill

    def run_a_writer(self, first_step):
        writer = self.lab.job("writer", 2)
        options = {"RendezvousReaderCount": 1, "QueueLimit": QUEUE, "FirstStep": first_step}
        opening = writer.start_open("run", **options)
        for _ in range(6):
            kill = self.start_analysis()
            opening = opening and opening.result()
            writing = writer.start("write", steps=40, shape=[self.random.randint(2, 300), 70])
            writer.ranks[0].has_replied(within=self.random.uniform(0, 0.05))
            kill()
            self.written.update(writing.result())
        if self.random.random() < 0.5:
            return writer.close()
        # Once a queue's worth more has been spilled, nothing is in memory alone.
        self.written.update(writer.write(steps=2 * QUEUE))
        writer.start("write", steps=500, shape=[300, 70])
        writer.ranks[0].has_replied(within=self.random.uniform(0, 0.03))
        self.kills["writer"] += 1
        self.lab.remove(writer)

    def lost_steps(self):
        found = set(map(int, self.journal.read_text().split()))
        checker = self.lab.job("reader")
        for index in self.lab.folder.glob("*/index"):
            if index.stat().st_size == 0:
                continue  # Its recorder was killed before it had begun.
            listing, _ = self.command("ls", index.parent, "--json").communicate(timeout=PATIENCE)
            steps = json.loads(listing)["recording"]["steps"]
            assert checker.open(index.parent.name).read(steps=len(steps)) == steps
            found.update(steps)
        return self.written - found


def run(lab, arguments):
    """Returns whether no step was lost."""
    soak = SpillSoak(lab, arguments)
    for number in range(arguments.runs):
        soak.run_a_writer(first_step=1000 * number)
    lost = soak.lost_steps()
    kills = ", ".join(f"{count} {kind}s" for kind, count in soak.kills.items())
    print(f"{len(soak.written)} steps around a spill, killed {kills}, {len(lost)} steps lost")
    return not lost
