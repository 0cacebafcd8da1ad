"""The command line, and sluice bench."""

import re

import pytest
from harness.lab import MPI_ENVIRONMENT


def test_version(sh):
    have = sh("sluice --version --json").json()
    assert re.fullmatch(r"\d+\.\d+\.\d+", have["library"])
    assert have["plugin_abi"] == 1
    start = f"sluice {have['library']} (plugin ABI 1, wire protocol {have['wire_protocol']},"
    assert sh("sluice --version").ends().out.startswith(start)


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("", "Usage"),
        ("prob", "prob"),
        ("\x1b[2J", r"\x1b[2J"),
        ("conntest", "subcommand"),
        ("conntest listen", "NAME"),
        ("conntest self --max-size 0", "--max-size"),
        ("conntest self --max-size 17GiB", "--max-size"),
        ("conntest self --max-size lots", "--max-size"),
        ("bench read huge s", "transpose"),
        ("watch s --interval 0", "--interval"),
        ("watch s --interval nan", "--interval"),
        ("watch s --count 0", "--count"),
        ("probe -o QueueLimit", "Key=Value"),
        ("probe -o QueueLimt=1", "QueueLimit"),
        ("-o QueueLimt=1 conntest -o Verbose=0 self -o Verbose=0", "QueueLimit"),
        ("ls s -o QueueFullPolicy=Discrad", "Discard"),
    ],
)
def test_bad_usage(sh, words, mention):
    run = sh(f"sluice {words}").ends(2)
    assert mention in run.err
    assert run.out == ""


def test_a_foreign_launcher_is_pointed_out(sh):
    words = "sluice ls heat -o OpenTimeoutSecs=0"
    assert "works alone" not in sh(words, {"PMI_RANK": "0", "PMI_SIZE": "1"}).ends(1).err
    foreign = {"PALS_RANKID": "0", "OMPI_MCA_ess_singleton_isolated": "1"}  # starts no daemon
    assert "works alone" in sh(words, MPI_ENVIRONMENT | foreign).ends(1).err
    assert "--mpi=pmix" in sh(words, {"SLURM_PROCID": "1"}).ends(1).err


def test_an_error_is_json_too(sh):
    assert sh("sluice probe --json -o Nonsense=1").json(2)["code"] == "invalid_option"


def test_output_that_cannot_be_written_is_a_failure(sh):
    with open("/dev/full", "w") as full:
        assert "No space left" in sh("sluice --version", stdout=full).ends(1).err


@pytest.mark.parametrize(
    ("workload", "step_bytes"),
    [
        ("medium", 1 << 20),
        ("tiny", 1 << 10),
        ("many", 1000 << 10),
        ("slice", 256 << 10),
        ("chatty", 80 << 10),
        ("smooth", 8 << 20),
        ("noise", 8 << 20),
    ],
)
def test_bench(sh, workload, step_bytes):
    writer = sh(f"sluice bench write {workload} heat")
    figures = sh(f"sluice bench read {workload} heat").json()
    rate = step_bytes / figures["us_per_step"] / 1000
    assert figures["gb_per_s"] == pytest.approx(rate, rel=0.02, abs=0.001)
    assert writer.ends().out == ""


@pytest.mark.parametrize(
    ("workload", "step_bytes"),
    [
        ("transpose", 64 << 20),
        ("inplace", 64 << 20),
        ("overlap", 8 << 20),
        ("particles", 12 * 500 * 100 * 8),
    ],
)
def test_bench_3_by_2(sh, workload, step_bytes):
    write, read = (f"sluice bench {side} {workload} heat" for side in ("write", "read"))
    figures = sh.mpiexec((3, write), (2, read)).json()
    assert figures["ranks"] == 2
    assert figures["gb_per_s"] * figures["us_per_step"] * 1000 == pytest.approx(
        step_bytes, rel=0.05
    )


@pytest.mark.parametrize(
    ("written", "read", "mention"),
    [
        ("inplace", "bulk", "wrong value in step 0"),
        ("bulk", "inplace", "wrong value in step 0"),
        ("smooth", "noise", "wrong value in step 0"),
        ("many", "tiny", "ended after 105 steps"),
    ],
)
def test_bench_checks_what_it_reads(sh, written, read, mention):
    sh(f"sluice bench write {written} heat")
    assert mention in sh(f"sluice bench read {read} heat").ends(1).err


def test_one_ranks_failure_ends_the_launch(sh):
    launch = sh.mpiexec(
        (1, "sluice bench write many heat"),
        (1, "sluice bench read tiny heat"),
        (1, "sluice bench read medium heat"),
    )
    assert "rank 1: sluice reader" in launch.ends(1).err
