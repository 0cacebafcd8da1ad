! Writes or reads the stream that ../ranks.c does, with a communicator from `mpi`.
program ranks
  use mpi
  use sluice_mpi
  implicit none

  integer, parameter :: nx = 5, ny = 19
  type(sluice_writer) :: writer
  type(sluice_reader) :: reader
  integer :: u(0:nx + 1, ny), rank, size, first, m, step, steps, stat
  character(200) :: side, errmsg

  call reader%open("s", sluice_mpi_cohort(MPI_COMM_WORLD), stat=stat, errmsg=errmsg)
  if (stat /= sluice_error_cohort .or. index(errmsg, "MPI is not running") == 0) error stop errmsg
  call MPI_Init(stat)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, stat)
  call MPI_Comm_size(MPI_COMM_WORLD, size, stat)
  call sluice_slab(ny, rank, size, first, m)
  call get_command_argument(1, side)
  if (side == "write") then
    call writer%open("s", sluice_mpi_cohort(MPI_COMM_WORLD))
    do step = 0, 2
      u(1:nx, 1:m) = expected()
      call writer%begin_step()
      call writer%put("u", u(1:nx, 1:m), [nx, ny], [1, first])
      if (rank == size - 1) call writer%put("step", step)
      call writer%end_step()
    end do
    call writer%close()
  else
    call reader%open("s", sluice_mpi_cohort(MPI_COMM_WORLD))
    steps = 0
    do while (reader%begin_step())
      call reader%get("step", step)
      call reader%get("u", u(1:nx, 1:m), start=[1, first])
      if (any(u(1:nx, 1:m) /= expected())) error stop "wrong data"
      call reader%end_step()
      steps = steps + 1
    end do
    call reader%close()
    if (rank == 0 .and. reader%ended()) &
      print "(i0, a, i0)", steps, " steps from ", reader%writer_ranks()
  end if
  call MPI_Finalize(stat)

contains

  function expected()
    integer :: expected(nx, m), i, j
    expected = reshape([((10000 * step + 100 * (first + j - 2) + i - 1, i=1, nx), j=1, m)], [nx, m])
  end function
end program
