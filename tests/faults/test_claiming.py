"""What a writer does with a file that it finds under its name, on any file system."""

import json
import os

import pytest
from harness.job import fails, stream
from harness.waiting import until


@pytest.fixture
def odd(lab):
    """The environment of a job on the stand-in for DAOS and GPFS."""
    return {
        "LD_PRELOAD": lab.build / "tests/lib/libsluice_odd_file_system.so",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + " verify_asan_link_order=0",
    }


def litter(lab):
    return sorted(path.name for path in lab.folder.iterdir() if "sluice" in path.name)


def test_a_file_that_is_no_contact_is_left_as_it_is(lab):
    writer = lab.job("writer", 2)
    texts = ["my notes\n", '{"format": 3, "protocol": 1}', '{"endpoints": 7', "[1]", "\0" * 9]
    texts.append('{"endpoints": ["tcp://mine"], // a comment\n}')
    for text in [*texts, " " * 100 + "notes", '{"endpoints":["tcp://' + "x" * (1 << 20)]:
        lab.contact_file.write_text(text)
        with fails("contact_file", "heat.sluice", "is no contact file"):
            writer.open()
        assert lab.contact_file.read_text() == text
        assert litter(lab) == ["heat.sluice"]


def test_whatever_a_crash_leaves_of_a_contact_is_taken_over(lab):
    lab.writer().kill()
    whole = lab.contact_file.read_text()
    versions = [json.dumps(lab.contact() | {key: 999}) for key in ("format", "protocol")]
    writer, reader = lab.job("writer"), lab.job("reader")
    for text in ["", whole[:5], whole[:-20], *versions]:
        lab.contact_file.write_text(text)
        stream(writer.open(), reader.open(), steps=1)
        assert litter(lab) == []


def test_a_live_writer_of_another_protocol_keeps_its_name(lab):
    lab.writer()
    contact = lab.contact()
    lab.contact_file.unlink()  # The lock goes with the old file.
    lab.contact_file.write_text(json.dumps(contact | {"protocol": 1}))
    with fails("name_in_use", contact["pid"]):
        lab.writer()


def test_a_killed_writers_draft_is_removed(lab, odd):
    doomed = lab.job("writer", env=odd | {"KILL_AT_LINK": 1})
    doomed.start_open()
    until(lambda: lab.launches[0][0].poll(), "the writer's death")
    lab.remove(doomed)
    assert [name[:14] for name in litter(lab)] == [".sluice-draft-"]
    (lab.folder / ".sluice-draft-mine").write_text("my notes")
    stream(*lab.pair())
    assert litter(lab) == [".sluice-draft-mine"]


def test_without_hard_links_a_writer_opens_and_takes_over(lab, odd):
    lab.job("writer", env=odd).open().kill()
    writer = lab.job("writer", 2, env=odd).open(ContactMode="0640")
    assert litter(lab) == ["heat.sluice"]
    assert lab.contact_file.stat().st_mode & 0o777 == 0o640
    stream(writer, lab.reader())
    assert litter(lab) == []


def test_without_hard_links_one_of_racing_writers_wins(lab, odd):
    writers = [lab.job("writer", env=odd) for _ in range(4)]
    for _ in range(10):
        outcomes = [opening.each()[0] for opening in [w.start_open() for w in writers]]
        assert sorted(o.code if o else "won" for o in outcomes) == ["name_in_use"] * 3 + ["won"]
        writers[outcomes.index(None)].close()


def test_a_frozen_writer_on_another_node_keeps_its_name(lab, odd):
    first = lab.job("writer", env=odd).open()
    first.as_a("reader").open().close()  # That opens and closes the file in the same process.
    first.freeze()
    with fails("name_in_use"):
        lab.job("writer", env=odd).open()
    first.thaw()


def test_a_trailing_sst_is_dropped_on_every_side(lab):
    writer = lab.writer("heat.sst")
    assert litter(lab) == ["heat.sluice"]
    lab.observer("heat.sst").wait_for(state="running")
    stream(writer, lab.reader("heat.sst"), lab.reader("heat"))
