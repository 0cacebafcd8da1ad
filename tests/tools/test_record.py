"""sluice record and sluice replay, and readers of recordings."""

import shutil
import signal

import pytest
from harness.job import fails
from harness.waiting import until

STEP = {"shape": [300, 200], "blocks": 2}


def start_recording(lab, sh, ranks=1, **options):
    writer = lab.job("writer", 3)
    opening = writer.start_open(RendezvousReaderCount=1, **options)
    command = "sluice record heat tape --json -o FabricProvider=tcp;ofi_rxm"
    recorder = sh(command) if ranks == 1 else sh.mpiexec((ranks, command))
    opening.result()
    return writer, recorder


@pytest.fixture
def tape(lab, sh):
    writer, recorder = start_recording(lab, sh, FirstStep=10)
    writer.write(steps=4, **STEP)
    writer.close()
    recorder.ends()
    return lab.folder / "tape"


def listing(sh, name):
    listed = sh(f"sluice ls {name} --json").json()
    return listed["variables"], listed["attributes"], listed["step"]


@pytest.mark.parametrize(("plane", "recorders", "replayers"), [("shm", 2, 4), ("sockets", 1, 2)])
def test_all_of_a_stream_survives_a_recording_and_its_replay(lab, sh, plane, recorders, replayers):
    writer, recorder = start_recording(lab, sh, recorders, DataTransport=plane)
    writer.set_attribute(attribute="units", text="K")
    writer.write(steps=2, shape=[2, 9])  # One rank has no row.
    writer.write(steps=2, shape=[3000, 1500] if recorders == 1 else [90, 70], blocks=3)
    live = listing(sh, "heat")
    writer.close()
    assert recorder.json()["steps"] == 4
    assert listing(sh, "tape") == live
    assert lab.reader("tape", ranks=2).read() == [0, 1, 2, 3]

    replay = sh.mpiexec((replayers, "sluice replay tape again --json -o QueueLimit=0"))
    reader = lab.reader("again", ranks=2, DataTransport=plane)
    assert reader.read(steps=3) == [0, 1, 2] and reader.begin_step() == 3
    reader.check_views()
    assert listing(sh, "again") == live
    reader.end_step()
    assert reader.begin_step() == "end_of_stream"
    assert {*reader.planes()[0]} == {plane} and replay.json()["steps"] == 4


def test_a_reader_goes_to_any_step_and_reads_only_its_box(lab, tape):
    def bytes_read():
        return int((reader.ranks[0].proc / "io").read_text().split()[1])

    reader = lab.reader("tape")
    assert reader.read() == [10, 11, 12, 13]
    with fails("not_found", "no step 9", "from 10 to 13"):
        reader.seek(step=9)
    reader.seek(step=11)
    before = bytes_read()
    assert reader.read(steps=1, start=[150, 20], count=[3, 5]) == [11]
    assert bytes_read() - before < 140_000
    with fails("invalid_state", "live stream"):
        lab.pair()[1].seek(step=0)


def test_damage_or_a_cut_anywhere_is_an_error_that_names_the_step(lab, tape):
    reader = lab.job("reader")
    for name in ("index", "0.steps", "0.0.data"):
        whole = (tape / name).read_bytes()
        for at in range(32, len(whole), len(whole) // 11):
            flipped = whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
            for broken in (flipped, whole[:at]):
                (tape / name).write_bytes(broken)
                # Only the padding between blocks may go unread, and a page holds more than that.
                with fails("recording", "step" if at < len(whole) - 40 else ""):
                    reader.open("tape").read()
        (tape / name).write_bytes(whole)
    assert reader.open("tape").read() == [10, 11, 12, 13]


def test_steps_after_a_damaged_one_can_be_read_and_a_replay_stops_there(lab, sh, tape):
    index = bytearray((tape / "index").read_bytes())
    index[32 + 48 + 9] ^= 1
    (tape / "index").write_bytes(index)
    reader = lab.reader("tape", ranks=2)
    with fails("recording", "after step 10"):
        reader.read()
    assert reader.read() == [12, 13]
    assert sh("sluice ls tape --json").json()["recording"] == {
        "steps": [10, 12, 13],
        "complete": False,
    }
    replay = sh("sluice replay tape again")
    reader = lab.reader("again")
    assert reader.read(steps=1) == [10]
    with fails("peer_lost", "after step 10"):
        reader.begin_step()
    assert "after step 10" in replay.ends(1).err


def test_a_killed_recorder_and_the_writers_spill_have_every_step(lab, sh):
    writer, recorder = start_recording(lab, sh)
    writing = writer.start("write", steps=60, **STEP)
    index = lab.folder / "tape/index"
    until(lambda: index.exists() and index.stat().st_size > 200, "some steps")
    recorder.process.send_signal(signal.SIGKILL)
    writing.result()
    writer.write()
    writer.close()
    recorded = sh("sluice ls tape --json").json()["recording"]["steps"]
    assert lab.reader("tape").read(steps=len(recorded)) == recorded
    assert {*recorded, *lab.reader(writer.recording()).read()} == {*range(61)}


def test_an_interrupted_recorder_says_what_it_has(lab, sh):
    writer, recorder = start_recording(lab, sh, QueueLimit=1)
    writer.write(steps=3)
    recorder.process.send_signal(signal.SIGTERM)
    assert "and was then interrupted" in recorder.ends(-signal.SIGTERM).err


def test_a_replay_counts_the_steps_that_reached_no_reader(lab, sh, tape):
    replay = sh("sluice replay tape again --json")
    reader = lab.reader("again")
    assert reader.read(steps=1) == [10]
    reader.close()
    assert replay.json()["missed"] == 3


def test_nothing_is_overwritten_or_taken_for_something_else(lab, sh, tape):
    before = (tape / "index").read_bytes()
    assert "no empty folder" in sh("sluice record heat tape").ends(1).err
    assert "another name" in sh("sluice record heat ./heat/").ends(1).err
    assert "recording's name" in sh("sluice replay tape tape").ends(1).err
    assert "absent/index" in sh("sluice replay absent heat").ends(1).err
    sh("sluice record heat fresh -o OpenTimeoutSecs=0").ends(1)
    assert (tape / "index").read_bytes() == before and not (lab.folder / "fresh").exists()

    shutil.copytree(tape, lab.folder / "future")
    (lab.folder / "future/index").write_bytes(before[:8] + b"\2" + before[9:])
    with fails("incompatible", "format 2"):
        lab.reader("future")


def test_progress_shows_on_a_terminal(sh, tape):
    shown = sh.on_terminal("sluice record tape copy")
    assert "Recorded 1 step," in shown and "Recorded 4 steps, 1.83 MiB" in shown
    shown = sh.on_terminal("sluice replay copy heat -o RendezvousReaderCount=0")
    assert "Replayed 1 of 4 steps" in shown
