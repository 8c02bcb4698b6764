! SPDX-License-Identifier: GPL-2.0
! Writes through a null pointer. The run-time library catches the fault and raises it again.
module mesh
  implicit none
  integer, pointer :: cell => null()
contains
  subroutine relax()
    cell = 1
  end subroutine
end module

program solver
  use mesh
  implicit none
  call relax()
end program
