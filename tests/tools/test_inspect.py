"""sluice ls and sluice watch."""

import re
import signal
import subprocess

import pytest
from harness.waiting import until


@pytest.fixture
def odd_writer(lab, sh):
    writer = sh(f"{lab.build}/tests/bin/sluice_odd_writer", stdin=subprocess.PIPE)
    until(lambda: writer.out, "the writer's step")
    yield
    writer.process.stdin.close()
    assert r"odd\x1b: warning: one\x0atwo" in writer.ends().err


def sample_of(watch, **expected):
    def matching():
        return [sample for sample in watch.objects if expected.items() <= sample.items()]

    return until(matching, f"a sample with {expected}")[0]


def test_ls_as_json(sh, odd_writer):
    run = sh("sluice ls odd.sluice --json")
    status = run.json()
    assert run.out.isascii() and run.out[:-1].isprintable()
    assert (status["step"], status["writer"]["program"]) == (0, "sluice_odd_writer")
    assert [(v["name"], v["kind"], v["type"], v["shape"]) for v in status["variables"]] == [
        ('\x1b]0;title\x07"\\', "local array", "float32", []),
        ("bad\ufffd\ufffd", "value", "string", []),
        ("température", "global array", "float32", [6, 4]),
    ]
    assert status["variables"][2]["blocks"][1] == {
        "writer_rank": 0,
        "start": [3, 0],
        "count": [3, 4],
    }
    assert {a["name"]: a["value"] for a in status["attributes"]} == {
        "title\x1b[2J": "one\ntwo \ufffd \x9b",
        "names": ["a", "b"],
        "tenth": 0.1,
        "nan": "nan",
        "largest": 2**64 - 1,
        "small": -3,
        "letter": "x",
        "root": [0.5, -1],
        "record": "01ab00",
        "long list": [7] * 100,
        "empty list": [],
        "foreign": "00" * 16,
    }


def test_ls_as_text(sh, odd_writer):
    out = sh("sluice ls odd --blocks").ends().out
    assert out.replace("\n", "").isprintable() and "bookkeeping" not in out
    assert re.search(r"température +float32 +6 x 4 +2 +96 B\n", out)
    assert re.search(r"block 1 +rank 0: 3 x 4 at \(3, 0\)\n", out)
    for text in (r"bad\xff\xfe", r'"one\x0atwo \xff \xc2\x9b"', "7, ... 100 in all]"):
        assert text in out
    shown = re.sub(r"\x1b\[\d+m|\r\n", "", sh.on_terminal("sluice ls odd"))
    assert shown.isprintable() and r"title\x1b[2J" in shown


@pytest.mark.parametrize("command", ["ls", "watch"])
def test_no_such_stream(sh, command):
    error = sh(f"sluice {command} heat --json -o OpenTimeoutSecs=0.2").json(1)
    assert error["code"] == "contact_file" and "heat.sluice" in error["error"]


def test_they_work_before_the_first_reader_and_are_none(lab, sh):
    writer = lab.job("writer")
    opening = writer.start_open(RendezvousReaderCount=1)
    watch = sh("sluice watch heat --json --interval 0.02")
    sample_of(watch, state="waiting for readers")
    status = sh("sluice ls heat --json").json()
    assert (status["state"], status["step"]) == ("waiting for readers", None)
    assert status["readers"] == status["variables"] == []
    assert opening.still_waits()

    reader = lab.reader()
    opening.result()
    watch.process.send_signal(signal.SIGSTOP)  # Not even a frozen one holds up the writer.
    for step in range(4):
        writer.write(steps=1)
        assert reader.read(steps=1) == [step]
    watch.process.send_signal(signal.SIGCONT)
    (attached,) = sample_of(watch, step=3, queue_depth=0)["readers"]
    assert (attached["released"], attached["lag"]) == (4, 0)
    writer.close()
    last = watch.ends().objects[-1]
    assert (last["state"], last["queued"], last["unread"]) == ("closed", 4, 0)


def test_watch_names_the_reader_that_blocks_the_writer(lab, sh):
    writer = lab.writer(QueueLimit=2)
    quick, _slow = lab.reader(), lab.reader()
    writer.write(steps=2)
    quick.read(steps=2)
    writer.start("write", steps=1)
    watch = sh("sluice watch heat --json --interval 0.05")
    readers = sample_of(watch, state="blocked", queue_depth=2)["readers"]
    assert [reader["lag"] for reader in readers] == [0, 2]
    quick_id, slow_id = (reader["id"] for reader in readers)
    sample = sample_of(watch, blocked_share=pytest.approx(1, abs=0.05), steps_per_s=0)
    assert sample["slowest_reader"] == slow_id

    blame = f"of its time to reader {slow_id}, sluice_actor"
    piped = sh("sluice watch heat --count 2 --interval 0.01").ends().out
    header, _, line = piped.splitlines()
    assert "READER:LAG" in header and f"{quick_id}:0,{slow_id}:2" in line and blame in line
    assert "\x1b" not in piped
    shown = sh.on_terminal("sluice watch heat --count 2 --interval 0.01")
    assert shown.count("\x1b[H") == 2 and blame in shown

    watch.process.send_signal(signal.SIGINT)
    watch.ends()


def test_watch_counts_dropped_steps(lab, sh):
    writer, _reader = lab.pair(QueueLimit=1, QueueFullPolicy="Discard")
    writer.write(steps=4)
    assert "dropped 3 steps because of reader" in sh("sluice watch heat --count 1").ends().out


def test_a_writer_that_dies_fails_watch(lab, sh):
    writer = lab.writer()
    watch = sh("sluice watch heat --json --interval 0.02")
    sample_of(watch, state="running")
    writer.kill()
    assert watch.ends(1).objects[-1]["code"] == "peer_lost"


def test_under_mpiexec_one_rank_looks(lab, sh):
    lab.writer(ranks=3)
    assert sh.mpiexec((2, "sluice ls heat --json")).json()["writer"]["ranks"] == 3
