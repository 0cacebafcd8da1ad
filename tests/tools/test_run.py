"""What `sluice run` refuses. integrations/adios2/tests has it with a real ADIOS2."""

import pytest


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("run", 2, "name the program after --"),
        ("run -o QueueLimt=1 -- true", 2, "did you mean QueueLimit"),
        ("-o Verbose=0 run -- no-such-program", 1, "no program 'no-such-program' on PATH"),
        ("run -- /etc", 1, "'/etc' is no executable file"),
        ("run python w.py", 2, "the program after --"),
        ("run -- /usr/bin/python3 w.py", 1, "Activate the environment"),
        ("run -- true", 1, "found no shared ADIOS2"),
        ("run -- ./mpiexec -n 2 true", 1, "mpiexec -n 4 sluice run -- PROGRAM"),
        ("build-engine --adios2 /etc", 1, "no libadios2_core.so at /etc"),
    ],
)
def test_mistakes(lab, sh, line, status, cause):
    (lab.folder / "mpiexec").symlink_to("/bin/true")
    assert cause in sh(f"sluice {line}").ends(status).err


def test_only_an_sst_contact_file_earns_the_hint(lab, sh):
    for text, is_sst in (("#ADIOS2-SST v0\n", True), ("sea surface temperatures\n", False)):
        (lab.folder / "heat.sst").write_text(text)
        error = sh("sluice ls heat -o OpenTimeoutSecs=0").ends(1).err
        assert ("heat.sst is the contact file of an ADIOS2 SST writer" in error) == is_sst
