# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The settings of --like=arm64-linux, against real arm64 builds under QEMU.

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"
# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

# build_both FILE COMPILER [LEVEL [X86_FLAG]...]: leaves ./host and ./real.
build_both() {
	need_arch x86_64
	need_fma
	need_command qemu-aarch64 aarch64-linux-gnu-gcc "$2"
	source=$TESTS/platforms/programs/$1 compiler=$2
	shift 2
	case $compiler in
	go)
		go build -o host "$source"
		GOARCH=arm64 go build -o real "$source"
		return
		;;
	gcc) aarch64-linux-gnu-gcc "$1" -static -o real "$source" -lm ;;
	clang) clang --target=aarch64-linux-gnu "$1" -static -o real "$source" -lm ;;
	esac
	"$compiler" "$@" -o host "$source" -lm
}

# assert_like_arm64 OPTION [ARGUMENT]...: and that it is not so natively.
assert_like_arm64() {
	option=$1
	shift
	qemu-aarch64 ./real "$@" >real.txt
	./host "$@" >native.txt
	! cmp -s real.txt native.txt || fail "the platforms agree on: $*"
	fpmode run "$option" ./host "$@" >modelled.txt
	diff real.txt modelled.txt || fail "$compiler, $option $*"
}

BUILDS='gcc,-O0 gcc,-O2 gcc,-O3,-mavx2 clang,-O0 clang,-O2 clang,-O2,-mavx2'

# for_builds FILE COMMAND...
for_builds() {
	file=$1
	shift
	for build in $BUILDS; do
		echo "$build"
		# shellcheck disable=SC2046 # It is a list.
		build_both "$file" $(echo "$build" | tr , ' ')
		"$@"
	done
}

test_nans() {
	for_builds nans.c assert_like_arm64 --nan=positive
	build_both nans.c gcc -O2 -static
	assert_like_arm64 --like=arm64-linux
}

test_products_across_calls() {
	build_both distant.c gcc -O2
	assert_like_arm64 --fma=fuse
	build_both distant.c gcc -O2 -mavx -fno-omit-frame-pointer
	assert_like_arm64 --like=arm64-linux
}

test_clang_statements_are_told_by_debug_information() {
	build_both statements.c clang -O2 -g
	assert_like_arm64 --fma=fuse
}

test_complex_products() {
	for compiler in gcc clang; do
		build_both complex.c $compiler -O2
		assert_like_arm64 --fma=fuse
	done
}

test_products_across_goroutine_switches() {
	build_both preempted.go go
	assert_like_arm64 --fma=fuse
}

test_unoptimised_gcc_code_is_not_fused_silently() {
	need_fma
	build_case fma-conjugate-product.c gcc -O0
	capture fpmode run --like=arm64-linux ./case
	assert_equal imaginary=0x0p+0 "$(cat out)"
	assert_contains err 'built at -O0, which gcc does not fuse'
	assert_prints imaginary=0x1.5fe238p-30 \
		fpmode run --like=arm64-linux --fma=fuse ./case
}

test_fma_tie() {
	need_fma
	build_case fma-conjugate-product.c
	assert_prints imaginary=0x1.5fe238p-30 \
		fpmode run --fma=fuse --fma-tie=first ./case
	assert_prints imaginary=-0x1.5fe238p-30 \
		fpmode run --fma=fuse --fma-tie=second ./case
}

# A caller may keep values in any register that a function does not name.
test_avx512_registers_survive() {
	grep -qw avx512f /proc/cpuinfo || skip "this processor has no AVX-512"
	gcc -O2 -mavx512f -mfma -o wide "$TESTS/platforms/programs/wide.c"
	for option in --like=arm64-linux --fma=split; do
		assert_prints kept fpmode run "$option" ./wide
	done
}

test_split_leaves_libm_exact() {
	need_fma
	cat >exact.c <<-END
		#include <math.h>
		#include <stdio.h>
		double (*volatile call)(double, double, double) = fma;
		volatile double x = 0.1;
		int main(void)
		{
			printf("%a %a\n", call(x, 10, -1), x * 10 - 1);
		}
	END
	for link in -pie -static; do
		gcc -O2 -mfma "$link" -o exact exact.c -lm
		assert_prints '0x1p-54 0x1p-54' ./exact
		assert_prints '0x1p-54 0x0p+0' fpmode run --fma=split ./exact
	done
}

