"""A wait of over 10 s logs what it is for. All kinds wait side by side here, to spend 10 s once."""


def test_each_long_wait_says_what_it_is_for_and_only_what_is_amiss_warns(lab):
    expected = []

    computing, patient = lab.writer("healthy", ranks=2), lab.reader("healthy", ranks=3)
    patient.start("begin_step")
    held_up, analysing = lab.writer("slow", ranks=3), lab.reader("slow")
    held_up.start("write", steps=3)

    for name in ("ocean", "air"):  # Two codes that both wait in open.
        code = lab.job("writer", 2)
        code.start_open(name, RendezvousReaderCount=1)
        expected.append((code, [name, "reader", "RendezvousReaderCount"]))

    early = lab.job("reader", 3)
    early.start_open("absent")
    expected.append((early, ["absent.sluice"]))

    deserted = lab.writer("deserted", ranks=2, RequiredReaderCount=1)
    deserted.start("write", steps=3)
    expected.append((deserted, ["deserted", "RequiredReaderCount"]))

    incomplete = lab.job("writer", 3)
    incomplete[0].start_open("incomplete")
    incomplete[2].start_open("incomplete")
    expected.append((incomplete, ["incomplete", "ranks", "constructor"]))

    for absent in (0, 6):  # One voice, though rank 0 itself may be the one that never comes.
        name = f"without{absent}"
        forgetful = lab.writer(name, ranks=7, OpenTimeoutSecs=10, PeerTimeoutSecs=5)
        forgetful.begin_step()
        for rank in set(range(7)) - {absent}:
            forgetful[rank].start("end_step")
        expected.append((forgetful, [name, f"for rank {absent} to reach end_step"]))
    amiss = [job for job, _ in expected]

    blocked, slow = lab.writer("full", Verbose=1), lab.reader("full")
    blocked.start("write", steps=3)
    expected.append((blocked, ["full", "queue", slow.ranks[0].pid]))

    closing, holding = lab.writer("closing", Verbose=1), lab.reader("closing")
    closing.write()
    closing.start("close")
    expected.append((closing, ["closing", "last steps", holding.ranks[0].pid]))

    straggling, starved = lab.writer("idle", ranks=2, Verbose=1), lab.reader("idle", Verbose=1)
    straggling.begin_step()
    straggling[0].start("end_step")
    starved.start("begin_step")
    expected += [(straggling, ["idle", "ranks", "end_step"]), (starved, ["idle", "step"])]

    for job, mentions in expected:
        line = job.wait_for_log("waiting for")
        assert all(str(mention) in line for mention in mentions), line
    for job, _ in expected:
        assert len(job.warnings) == (job in amiss), job.log
    assert computing.log == patient.log == held_up.log == analysing.log == ""
