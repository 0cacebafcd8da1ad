"""Configuring beside a conda environment, for which a folder stands in. packaging/conda/test builds
in real ones."""

import pytest
from harness.shell import SOURCE


@pytest.fixture
def environment(shell):
    """Has fmt and no spdlog, as PyTorch's has."""
    prefix = shell.folder / "env"
    for folder in ("bin", "conda-meta", "lib/cmake/fmt"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib/cmake/fmt/fmt-config.cmake").write_text(
        "if(NOT TARGET fmt::fmt)\nadd_library(fmt::fmt INTERFACE IMPORTED)\nendif()"
    )
    shell.env["PATH"] = f"{prefix}/bin:{shell.env['PATH']}"
    return prefix


def configure(shell, *arguments):
    off = [f"-DSLUICE_BUILD_{part}=OFF" for part in ("TESTS", "EXAMPLES", "PYTHON")]
    off.append("-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
    return shell.start("cmake", "-G", "Ninja", "-S", SOURCE, "-B", "build", *off, *arguments)


def test_an_environment_that_is_only_active_lends_no_part(shell, environment):
    assert f"no library from the conda environment {environment}" in configure(shell).finish()
    assert f"fmt_DIR:PATH={environment}" not in (shell.folder / "build/CMakeCache.txt").read_text()


def test_one_that_is_named_and_would_mix_gives_the_packages_to_install(shell, environment):
    cmake = configure(shell, f"-DCMAKE_PREFIX_PATH={environment}")
    cmake.finish(1)
    assert "conda install -c conda-forge zeromq" in cmake.errors
