! SPDX-License-Identifier: LGPL-2.1-or-later
! Fortran links libm twice, and gives a module's procedures reserved names.
module sums
contains
  double precision function cancel(big, one)
    double precision, volatile :: big, one
    cancel = (big + one) - big
  end function
end module

program runtime
  use sums
  double precision, volatile :: big = 1d16, one = 1, x
  print *, cancel(big, one)
  do i = 1, 40
    x = i / 7d0
    print '(3z17)', exp(x), tanh(x), erfc_scaled(x)
  end do
end program
