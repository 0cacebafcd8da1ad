! The module `sluice`, and a cohort over MPI. Compile it with the program's own compiler and MPI,
! after sluice.F90. For an MPI that has no mpi_f08, define SLUICE_NO_MPI_F08.
module sluice_mpi_calls
  use, intrinsic :: iso_c_binding
  use mpi
#ifndef SLUICE_NO_MPI_F08
  use mpi_f08, only: f08_comm => MPI_Comm
#endif
  use sluice, only: sluice_cohort
  implicit none
  private
  public :: sluice_mpi_cohort

  integer(c_int), parameter :: stopped = -1, null_comm = -2

  ! It owns nothing. Each stream that opens with it works on a duplicate of the communicator.
  interface sluice_mpi_cohort
    module procedure from_handle
#ifndef SLUICE_NO_MPI_F08
    module procedure from_f08
#endif
  end interface

contains

  type(sluice_cohort) function from_handle(comm) result(cohort)
    integer, intent(in) :: comm
    cohort%handle = comm
    cohort%create = c_funloc(create)
    cohort%destroy = c_funloc(destroy)
    cohort%broadcast = c_funloc(broadcast)
    cohort%gather = c_funloc(gather)
    cohort%bitwise_and = c_funloc(bitwise_and)
    cohort%send = c_funloc(send)
    cohort%receive = c_funloc(receive)
    cohort%test = c_funloc(test)
    cohort%explain = c_funloc(explain)
  end function

#ifndef SLUICE_NO_MPI_F08
  type(sluice_cohort) function from_f08(comm) result(cohort)
    type(f08_comm), intent(in) :: comm
    cohort = from_handle(comm%MPI_VAL)
  end function
