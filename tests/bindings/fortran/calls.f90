! The module, with both ends of a stream in one process. The argument names a case.
program calls
  use, intrinsic :: iso_c_binding, only: c_bool, c_long_double
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use sluice
  implicit none

  type :: particle
    real(real64) :: x
    integer(int32) :: id, cell
  end type
  type(sluice_writer) :: writer
  type(sluice_reader) :: reader
  character(20) :: which
  character(400) :: errmsg
  integer :: stat, i

  call get_command_argument(1, which)
  call writer%open("s   ", options="RendezvousReaderCount=0 QueueFullPolicy=Discard")
  call reader%open("s")
  call writer%begin_step()
  select case (which)
  case ("types"); call types()
  case ("sections"); call sections()
  case ("aliases"); call aliases()
  case ("blocks"); call blocks()
  case ("values"); call values()
  case ("steps"); call steps()
  case ("mistakes"); call mistakes()
  case ("recording"); call recording()
  case default; call writer%put("u", [1, 2], [2], [0])
  end select
  call reader%close()
  call writer%close()
  print "(a)", trim(which)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine failed(code, text)
    integer, intent(in) :: code
    character(*), intent(in) :: text
    call check(stat == code .and. index(errmsg, text) > 0, text // ", but: " // trim(errmsg))
    errmsg = ""
  end subroutine

  subroutine hand_over()
    call writer%end_step()
    call check(reader%begin_step(), "no step")
  end subroutine

  subroutine types()
    integer(int8) :: a(2)
    integer(int16) :: b(2)
    integer(int32) :: c(2), unsigned(2)
    integer(int64) :: d(2)
    real(real32) :: e(2)
    real(real64) :: f(2)
    real(c_long_double) :: g(2)
    complex(real32) :: h(2)
    complex(real64) :: j(2)
    complex(c_long_double) :: k(2)
    logical(c_bool) :: l(2)
    character :: letters(3)
    type(particle) :: sent(4), got(3)
    type(sluice_variable) :: variable
    type(sluice_type) :: expected(14)
    character(:), allocatable :: names(:)
    sent = [(particle(0.5 * i, i, -i), i=1, 4)]
    call writer%put("a", [1_int8, -2_int8])
    call writer%put("b", [3_int16, -4_int16])
    call writer%put("c", [5_int32, -6_int32])
    call writer%put("d", [7_int64, -huge(d)])
    call writer%put("e", [0.5_real32, 1.5_real32])
    call writer%put("f", [0.1_real64, 0.2_real64])
    call writer%put("g", [0.1_c_long_double, 0.2_c_long_double])
    call writer%put("h", cmplx([1, 2], [3, 4], real32))
    call writer%put("j", cmplx([5, 6], [7, 8], real64))
    call writer%put("k", cmplx([9, 8], [7, 6], c_long_double))
    call writer%put("l", [.true._c_bool, .false._c_bool])
    call writer%put("letters", ["x", "y", "z"], as=sluice_char)
    call writer%put("particles", sent(::2), sluice_record(storage_size(sent)), [2], [1], tag="xic")
    call writer%put_local("unsigned", [1, -1], as=sluice_uint32)
    call hand_over()

    call reader%get("a", a); call reader%get("b", b); call reader%get("c", c)
    call reader%get("d", d); call reader%get("e", e); call reader%get("f", f)
    call reader%get("g", g); call reader%get("h", h); call reader%get("j", j)
    call reader%get("k", k); call reader%get("l", l)
    call check(all(a == [1, -2] .and. b == [3, -4] .and. c == [5, -6]), "small integers")
    call check(all(d == [7_int64, -huge(d)] .and. e == [0.5, 1.5]), "int64 and real32")
    call check(all(f == [0.1_real64, 0.2_real64]) .and. g(2) == 0.2_c_long_double, "wide reals")
    call check(h(2) == (2, 4) .and. j(2) == (6, 8) .and. k(2) == (8, 6), "complex")
    call check(logical(l(1) .and. .not. l(2)), "logical")
    got = particle(0, 0, 0)
    call reader%get("letters", letters, as=sluice_char)
    call reader%get("particles", got(3:1:-2), sluice_record(storage_size(got)), start=[1])
    call reader%get("unsigned", unsigned, as=sluice_uint32, block=1)
    call check(all(letters == ["x", "y", "z"]) .and. all(unsigned == [1, -1]), "as")
    call check(all(got%cell == [-3, 0, -1]) .and. got(1)%x == 1.5, "records")

    expected = [sluice_int8, sluice_int16, sluice_int32, sluice_int64, sluice_float32, &
                sluice_float64, sluice_long_double, sluice_complex64, sluice_complex128, &
                sluice_complex_long_double, sluice_uint8, sluice_char, sluice_record(128), &
                sluice_uint32]
    call reader%variable_names(names)
    call check(size(names) == size(expected), "names")
    do i = 1, size(names)
      variable = reader%variable(names(i))
      call check(variable%type == expected(i), "the type of " // names(i))
      call check((variable%tag == "xic") .eqv. (names(i) == "particles"), "the tag")
    end do
  end subroutine

  subroutine sections()
    integer :: u(0:5, -1:3), got(0:5, 0:4), row(4), coarse(2, 2), back(4, 3), one, j
    integer :: deep(2, 3, 2, 2, 2, 2, 3), deep_got(2, 2, 2, 2, 2, 2, 2), plane(4, 1, 3)
    integer, allocatable :: shifted(:, :)
    type(particle) :: cloud(3)
    type(sluice_variable) :: variable
    u = reshape([((10 * i + j, i=0, 5), j=0, 4)], shape(u))
    deep = reshape([(i, i=1, size(deep))], shape(deep))
    cloud = [(particle(0, 7 * i, 0), i=1, 3)]
    call writer%put("u", u(1:4, 0:1), shape=[4, 3], start=[1, 1])
    call writer%put("u", u(1:4, 2), [4_int64, 3_int64], [1_int64, 3_int64], [4_int64, 1_int64])
    call writer%put("u", u(1:0, :), [4, 3], [1, 1], count=[0, 0])
    call writer%put("back", u(4:1:-1, 2:0:-1))
    call writer%put("deep", deep(:, ::2, :, :, 2:1:-1, :, 2:))
    call writer%put("ids", cloud%id)
    call writer%put("transposed", transpose(u(1:3, -1:2)))
    call writer%put("sum", u(1:4, 0:2) + 1)
    call writer%put("plane", u(1:4, 0:2), [4, 2, 3], [1, 2, 1], count=[4, 1, 3])
    call hand_over()

    variable = reader%variable("u")
    call check(all(variable%shape == [4, 3]) .and. variable%blocks == 3, "the shape")
    got = -1
    call reader%get("u", got(1:4, 1:3))
    call check(all(got(1:4, 1:3) == u(1:4, 0:2)) .and. count(got == -1) == 18, "ghost cells")
    call reader%get("u", row(1:3), start=[2, 1], count=[1, 3])
    call reader%get("u", coarse, start=[2_int64, 1_int64], every=[2_int64, 2_int64])
    call reader%get("u", one, start=[3, 2])
    call check(all(row(1:3) == [21, 22, 23]) .and. one == 32, "a row, and an element")
    call check(all(coarse == u(2:4:2, 0:2:2)), "every")
    call reader%get("back", back(4:1:-1, :))
    call check(all(back == u(1:4, 2:0:-1)), "backwards")
    call reader%get("deep", deep_got)
    call check(all(deep_got == deep(:, ::2, :, :, 2:1:-1, :, 2:)), "rank 7")
    call reader%get("ids", cloud%cell)
    call check(all(cloud%cell == [7, 14, 21] .and. cloud%id == [7, 14, 21]), "components")
    allocate (shifted(-7:-4, 5:7))
    call reader%get("transposed", shifted)
    call check(all(shifted == transpose(u(1:3, -1:2))), "transposed, and other bounds")
    call reader%get("sum", shifted)
    call check(all(shifted == u(1:4, 0:2) + 1), "an expression")
    plane = -1
    call reader%get("plane", plane, start=[1, 1, 1], allow_gaps=.true.)
    call check(all(plane == -1), "gaps")
    call reader%get("plane", plane, start=[1, 2, 1])
    call check(all(plane(:, 1, :) == u(1:4, 0:2)), "a plane")
  end subroutine

  subroutine blocks()
    real, pointer :: staged(:, :), seen(:, :), line(:)
    real :: corner(1, 2)
    type(sluice_block) :: block
    type(sluice_variable) :: variable
    call writer%allocate("u", staged, count=[2, 3], shape=[3, 4], start=[2, 1])
    staged = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    call writer%reshape("u", [3, 5])
    call writer%put_local("local", [1.0, 2.0])
    call writer%allocate("local", line, [0])
    call hand_over()

    block = reader%block("u", 1)
    variable = reader%variable("u")
    call check(all(block%start == [2, 1] .and. block%count == [2, 3]), "the block")
    call check(all(variable%shape == [3, 5]), "reshape")
    call reader%view("u", seen, 1)
    call check(all(shape(seen) == [2, 3]) .and. all(seen(2, :) == [2, 4, 6]), "a view")
    call reader%get("u", corner, start=[2, 2], block=1)
    call check(all(corner(1, :) == [4, 6]), "part of a block")
    variable = reader%variable("local")
    call reader%view("local", line, 2)
    call check(variable%kind == sluice_local_array .and. size(line) == 0, "an empty block")
    call reader%view("u", line, 1, stat, errmsg)
    call failed(sluice_error_size_mismatch, "another rank than the block (2, 3)")
  end subroutine

  subroutine values()
    real(real64) :: first, last
    real, allocatable :: dx(:)
    real :: spacing(4) = [1, 2, 3, 4]
    integer :: order, flags(2)
    character(:), allocatable :: phase, units, axes(:)
    type(sluice_attribute) :: attribute
    call writer%put("time", 0.5_real64)
    call writer%put("time", 1.5_real64)
    call writer%put("phase", "cooling   ")
    call writer%set_attribute("order", 4)
    call writer%set_attribute("dx", spacing(::2))
    call writer%set_attribute("flags", [1, 2], as=sluice_uint32)
    call writer%set_attribute("units", "K")
    call writer%set_attribute("axes", ["x  ", "yyy"])
    call writer%set_attribute("gone", 1)
    call writer%remove_attribute("gone")
    call hand_over()

    call reader%get("time", last)
    call reader%get("time", first, block=1)
    call reader%get("phase", phase)
    call check(first == 0.5 .and. last == 1.5 .and. phase // "." == "cooling.", "values")
    call reader%get_attribute("order", order)
    call reader%get_attribute("dx", dx)
    call reader%get_attribute("flags", flags, as=sluice_uint32)
    call reader%get_attribute("units", units)
    call reader%get_attribute("axes", axes)
    call check(order == 4 .and. all(dx == [1, 3]) .and. all(flags == [1, 2]), "numbers")
    call check(units == "K" .and. all(axes == ["x  ", "yyy"]), "strings")
    attribute = reader%attribute("axes")
    call check(attribute%type == sluice_string .and. attribute%count == 2, "an inquiry")
    call check(reader%has_attribute("dx"), "has_attribute")
    call check(.not. reader%has_attribute("gone"), "a removal")
    call check(.not. reader%has_variable("dx"), "has_variable")
    call reader%get_attribute("axes", units, stat, errmsg)
    call failed(sluice_error_size_mismatch, "needs an array")
    call reader%get_attribute("dx", axes, stat, errmsg)
    call failed(sluice_error_type_mismatch, "float32")
    call reader%attribute_names(axes)
    call check(size(axes) == 5 .and. axes(5) == "units", "names")
  end subroutine

  subroutine steps()
    logical :: dropped(3)
    type(sluice_counts) :: counts
    call check(.not. reader%begin_step(timeout=0.0), "a timeout")
    call check(.not. reader%ended(), "a timeout is no end")
    call writer%close(stat, errmsg)
    call failed(sluice_error_invalid_state, "still open")
    call writer%cancel_step()
    do i = 1, 3
      call writer%begin_step()
      call writer%end_step(dropped(i))
    end do
    call writer%abandon()
    counts = writer%counts()
    call check(all(dropped .eqv. [.false., .false., .true.]) .and. counts%dropped == 1, "dropped")
    call check(writer%step() == 3, "the step")
    do while (reader%begin_step(stat=stat, errmsg=errmsg))
      call reader%end_step(stat, errmsg)
    end do
    call failed(sluice_error_peer_lost, "sluice reader 's'")
    call check(.not. reader%ended(), "a death is no end")
  end subroutine

  subroutine aliases()
    integer :: u(5, 4), v(5, 4), got(3, 2)
    integer, allocatable :: list(:)
    type(particle) :: sent(4), back(2)
    character :: letters(3), text(2)
    u = reshape([(i, i=1, 20)], shape(u))
    v = 0
    sent = [(particle(0.5 * i, i, -i), i=1, 4)]
    letters = ["a", "b", "c"]
    associate (inner => u(2:4, 2:3), row => u(2, :), odd => sent(3:1:-2), ends => letters(::2))
      call writer%put("typed", inner)
      call writer%put("inner", inner, as=sluice_uint32)
      call writer%put("odd", odd, as=sluice_record(storage_size(odd)))
      call writer%put("ends", ends, as=sluice_char)
      call writer%set_attribute("row", row)
      call writer%set_attribute("as", row, as=sluice_uint32, stat=stat, errmsg=errmsg)
      call failed(sluice_error_invalid_argument, "associate name")
    end associate
    call writer%put("column", u(2:4, 2:2), as=sluice_uint32)
    call hand_over()
    call reader%get("typed", got)
    associate (inner => v(2:4, 2:3))
      call reader%get("inner", inner, as=sluice_uint32)
    end associate
    call check(all(got == u(2:4, 2:3)) .and. all(v(2:4, 2:3) == got) .and. sum(v) == sum(got), &
               "the interior")
    call reader%get("column", v(1:3, 4:4), as=sluice_uint32)
    call check(all(v(1:3, 4) == u(2:4, 2)), "a thin section")
    call reader%get("odd", back, as=sluice_record(storage_size(back)))
    call check(all(transfer(back, [0]) == transfer(sent(3:1:-2), [0])), "records")
    call reader%get("ends", text, as=sluice_char)
    call check(all(text == ["a", "c"]), "characters")
    call reader%get_attribute("row", list)
    call check(all(list == u(2, :)), "a row as an attribute")
    call reader%end_step()
  end subroutine

  subroutine recording()
    type(sluice_reader) :: tape
    real(real64) :: time
    call writer%end_step()
    call check(size(reader%recorded_steps()) == 0, "a live stream's steps")
    call tape%open("tape")
    call check(all(tape%recorded_steps() == [5, 6, 7]), "the recorded steps")
    call check(tape%run() /= reader%run(), "the run")
    call tape%seek(4, stat)
    call check(stat == sluice_error_not_found, "a step that is not there")
    call tape%seek(7)
    call check(tape%begin_step(), "the step")
    call tape%get("time", time)
    call check(nint(2 * time) == 7, "its time")
    call tape%close()
    ! A reader that dies leaves its steps behind.
    call reader%close()
    call writer%close()
    call writer%open("s", options="RendezvousReaderCount=0 RequiredReaderCount=1 " // &
                     "OpenTimeoutSecs=1")
    call reader%open("s")
    call writer%begin_step()
    call writer%end_step()
    call reader%abandon()
    call writer%close(stat)
    call tape%open(writer%recording())
    call check(all(tape%recorded_steps() == [0]), "the step that was kept")
    call tape%close()
  end subroutine

  subroutine mistakes()
    integer :: u(2, 3), wrong(3, 2), eight(1, 1, 1, 1, 1, 1, 1, 2)
    real :: x
    type(sluice_reader) :: closed
    u = 0
    eight = 0
    call writer%put("u", u, [2, 3], [0, 0], stat=stat, errmsg=errmsg)
    call failed(sluice_error_invalid_argument, "writer 's': 'u': the start (0, 0) has an entry")
    call writer%put("u", u, [6], [1], stat=stat, errmsg=errmsg)
    call failed(sluice_error_invalid_argument, "(6) has another rank than the block (2, 3)")
    call writer%put("u", u, [3, 3], [1, 1], [3, 2], stat, errmsg)
    call failed(sluice_error_size_mismatch, "extents (3, 2), but the array has (2, 3)")
    call writer%put("u", u, [2, 3], [1, 2], stat=stat, errmsg=errmsg)
    call failed(sluice_error_out_of_bounds, "dimensions in reverse")
    call writer%put("u" // achar(27), eight, stat, errmsg)
    call failed(sluice_error_limit_exceeded, "'u?': an array of a rank above 7")
    call writer%end_step(stat=stat, errmsg=errmsg)
    call failed(sluice_error_invalid_argument, "the step is discarded: 'u': the start (0, 0)")

    call writer%begin_step(stat)
    call check(stat == sluice_success, "stat")
    call writer%put("u", u)
    call writer%put("eight", eight, as=sluice_int32)
    call hand_over()
    call reader%get("u", wrong, stat=stat, errmsg=errmsg)
    call failed(sluice_error_size_mismatch, "extents (2, 3), but the array has (3, 2)")
    call reader%get("u", x, start=[1, 1], stat=stat, errmsg=errmsg)
    call failed(sluice_error_type_mismatch, "int32")
    call reader%get("v", u, stat=stat, errmsg=errmsg)
    call failed(sluice_error_not_found, "'v'")
    call reader%get("u", u, block=0, stat=stat, errmsg=errmsg)
    call failed(sluice_error_not_found, "blocks count from 1")
    call reader%get("u", u, block=2, stat=stat, errmsg=errmsg)
    call failed(sluice_error_not_found, "counting from 0")
    call reader%open("s", stat=stat, errmsg=errmsg)
    call failed(sluice_error_invalid_state, "close this reader")
    call closed%get("u", u, stat=stat, errmsg=errmsg)
    call failed(sluice_error_invalid_state, "not open")
  end subroutine
end program
