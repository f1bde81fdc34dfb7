! SPDX-License-Identifier: LGPL-2.1-or-later
! A polynomial near a root, whose value differs by platform.
program horner
  implicit none
  double precision, volatile :: x = 1.001d0
  print '(a, es25.17)', 'result', evaluate([1d0, -5d0, 1d1, -1d1, 5d0, -1d0], x)
contains
  double precision function evaluate(c, at) result(total)
    double precision, intent(in) :: c(:), at
    integer :: i
    total = 0
    do i = 1, size(c)
      total = total * at + c(i) ! TERM
    end do
  end function
end program
