"""sluice conntest."""

import json
import re
import signal

import pytest
from harness.fixtures import use_plane
from harness.waiting import until

QUICK = "-o OpenTimeoutSecs=0.5"


def pairs(report):
    return {(r["reader_rank"], r["writer_rank"]): r["plane"] for r in report["routes"]}


def assert_fails_at(run, stage, mention):
    report = run.json(1)
    assert report["stage"] == stage, report
    assert mention in report["error"]
    assert report["advice"]
    return report


def test_self_on_each_plane(lab, sh, plane):
    options = f"-o DataTransport={plane} -o FabricProvider=tcp;ofi_rxm"
    report = sh(f"sluice conntest self --json --max-size 100000 {options}").json()
    assert pairs(report) == {(0, 0): plane}
    expected = {"shm": "shared memory", "sockets": "TCP", "rdma": "tcp;ofi_rxm"}[plane]
    assert expected in report["routes"][0]["detail"]
    assert [row["bytes"] for row in report["timings"]] == [8, 64, 512, 4096, 32768, 100000]
    for row in report["timings"]:
        assert row["gb_per_s"] == pytest.approx(row["bytes"] / row["latency_us"] / 1000)
    assert report["step_us"] > 0
    assert not list(lab.folder.rglob(".sluice-conntest-*"))


@pytest.mark.parametrize(("option", "reads_ahead"), [("auto", False), ("true", True)])
def test_it_shows_what_was_read_ahead(sh, option, reads_ahead):
    options = f"-o DataTransport=sockets -o ReadAhead={option}"
    report = sh(f"sluice conntest self --json --max-size 64 {options}").json()
    assert (report["routes"][0]["bytes_read_ahead"] > 0) == reads_ahead


def test_progress_shows_only_on_a_terminal(sh):
    shown = sh.on_terminal("sluice conntest self --max-size 64")
    assert "timing reads of 64 B over shm" in shown and "\x1b[32mok" in shown
    piped = sh("sluice conntest self --max-size 64").ends()
    assert "The connection works" in piped.out and "\x1b" not in piped.out
    assert piped.err == ""


def test_two_launches_3_by_2(sh):
    listener = sh.mpiexec((3, "sluice conntest listen heat --max-size 64 --json"))
    report = sh.mpiexec((2, "sluice conntest connect heat --json")).json()
    assert pairs(report) == {(r, w): "shm" for r in range(2) for w in range(3)}
    assert listener.json()["side"] == "writer"


def test_one_launch_whose_ranks_differ(sh):
    launch = sh.mpiexec(
        (2, "sluice conntest listen heat --max-size 64 --json"),
        (1, "sluice conntest connect heat --json"),
        (1, "sluice conntest connect heat --json -o DataTransport=sockets"),
    )
    (report,) = [report for report in launch.ends().objects if report["side"] == "reader"]
    assert pairs(report) == {(0, 0): "shm", (0, 1): "shm", (1, 0): "sockets", (1, 1): "sockets"}
    assert {row["plane"] for row in report["timings"]} == {"shm", "sockets"}


def test_self_under_mpiexec(lab, sh):
    report = sh.mpiexec((3, "sluice conntest self --max-size 64 --json")).json()
    assert pairs(report) == {(0, 0): "shm", (0, 1): "shm"}
    assert not list(lab.folder.glob(".sluice-conntest-*"))


def test_screen_needs_no_file(lab, sh):
    listener = sh("sluice conntest listen heat --max-size 64 -o RegistrationMethod=Screen")
    contact = until(lambda: re.search(r"(Contact=[\w-]+)\s", listener.err), "the contact line")[1]
    assert not lab.contact_file.exists()
    run = sh(f"sluice conntest connect heat --json -o {contact}")
    assert pairs(run.json()) == {(0, 0): "shm"}
    listener.ends()


def test_no_contact_file(sh):
    assert_fails_at(sh(f"sluice conntest connect heat --json {QUICK}"), "contact file", "heat")
    out = sh(f"sluice conntest connect heat {QUICK}").ends(1).out
    assert re.search(r"contact file +FAILED\ncontrol link +not reached", out)
    assert "RegistrationMethod=Screen" in out


def test_a_listener_that_cannot_publish(sh):
    assert_fails_at(sh("sluice conntest listen no/heat --json"), "contact file", "no/heat")
    sh.listener()
    assert_fails_at(sh("sluice conntest listen heat --json"), "contact file", "in use")


