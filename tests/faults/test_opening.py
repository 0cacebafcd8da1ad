"""What can go wrong before the first step."""

import json
import os
import socket

import pytest
from harness.job import fails, stream
from harness.waiting import PATIENCE


@pytest.fixture
def stale(lab):
    """What a killed writer left in its contact file."""
    lab.writer().kill()
    return lab.contact()


def test_a_stale_file_is_waited_out_until_the_timeout(lab, stale):
    reader = lab.job("reader", 2)
    with reader.within(2), fails("unreachable", "heat.sluice", stale["pid"]):
        reader.open(OpenTimeoutSecs=0.3)


def test_a_new_writer_takes_over_a_stale_file(lab, stale):
    reader = lab.job("reader", 2)
    opening = reader.start_open()
    assert opening.still_waits()
    writer = lab.writer(ranks=2)
    opening.result()
    assert lab.contact()["run"] != stale["run"]
    stream(writer, reader)


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"], ids=["mute", "web"])
def test_a_stranger_on_the_old_port_is_not_the_writer(lab, stale, answer):
    with socket.create_server(lab.control_address()) as stranger:
        stranger.settimeout(PATIENCE)
        reader = lab.job("reader")
        opening = reader.start_open()
        with stranger.accept()[0] as caller:
            caller.sendall(answer)
            assert opening.still_waits()
            writer = lab.writer()
            opening.result()
    stream(writer, reader)


def test_another_stream_on_the_old_port_is_not_the_writer(lab, stale):
    other = lab.writer("other")
    others = json.loads((lab.folder / "other.sluice").read_text())
    lab.contact_file.write_text(json.dumps(stale | {"endpoints": others["endpoints"]}))
    with fails(("unreachable", "authentication"), "heat"):
        lab.reader(OpenTimeoutSecs=0.5)
    stream(lab.writer(), lab.reader())
    stream(other, lab.reader("other"))


def test_a_damaged_file_is_named_with_the_cause(lab, stale):
    whole = json.dumps(stale)
    damages = [
        ("", "contact_file", "empty"),
        (whole[: len(whole) // 2], "contact_file", "cut short"),
        ("\x00\x1b[2J\xff", "contact_file", "JSON"),
        ("[" * 50_000, "contact_file", "JSON"),
        (json.dumps(stale | {"endpoints": 7}), "contact_file", "endpoints"),
        (json.dumps(stale | {"endpoints": ["nonsense"]}), "contact_file", "nonsense"),
        (json.dumps(stale | {"secret": "short"}), "contact_file", "secret"),
        (json.dumps(stale | {"format": 999}), "incompatible", "999"),
        (json.dumps(stale | {"protocol": 999}), "incompatible", "999"),
    ]
    reader = lab.job("reader", 2)
    for text, code, cause in damages:
        lab.contact_file.write_text(text, encoding="latin-1")
        with reader.within(2), fails(code, "heat.sluice", cause):
            reader.open(OpenTimeoutSecs=0.1)


@pytest.mark.parametrize("kind", ["pipe", "folder", "huge"])
def test_something_else_in_the_files_place_does_not_hang_the_reader(lab, kind):
    if kind == "huge":
        lab.contact_file.touch()
        os.truncate(lab.contact_file, 1 << 40)
    else:
        (os.mkfifo if kind == "pipe" else os.mkdir)(lab.contact_file)
    with fails("contact_file", "heat.sluice"):
        lab.reader(OpenTimeoutSecs=0.1)


def test_a_reader_that_starts_first_sees_through_a_cached_absence(lab):
    preload = {
        "LD_PRELOAD": lab.build / "tests/lib/libsluice_stale_lookups.so",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + " verify_asan_link_order=0",
    }
    reader = lab.job("reader", env=preload)
    opening = reader.start_open()
    assert opening.still_waits()
    writer = lab.writer()
    with reader.within(2):
        opening.result()
    assert "lookup: fresh" in reader.log  # The stand-in saw the lookup.
    stream(writer, reader)


@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
def test_a_second_writer_is_refused(lab, frozen):
    first, reader = lab.pair()
    contact = lab.contact()
    if frozen:
        first.freeze()
    with fails("name_in_use", "heat", contact["pid"]):
        lab.writer(ranks=2)
    first.thaw()
    assert lab.contact() == contact
    stream(first, reader, lab.reader())
    assert first.warnings == []


def test_of_writers_that_race_for_a_stale_name_one_wins(lab, stale):
    writers = [lab.job("writer") for _ in range(4)]
    for _ in range(5):
        outcomes = [opening.each()[0] for opening in [w.start_open() for w in writers]]
        assert sorted(o.code if o else "won" for o in outcomes) == ["name_in_use"] * 3 + ["won"]
        writers[outcomes.index(None)].close()
        lab.contact_file.write_text(json.dumps(stale))


def test_no_reader_comes(lab):
    writer = lab.job("writer", 3)
    with writer.within(2), fails("timeout", "heat", "RendezvousReaderCount"):
        writer.open(RendezvousReaderCount=1, OpenTimeoutSecs=0.2)
    assert not lab.contact_file.exists()


def test_no_writer_comes(lab):
    reader = lab.job("reader", 3)
    with reader.within(2), fails("contact_file", "heat.sluice"):
        reader.open(OpenTimeoutSecs=0.2)


def test_with_no_time_to_wait_a_reader_only_looks(lab):
    reader = lab.job("reader")
    writer = lab.writer()
    reader.open(OpenTimeoutSecs=0).close()
    writer.kill()
    for code in ("unreachable", "contact_file"):
        with reader.within(0.45), fails(code):
            reader.open(OpenTimeoutSecs=0)
        lab.contact_file.unlink(missing_ok=True)


def test_a_reader_of_a_rendezvous_that_fails_gets_an_error(lab):
    opening = lab.job("writer").start_open(RendezvousReaderCount=2)
    reader = lab.reader()
    opening.ranks[0].kill()
    with fails("peer_lost"):
        reader.begin_step()


def test_the_folder_is_missing(lab):
    with fails("contact_file", "missing/heat.sluice", "No such file"):
        lab.writer("missing/heat", ranks=2)


def test_the_folder_is_read_only(lab):
    (lab.folder / "sealed").mkdir(0o555)
    writer = lab.job("writer", 2)
    writer.drop_privileges()
    with fails("contact_file", "sealed/heat.sluice", "Permission denied"):
        writer.open("sealed/heat")


def test_the_file_may_not_be_read(lab):
    lab.writer()
    lab.contact_file.chmod(0)
    reader = lab.job("reader")
    reader.drop_privileges()
    with fails("contact_file", "Permission denied", "ContactMode"):
        reader.open(OpenTimeoutSecs=0.1)


def test_two_codes_couple_without_deadlock(lab, plane):
    ocean, air = lab.job("writer", 2), lab.job("writer")
    ocean.open("ocean", RequiredReaderCount=1).write()
    opening = ocean.as_a("reader").start_open("air")
    air.open("air", RequiredReaderCount=1).write()
    air.as_a("reader").open("ocean")
    opening.result()
    for step in range(5):
        for code in (ocean, air):
            assert code.as_a("reader").read(steps=1) == [step]
            code.write()
    for code in (ocean, air):
        assert code.as_a("reader").read(steps=1) == [5]
    for closing in [code.start("close") for code in (ocean, air)]:
        closing.result()
    assert ocean.as_a("reader").read() == air.as_a("reader").read() == []
