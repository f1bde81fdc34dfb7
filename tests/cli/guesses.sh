# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: LGPL-2.1-or-later
# compare and bisect say where a finding may mislead, and how to settle it.

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"
# shellcheck source=tests/cli/says
. "$TESTS/cli/says"

# build_sum ARGUMENTS OPTION...: a tenth of ten less one is zero, unless it is fused.
build_sum() {
	need_fma
	cat >sum.c <<-EOF
		#include <stdio.h>
		volatile double tenth = 0.1, ten = 10, less = -1, one = 1;
		__attribute__((noipa)) double f(double a, double b, double c, double d) {
			return a * b + c * d;
		}
		int main(void) { printf("%g\n", f($1)); }
	EOF
	shift
	gcc -O2 "$@" sum.c -o sum
}

test_a_difference_that_rests_on_a_tie() {
	build_sum 'tenth, ten, less, one'
	for command in 'compare 1' 'bisect 0'; do
		assert_says "${command#* }" 'It holds with --fma-tie=first, but not with --fma-tie=second. To settle it, rebuild with -g -mfma' \
			"${command% *}" --like=arm64 ./sum
		assert_contains words 'flags allow fusing, as they are not recorded'
	done
	build_sum 'tenth, ten, less, one' -g
	assert_says 1 Differs compare --like=arm64 ./sum
	! grep guess out || fail 'the binary tells all'
}

test_no_difference_that_rests_on_a_tie() {
	build_sum 'less, one, tenth, ten'
	assert_says 0 'changes nothing rests on a guess' compare --like=arm64 ./sum
	assert_says 1 'but not with --fma-tie=second' bisect --like=arm64 ./sum
	echo 5.55112e-17 >report
	assert_says 0 'The match needs --fma-tie=second' compare --like=arm64 -e report ./sum
	assert_says 1 'but not with --fma-tie=second' bisect --like=arm64 -e report ./sum
}

test_rules_of_excess_precision_that_are_not_recorded() {
	need_arch x86_64
	cat >prog.c <<-'EOF'
		volatile double tenth = 0.1, ten = 10;
		int main(void) { double product = tenth * ten; return product - 1 != 0; }
	EOF
	gcc -O2 prog.c -o prog
	assert_says 1 '--float-store. To settle it, rebuild with -g and' \
		compare --like=i386 ./prog
}

test_more_values_than_the_x87_has_registers() {
	need_arch x86_64
	cat >prog.c <<-'EOF'
		#define EACH(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11)
		#define MAKE(n) double t##n = tenth * ten;
		#define ADD(n) sum = sum * ten + (t##n - one);
		volatile double tenth = 0.1, ten = 10, one = 1;
		int main(void) { double sum = 0; EACH(MAKE) EACH(ADD) return sum != 0; }
	EOF
	gcc -O2 -g -fno-tree-ter prog.c -o prog
	assert_says 1 'which values the compiler spills' compare --like=i386 ./prog
	sed -i 's/ f(4).*//' prog.c
	gcc -O2 -g -fno-tree-ter prog.c -o prog
	assert_says 1 Differs compare --like=i386 ./prog
	! grep guess out || fail 'three values fit'
}

test_a_fix_under_a_condition_cannot_show() {
	need_fma
	cat >prog.c <<-'EOF'
		volatile double tenth = 0.1, ten = 10, one = 1;
		int main(void) {
		#ifdef __aarch64__
			volatile
		#endif
			double product = tenth * ten;
			return product - one != 0;
		}
	EOF
	gcc -O2 -g prog.c -o prog
	assert_says 0 'fuses the product at prog.c:6' bisect --like=arm64 ./prog
	assert_contains words 'prog.c:3 tests __aarch64__'
}

test_nor_can_a_conversion_in_go() {
	need_fma
	need_command go
	cat >prog.go <<-'EOF'
		package main
		var tenth, ten, one = 0.1, 10.0, 1.0
		func main() { println(float64(tenth*ten) - one) }
	EOF
	go build -o prog prog.go
	assert_says 0 'give fpmode --skip=prog.go:3' bisect --like=arm64 ./prog
	assert_says 1 'float64()' compare --like=arm64 ./prog
	assert_says 0 'arm64-linux' compare --like=arm64 --skip=prog.go:3 ./prog
}

test_the_call_whose_last_bit_matters() {
	need_arch x86_64
	cat >prog.c <<-'EOF'
		#include <math.h>
		#include <stdio.h>
		volatile double x = 7, y = 0.3;
		int main(void) {
			printf("%.17g %.3g\n", sin(x), exp(y));
			printf("%.17g\n", cos(y));
		}
	EOF
	gcc -O2 -g prog.c -o prog -lm
	echo 0.65698659871878917 1.35 >report
	assert_says 0 'last bit of the maths library' compare -j2 -e report ./prog
	assert_says 0 'exp(y)); calls sin(), whose last bit matters' \
		bisect --libm=up -e report ./prog
	! grep 'calls exp' out || fail 'its last bit is not printed'
	./prog | tail -n 1 >>report
	assert_says 1 'nearest is --libm=up, which does give it' compare -j2 -e report ./prog
	gcc -O2 -static prog.c -o prog -lm
	assert_says 0 'This is sin() itself' bisect --libm=up -e report ./prog
}
