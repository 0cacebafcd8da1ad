"""A reader that was waited for dies, or is slow: its steps are kept, in memory and then on disk."""

import resource
import stat

import pytest
from harness.job import fails, stream
from harness.waiting import until

STEP = {"shape": [256, 256]}
STEP_BYTES = 256 * 256 * 8


def open_pair(lab, writer, readers=1, **options):
    opening = writer.start_open(RendezvousReaderCount=1, **options)
    reader = lab.reader(ranks=readers, **options)
    opening.result()
    return reader


def crash_at_step_2(lab, writer=None, **options):
    """Returns the writer, which has written steps 0 to 3."""
    writer = writer or lab.job("writer", 2)
    reader = open_pair(lab, writer, **options)
    writer.write(steps=2, **STEP)
    assert reader.read(steps=2) == [0, 1]
    writer.write(steps=2, **STEP)
    assert reader.begin_step() == 2
    reader.kill()
    writer.wait_for_log("steps are kept for the next")
    return writer


def spills(folder):
    return list(folder.glob("heat.unread-*"))


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_the_next_reader_gets_every_step_in_order_and_goes_on_live(lab, plane, mode):
    writer = crash_at_step_2(lab)
    writer.write(steps=20, blocks=3, **STEP)
    assert writer.staged_bytes() < 3 * STEP_BYTES // 2
    lab.observer().wait_for(queue_depth=2, on_disk=20)
    reader = lab.reader(ranks=2)
    assert reader.read(steps=5) == [*range(2, 7)]
    writer.write(steps=5, **STEP)  # Nor does it wait for a reader that is catching up.
    assert reader.read(steps=22) == [*range(7, 29)]
    stream(writer, reader, **STEP)
    assert reader.planes() == [[plane] * 2] * 2
    assert (writer.counts()["unread"], writer.recording(), spills(lab.folder)) == (0, "", [])
    assert len(writer.warnings) == 2 and reader.warnings == []
    assert "its command is another" in writer.warnings[1]


def test_what_is_unread_at_close_is_a_recording_that_no_reader_takes_for_a_run(lab, mode):
    writer = crash_at_step_2(lab)
    writer.write(steps=6, **STEP)
    second = lab.reader()
    assert second.read(steps=3) == [2, 3, 4]
    second.destroy()
    until(lambda: len(writer.warnings) == 3, "the second death")
    writer.write(steps=2, **STEP)
    writer.set_attribute(attribute="verdict", text="stable")
    writer.close()
    (folder,) = spills(lab.folder)
    assert writer.recording() == str(folder) and writer.counts()["unread"] == 7
    assert writer.warnings[3].endswith(f"from 5 to 11, are in the recording {folder}")
    assert len(writer.warnings) == 4
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    reader = lab.reader(folder.name, ranks=3)
    assert reader.read() == [*range(5, 12)]
    assert reader.attributes() == {"verdict": "stable"}
    with fails("contact_file", f"unread steps in the recording {folder}"):
        lab.reader(OpenTimeoutSecs=0)


def test_steps_in_memory_alone_are_recorded_with_the_precious_one(lab):
    writer = crash_at_step_2(lab, FirstTimestepPrecious=True)
    writer.close()
    assert lab.reader(writer.recording()).read() == [0, 2, 3]


def test_a_killed_writer_leaves_its_spill_readable(lab):
    writer = crash_at_step_2(lab, SpillDirectory="scratch/deep")
    writer.write(steps=3, **STEP)
    writer.kill()
    reader = lab.reader(str(*spills(lab.folder / "scratch/deep")))
    assert reader.read(steps=5) == [2, 3, 4, 5, 6]
    with fails("recording", "breaks off after step 6"):
        reader.begin_step()


def test_an_evicted_reader_is_succeeded_too(lab):
    writer = lab.job("writer")
    frozen = open_pair(lab, writer, PeerTimeoutSecs=2)
    frozen.freeze()
    assert writer.write(steps=6) == [*range(6)]
    frozen.kill()
    assert lab.reader().read(steps=6) == [*range(6)]


@pytest.mark.parametrize("case", ["closes", "latest", "discard", "off", "viewer"])
def test_nothing_is_kept_for_a_reader_that_would_not_want_it(lab, case):
    options = {
        "latest": {"AlwaysProvideLatestTimestep": True},
        "discard": {"QueueFullPolicy": "Discard"},
        "off": {"SpillLimit": 0},
    }.get(case, {})
    writer = lab.job("writer")
    reader = open_pair(lab, writer, **options)
    if case == "viewer":
        reader.close()
        reader = lab.reader()
    reader.close() if case == "closes" else reader.kill()
    lab.observer().wait_for(readers=0)
    writer.write(steps=6)
    writer.close()
    assert writer.counts()["unread"] == 6 and spills(lab.folder) == []


def test_a_viewer_of_the_latest_step_is_no_successor(lab, mode):
    writer = crash_at_step_2(lab)
    writer.write(steps=4)
    viewer = lab.reader(AlwaysProvideLatestTimestep=True)
    assert viewer.read(steps=1) == [7]
    viewer.close()
    assert lab.reader().read(steps=6) == [*range(2, 8)]


