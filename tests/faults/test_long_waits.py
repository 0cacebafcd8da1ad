"""A wait of over 10 s logs what it is for. All kinds wait side by side here, to spend 10 s once."""


def test_each_long_wait_says_what_it_is_for(lab):
    expected = []

    for name in ("ocean", "air"):  # Two codes that both wait in open.
        code = lab.job("writer")
        code.start_open(name, RendezvousReaderCount=1)
        expected.append((code, [name, "reader", "RendezvousReaderCount"]))

    early = lab.job("reader")
    early.start_open("absent")
    expected.append((early, ["absent.sluice"]))

    blocked, slow = lab.writer("full"), lab.reader("full")
    blocked.start("write", steps=3)
    expected.append((blocked, ["full", "queue", slow.ranks[0].pid]))

    closing, holding = lab.writer("closing"), lab.reader("closing")
    closing.write()
    closing.start("close")
    expected.append((closing, ["closing", "last steps", holding.ranks[0].pid]))

    straggling, starved = lab.writer("idle", ranks=2), lab.reader("idle")
    straggling.begin_step()
    straggling[0].start("end_step")
    starved.start("begin_step")
    expected += [(straggling, ["idle", "ranks", "end_step"]), (starved, ["idle", "step"])]

    for job, mentions in expected:
        line = job.wait_for_log("waiting")
        assert all(str(mention) in line for mention in mentions), line
