C     SPDX-License-Identifier: LGPL-2.1-or-later
C     Parentheses round a product. Each statement has its own operands.
      SUBROUTINE SUMS(A, B, C, Z, R)
      DOUBLE PRECISION A(9), B, C, R(7), T
      COMPLEX*16 Z(3)
      R(1) = A(1)*B + C
      R(2) = (A(2)*B) + C
      R(3) = C + ( A(3) *
C     A comment: X*Y + Z
     $       B )
      R(4) = (A(4)*B + C)
      T = (A(5)*B)
      R(5) = T + C
      R(6) = (A(6)*B) - (A(7)*C)
      R(7) = ABS(A(8)*C) + (A(9)/3)*B
      Z(1) = (Z(2)*Z(3)) + Z(1)
      END
