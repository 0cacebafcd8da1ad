"""How options are spelt, and the options that decide how two jobs meet."""

import os
import re
import stat

import pytest
from harness.job import fails, stream

MISTAKES = [
    ("QueLimit", "4", "QueueLimit"),
    ("opentimeout", "4", "OpenTimeoutSecs"),
    ("QueueFullPolicy", "Discrad", "Discard"),
    ("StepDistributionMode", "round_robin", "RoundRobin"),
    ("RegistrationMethod", "screan", "Screen"),
    ("DataTransport", "socket", "sockets"),
    ("FirstTimestepPrecious", "ture", "true"),
    ("QueueLimit", "-1", "QueueLimit"),
    ("QueueLimit", "4x", "4x"),
    ("QueueLimit", "9" * 30, "QueueLimit"),
    ("QueueMemoryLimit", "512MiBs", "MiB"),
    ("QueueMemoryLimit", "99999999999TiB", "QueueMemoryLimit"),
    ("PeerTimeoutSecs", "0", "PeerTimeoutSecs"),
    ("OpenTimeoutSecs", "nan", "OpenTimeoutSecs"),
    ("ContactMode", "0999", "octal"),
]


@pytest.mark.parametrize("side", ["writer", "reader"])
def test_a_mistake_names_what_was_meant(lab, side):
    job = lab.job(side, 2)
    for key, value, meant in MISTAKES:
        with fails("invalid_option", meant):
            job.open(**{key: value})
    assert not lab.contact_file.exists()


def test_an_unknown_interface_lists_those_that_exist(lab):
    writer = lab.job("writer", 2)
    for option in ("NetworkInterface", "ControlInterface"):
        with fails("invalid_option", "nonesuch0", "lo"):
            writer.open(**{option: "nonesuch0"})


def test_a_planes_unknown_option_is_an_error(lab, plane):
    with fails("invalid_option", "colour"):
        lab.writer(**{f"{plane}.Colour": "blue"})


def test_keys_and_values_match_in_any_case(lab):
    writer = lab.job("writer")
    spellings = dict.fromkeys(["true", "On", "yes", "1", "TRUE"], (0, 2))
    spellings |= dict.fromkeys(["False", "off", "NO", "0"], (2,))
    reader = lab.job("reader")
    for spelling, steps in spellings.items():
        writer.open(firstTIMESTEPprecious=spelling, QUEUEFULLPOLICY="discard", DataTransport="SHM")
        writer.write(steps=2)
        read = reader.open().start("read")
        writer.write()
        writer.close()
        assert tuple(read.result()) == steps


def test_the_environment_overrides_the_program(lab):
    overrides = {"SLUICE_OPTIONS": "  queuelimit=3   QueueFullPolicy=Discard "}
    writer = lab.job("writer", env=overrides).open(QueueLimit=1, RequiredReaderCount=1)
    assert writer.write(steps=5) == [0, 1, 2]
    with fails("invalid_option", "SLUICE_OPTIONS", "QueueLimit"):
        lab.job("writer", env={"SLUICE_OPTIONS": "QueueLimit"}).open("other")


def test_rank_zeros_values_decide(lab):
    writer = lab.job("writer", 2)
    common = {"RequiredReaderCount": 1, "QueueFullPolicy": "Discard"}
    for opening in [writer[rank].start_open(QueueLimit=rank + 1, **common) for rank in range(2)]:
        opening.result()
    assert writer.write(steps=3) == [0]


def test_a_negative_open_timeout_waits(lab):
    reader = lab.job("reader")
    opening = reader.start_open(OpenTimeoutSecs=-1)
    assert opening.still_waits()
    writer = lab.writer(RendezvousReaderCount=1, OpenTimeoutSecs=-1)
    opening.result()
    stream(writer, reader)


def test_meeting_by_screen_needs_no_file(lab):
    writer = lab.job("writer", 2)
    opening = writer.start_open(RegistrationMethod="Screen", RendezvousReaderCount=1)
    contact = re.search(r"Contact=(\S+)", writer.wait_for_log("Contact="))[1]
    assert not lab.contact_file.exists()
    with fails("invalid_option", "Contact"):
        lab.reader(RegistrationMethod="Screen")
    with fails("invalid_option", "Contact"):
        lab.reader(RegistrationMethod="Screen", Contact=contact[:-9])
    reader = lab.reader(ranks=2, RegistrationMethod="Screen", Contact=contact)
    opening.result()
    stream(writer, reader)
    assert writer.log.count("Contact=") == 1


@pytest.mark.parametrize(("option", "umask", "expected"), [(None, 0, 0o600), ("0640", 0o77, 0o640)])
def test_the_contact_files_mode_ignores_the_umask(lab, option, umask, expected):
    lab.cleanup.callback(os.umask, os.umask(umask))
    lab.writer(ContactMode=option)
    assert stat.S_IMODE(lab.contact_file.stat().st_mode) == expected


def test_verbose_adds_detail(lab):
    lines = []
    for level in range(3):
        writer, reader = lab.pair(Verbose=level)
        stream(writer, reader)
        lines.append(len((writer.log + reader.log).splitlines()))
        assert ("shm" in reader.log) == (level > 0)
    assert 0 == lines[0] < lines[1] < lines[2]


@pytest.mark.parametrize(
    "hints",
    [
        {"FABRIC_IFACE": "cxi0"},
        {"FABRIC_PROVIDER": "cxi"},
        {"FABRIC_PROVIDER": "nonesuch", "FABRIC_IFACE": "cxi0"},
    ],
    ids=str,
)
def test_a_sites_hint_that_does_not_fit_this_host_is_passed_over(lab, all_planes, hints):
    lab.options["FabricProvider"] = None
    writer, reader = (lab.job(side, env=hints).open() for side in ("writer", "reader"))
    stream(writer, reader)
    assert writer.log + reader.log == ""
    with fails("invalid_option", "cxi0"):
        writer.open(DataInterface="cxi0")


def test_the_hint_that_fits_is_still_followed(lab, all_planes):
    hints = {"FABRIC_PROVIDER": "tcp;ofi_rxm", "FABRIC_IFACE": "cxi0"}
    lab.options |= {"FabricProvider": None, "DataTransport": "rdma"}
    writer, reader = (lab.job(side, env=hints).open() for side in ("writer", "reader"))
    stream(writer, reader)
    assert reader.planes() == [["rdma"]]
