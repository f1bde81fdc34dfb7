! SPDX-License-Identifier: LGPL-2.1-or-later
! Calls parentheses.f, and has the same in free form.
subroutine more(a, b, c, r)
  double precision :: a(9), b, c, r(7)
  r(1) = r(1) + a(1) * & ! (x * y)
    & c
  r(2) = (a(2) * &
    ! x * y + z
    b) + &
    r(2)
end

program parentheses
  double precision :: a(9), r(7)
  complex(8) :: z(3)
  external sums
  do i = 1, 30
    a = [(1d0 / (i + k), k = 1, 9)]
    z = cmplx(a(1:3), a(4:6), 8)
    call sums(a, 1d0 * i / 7, -0.3d0, z, r)
    call more(a, 1d0 * i / 7, -0.3d0, r)
    print '(9z17)', r, z(1)
  end do
end
