# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# bisect shows the operands and both results, where a place first differs.

# program FLAGS LINE...: the lines make up main(), which has volatile a, b and c.
program() {
	need_arch x86_64
	need_fma
	need_command jq
	flags=$1
	shift
	printf '%s\n' '#include <math.h>' '#include <pthread.h>' '#include <stdio.h>' \
		'volatile double a = 0.1, b = 10, c = 1;' "$@" >prog.c
	# shellcheck disable=SC2086
	gcc -g $flags prog.c -o prog -pthread -lm
}

# A compiler may swap factors, and add a constant's opposite.
as_written() {
	sed 's/10 \* 0\.1/0.1 * 10/g; s/+ -1/- 1/g'
}

# assert_shows TEXT ARGUMENT...
assert_shows() {
	wanted=$1
	shift
	fpmode bisect --json "$@" >out
	assert_equal "$wanted" "$(jq -r '.places[].first_difference |
		"\(.execution): \(.native.expression) = \(.native.result)" +
		"; \(.rewritten.expression) = \(.rewritten.result)"' out | as_written)"
}

test_a_fusion_has_its_factors() {
	for level in -O0 -O2; do
		program $level 'int main(void) { printf("%g\n", a * b - c); }'
		assert_shows '1: 0.1 * 10 - 1 = 0; 0.1 * 10 - 1 = 5.551115123125783e-17' --fma=fuse ./prog
		program $level 'int main(void) { printf("%g\n", c - a * b); }'
		assert_shows '1: 1 - 0.1 * 10 = 0; 1 - 0.1 * 10 = -5.551115123125783e-17' --fma=fuse ./prog
	done
	fpmode bisect --fma=fuse ./prog >out
	assert_equal '  first differs at execution 1:
    1 - 0.1 * 10
      native     0
      rewritten  -5.551115123125783e-17' "$(grep -A3 'first differs' out | as_written)"
}

test_excess_precision_is_what_long_double_gives() {
	program -O2 'int main(void) { printf("%.21g %.21Lg\n", c / b, (long double)c / b); }'
	quotients=$(./prog)
	for level in -O0 -O2; do
		program $level 'int main(void) { printf("%d\n", c / b == a); }'
		assert_shows "1: 1 / 10 = ${quotients% *}; 1 / 10 = ${quotients#* }" --like=i386-linux ./prog
	done
}

test_conversions_nans_and_maths_functions() {
	program -O2 'int main(void) { printf("%d\n", (int)(b * 3e8)); }'
	assert_shows '1: (int32_t)3e+09 = -2147483648; (int32_t)3e+09 = 2147483647' \
		--convert=saturate ./prog
	program -O2 'volatile float zero;' 'int main(void) { printf("%g\n", zero / zero); }'
	assert_shows '1: 0 / 0 = -nan; 0 / 0 = nan' --nan=positive ./prog
	program -O2 'int main(void) { printf("%.17g\n", exp(c)); }'
	assert_shows '1: exp(1) = 2.718281828459045; exp(1) = 2.7182818284590455' --libm=up ./prog
}

test_a_late_lane_of_a_vector_in_a_thread_of_a_script() {
	program '-O3 -fno-inline' 'float x[2000], y[2000];' \
		'void *work(void *unused) { for (int i = 0; i < 2000; i++) y[i] = x[i] * 10 - 1; return unused; }' \
		'int main(void) { pthread_t t; x[1002] = a; pthread_create(&t, 0, work, 0);' \
		'pthread_join(t, 0); printf("%g\n", y[1002]); }'
	assert_shows '251: 0.1 * 10 - 1 = 0; 0.1 * 10 - 1 = 1.4901161e-08' --fma=fuse sh -c 'true; ./prog; true'
}
