"""One reader for many streams."""

import ctypes
import os
import signal
from pathlib import Path
from statistics import median

import numpy as np
import pytest

import sluice

# Forks the members, 20 at a time. Each tenth is killed after a few steps.
LAUNCHER = """
    import os, signal
    for member in range({members} + 20):
        if member >= 20:
            os.wait()
        if member < {members} and os.fork() == 0:
            name = f"{folder}/run{{member}}"
            with sluice.Writer(name, StepDistributionMode="OnDemand") as writer:
                for number in range(6):
                    if member % 10 == 9 and number == 4:
                        os.kill(os.getpid(), signal.SIGKILL)
                    with writer.step() as step:
                        step["u"] = np.full(1000, 10 * member + number)
            os._exit(0)
"""


def open_writer(name, steps=0, **options):
    options = {"RendezvousReaderCount": 0, "RequiredReaderCount": 1, "QueueLimit": 0} | options
    writer = sluice.Writer(name, **options)
    for number in range(steps):
        with writer.step() as step:
            step["u"] = np.full(3, number)
    return writer


class MallocInfo(ctypes.Structure):
    _fields_ = (("others", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t * 3))


def footprint():
    """Threads, descriptors, and the heap in use. The resident size also counts free memory."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["Threads"]), len(os.listdir("/proc/self/fd")), mallinfo2().in_use[0] >> 10


def test_a_thousand_members_of_which_a_tenth_are_killed(python, tmp_path):
    members = 1000
    failed, seen, footprints = [], [], []
    threads, descriptors, _ = footprint()
    launcher = python(LAUNCHER.format(members=members, folder=tmp_path))
    with sluice.Ensemble(tmp_path / "run*", on_failure=lambda name, _: failed.append(name)) as runs:
        while runs.ended + runs.failed < members:
            if found := runs.next_step(timeout=0.2):
                member = int(Path(found[0]).name.removeprefix("run"))
                try:
                    assert set(found[1]["u"][:]) == {10 * member + found[1].number}
                except sluice.PeerLostError:
                    continue
                seen.append((member, found[1].number))
                if len(seen) % 20 == 0:
                    footprints.append(footprint())
    launcher.finish()
    assert sorted(failed) == sorted(f"{tmp_path}/run{i}" for i in range(9, members, 10))
    assert len(seen) == len(set(seen))
    # A member that is killed after 4 steps, with a queue of 2, has had the first 2 released.
    assert set(seen) >= {(i, n) for i in range(members) for n in range(2 if i % 10 == 9 else 6)}
    fifth = len(footprints) // 5
    early, late = (
        [median(column) for column in zip(*part, strict=True)]
        for part in (footprints[fifth : 2 * fifth], footprints[-fifth:])
    )
    print(f"threads, descriptors and KiB: early {early}, late {late}")
    assert late[0] <= threads + 12 and late[1] < descriptors + 300 and late[2] < early[2] + 6000


def test_members_take_turns_and_share_threads(python, tmp_path):
    writers = python(f"""
        import signal
        options = dict(RendezvousReaderCount=0, RequiredReaderCount=1, QueueLimit=0)
        writers = [sluice.Writer(f"{tmp_path}/run{{i}}", **options) for i in range(30)]
        for writer in writers:
            for number in range(200):
                with writer.step() as step:
                    step["u"] = np.full(3, number)
        print("ready")
        signal.pause()
    """)
    writers.expect("ready")
    before = footprint()
    with sluice.Ensemble(f"{tmp_path}/") as runs:
        joined = set()
        while len(joined) < 30:
            joined.add(next(runs)[0])
            os.sched_yield()
        names = [name for name, step in (next(runs) for _ in range(60)) if step["u"][0] >= 0]
        threads, descriptors, _ = footprint()
    assert len(names) == 60 and max(map(names.count, names)) <= 60 // len(set(names)) + 1
    assert threads <= before[0] + 12 and descriptors < before[1] + 30 + 30 * 10


def test_frozen_stale_and_garbled_members_are_reported_and_delay_no_other(python, tmp_path):
    writers = {}
    for name, fate in (("frozen", signal.SIGSTOP), ("dead", signal.SIGKILL)):
        writers[name] = python(f"""
            import os
            writer = sluice.Writer("{tmp_path}/{name}", RendezvousReaderCount=0)
            print("ready")
            os.kill(os.getpid(), {fate})
        """)
        writers[name].expect("ready")
    (tmp_path / "garbled.sluice").write_text("{")
    failures = {}
    live = open_writer(tmp_path / "live", steps=2)

    def note(name, error):
        failures[Path(name).name] = error.code

    with sluice.Ensemble(tmp_path / "*", on_failure=note, PeerTimeoutSecs=3) as runs:
        assert [next(runs)[1].number for _ in range(2)] == [0, 1]
        assert "frozen" not in failures
        while len(failures) < 3:
            assert runs.next_step(timeout=0.1) is None
        assert failures.pop("dead") in ("unreachable", "peer_lost")
        assert failures.pop("frozen") in ("unreachable", "peer_lost")
        assert failures == {"garbled": "contact_file"}
        live.close()
    writers["frozen"].process.kill()


def test_two_ensembles_share_the_steps_and_one_that_fails_loses_none(tmp_path):
    writer = open_writer(tmp_path / "run", steps=6, StepDistributionMode="OnDemand")
    with sluice.Ensemble(tmp_path / "*", idle_timeout=0) as survivor:
        with pytest.raises(RuntimeError), sluice.Ensemble(tmp_path / "*") as other:
            finished = [survivor.next_step()[1].number, next(other)[1].number]
            held = next(other)[1]
            view, number = held.view("u"), held.number
            raise RuntimeError
        rest = [survivor.next_step()[1].number for _ in range(4)]
        assert survivor.next_step(timeout=0) is None
        writer.close()
        assert list(survivor) == [] and survivor.ended == 1
    assert sorted(finished + rest) == [*range(6)] and view.tolist() == [number] * 3


def test_a_member_that_freezes_in_mid_step_is_left_and_joined_again(python, tmp_path):
    writer = python(f"""
        with sluice.Writer("{tmp_path}/run", DataTransport="sockets", QueueLimit=0) as writer:
            for number in range(3):
                with writer.step() as step:
                    step["u"] = np.full(3, number)
            input()
    """)
    with sluice.Ensemble(tmp_path / "*", on_failure=lambda *_: None, PeerTimeoutSecs=300) as runs:
        _, step = next(runs)
        writer.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, writer.process.pid, os.WSTOPPED)
        with pytest.raises(sluice.PeerLostError, match="silent"):
            step["u"][:]
        writer.process.send_signal(signal.SIGCONT)
        assert [next(runs)[1]["u"][0] for _ in range(3)] == [0, 1, 2] and runs.failed == 1
