"""A job warns once, from rank 0, however many of its ranks have the same to say."""

from harness.job import fails, stream


def test_what_every_rank_meets(lab):
    writer = lab.writer(ranks=4, DataTransport="shm,absent")
    stream(writer, lab.reader())
    [warning] = writer.warnings
    assert "rank 0" in warning and "absent" in warning


def test_what_only_other_ranks_meet(lab):
    writer = lab.job("writer", 4)
    planes = ["shm", "shm", "shm,absent", "shm,absent"]
    for opening in [writer[rank].start_open(DataTransport=planes[rank]) for rank in range(4)]:
        opening.result()
    stream(writer, lab.reader())
    [warning] = writer.warnings
    assert "rank 0: warning: on rank 2 and 1 more: DataTransport" in warning


def test_a_warning_arrives_beside_an_error(lab):
    writer = lab.job("writer", 2)
    own = {"DataTransport": "shm,absent", "NetworkInterface": "none"}
    for opening in [writer[0].start_open(), writer[1].start_open(**own)]:
        with fails("invalid_option", "on rank 1: NetworkInterface=none"):
            opening.result()
    assert "on rank 1: DataTransport" in writer.warnings[0]


def test_verbose_ranks_speak_for_themselves(lab):
    assert len(lab.writer(ranks=3, DataTransport="shm,absent", Verbose=1).warnings) == 3
