"""scripts/check-includes, which holds the code to the folder table of docs/architecture.md."""

import subprocess

import pytest
from harness.shell import SOURCE


@pytest.fixture
def check(tmp_path):
    """Makes a tree from {file: what it includes}, and returns the checker's complaints."""

    def run(tree):
        for file, header in tree.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(f"#pragma once\n#include {header or '<vector>'}\n")
        command = [SOURCE / "scripts/check-includes", *tree]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert result.returncode == (1 if result.stderr else 0)
        return result.stderr

    return run


def test_permission_is_transitive(check):
    assert check({"stream/writer/a.cpp": '"base/b.hpp"', "base/b.hpp": None}) == ""


@pytest.mark.parametrize("spelling", ['"{}"', "<{}>", '"../../{}"'])
def test_a_forbidden_include_fails_however_it_is_spelt(check, spelling):
    header = "stream/writer/b.hpp"
    assert check({"stream/reader/a.cpp": spelling.format(header), header: None}) == (
        f"stream/reader/a.cpp:2: includes {header}, "
        "but stream/reader may not include stream/writer\n"
    )


def test_a_generated_header_belongs_to_its_folder(check):
    tree = {"base/a.cpp": '"control/protocol/wire_generated.h"', "control/protocol/b.hpp": None}
    assert "base may not include control/protocol" in check(tree)


@pytest.mark.parametrize("adapter", ["python/native/a.cpp", "integrations/adios2/src/a.cpp"])
def test_adapters_get_only_the_public_headers(check, adapter):
    headers = {"include/sluice/reader.hpp": None, "base/b.hpp": None}
    assert check({adapter: "<sluice/reader.hpp>", **headers}) == ""
    assert "may not include base" in check({adapter: '"base/b.hpp"', **headers})


def test_zeromq_stays_in_the_control_link(check):
    assert check({"control/link/zeromq.hpp": "<zmq.hpp>"}) == ""
    for header in ["<zmq.hpp>", '"control/link/zeromq.hpp"']:
        assert "only for control/link" in check({"control/server/a.cpp": header})


def test_the_plugin_host_stays_in_the_transport(check):
    host = "plugin_api/host/plane.hpp"
    assert check({"stream/transport/a.cpp": f'"{host}"', host: None}) == ""
    assert "which is only for" in check({"stream/reader/a.cpp": f'"{host}"'})


def test_a_cycle_fails_even_where_each_include_is_allowed(check):
    tree = {
        "tools/a/a.hpp": '"tools/b/b.hpp"',
        "tools/b/b.hpp": '"tools/c/c.hpp"',
        "tools/c/c.hpp": None,
    }
    assert check(tree) == ""
    complaints = check(tree | {"tools/c/c.cpp": '"tools/a/a.hpp"'})
    assert complaints.startswith("cycle between folders: ")
    assert "tools/c/c.cpp:2: includes tools/a/a.hpp" in complaints


def test_an_unknown_folder_fails(check):
    assert "stream/new: this folder is not in the table" in check({"stream/new/a.cpp": None})