@pytest.mark.parametrize("bound", ["SpillLimit", "ulimit", "disk"])
def test_the_run_goes_on_when_no_more_fits_and_what_was_kept_is_whole(lab, isolated, bound):
    room = 8 * STEP_BYTES
    small_disk = 'mkdir -p disk && mount -t tmpfs -o size=4m none disk && exec "$@"'
    if bound == "disk" and not isolated:
        pytest.skip("mounting needs root")
    prefix = ["unshare", "--mount", "sh", "-c", small_disk, "sh"] if bound == "disk" else []
    writer = lab.job("writer", prefix=prefix)
    limit = room if bound == "SpillLimit" else "inf"
    crash_at_step_2(lab, writer, SpillLimit=limit, SpillDirectory="disk")
    if bound == "ulimit":
        writer.ranks[0].limit(resource.RLIMIT_FSIZE, room)
    other = lab.reader(AlwaysProvideLatestTimestep=True)
    assert writer.write(steps=26, **STEP) == [*range(4, 30)]
    assert other.read(steps=1) == [29]  # A live reader is not starved.
    cause = {"SpillLimit": "SpillLimit is", "ulimit": "too large", "disk": "No space left"}[bound]
    assert len(writer.warnings) == 2 and cause in writer.warnings[1]
    other.close()
    if bound != "disk":
        assert bytes_in(*spills(lab.folder / "disk")) <= room
    # This reader cannot see that disk, and so reads through the writer.
    reader = lab.reader()
    assert reader.read(steps=7) == [*range(2, 9)]
    stream(writer, reader, steps=1)
    assert writer.counts()["unread"] == 21 and "21 of 31 steps went unread" in writer.warnings[3]


def test_a_slow_reader_under_the_spill_policy_costs_no_memory_and_no_lasting_space(lab):
    options = {"QueueLimit": 0, "QueueMemoryLimit": 4 * STEP_BYTES, "SpillLimit": 100 * STEP_BYTES}
    writer, reader = lab.pair(QueueFullPolicy="Spill", **options)
    memory = []
    for first in range(0, 200, 40):
        writer.write(steps=40, **STEP)
        memory.append(writer.ranks[0].memory("RssShmem"))
        assert reader.read(steps=40) == [*range(first, first + 40)]
    assert max(memory) < 8 * STEP_BYTES
    stream(writer, reader)
    assert writer.warnings == [] and spills(lab.folder) == []


def test_at_the_limit_the_writer_waits_only_until_a_successor_has_made_room(lab):
    writer = crash_at_step_2(lab, SpillLimit=int(10.5 * STEP_BYTES))
    writer.write(steps=8, **STEP)
    reader = lab.reader()
    assert reader.read(steps=2) == [2, 3]
    writer.write(steps=2, **STEP)
    writing = writer.start_waiting("write", steps=3, **STEP)
    assert reader.read(steps=5) == [*range(4, 9)]
    assert writing.result() == [14, 15, 16]
    assert reader.read(steps=8) == [*range(9, 17)]


def test_a_slow_reader_that_fills_the_spill_and_dies_keeps_its_oldest_steps(lab):
    writer = lab.job("writer")
    reader = open_pair(lab, writer, QueueFullPolicy="Spill", SpillLimit=10 * STEP_BYTES)
    writer.write(steps=15, **STEP)
    reader.kill()
    writer.close()
    assert lab.reader(writer.recording()).read() == [*range(9)]


def test_a_damaged_step_is_an_error_that_spares_the_others(lab):
    writer = crash_at_step_2(lab, lab.job("writer"))
    writer.write(steps=2, **STEP)
    with (spills(lab.folder)[0] / "0.0.data").open("r+b") as data:
        data.seek(5 * STEP_BYTES // 2)
        data.write(b"rot")
    reader = lab.reader()
    assert reader.read(steps=2) == [2, 3]
    with fails("recording", "step 4", "damaged"):
        reader.read(steps=1)
    reader.end_step()
    assert reader.read(steps=1) == [5]


def test_a_required_reader_is_still_waited_for_at_close(lab):
    writer = crash_at_step_2(lab, RequiredReaderCount=1, OpenTimeoutSecs=2)
    writer.write(steps=3)
    with fails("timeout", "RequiredReaderCount"):
        writer.close()
    assert lab.reader(writer.recording()).read() == [2, 3, 4, 5, 6]


def test_what_was_spilled_for_a_required_reader_that_never_came_is_a_recording(lab):
    options = {"RendezvousReaderCount": 0, "RequiredReaderCount": 1, "OpenTimeoutSecs": 2}
    writer = lab.writer(ranks=2, QueueFullPolicy="Spill", **options)
    writer.write(steps=6)
    with fails("timeout", "RequiredReaderCount"):
        writer.close()
    assert lab.reader(writer.recording()).read() == [*range(6)]


def test_large_attributes_do_not_crowd_out_the_steps(lab):
    writer = crash_at_step_2(lab, lab.job("writer"), SpillLimit=4 * STEP_BYTES)
    writer.set_attribute(attribute="input", text="x" * (STEP_BYTES // 2))
    writer.write(steps=40, shape=[4, 4])
    assert lab.reader().read(steps=42) == [*range(2, 44)]


def test_steps_that_were_read_leave_no_trace_that_could_fill_the_spill(lab):
    writer, reader = lab.pair(QueueFullPolicy="Spill", SpillLimit="64K")
    for first in range(0, 1500, 20):
        writer.write(steps=20, shape=[2, 2])
        assert reader.read(steps=20) == [*range(first, first + 20)]
    writer.write(steps=20, shape=[2, 2])
    writer.kill()
    assert lab.reader(spills(lab.folder)[0].name).read(steps=18) == [*range(1502, 1520)]


def test_a_writer_that_is_not_closed_says_what_that_loses(lab):
    writer = crash_at_step_2(lab, lab.job("writer"))
    writer.destroy()
    assert "2 steps that were kept in memory for a reader are lost" in writer.warnings[-1]


def test_options_that_cannot_work_are_refused_at_once(lab):
    (lab.folder / "file").touch()
    with fails("invalid_option", "SpillDirectory=file/spill"):
        lab.writer(ranks=2, SpillDirectory="file/spill")
    with fails("invalid_option", "SpillLimit is 0"):
        lab.writer(QueueFullPolicy="Spill", SpillLimit=0)
