"""With mpi4py, and without it."""


def test_three_ranks_stream_to_two(python):
    field = "field = np.arange(600.0).reshape(20, 30)"
    writer = python(
        f"""
        {field}
        mine = sluice.slab(field.shape, comm.rank, comm.size)
        with sluice.Writer("s", comm=comm, QueueLimit=4) as writer:
            for number in range(5):
                local = np.pad(field[mine] + number, 1)
                with writer.step() as step:
                    step.put("T", local[1:-1, 1:-1], shape=field.shape, start=(mine[0].start, 0))
                    step.put_local("ids", np.full(comm.rank, comm.rank))
                    step["name"] = "x" * 100_000 * comm.rank
        """,
        ranks=3,
    )
    reader = python(
        f"""
        {field}
        sums = []
        with sluice.Reader("s", comm=comm) as reader:
            assert reader.writer_ranks == 3
            for step in reader:
                mine = reader.slab(step["T"].shape, axis=1)
                assert (step["T"][mine] == field[mine] + step.number).all()
                assert [block[:].tolist() for block in step["ids"].blocks] == [[], [1], [2, 2]]
                assert step.value("name", 2) == "x" * 200_000
                sums.append(comm.allreduce(step["T"][mine].sum()))
        if comm.rank == 0:
            print(sums)
        """,
        ranks=2,
    )
    assert reader.finish() == f"{[179700.0 + 600 * number for number in range(5)]}\n"
    writer.finish()


def test_a_job_that_is_large_enough_to_reduce(python):
    writer = python("""
        with sluice.Writer("s") as writer:
            for number in range(4):
                with writer.step() as step:
                    step["n"] = number
    """)
    reader = python(
        """
        with sluice.Reader("s", comm=comm) as reader:
            assert [step.value("n") for step in reader] == [0, 1, 2, 3]
        """,
        ranks=17,
    )
    reader.finish()
    writer.finish()


def test_an_exception_on_one_rank_publishes_no_part_of_a_step(python):
    writer = python(
        """
        try:
            with sluice.Writer("s", comm=comm) as writer:
                with writer.step() as step:
                    step.put("T", [1], shape=2, start=comm.rank)
                    1 / (1 - comm.rank)
        except ZeroDivisionError:
            comm.Abort(3)
        """,
        ranks=2,
    )
    reader = python("""
        try:
            print(next(sluice.Reader("s")))
        except sluice.PeerLostError:
            print("lost")
    """)
    assert reader.finish() == "lost\n"
    writer.finish(3)


def test_a_put_without_memory_on_one_rank_is_an_error_on_all_and_the_stream_goes_on(python):
    job = python(
        """
        with sluice.Writer("s", comm=comm, RendezvousReaderCount=0) as writer:
            code = None
            try:
                with writer.step() as step:
                    step.put_local("T", np.broadcast_to(0.0, 1 << 40 * comm.rank))
            except sluice.Error as error:
                code = error.code
            assert code == "resource_exhausted", code
            with writer.step() as step:
                assert step.number == 0
        """,
        ranks=2,
    )
    job.finish()


def test_ctrl_c_ends_a_wait_for_another_rank(python):
    job = python(
        """
        import signal
        with sluice.Writer("s", comm=comm, RendezvousReaderCount=0) as writer:
            if comm.rank == 0:
                signal.signal(signal.SIGALRM, signal.default_int_handler)
                try:
                    with writer.step():
                        signal.setitimer(signal.ITIMER_REAL, 0.3)
                except KeyboardInterrupt:
                    comm.Abort(3)
            comm.recv()
        """,
        ranks=2,
    )
    job.finish(3)


def test_bad_communicators_are_refused_and_streams_may_outlive_mpi(python):
    job = python(
        """
        from mpi4py import MPI
        def code(call):
            try:
                call()
            except sluice.Error as error:
                return error.code
        for bad in (MPI.COMM_NULL, "world"):
            assert code(lambda: sluice.Writer("s", comm=bad)) == "invalid_argument"
        writer = sluice.Writer("s", comm=comm, RendezvousReaderCount=0)
        MPI.Finalize()
        assert code(writer.close) == code(lambda: sluice.Reader("s", comm=comm)) == "cohort"
        """,
        ranks=2,
    )
    job.finish()


def test_mpi4py_is_never_imported_without_a_communicator(python):
    program = python("""
        import sys
        writer = sluice.Writer("s", RendezvousReaderCount=0, RequiredReaderCount=1)
        with writer, sluice.Reader("s") as reader:
            with writer.step() as step:
                step["n"] = 5
            print(next(reader)["n"], "mpi4py" in sys.modules)
        with open("/proc/self/maps") as maps:
            print("libmpi" in maps.read())
    """)
    assert program.finish().split() == ["5", "False", "False"]