#endif

  logical function is_running()
    logical :: initialized, finalized
    integer :: first, second
    call MPI_Initialized(initialized, first)
    call MPI_Finalized(finalized, second)
    is_running = first == MPI_SUCCESS .and. second == MPI_SUCCESS .and. initialized .and. &
                 .not. finalized
  end function

  integer function comm_of(self)
    type(c_ptr), intent(in) :: self
    integer, pointer :: own
    call c_f_pointer(self, own)
    comm_of = own
  end function

  integer(c_int) function started(failure, handle, request)
    integer, intent(in) :: failure, handle
    integer(c_int64_t), intent(inout) :: request
    started = int(failure, c_int)
    if (failure == MPI_SUCCESS) request = handle
  end function

  integer(c_int) function create(comm, self, rank, size, request) bind(C, name="")
    integer(c_int64_t), value :: comm
    type(c_ptr), intent(inout) :: self
    integer(c_int), intent(inout) :: rank, size
    integer(c_int64_t), intent(inout) :: request
    integer, pointer :: own
    integer :: own_rank, own_size, handle, failure
    create = stopped
    if (.not. is_running()) return
    create = null_comm
    if (comm == MPI_COMM_NULL) return
    call MPI_Comm_rank(int(comm), own_rank, failure)
    if (failure == MPI_SUCCESS) call MPI_Comm_size(int(comm), own_size, failure)
    create = int(failure, c_int)
    if (failure /= MPI_SUCCESS) return
    rank = int(own_rank, c_int)
    size = int(own_size, c_int)
    if (size == 1) return

    allocate (own)
    call MPI_Comm_idup(int(comm), own, handle, failure)
    create = started(failure, handle, request)
    if (failure == MPI_SUCCESS) then
      self = c_loc(own)
    else
      deallocate (own)
    end if
  end function

  ! A collective cannot be cancelled, so MPI keeps what an unfinished one uses.
  subroutine destroy(self, is_idle) bind(C, name="")
    type(c_ptr), value :: self
    logical(c_bool), value :: is_idle
    integer, pointer :: own
    integer :: unheard
    if (.not. (c_associated(self) .and. is_idle)) return
    call c_f_pointer(self, own)
    if (is_running()) call MPI_Comm_free(own, unheard)
    deallocate (own)
  end subroutine

  ! The buffers have an assumed size, so that the compiler passes them on without a copy.
  integer(c_int) function broadcast(self, data, bytes, request) bind(C, name="")
    type(c_ptr), value :: self
    integer(c_int8_t) :: data(*)
    integer(c_int), value :: bytes
    integer(c_int64_t), intent(inout) :: request
    integer :: handle, failure
    failure = stopped
    if (is_running()) call MPI_Ibcast(data, int(bytes), MPI_BYTE, 0, comm_of(self), handle, failure)
    broadcast = started(failure, handle, request)
  end function

  integer(c_int) function gather(self, mine, all, bytes, request) bind(C, name="")
    type(c_ptr), value :: self
    integer(c_int8_t) :: mine(*), all(*)
    integer(c_int), value :: bytes
    integer(c_int64_t), intent(inout) :: request
    integer :: handle, failure
    failure = stopped
    if (is_running()) call MPI_Igather(mine, int(bytes), MPI_BYTE, all, int(bytes), MPI_BYTE, 0, &
                                       comm_of(self), handle, failure)
    gather = started(failure, handle, request)
  end function

  integer(c_int) function bitwise_and(self, mine, result, bytes, request) bind(C, name="")
    type(c_ptr), value :: self
    integer(c_int8_t) :: mine(*), result(*)
    integer(c_int), value :: bytes
    integer(c_int64_t), intent(inout) :: request
    integer :: handle, failure
    failure = stopped
    if (is_running()) call MPI_Ireduce(mine, result, int(bytes), MPI_BYTE, MPI_BAND, 0, &
                                       comm_of(self), handle, failure)
    bitwise_and = started(failure, handle, request)
  end function

  integer(c_int) function send(self, data, bytes, request) bind(C, name="")
    type(c_ptr), value :: self
    integer(c_int8_t) :: data(*)
    integer(c_int), value :: bytes
    integer(c_int64_t), intent(inout) :: request
    integer :: handle, failure
    failure = stopped
    if (is_running()) call MPI_Isend(data, int(bytes), MPI_BYTE, 0, 0, comm_of(self), handle, &
                                     failure)
    send = started(failure, handle, request)
  end function

  integer(c_int) function receive(self, data, bytes, source, request) bind(C, name="")
    type(c_ptr), value :: self
    integer(c_int8_t) :: data(*)
    integer(c_int), value :: bytes, source
    integer(c_int64_t), intent(inout) :: request
    integer :: handle, failure
    failure = stopped
    if (is_running()) call MPI_Irecv(data, int(bytes), MPI_BYTE, int(source), 0, comm_of(self), &
                                     handle, failure)
    receive = started(failure, handle, request)
  end function

  integer(c_int) function test(request, done) bind(C, name="")
    integer(c_int64_t), intent(inout) :: request
    logical(c_bool), intent(inout) :: done
    integer :: handle, status(MPI_STATUS_SIZE), failure
    logical :: flag
    handle = int(request)
    flag = .false.
    failure = stopped
    if (is_running()) call MPI_Test(handle, flag, status, failure)
    done = flag
    test = started(failure, handle, request)
  end function

  subroutine explain(failure, text, size) bind(C, name="")
    integer(c_int), value :: failure, size
    character(kind=c_char), intent(out) :: text(size)
    character(max(MPI_MAX_ERROR_STRING, 100)) :: cause
    integer :: length, unknown
    if (failure == stopped) then
      cause = "MPI is not running: open streams after MPI_Init, and close them before MPI_Finalize"
    else if (failure == null_comm) then
      cause = "the communicator is MPI_COMM_NULL"
    else
      call MPI_Error_string(int(failure), cause, length, unknown)
      if (unknown /= MPI_SUCCESS) cause = "an MPI call failed"
    end if
    length = min(len_trim(cause), size - 1)
    text(:length + 1) = transfer(cause(:length) // c_null_char, text)
  end subroutine
end module

module sluice_mpi
  use sluice
  use sluice_mpi_calls
  implicit none
end module
