"""The documentation's code blocks. tests/install builds the CMake ones of docs/install.md."""

import json
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest
from harness.samples import pages, samples
from harness.shell import SOURCE

SAMPLES = [sample for page in pages() for sample in samples(page)]
COMPILERS = {
    "cpp": ["mpicxx", "-std=c++20", "-DOMPI_SKIP_MPICXX"],
    "c": ["mpicc", "-std=c99"],
    "fortran": ["mpifort", "-std=f2018"],
}
PARSERS = {
    "json": json.loads,
    "xml": ElementTree.fromstring,
    "python": lambda code: compile(code, "sample", "exec"),
}
SHELLS = ("sh", "bash", "console")
SIDE = re.compile(r"sluice(?:::|\.|_)([Ww]riter|[Rr]eader)")
MARKERS = {"cpp": "int main(", "c": "int main(", "fortran": "program", "python": "import sluice"}


def cases(chosen):
    return pytest.mark.parametrize("sample", [s for s in SAMPLES if chosen(s)], ids=str)


def is_program(sample):
    marker = MARKERS.get(sample.language)
    return marker is not None and marker in sample.code and SIDE.search(sample.code)


def sides(sample):
    return {side.title() for side in SIDE.findall(sample.code)}


def compile_sample(shell, sample, *arguments):
    includes = [f"-I{SOURCE / folder}" for folder in ("include", "plugin_api/include")]
    source = shell.folder / f"line{sample.line}.{sample.language}"
    if sample.language == "fortran":
        source = source.with_suffix(".F90")
        modules = [shell.build / f"share/sluice/fortran/{m}.F90" for m in ("sluice", "sluice_mpi")]
        if not (shell.folder / "sluice.o").exists():
            shell.run("mpifort", "-c", *modules)
        arguments = ("sluice.o", "sluice_mpi.o", *arguments)
    source.write_text(f'#line {sample.line + 1} "{sample.page}"\n{sample.code}')
    shell.run(*COMPILERS[sample.language], "-Wall", "-Werror", *includes, source, *arguments)


def command_of(shell, sample):
    if sample.language == "python":
        if not (shell.build / "lib/python").exists():
            pytest.skip("this build has no Python package")
        return [sys.executable, "-c", sample.code]
    program, lib = shell.folder / f"line{sample.line}", shell.build / "lib"
    compile_sample(shell, sample, "-o", program, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lsluice")
    return [program]


def partners(sample):
    """The page's programs at the other end of the sample's stream, in its own language first."""
    programs = [s for s in SAMPLES if s.page == sample.page and is_program(s)]
    others = [s for s in programs if not sides(s) & sides(sample)]
    return sorted(others, key=lambda other: other.language != sample.language)


def test_every_block_is_in_a_language_that_is_checked_or_is_plain_text():
    known = {*COMPILERS, *PARSERS, *SHELLS, "cmake", "text", "mermaid", ""}
    assert [str(sample) for sample in SAMPLES if sample.language not in known] == []


@cases(lambda sample: is_program(sample) and "Reader" in sides(sample))
def test_a_reader_runs_against_the_pages_writer(shell, sample):
    shell.use_build()
    (shell.folder / "run").mkdir()
    commands = [command_of(shell, program) for program in [sample, *partners(sample)[:1]]]
    for program in [shell.mpiexec(1, *command) for command in commands]:
        program.finish()


@cases(lambda sample: is_program(sample) and sides(sample) == {"Writer"})
def test_a_writer_is_run_by_some_reader(sample):
    assert any(partners(reader)[0] == sample for reader in partners(sample))


@cases(lambda sample: sample.language in COMPILERS and not is_program(sample))
def test_a_fragment_compiles(shell, sample):
    compile_sample(shell, sample, "-fsyntax-only")


@cases(lambda sample: sample.language in PARSERS)
def test_it_parses(sample):
    PARSERS[sample.language](sample.code)


@cases(lambda sample: sample.language in SHELLS)
def test_commands_name_what_exists(shell, sample):
    """They install packages and submit jobs, so they are not run."""
    script = sample.code.replace("\\\n", " ")
    if sample.language == "console":
        script = "\n".join(re.findall(r"^\$ (.*)", script, re.M))
    shell.run("bash", "-n", "-c", script)

    folders = "scripts|examples|benchmarks|tests|integrations|docs|.ci"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]+", script):
        assert (SOURCE / path).exists(), path
    for path in re.findall(r"build/release/((?:bin|lib)/[\w/.-]+)", script):
        assert (shell.build / path).exists(), path
    for line in re.findall(r"(?:^|bin/|-n \d+ |srun )sluice\"? ([a-z][^\n|;&)#:]*)", script, re.M):
        words = shlex.split(line)
        subcommand = words[:2] if words[0] in ("conntest", "bench") else words[:1]
        usage = shell.run(shell.build / "bin/sluice", *subcommand, "--help")
        for word in [subcommand[-1], *(w.split("=")[0] for w in words if w.startswith("--"))]:
            assert word in usage, line
