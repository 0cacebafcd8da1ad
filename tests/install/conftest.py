import json
import re

import pytest
from harness.samples import samples
from harness.shell import SOURCE, shell  # noqa: F401


class User:
    """Does what docs/install.md says, and checks that the result streams."""

    app_source = SOURCE / "tests/install/app.cpp"

    def __init__(self, shell):  # noqa: F811
        self.shell = shell
        cache = (shell.build / "CMakeCache.txt").read_text()
        self.settings = dict(re.findall(r"^(\w+):\w+=(.*)$", cache, re.M))

    def install(self, build):
        """Installs, and then moves the tree."""
        self.shell.run("cmake", "--install", build, "--prefix", self.shell.folder / "first")
        return (self.shell.folder / "first").rename(self.shell.folder / "moved here")

    def build_cmake_app(self, section, *arguments, url=""):
        (lists,) = (
            s.code
            for s in samples("docs/install.md")
            if s.section == section and s.language == "cmake"
        )
        project = self.shell.folder / "app"
        project.mkdir()
        (project / "app.cpp").write_text(self.app_source.read_text())
        (project / "CMakeLists.txt").write_text(lists.replace("file:///path/to/sluice", url))
        self.shell.run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *arguments)
        self.shell.run("cmake", "--build", project / "build", "--target", "app")
        return project / "build/app"

    def streams(self, app):
        writer = self.shell.start(app, "write", "s")
        assert self.shell.run(app, "read", "s") == "3 steps from 1\n"
        writer.finish()

    def passes_conntest(self, command, *options):
        report = json.loads(self.shell.run(command, "conntest", "self", "--json", *options))
        assert report["ok"]

    def streams_in_python(self, python, home, **env):
        """Everything of Sluice's that it loads must lie under `home`."""
        program = """if True:
            import sluice
            writer = sluice.Writer("s", RendezvousReaderCount=0, RequiredReaderCount=1)
            with writer, sluice.Reader("s") as reader:
                with writer.step() as step:
                    step["a"] = [1, 2, 3]
                assert next(reader)["a"][::-1].tolist() == [3, 2, 1]
            print(open("/proc/self/maps").read())
        """
        maps = self.shell.run(python, "-c", program, **env)
        loaded = set(re.findall(r" (/.*/(?:libsluice|_native)[^/\n]*)$", maps, re.M))
        assert len(loaded) >= 3, loaded
        assert all(path.startswith(f"{home.resolve()}/") for path in loaded), loaded

    def needs_python(self):
        if not (self.shell.build / "lib/python").exists():
            pytest.skip("this build has no Python package")
        return self.settings["Python_EXECUTABLE"]


@pytest.fixture
def user(shell):  # noqa: F811
    return User(shell)
