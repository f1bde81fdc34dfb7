# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What compilers write on x86-64 alone must not show under --like=i386-linux.

# assert_unchanged FILE COMPILER [FLAG]...
assert_unchanged() {
	need_arch x86_64
	need_command "$2"
	source=$TESTS/platforms/programs/$1
	shift
	"$@" -o host "$source" -lm
	./host >native.txt
	fpmode run --like=i386-linux ./host >modelled.txt
	diff native.txt modelled.txt || fail "$*"
}

test_inline_rounding() {
	assert_unchanged rounding.c gcc -O2
	assert_unchanged rounding.c gcc -O3 -fno-trapping-math
	assert_unchanged rounding.c gcc -Ofast
	assert_unchanged rounding.c gcc -Ofast -msse4.1
	assert_unchanged rounding.c clang -Ofast -msse4.1
}

test_rounding_in_rust() {
	need_arch x86_64
	need_command rustc
	cat >even.rs <<-END
		extern "C" {
		    fn rint(x: f64) -> f64;
		}
		fn main() {
		    let x = std::env::args().count() as f64 * 2.25;
		    print!("{}", unsafe { rint(x) });
		}
	END
	rustc -O even.rs
	assert_prints 2 fpmode run --like=i386-linux ./even
}

test_rounding_mode_in_mxcsr_alone() {
	assert_unchanged interval.c gcc -O0
	assert_unchanged interval.c gcc -O2
	! grep -qw avx /proc/cpuinfo || assert_unchanged interval.c gcc -O2 -mavx
}

test_long_double_result_is_passed_on() {
	for compiler in gcc clang; do
		assert_unchanged crowded.c $compiler -O2
		assert_unchanged crowded.c $compiler -O2 -fstack-protector-all
	done
}

test_conversions_of_64_bits() {
	need_arch x86_64
	need_command i686-linux-gnu-gcc clang
	source=$TESTS/platforms/programs/unsigned.c
	for level in -O0 -O2; do
		i686-linux-gnu-gcc $level -static -o real "$source"
		./real >real.txt
		for compiler in gcc clang; do
			$compiler $level -o host "$source"
			! ./host | cmp -s - real.txt || fail "the platforms agree"
			fpmode run --like=i386-linux ./host | diff real.txt - ||
				fail "$compiler $level"
		done
	done
}

# Its only instruction on numbers is cvttpd2dq.
test_a_packed_conversion_takes_a_long_result() {
	need_arch x86_64
	cat >pair.c <<-'END'
		#include <emmintrin.h>
		#include <stdio.h>
		__attribute__((noipa)) double below_one(double x) { return x - 0x1p-60; }
		__attribute__((noipa)) void to_integers(__m128i *to, double x)
		{
			*to = _mm_cvttpd_epi32(_mm_set1_pd(below_one(x)));
		}
		int main(void)
		{
			__m128i pair;
			to_integers(&pair, 1);
			return printf("%d", _mm_cvtsi128_si32(pair)) < 0;
		}
	END
	gcc -O2 -o pair pair.c
	assert_prints 1 ./pair
	assert_prints 0 fpmode run --like=i386-linux ./pair
}
