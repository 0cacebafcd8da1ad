! Heat spreads from a hot patch in a plate whose edges are held at 0 degrees. Each rank has some
! columns, with a ring of ghost cells, and publishes them without the ring. follow.py reads them.
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use sluice_mpi
  implicit none

  integer, parameter :: nx = 96, ny = 64, steps = 10, sweeps = 50
  real(real64), parameter :: rate = 0.2_real64  ! diffusivity * dt / dx**2, stable up to 0.25
  type(sluice_writer) :: writer
  real(real64), allocatable :: u(:, :)
  integer :: rank, ranks, first, m, j, step, sweep

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks > ny) error stop "heat: there are more ranks than columns"
  call sluice_slab(ny, rank, ranks, first, m)
  allocate (u(0:nx + 1, 0:m + 1), source=0.0_real64)
  do j = 1, m
    if (first + j - 1 > 16 .and. first + j - 1 <= 40) u(11:30, j) = 100
  end do

  call writer%open("heat", sluice_mpi_cohort(MPI_COMM_WORLD))
  call writer%set_attribute("T/units", "degC")
  call writer%set_attribute("T/dimensions", "x y")
  do step = 1, steps
    do sweep = 1, sweeps
      call exchange_ghosts()
      u(1:nx, 1:m) = u(1:nx, 1:m) + rate * (u(0:nx - 1, 1:m) + u(2:nx + 1, 1:m) + &
                                            u(1:nx, 0:m - 1) + u(1:nx, 2:m + 1) - 4 * u(1:nx, 1:m))
    end do
    call writer%begin_step()
    call writer%put("T", u(1:nx, 1:m), shape=[nx, ny], start=[1, first])
    call writer%put("sweeps", step * sweeps)
    call writer%end_step()
  end do
  call writer%close()
  call MPI_Finalize()

contains

  subroutine exchange_ghosts()
    integer :: left, right
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(u(1:nx, 1), nx, MPI_DOUBLE_PRECISION, left, 0, u(1:nx, m + 1), nx, &
                      MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(u(1:nx, m), nx, MPI_DOUBLE_PRECISION, right, 0, u(1:nx, 0), nx, &
                      MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine
end program
