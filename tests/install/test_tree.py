"""The tree that `cmake --install` gives, after it has been moved."""

import re
import shlex
import shutil

import pytest


@pytest.fixture
def prefix(user, shell):
    return user.install(shell.build)


@pytest.fixture
def lib(user, prefix):
    return prefix / user.settings["CMAKE_INSTALL_LIBDIR"]


@pytest.fixture
def flags(shell, lib):
    found = shell.run(
        "pkg-config", "--cflags", "--libs", "sluice", PKG_CONFIG_PATH=lib / "pkgconfig"
    )
    return ["-std=c++20", *shlex.split(found)]


def test_the_command_runs(user, shell, prefix):
    user.passes_conntest(prefix / "bin/sluice")
    assert user.settings["CMAKE_PROJECT_VERSION"] in shell.run(prefix / "bin/sluice", "--version")


def test_python_streams(user, prefix):
    user.streams_in_python(user.needs_python(), prefix, PYTHONPATH=prefix / "lib/python")
    assert (prefix / "lib/python/sluice/py.typed").exists()


def test_find_package(user, prefix):
    user.streams(user.build_cmake_app("find_package", f"-DCMAKE_PREFIX_PATH={prefix}"))


def test_pkg_config(user, shell, flags):
    shell.run("c++", user.app_source, "-o", "app", *flags)
    user.streams("./app")


def test_one_library_serves_open_mpi_and_mpich(user, shell, flags):
    for mpi, library in (("openmpi", "libmpi.so"), ("mpich", "libmpich.so")):
        if not shutil.which(f"mpicxx.{mpi}"):
            pytest.skip(f"{mpi} is not installed")
        shell.run(f"mpicxx.{mpi}", "-DAPP_USES_MPI", user.app_source, "-o", mpi, *flags)
        assert set(re.findall(r"libmpi(?:ch)?\.so", shell.run("ldd", mpi))) == {library}
    writer = shell.mpiexec(3, "./openmpi", "write", "s")
    launch = ["mpiexec.mpich", "-launcher", "fork", "-localhost", "127.0.0.1", "-n", 2]
    local = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    assert shell.run(*launch, "./mpich", "read", "s", **local) == "3 steps from 3\n"
    writer.finish()


def test_nothing_points_back_at_the_build_or_the_first_prefix(user, shell, prefix):
    old = (str(shell.build), user.settings["sluice_SOURCE_DIR"], str(shell.folder / "first"))
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert all(path.resolve().is_relative_to(prefix.resolve()) for path in files)
    for path in files:
        is_elf = path.read_bytes().startswith(b"\x7fELF")
        text = shell.run("readelf", "--dynamic", path) if is_elf else path.read_text()
        assert not any(f"{folder}/" in text for folder in old), path


def exports(shell, library):
    table = shell.run("nm", "--dynamic", "--defined-only", "--demangle", library)
    return re.findall(r"^\w+ [^A] (.*)", table, re.M)  # "A" marks the name of a symbol version


def test_the_library_exports_only_the_public_api(shell, prefix, lib):
    headers = "".join(path.read_text() for path in prefix.glob("include/sluice/*.hpp"))
    public = set(re.findall(r"class SLUICE_API (\w+)", headers))
    public |= set(re.findall(r"^SLUICE_API [^(;]*?(\w+)\(", headers, re.M))
    c_header = (prefix / "include/sluice/sluice.h").read_text()
    public |= set(re.findall(r"^SLUICE_C_API [^(;]*?(\w+)\(", c_header, re.M))
    exported = set()
    for symbol in exports(shell, lib / "libsluice.so"):
        name = re.match(r"(?:[a-z ]+ for )?sluice::(?:detail::)?(\w+)(?!\w|::Impl)", symbol)
        exported.add(name[1] if name else symbol.partition("@")[0])
    # An interface has no code of its own to export.
    assert exported | {"Cohort"} == public


def test_the_library_has_a_soname_and_needs_neither_mpi_nor_libfabric(shell, lib):
    dynamic = shell.run("readelf", "--dynamic", lib / "libsluice.so")
    (soname,) = re.findall(r"soname: \[(libsluice\.so\.[\d.]+)\]", dynamic)
    assert (lib / soname).exists()
    assert not re.search("libmpi|libfabric", shell.run("ldd", lib / soname))


def test_each_plane_exports_one_symbol(shell, lib):
    planes = list(lib.glob("sluice/*.so"))
    assert len(planes) >= 2
    assert [exports(shell, plane) for plane in planes] == [["sluice_plugin_v1"]] * len(planes)


def test_the_headers_include_no_dependency(prefix):
    foreign = {
        (header.name, included)
        for header in prefix.glob("include/sluice/*")
        for included in re.findall(r'#include [<"](.*)[>"]', header.read_text())
        if not re.fullmatch(r"\w+|(std\w+|string)\.h", included)
        and not (prefix / "include" / included).exists()
    }
    assert foreign == {("mpi.hpp", "mpi.h"), ("sluice_mpi.h", "mpi.h")}