# seen OPTION...: the features that any way of asking still finds.
seen() {
	"$@" ./features | sed -n '/=000$/!s/=.*//p' | xargs
}

test_hide_cpu() {
	need_arch x86_64
	need_fma
	for link in -pie -static; do
		gcc -O2 "$link" -o features "$TESTS/platforms/programs/features.c"
		assert_equal 'sse4.2 avx fma avx2' \
			"$(seen fpmode run --hide-cpu=avx512)"
		assert_equal 'sse4.2 avx avx2' "$(seen fpmode run --hide-cpu=fma)"
		assert_equal 'sse4.2 avx fma' "$(seen fpmode run --hide-cpu=avx2)"
		assert_equal sse4.2 "$(seen fpmode run --like=x86-64-v2)"
		assert_equal '' "$(seen fpmode run --hide-cpu=sse4.1)"
	done
}

# No long double is ever loaded in these functions.
test_nans_of_long_doubles_from_arrays() {
	need_arch x86_64
	for index in 0 3 i; do
		cat >ratio.c <<-END
			#include <stdio.h>
			__attribute__((noipa)) long double ratio(float *a, int *b, long i)
			{
				return (long double)a[$index] / b[$index];
			}
			float a[4];
			int b[4];
			int main(void) { return printf("%Lf", ratio(a, b, 1)) < 0; }
		END
		gcc -O2 -o ratio ratio.c
		assert_prints -nan ./ratio
		assert_prints nan fpmode run --nan=positive ./ratio
	done
}

test_nans_of_long_doubles_from_narrower_types() {
	need_arch x86_64
	for type in int long float; do
		cat >ratio.c <<-END
			#include <stdio.h>
			__attribute__((noipa)) long double ratio($type a, $type b)
			{
				return (long double)a / b;
			}
			int main(void) { return printf("%Lf", ratio(0, 0)) < 0; }
		END
		gcc -O2 -o ratio ratio.c
		assert_prints -nan ./ratio
		assert_prints nan fpmode run --nan=positive ./ratio
	done
}

test_a_choice_passes_subnormals_on_under_flushing() {
	need_reference arm64
	need_fma
	source=$TESTS/platforms/programs/extremes.c
	real_build gcc -O2 -o real "$source"
	real_run ./real >real.txt
	wide=-mavx2
	! grep -qw avx512vl /proc/cpuinfo || wide=-march=x86-64-v4
	for flags in -Os -O3 '-Os -mavx' "-O3 $wide"; do
		# shellcheck disable=SC2086 # The flags are a list.
		gcc $flags -o host "$source"
		fpmode run --like=arm64-flush ./host | diff real.txt -
		fpmode run --flush ./host >x86.txt
		! cmp -s real.txt x86.txt || fail "$flags does not show the difference"
		fpmode run --like=arm64-flush --min-max=flush ./host | diff x86.txt -
		FPMODE_PLACEBO=1 fpmode run --like=arm64-flush ./host | diff x86.txt -
	done
}

test_intrinsics_that_look_for_overflow_find_it() {
	need_arch x86_64
	cat >lanes.c <<-'END'
		#include <emmintrin.h>
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			__m128i lanes = _mm_cvtps_epi32(_mm_set_ps(0, argc, atof(argv[1]), 1));
			__m128i equal = _mm_cmpeq_epi32(lanes, _mm_set1_epi32(SOUGHT));
			return printf("%d", _mm_movemask_epi8(equal)) < 0;
		}
	END
	need_fma
	for compiler in gcc 'gcc -mavx' 'gcc -mavx2' clang 'clang -mavx2'; do
		for sought in 0x80000000 0x7fffffff; do
			$compiler -O2 -DSOUGHT=$sought -o lanes lanes.c
			assert_prints 240 fpmode run --like=arm64-linux ./lanes 3e9
		done
	done
}
