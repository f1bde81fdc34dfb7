; SPDX-License-Identifier: LGPL-2.1-or-later
; Prints (1e16 + 1) - 1e16 twice, which is 0 on SSE and 1 on an x87. One function
; has an unwind entry, and the other has none and a section of its own.
@big = global double 1.0e16
@format = constant [7 x i8] c"%g %g\0A\00"
declare i32 @printf(i8*, ...)

define double @untabled(double %x) noinline nounwind section ".text.apart" {
  %sum = fadd double %x, 1.0
  %rest = fsub double %sum, %x
  ret double %rest
}

define i32 @main() {
  %x = load volatile double, double* @big
  %sum = fadd double %x, 1.0
  %first = fsub double %sum, %x
  %second = call double @untabled(double %x)
  %text = getelementptr [7 x i8], [7 x i8]* @format, i32 0, i32 0
  call i32 (i8*, ...) @printf(i8* %text, double %first, double %second)
  ret i32 0
}
