"""Lets pip build Sluice. CMake does the work, and installs the library inside the package."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        if self.inplace:
            sys.exit("Sluice has no editable install: put build/release/lib/python on PYTHONPATH")
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_LIBDIR": "lib",
            # A wheel cannot hold the symbolic links of a versioned library.
            "CMAKE_PLATFORM_NO_VERSIONED_SONAME": "ON",
            "CMAKE_REQUIRE_FIND_PACKAGE_Python": "ON",
            "CMAKE_REQUIRE_FIND_PACKAGE_pybind11": "ON",
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
            "SLUICE_BUILD_EXAMPLES": "OFF",
            "SLUICE_BUILD_TESTS": "OFF",
            "SLUICE_PYTHON_PACKAGE_DIR": ".",
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        definitions += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
        package = Path(self.build_lib, "sluice").resolve()
        # A fresh cache each time, since pip's build environments are temporary.
        cmake("--fresh", "-S", SOURCE, "-B", self.build_temp, *definitions)
        cmake("--build", self.build_temp, "--parallel", jobs)
        cmake("--install", self.build_temp, "--strip", "--prefix", package)


def cmake(*arguments: object) -> None:
    subprocess.run(["cmake", *map(str, arguments)], check=True)


(version,) = re.findall(r"project\(sluice VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())
setup(
    version=version,
    packages=[],
    ext_modules=[Extension("sluice._native", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
)
