"""Other ways to build Sluice, each from a fresh git repository of the working tree."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from harness.shell import SOURCE

# With the settings of the build under test, ccache has every object already.
INHERITED = (
    "CMAKE_BUILD_TYPE",
    "CMAKE_C_FLAGS",
    "CMAKE_CXX_FLAGS",
    "SLUICE_UNITY_BUILD",
    "SLUICE_WERROR",
    "pybind11_DIR",
)


@pytest.fixture
def repository(shell):
    copy = shell.folder / "sluice"
    shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns("build", ".*_cache", ".git"))
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    shell.run(*git, "init", "--initial-branch=main")
    shell.run(*git, "add", "--all")
    shell.run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Copy the working tree")
    return copy


@pytest.fixture
def cached(user, shell):
    if not shutil.which("ccache"):
        pytest.skip("without ccache, each of these is a whole build")
    launcher = f"{SOURCE}/tests/install/reuse-objects;{shell.build}"
    inherited = [f"-D{k}={v}" for k, v in user.settings.items() if k.startswith(INHERITED)]
    return ["-GNinja", f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}", *inherited]


def test_fetch_content(user, repository, cached):
    user.streams(user.build_cmake_app("FetchContent", *cached, url=repository.as_uri()))


def test_without_the_optional_dependencies(user, shell, repository, cached):
    modules = shell.folder / "pkgconfig"
    modules.mkdir()
    for folder in shell.run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for module in Path(folder).glob("*.pc"):
            if module.stem not in ("libfabric", "libibverbs"):
                shutil.copy(module, modules)
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "Python", "GTest")]
    configure = ["cmake", "-S", repository, "-B", "bare", *cached, *absent]
    summary = shell.run(*configure, PKG_CONFIG_LIBDIR=modules, PKG_CONFIG_PATH="")
    for part in ("rdma plane", "MPI in the command", "Python package", "tests"):
        assert f"  {part}: no (needs " in summary

    shell.run("cmake", "--build", "bare")
    command = user.install("bare") / "bin/sluice"
    user.passes_conntest(command)
    assert "libmpi" not in shell.run("ldd", command)
    planes = json.loads(shell.run(command, "probe", "--json"))["planes"]
    assert {plane["name"] for plane in planes if plane["usable"]} == {"shm", "sockets"}


@pytest.mark.parametrize("source", ["checkout", "git URL"])
def test_pip(user, shell, repository, cached, source):
    venv = shell.folder / "venv"
    shell.run(user.needs_python(), "-m", "venv", "--system-site-packages", "--without-pip", venv)
    pip = [venv / "bin/python", "-m", "pip", "--isolated", "--no-cache-dir"]
    package = repository if source == "checkout" else f"git+{repository.as_uri()}"
    offline = ["--no-build-isolation", "--no-index"]
    shell.run(*pip, "install", *offline, package, CMAKE_ARGS=shlex.join(cached))
    assert shell.run("git", "-C", repository, "status", "--porcelain") == ""

    shutil.rmtree(repository)
    user.streams_in_python(venv / "bin/python", venv)
    assert user.settings["CMAKE_PROJECT_VERSION"] in shell.run(venv / "bin/sluice", "--version")
    shell.run(*pip, "uninstall", "--yes", "sluice")
    assert not list(venv.rglob("*sluice*"))
