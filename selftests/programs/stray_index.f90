! SPDX-License-Identifier: GPL-2.0
! Writes far outside an array.
program stray_index
  implicit none
  real, allocatable :: field(:)
  integer(8) :: cell

  allocate (field(10))
  cell = 2_8**58 + command_argument_count()
  field(cell) = 1
  print *, field(1)
end program stray_index
