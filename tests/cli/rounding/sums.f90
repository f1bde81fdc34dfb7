! SPDX-License-Identifier: LGPL-2.1-or-later
! Four million tenths, in four sums. STOP lists any flag that is raised but "inexact".
program sums
  implicit none
  double precision :: partial(4) = 0
  integer :: i

  do i = 1, 1000000
    partial = partial + 0.1d0
  end do
  print '(D24.17)', sum(partial)
  stop
end program
