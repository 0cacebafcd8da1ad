"""sluice probe and sluice check-plugin."""

import shutil
from pathlib import Path

import pytest


def planes(report):
    return {plane["name"]: plane for plane in report["planes"]}


@pytest.fixture
def rdma_file(lab):
    file = lab.build / "lib/sluice/libsluice_plane_rdma.so"
    if not file.exists():
        pytest.skip("this build has no rdma plane")
    return file


@pytest.fixture
def no_shm(lab, sh):
    """A copy of the library whose planes lack shm, which two hosts could not use either."""
    copy = shutil.copytree(
        lab.build / "lib",
        lab.folder / "lib",
        symlinks=True,
        ignore=shutil.ignore_patterns("python", "*_shm.so"),
    )
    sh.env["LD_LIBRARY_PATH"] = copy
    return copy / "sluice"


def assert_falls_back(sh, reason):
    found = planes(sh("sluice probe --json").json())
    assert not found["rdma"]["usable"] and reason in found["rdma"]["detail"]
    assert found["sockets"]["usable"]
    assert reason in sh("sluice probe").ends().out
    (route,) = sh("sluice conntest self --max-size 8 --json").json()["routes"]
    assert route["plane"] == "sockets"
    assert reason in {p["plane"]: p["reason"] for p in route["passed_over"]}["rdma"]


def test_no_rdma_device_gives_sockets(sh, rdma_file, no_shm):
    if any(Path("/sys/class/infiniband").glob("*")):
        sh.env["FI_PROVIDER"] = "tcp"  # hides this host's devices
    assert_falls_back(sh, "no RDMA device")


def test_an_rdma_plugin_that_cannot_load_gives_sockets(sh, rdma_file, no_shm):
    needs_absent_library = rdma_file.read_bytes().replace(b"libfabric.so.1", b"libabsent.so.1")
    (no_shm / rdma_file.name).write_bytes(needs_absent_library)
    assert_falls_back(sh, "libabsent.so.1")


def test_a_named_provider_is_tried_and_chosen(sh, rdma_file):
    rdma = planes(sh("sluice probe --json -o FabricProvider=tcp;ofi_rxm").json())["rdma"]
    (chosen,) = [row for row in rdma["findings"] if row["verdict"] == "chosen"]
    assert rdma["usable"] and "tcp;ofi_rxm" in rdma["detail"]
    assert rdma["detail"] == chosen["subject"]
    assert list(chosen["options"]) == ["rdma.candidate"]


def test_each_unruly_candidate_is_one_row(sh, unruly):
    run = sh("sluice probe --json --time-limit 3 -o DataTransport=unruly -o unruly.Survey=offer")
    found = planes(run.json())
    rows = {row["subject"]: (row["verdict"], row["detail"]) for row in found["unruly"]["findings"]}
    crash = "open: crashed with signal 11 (Segmentation fault); it last printed: last \x1b[31mwords"
    assert rows["crash"] == ("rejected", crash)
    assert rows["hang"] == ("rejected", "open: hung, and was stopped after 3 s")
    assert rows["exit"] == ("rejected", "open: ended the process with status 0")
    assert rows["refuse"] == ("rejected", "open: no cable")
    assert rows["lie"] == ("rejected", "read: it reported success, and gave wrong bytes")
    assert rows["none"][0] == "works"
    assert found["sockets"]["usable"] and not found["sockets"]["allowed"]
    assert run.err == ""


def test_with_no_usable_plane_it_fails(sh, unruly):
    out = sh("sluice probe -o DataTransport=unruly -o unruly.Fault=refuse").ends(1).out
    assert "No plane in DataTransport works" in out


def test_an_interface_that_does_not_exist_fails_it(sh, rdma_file):
    rdma = planes(sh("sluice probe --json -o DataInterface=ib9").json(1))["rdma"]
    assert rdma["fatal"] and "ib9 does not exist" in rdma["detail"]


def test_a_plane_that_crashes_leaves_no_fallback(sh, unruly):
    out = sh("sluice probe -o DataTransport=unruly,sockets -o unruly.Fault=crash").ends(1).out
    assert "A stream would fail on unruly" in out
    assert r"last \x1b[31mwords" in out and "\x1b" not in out


def test_it_shows_limits_and_variables_but_no_secret(lab, sh):
    env = {"FI_PROVIDER": "tcp", "SLUICE_OPTIONS": "contact = hush NetworkInterface=lo"}
    run = sh(f"prlimit --memlock=65536 {lab.build}/bin/sluice probe --json", env)
    report = run.json()
    assert report["locked_memory_limit"] == 65536
    assert report["environment"] == env | {"SLUICE_OPTIONS": "contact= NetworkInterface=lo"}
    assert "hush" not in run.out


def test_ranks_that_agree_are_grouped(sh):
    odd_one = "sluice probe -o DataTransport=sockets"
    report = sh.mpiexec((1, f"{odd_one} --json"), (2, "sluice probe --json")).json()
    assert [group["ranks"] for group in report["groups"]] == [[1, 2], [0]]
    assert [planes(group)["shm"]["allowed"] for group in report["groups"]] == [True, False]
    out = sh.mpiexec((2, "sluice probe"), (1, odd_one)).ends().out
    assert out.index("1 host (ranks 0-1)") < out.index("Different on 1 host (rank 2)")


def verdicts(report):
    return {check["name"]: (check["verdict"], check["detail"]) for check in report["checks"]}


def test_a_sound_plugin_conforms(lab, sh):
    run = sh(f"sluice check-plugin --json {lab.build}/lib/sluice/libsluice_plane_shm.so")
    checks = verdicts(run.json())
    assert checks["whole_region"][0] == checks["mapping"][0] == "passed"
    assert {verdict for verdict, _ in checks.values()} <= {"passed", "not applicable"}


@pytest.mark.parametrize(
    ("fault", "mention"), [("crash", "signal 11"), ("exit", "status 0"), ("refuse", "no cable")]
)
def test_an_unruly_plugin_fails_its_checks(sh, unruly, fault, mention):
    checks = verdicts(sh(f"sluice check-plugin {unruly} --json -o unruly.Fault={fault}").json(1))
    assert checks["loads"][0] == "passed"
    for name in ("whole_region", "many_peers"):
        assert checks[name][0] == "failed" and mention in checks[name][1]


def test_a_hang_ends_the_suite(sh, unruly):
    out = sh(f"sluice check-plugin {unruly} --time-limit 2 -o unruly.Fault=hang").ends(1).out
    assert "hung, and was stopped after 2 s" in out
    assert "does not conform: 1 check passed, 1 failed" in out


def test_a_file_that_is_no_plugin_is_reported_once(lab, sh):
    (lab.folder / "notes.so").write_text("not a library")
    checks = verdicts(sh.mpiexec((2, "sluice check-plugin notes.so --json")).json(1))
    assert checks["loads"][0] == "failed" and "cannot be loaded" in checks["loads"][1]
    assert checks["whole_region"][0] == "not run"
