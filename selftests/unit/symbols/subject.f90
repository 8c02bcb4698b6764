! SPDX-License-Identifier: GPL-2.0
module halo
  implicit none
  integer, pointer, volatile :: nowhere => null()
contains
  subroutine exchange()
    nowhere = 1 ! /* exchange */
  end subroutine
end module

subroutine advance()
  use halo
  call exchange()
end subroutine

program solver
  call advance()
end program
