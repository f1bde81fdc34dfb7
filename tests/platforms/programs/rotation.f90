! SPDX-License-Identifier: LGPL-2.1-or-later
! Plane rotations as LAPACK writes them. For x86-64, gfortran packs each pair and
! swaps the lanes of one product, but leaves the last column to scalar code.
subroutine rotate(n, h, t, ld, angle)
  real :: h(ld, *), t(ld, *), c, s, u, v
  external angle
  call angle(c, s, u, v)
  do k = 1, n
    u = c*h(1,k) + s*h(2,k)
    h(2,k) = -s*h(1,k) + c*h(2,k)
    h(1,k) = u
    v = c*t(1,k) + s*t(2,k)
    t(2,k) = -s*t(1,k) + c*t(2,k)
    t(1,k) = v
  end do
  call angle(c, s, u, v)
end

subroutine fixed(c, s, u, v)
  c = 0.6; s = 0.8; u = 0; v = 0
end

program rotation
  real :: h(3,5), t(3,5)
  external fixed
  do i = 1, 30
    h(1,:) = 1.0 / i; h(2,:) = 3.0 / (i + 7); t = h
    call rotate(5, h, t, 3, fixed)
    print '(20z9)', h(1:2,:), t(1:2,:)
  end do
end