def test_no_reader_comes(sh):
    assert_fails_at(sh(f"sluice conntest listen heat --json {QUICK}"), "control link", "reader")


def test_a_dead_listener(sh):
    listener = sh.listener()
    listener.process.kill()
    listener.ends(-signal.SIGKILL)
    assert_fails_at(sh(f"sluice conntest connect heat --json {QUICK}"), "control link", "127.0.0.1")


def test_a_wrong_secret(lab, sh):
    listener = sh.listener()
    (lab.folder / "copy.sluice").write_text(json.dumps(lab.contact() | {"secret": "A" * 43}))
    run = sh("sluice conntest connect copy --json -o OpenTimeoutSecs=3")
    assert_fails_at(run, "authentication", "copy")
    sh("sluice conntest connect heat").ends()
    listener.ends()


def test_no_plane_in_common(sh):
    listener = sh.listener("-o DataTransport=shm")
    run = sh("sluice conntest connect heat --json -o DataTransport=sockets")
    assert_fails_at(run, "data plane", "the writer has shm, and this reader has sockets")
    sh("sluice conntest connect heat").ends()
    listener.ends()


def test_each_plane_says_why_one_rank_has_no_route(sh, unruly):
    listener = sh.listener("-o DataTransport=unruly")
    connect = "sluice conntest connect heat -o DataTransport=shm,unruly"
    out = sh.mpiexec((1, connect), (1, f"{connect} -o unruly.Fault=unplug")).ends(1).out
    assert re.search(r"shm +FAILED +it is not in the writer's DataTransport", out)
    assert re.search(r"unruly +ok +1 of 2 routes; elsewhere: .*no cable", out)
    assert "The data plane stage failed on reader rank 1." in out
    assert "\x1b" not in out
    assert_fails_at(listener, "transfer", "left before the end")


def test_self_names_the_cause_when_its_writer_fails(sh, unruly):
    run = sh("sluice conntest self --json -o DataTransport=unruly -o unruly.Fault=refuse")
    assert_fails_at(run, "data plane", "no cable")


def test_wrong_bytes_are_caught(sh, unruly):
    run = sh("sluice conntest self --json -o DataTransport=unruly -o unruly.Fault=lie")
    assert_fails_at(run, "transfer", "wrong bytes")


def test_it_does_not_join_a_simulation(lab, sh):
    writer = lab.writer(RequiredReaderCount=1)
    writer.write(steps=1)
    assert (
        "not `sluice conntest listen`" in sh("sluice conntest connect heat --json").json(1)["error"]
    )
    assert lab.reader().read(steps=1) == [0]


def test_ctrl_c_removes_the_contact_file(lab, sh):
    listener = sh.listener()
    listener.process.send_signal(signal.SIGINT)
    listener.ends(-signal.SIGINT)
    assert not lab.contact_file.exists()


def test_the_report_has_both_sides_and_no_secret(lab, sh):
    use_plane(lab, "rdma")
    options = "-o DataTransport=rdma -o FabricProvider=tcp;ofi_rxm"
    key = {"FI_PSM3_UUID": "0badc0de-0000-0000-0000-000000000000"}
    listener = sh(f"sluice conntest listen heat --max-size 1MiB --report w.json {options}", key)
    until(lab.contact_file.exists, "the contact file")
    secret = lab.contact()["secret"]
    sh(f"sluice conntest connect heat --report r.json {options}", key).ends()
    listener.ends()
    for name in ("w.json", "r.json"):
        text = (lab.folder / name).read_text()
        assert secret not in text and "0badc0de" not in text and '"secret"' not in text
    report = json.loads(text)
    assert report["versions"]["plugin_abi"] == 1 and report["test"]["ok"]
    for side in ("probe", "writer_probe"):
        findings = report[side]["planes"][0]["findings"]
        assert {"chosen", "note"} <= {finding["verdict"] for finding in findings}
    assert [row["bytes_a_run"] for row in report["strides"]] == [18432, 384, 8, 8, 296]
    assert report["bare_loop"]["route"] == "tcp;ofi_rxm on lo"
    assert report["bare_loop"]["gb_per_s"] > 0 and report["bare_loop"]["stream_gb_per_s"] > 0
    assert all(0 <= cores < 0.5 for cores in report["idle_cores"].values())


def test_a_report_that_cannot_be_written_is_refused_first(sh):
    run = sh("sluice conntest connect heat --report absent/r.json -o DataTransport=shm").ends(1)
    assert "cannot write the report to absent/r.json" in run.err
