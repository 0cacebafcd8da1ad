"""sluice::Cohort over mpi4py. It makes the same calls as sluice/mpi.hpp."""

from collections.abc import Iterator

from mpi4py import MPI

from ._errors import ArgumentError, from_code

# MPI's counts have 32 bits.
_CHUNK = 1 << 30

# A call for each message that looked at all requests would be quadratic.
_TESTED_AT_ONCE = 16

# A collective cannot be cancelled, so what an unfinished one uses has to stay alive.
_unfinished: list[object] = []


def _chunks(data: memoryview) -> Iterator[memoryview]:
    return (data[done : done + _CHUNK] for done in range(0, len(data), _CHUNK))


def _require_mpi() -> None:
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise from_code(
            "cohort",
            "MPI is not running: open streams after MPI.Init, and close them before MPI.Finalize",
        )


class MpiCohort:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self._comm = MPI.COMM_NULL
        self._requests: list[MPI.Request] = []
        _require_mpi()
        if not isinstance(comm, MPI.Comm) or comm == MPI.COMM_NULL or comm.Is_inter():
            raise ArgumentError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()
        if self.size > 1:
            self._comm, request = comm.Idup()
            self._requests.append(request)

    def __del__(self) -> None:
        if self._requests:
            _unfinished.append((self._comm, self._requests))
        elif self._comm and not MPI.Is_finalized():
            self._comm.Free()

    def start_broadcast(self, data: memoryview) -> None:
        _require_mpi()
        self._requests += (self._comm.Ibcast([chunk, MPI.BYTE]) for chunk in _chunks(data))

    def start_gather(self, mine: memoryview, gathered: memoryview) -> None:
        _require_mpi()
        self._requests.append(self._comm.Igather([mine, MPI.BYTE], [gathered, MPI.BYTE]))

    def start_gather_uneven(self, mine: memoryview, parts: list[memoryview]) -> None:
        _require_mpi()
        self._requests += (self._comm.Isend([chunk, MPI.BYTE], 0, 0) for chunk in _chunks(mine))
        self._requests += (
            self._comm.Irecv([chunk, MPI.BYTE], source, 0)
            for source in range(1, len(parts))
            for chunk in _chunks(parts[source])
        )

    def start_bitwise_and(self, mine: memoryview, result: memoryview) -> None:
        _require_mpi()
        room = [result, MPI.UINT64_T] if self.rank == 0 else None
        self._requests.append(self._comm.Ireduce([mine, MPI.UINT64_T], room, MPI.BAND))

    def test(self) -> bool:
        while self._requests:
            _require_mpi()
            if not MPI.Request.Testall(self._requests[-_TESTED_AT_ONCE:]):
                return False
            del self._requests[-_TESTED_AT_ONCE:]
        return True
