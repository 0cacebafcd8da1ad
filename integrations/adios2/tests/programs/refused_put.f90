! Passes four steps to itself over SST, each in two halves, and ignores the code of the second Put.
! In step 1 that half lies outside the shape, and in step 2 it has the wrong type.
program refused_put
  use adios2
  use iso_fortran_env, only: int32, int64, output_unit, real32
  implicit none

  integer(int64), parameter :: whole(1) = 8, half(1) = 4, origin(1) = 0
  type(adios2_adios) :: adios
  type(adios2_io) :: out, in
  type(adios2_engine) :: writer, reader
  type(adios2_variable) :: array
  integer :: step, status

  call adios2_init(adios, status); call check()
  call open_stream(writer, out, "out", adios2_mode_write)
  call open_stream(reader, in, "in", adios2_mode_read)
  call adios2_define_variable(array, out, "a", adios2_type_integer4, 1, whole, origin, half, &
                              adios2_variable_dims, status); call check()
  do step = 0, 3
    call adios2_begin_step(writer, status); call check()
    call put_halves()
    call adios2_end_step(writer, status)
    if (status == 0) then
      call print_step()
    else
      print '("step ", i0, ": discarded")', step
    end if
    flush (output_unit)
  end do
  call adios2_close(reader, status); call check()
  call adios2_close(writer, status); call check()
  call adios2_finalize(adios, status); call check()

contains

  subroutine open_stream(engine, io, name, mode)
    type(adios2_engine), intent(out) :: engine
    type(adios2_io), intent(out) :: io
    character(*), intent(in) :: name
    integer, intent(in) :: mode

    call adios2_declare_io(io, adios, name, status); call check()
    call adios2_set_engine(io, "SST", status); call check()
    call adios2_set_parameter(io, "RendezvousReaderCount", "0", status); call check()
    call adios2_open(engine, io, "halves", mode, status); call check()
  end subroutine

  subroutine put_halves()
    integer(int32) :: values(8), i
    real(real32) :: wrong(4)
    integer :: ignored

    values = [(100*step + i, i=0, 7)]
    wrong = 0
    call adios2_set_selection(array, 1, origin, half, status); call check()
    call adios2_put(writer, array, values(:4), adios2_mode_sync, status); call check()
    call adios2_set_selection(array, 1, half + merge(1, 0, step == 1), half, status); call check()
    if (step == 2) then
      call adios2_put(writer, array, wrong, adios2_mode_sync, ignored)
    else
      call adios2_put(writer, array, values(5:), adios2_mode_sync, ignored)
    end if
    ! A refused Get is no reason to discard a step.
    if (step == 3) call adios2_get(reader, array, wrong, adios2_mode_sync, ignored)
  end subroutine

  subroutine print_step()
    integer(int32) :: values(8)

    call adios2_begin_step(reader, status); call check()
    call adios2_get(reader, "a", values, adios2_mode_sync, status); call check()
    call adios2_end_step(reader, status); call check()
    print '("step ", i0, ":", 8(1x, i0))', step, values
  end subroutine

  subroutine check()
    if (status /= 0) error stop "an ADIOS2 call failed"
  end subroutine

end program
