import re

import pytest
from harness.shell import SOURCE


@pytest.mark.parametrize("case", ["types", "arrays", "values", "steps", "mistakes"])
def test_calls(shell, case):
    assert shell.run(shell.build / "tests/bin/sluice_c_calls", case) == f"{case}\n"


def test_ranks(shell):
    program = shell.build / "tests/bin/sluice_c_ranks"
    if not program.exists():
        pytest.skip("this build has no MPI")
    writer = shell.mpiexec(3, program, "write")
    assert shell.mpiexec(2, program, "read").finish() == "3 steps from 3\n"
    writer.finish()


def test_every_error_code_has_its_constant():
    cpp, c = ((SOURCE / "include/sluice" / name).read_text() for name in ("error.hpp", "sluice.h"))
    codes = dict(re.findall(r"^  (\w+) = (\d+),", cpp, re.M)) | {"internal": "255"}
    assert dict(re.findall(r"sluice_error_(\w+) = (\d+)", c.lower())) == codes
