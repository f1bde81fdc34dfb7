! SPDX-License-Identifier: LGPL-2.1-or-later
! Divide by zero under -ffpe-trap, and then after asking to halt.
program halting
  use ieee_exceptions
  implicit none
  real, volatile :: zero = 0, first, second
  logical :: halts

  first = 1 / zero
  call ieee_set_halting_mode(ieee_divide_by_zero, .true.)
  second = 2 / zero
  call ieee_get_halting_mode(ieee_divide_by_zero, halts)
  print '(f8.1, 1x, f8.1, 1x, l1)', first, second, halts
end program
