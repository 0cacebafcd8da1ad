"""Python's values as options."""

import datetime
import enum
from pathlib import Path

import numpy as np
import pytest

import sluice
from sluice._options import to_entries


class Policy(str, enum.Enum):
    DISCARD = "Discard"


@pytest.mark.parametrize(
    ("given", "mode"),
    [
        (0o640, 0o640),
        (0o600, 0o600),
        (0o400, 0o400),
        (np.int64(0o660), 0o660),
        (640, 0o640),
        ("0640", 0o640),
        ("0o640", 0o640),
        (None, 0o600),
    ],
)
def test_a_contact_mode_is_the_one_that_was_meant(tmp_path, given, mode):
    with sluice.Writer(tmp_path / "s", RendezvousReaderCount=0, ContactMode=given):
        assert (tmp_path / "s.sluice").stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    "options",
    [{"ContactMode": mode} for mode in (444, 400, 404, 460, 500, 0o100644, -1, True, 416.0, 0o040)]
    + [{"QueueLimit": True}, {"QueueLimit": 2.5}, {"QueueLimt": None}, {"DataTransport": []}]
    + [{"DataTransport": {"shm"}}, {"NetworkInterface": object()}],
    ids=repr,
)
def test_a_value_that_could_be_misread_is_refused(tmp_path, options):
    with pytest.raises(sluice.ArgumentError, match=next(iter(options))):
        sluice.Writer(tmp_path / "s", RendezvousReaderCount=0, **options)


def test_each_kind_of_value_becomes_its_text():
    texts = {
        "Verbose": (np.True_, "true"),
        "QueueLimit": (np.uint8(4), "4"),
        "QueueMemoryLimit": (np.float32(1e9), "1000000000.0"),
        "CloseTimeoutSecs": (datetime.timedelta(minutes=2), "120.0"),
        "OpenTimeoutSecs": (None, "none"),
        "PeerTimeoutSecs": (float("inf"), "inf"),
        "QueueFullPolicy": (Policy.DISCARD, "Discard"),
        "DataTransport": (("shm", "tcp"), "shm,tcp"),
        "NetworkInterface": (b"lo", "lo"),
        "plane.Folder": (Path("/a b"), "/a b"),
    }
    entries = to_entries({key: value for key, (value, _) in texts.items()})
    assert entries == [(key.encode(), text.encode()) for key, (_, text) in texts.items()]
    assert to_entries({"DataInterface": None, "queuelimit": None, "rdma.Candidate": None}) == []


def test_a_stream_opens_with_such_values(connect):
    writer, reader = connect(["tcp"], QueueMemoryLimit=1e9, PeerTimeoutSecs=np.inf, Contact=None)
    with writer.step() as step:
        step["a"] = [1, 2]
    assert reader.next_step()["a"][1] == 2
    assert [route.plane for route in reader.routes] == ["sockets"]


def test_a_reader_that_finds_no_writer_times_out(tmp_path):
    with pytest.raises(TimeoutError) as raised:
        sluice.Reader(tmp_path / "absent", OpenTimeoutSecs=0.05)
    assert raised.value.code == "contact_file"
