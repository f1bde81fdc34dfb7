# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The verifier on a few files that the other tests' packages bring.
# shellcheck source=tests/verify/lib
. "$TESTS/verify/lib"

library() {
	gcc -print-file-name="$1"
}

test_glibc_s_maths() {
	assert_verified 2000 "$(library libm.so.6)" "$(library libmvec.so.1)"
}

test_the_placebo_of_glibc_s_maths() {
	assert_verified 2000 -p "$(library libm.so.6)"
}

test_musl() {
	need_command musl-gcc
	assert_verified 1000 /lib/ld-musl-x86_64.so.1
}

test_fortran() {
	need_command gfortran
	assert_verified 100 -m stacked "$(library libgfortran.so.5)"
}

test_clang_with_avx2() {
	need_command clang
	clang -O3 -march=x86-64-v3 -o kernels "$TESTS/bench/x87-kernels.c" -lm
	assert_verified 20 kernels
}

test_avx512() {
	need_command clang
	need_avx512
	for compiler in gcc clang; do
		$compiler -O3 -march=x86-64-v4 -mprefer-vector-width=512 -o kernels \
			"$TESTS/bench/x87-kernels.c" -lm
		assert_verified 20 kernels
	done
	gcc -O2 -march=x86-64-v4 -o lanes "$TESTS/cli/avx512/lanes.c" -lm
	assert_verified 30 lanes
	assert_verified 30 -p lanes
}

test_go() {
	build_recover
	assert_verified 1000 recover
}
