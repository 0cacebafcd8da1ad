! Writes three steps to the stream "fortran", with the engine that adios2.xml gives the IO "out".
! field(i, j) is 100*step + 10*i + j. It is put from inside a layer of ghost cells.
program fortran_writer
  use adios2
  use iso_fortran_env, only: int32, int64, real64
  implicit none

  integer(int64), parameter :: extent(2) = [3, 2], origin(2) = 0, ghosts(2) = 1
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_engine) :: engine
  type(adios2_variable) :: field_variable, step_variable, label_variable
  type(adios2_attribute) :: units
  real(real64) :: field(0:extent(1) + 1, 0:extent(2) + 1) = -1
  integer(int32) :: step
  integer :: i, j, status

  ! The serial adios2_init hands the name to C as it is.
  call adios2_init(adios, "adios2.xml"//char(0), status); call check()
  call adios2_declare_io(io, adios, "out", status); call check()
  call adios2_define_variable(field_variable, io, "field", adios2_type_dp, 2, extent, origin, &
                              extent, adios2_constant_dims, status); call check()
  call adios2_set_memory_selection(field_variable, 2, ghosts, extent + 2, status); call check()
  call adios2_define_variable(step_variable, io, "step", adios2_type_integer4, status); call check()
  call adios2_define_variable(label_variable, io, "label", adios2_type_string, status); call check()
  call adios2_define_attribute(units, io, "units", "K", status); call check()

  call adios2_open(engine, io, "fortran", adios2_mode_write, status); call check()
  do step = 0, 2
    do concurrent(i=1:int(extent(1)), j=1:int(extent(2)))
      field(i, j) = 100*step + 10*i + j
    end do
    call adios2_begin_step(engine, status); call check()
    call adios2_put(engine, field_variable, field, status); call check()
    call adios2_put(engine, step_variable, step, status); call check()
    call adios2_put(engine, label_variable, "from Fortran", status); call check()
    call adios2_end_step(engine, status); call check()
  end do
  call adios2_close(engine, status); call check()
  call adios2_finalize(adios, status); call check()

contains

  subroutine check()
    if (status /= 0) error stop "an ADIOS2 call failed"
  end subroutine

end program
