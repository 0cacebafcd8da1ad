"""Everything that a reader sees through Sluice is what it sees through ADIOS2's own engines."""

import functools
import os

import pytest

SEED = os.environ.get("SLUICE_TEST_SEED", "1")

REFERENCES = {
    "SST": [
        "types",
        "sync_and_deferred",
        "memory_selection_on_put",
        "memory_selection_on_get",
        "local_arrays",
        "joined_arrays",
        "values",
        "structs",
        "attributes",
        "changing_shapes",
        "growing_shapes",
        "growing_column_major",
        "absent_variables",
        "gaps",
        "statistics",
        "operators",
        "column_major_writer",
        "column_major_reader",
        "column_major_both",
        "random",
    ],
    # SST has no spans, loses complex attributes and lists of strings, and does not measure a
    # block that has a memory selection.
    "BP5": ["spans", "rarer_attributes", "statistics_of_ghost_cells"],
}
REFERENCE_OF = {feature: engine for engine, some in REFERENCES.items() for feature in some}


@pytest.fixture(scope="module")
def records(new_site):
    """Streams all of an engine's features in one run. Gives the folder with the records."""

    @functools.cache
    def run(engine, kind, writers, readers):
        with new_site(kind) as site:

            def start(side, ranks):
                command = (site.tests / "features", side, engine, SEED)
                env = site.preload if engine == "sluice" else {}
                return site.start(
                    *command, *REFERENCES.get(engine, REFERENCE_OF), ranks=ranks, env=env
                )

            writer = start("write", writers)
            if engine == "BP5":
                writer.output()
            start("read", readers).output()
            writer.output()
            return site.folder

    return run


@pytest.mark.parametrize("feature", REFERENCE_OF)
@pytest.mark.parametrize(
    ("kind", "writers", "readers"), [("serial", 1, 1), ("mpi", 1, 1), ("mpi", 3, 2), ("mpi", 2, 3)]
)
def test_reader_sees_the_same(records, feature, kind, writers, readers):
    expected, seen = (
        records(engine, kind, writers, readers) for engine in (REFERENCE_OF[feature], "sluice")
    )
    for rank in range(readers):
        record = (expected / f"{feature}.{rank}.txt").read_text()
        assert "data [" in record
        assert record.endswith("EndOfStream\n")
        assert (seen / f"{feature}.{rank}.txt").read_text() == record
