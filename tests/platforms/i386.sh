# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# --like=i386-linux must follow the options of a build, and what compilers write on
# x86-64 alone must not show.

# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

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

# assert_like_i386 FILE COMPILER [FLAG]...
assert_like_i386() {
	need_reference i386
	need_command "$2"
	source=$TESTS/platforms/programs/$1
	shift
	"$@" -o host "$source" -lm
	real_build "$@" -static -o real "$source" -lm
	real_run ./real >real.txt
	fpmode run --like=i386-linux ./host >modelled.txt
	diff real.txt modelled.txt || fail "$*"
}

test_the_standard_rules() {
	assert_like_i386 excess.c gcc -O2 -g -std=c11
	assert_like_i386 excess.c gcc -O0 -g -std=c99
	assert_like_i386 excess.c gcc -Os -g -fexcess-precision=standard
}

test_other_recorded_options() {
	assert_like_i386 excess.c gcc -O2 -g -std=c11 -fexcess-precision=fast
	assert_like_i386 excess.c gcc -O2 -g -ffloat-store
	assert_like_i386 excess.c gcc -O2 -g -msse2 -mfpmath=sse
	assert_like_i386 excess.c gcc -O2 -frecord-gcc-switches -msse2 -mfpmath=sse
	assert_like_i386 excess.c clang -O2 -g -grecord-command-line -msse2
}

test_a_named_setting_overrules_the_build() {
	assert_like_i386 excess.c gcc -O2 -g
	mv real.txt fast.txt
	assert_like_i386 excess.c gcc -O2 -g -std=c11
	gcc -O2 -g -std=c11 -mfpmath=sse -o sse "$source" -lm
	fpmode run --x87-ext ./sse | diff fast.txt -
	fpmode run --like=i386-linux --x87-ext ./sse | diff fast.txt -
	fpmode run --like=i386-linux --excess-precision=fast ./host | diff fast.txt -
	fpmode run --x87-ext --excess-precision=standard ./sse | diff real.txt -
	fpmode run --x87-ext --excess-precision=assignments ./sse >short.txt
	assert_contains short.txt 'assignment() 0x0p+0'
	assert_contains short.txt 'literal(tenth) 0x0p+0'
	assert_contains short.txt 'many_lines() -0x1p-60'
}

test_volatile_two_sums_work_without_recorded_options() {
	assert_like_i386 two_sum.c gcc -O2 -std=c99 -DGUARD=volatile
	assert_like_i386 two_sum.c gcc -O3 -std=c99 -DGUARD=volatile -s
	mv real.txt rounded.txt
	assert_like_i386 two_sum.c gcc -O2 -g -DGUARD=volatile
	! cmp -s real.txt rounded.txt || fail "the options make no difference"
}

test_plain_two_sums_break() {
	assert_like_i386 two_sum.c gcc -O2 -DGUARD=
	! ./host | cmp -s - real.txt || fail "the platforms agree"
}

test_go_uses_sse2() {
	need_arch x86_64
	need_command go
	cat >sum.go <<-END
		package main

		var big, small = 1e16, 1.0

		func main() { println(big+small-big == 0) }
	END
	go build -o sum sum.go
	assert_equal true "$(fpmode run --like=i386-linux ./sum 2>&1)"
	assert_equal false "$(fpmode run --x87-ext ./sum 2>&1)"
}

test_fma_passes_on_the_same_nans() {
	need_fma
	assert_like_i386 fma-nans.c gcc -O2
	assert_like_i386 fma-nans.c gcc -O2 -static
}

# Such a build is i386's own answer, with or without debug information.
test_a_build_for_the_x87_is_left_as_it_is() {
	assert_like_i386 excess.c gcc -O2 -std=c11 -mfpmath=387
	assert_like_i386 excess.c gcc -O2 -g -std=c11 -mfpmath=387
}

test_a_conversion_to_long_double_keeps_excess_precision() {
	assert_like_i386 widening.c gcc -O0
	for flags in -O0 -O2 '-O2 -fno-omit-frame-pointer' '-O2 -std=c11'; do
		# shellcheck disable=SC2086 # The flags are a list.
		assert_like_i386 widening.c gcc -g -DHAS_DEBUG_INFORMATION $flags
	done
}

# Twelve running products do not fit the x87's eight registers.
test_a_finding_in_crowded_code_is_said_to_rest_on_spills() {
	need_arch x86_64
	{
		echo 'int printf(const char *, ...); volatile double x = 1.1; int main(void) {'
		seq -f 'double v%g = x;' 12
		echo 'for (int i = 0; i < 99; i++) {'
		seq -f 'v%g *= x;' 12
		echo '} printf("%a", 0'
		seq -f '+ v%g' 12
		echo '); }'
	} >crowded.c
	gcc -O2 -g -fno-tree-vectorize -o crowded crowded.c
	capture fpmode compare --like=i386-linux --json ./crowded
	assert_contains out '"spill"'
	gcc -O2 -g -fno-tree-vectorize -std=c11 -o crowded crowded.c
	capture fpmode compare --like=i386-linux --json ./crowded
	! grep '"spill"' out || fail "ISO C spills without rounding"
}

# This has the shape of rounding by a large constant, which vector code must keep.
test_data_that_is_added_and_taken_away_has_excess_precision_in_vectors_too() {
	need_fma
	for compiler in gcc clang; do
		for flags in -O3 '-O3 -mavx2'; do
			need_command $compiler
			# shellcheck disable=SC2086 # The flags are a list.
			$compiler $flags -o host "$TESTS/platforms/programs/taken-away.c"
			assert_prints '0 0' ./host
			assert_prints '67 67' fpmode run --x87-ext ./host
		done
	done
	assert_like_i386 taken-away.c gcc -O3
}

test_code_with_mmx_is_the_same_on_i386() {
	need_arch x86_64
	printf '%s\n' 'int printf(const char *, ...); volatile double x = 1e16;
	int main(void) {
		__asm__ volatile("pxor %%mm0, %%mm0; emms" : : : "mm0");
		printf("%g\n", x + 1 - x);
	}' >mmx.c
	gcc -O2 -o mmx mmx.c
	assert_prints 0 fpmode run --like=i386-linux ./mmx
	capture fpmode run --x87-ext ./mmx
	assert_contains err 'uses MMX'
}
