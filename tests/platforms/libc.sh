# shellcheck shell=sh disable=SC2154 # The library sets $ref_like and its kin.
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# --libm, --long-double and --feenableexcept, against each platform's own glibc.
# With LONG set, it makes more calls on more platforms, and fetches Debian 13's.

# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

SOURCES=$TESTS/platforms/programs

# assert_maths PERCENT PLATFORM [OPTION]...
assert_maths() {
	need_reference "$2"
	need_fma
	most=$1
	shift 2
	if [ -z "${LONG:-}" ]; then
		"$TESTS/platforms/maths" -n 300 -m "$most" "$@" "$ref_name"
		return
	fi
	"$TESTS/platforms/maths" -m "$most" "$@" "$ref_name"
	"$TESTS/platforms/maths" -m "$most" -s trixie "$@" "$ref_name"
}

test_maths_of_arm64() {
	assert_maths 0.1 arm64
}

test_maths_of_armhf() {
	assert_maths 0.1 armhf
}

test_maths_of_i386() {
	assert_maths 4 i386
}

test_maths_of_the_other_platforms() {
	[ -n "${LONG:-}" ] || inapplicable 'only in the long form'
	for name in $(references); do
		case $name in
		arm64 | armhf | i386) ;;
		*) assert_maths 0.1 "$name" ;;
		esac
	done
}

# assert_vectors_are_scalar FLAG...
assert_vectors_are_scalar() {
	need_reference arm64
	need_fma
	real_build gcc -O2 -fno-builtin -o real "$SOURCES/vectors.c" -lm
	real_run ./real >real.txt
	gcc -O2 -fno-builtin "$@" -o host "$SOURCES/vectors.c" -lmvec -lm
	gcc -O2 -fno-builtin -fno-tree-vectorize -o scalar "$SOURCES/vectors.c" -lm
	./host >native
	! ./scalar | cmp -s native - || fail 'libmvec makes no difference'
	fpmode run "$ref_like" ./host | diff real.txt -
	FPMODE_PLACEBO=1 fpmode run "$ref_like" ./host | cmp native -
	fpmode run --libm=native ./host | cmp native -
	assert_prints "$(fpmode run --libm=up ./scalar)" fpmode run --libm=up ./host
}

test_vector_maths_is_the_platform_s_scalar_maths() {
	need_avx2
	for flag in -pie -static -mavx -mavx2; do
		assert_vectors_are_scalar $flag
	done
}

test_vector_maths_of_avx512_is_too() {
	need_avx512
	assert_vectors_are_scalar -mavx512f -mprefer-vector-width=512
}

build_maths() {
	need_arch x86_64
	need_fma
	gcc "$@" -o maths "$SOURCES/maths.c" -lm
	./maths real 50 >native
}

test_placebos_and_native_change_no_result() {
	build_maths
	for libm in fused unfused x87 random; do
		FPMODE_PLACEBO=1 fpmode run --libm=$libm ./maths real 50 | cmp native -
	done
	fpmode run --like=arm64-linux --libm=native ./maths real 50 | cmp native -
	fpmode run --like=arm64-linux --skip=libm ./maths real 50 | cmp native -
}

test_an_unchecked_glibc_is_left_alone() {
	build_maths
	sed 's/release version 2\.../release version 2.99/' \
		/lib64/ld-linux-x86-64.so.2 >loader
	chmod +x loader
	for libm in fused unfused x87; do
		capture fpmode run -v --libm=$libm ./loader ./maths real 50
		cmp native out
		assert_contains err 'has not checked the maths of glibc 2.99'
	done
}

test_musl_is_left_alone() {
	need_arch x86_64
	need_fma
	need_command musl-gcc
	printf '%s\n' '#include <math.h>
	#include <stdio.h>
	int main(int n) { while (++n < 99) printf("%a\n", cbrt(n) + j0(n)); }' >own.c
	for linking in -pie -static; do
		musl-gcc $linking -o own own.c
		capture fpmode run -v --libm=fused ./own
		./own | cmp out -
		assert_contains err 'is not a release of glibc that fpmode has checked'
	done
}

# steps FILE: each function, with how many ULPs one of its results has moved up.
steps() {
	python3 - "$1" <<-'END' | sort -u
		import sys
		for old, new in zip(open("native"), open(sys.argv[1])):
		    name, *_, before, _ = old.split()
		    after = new.split()[-2]
		    if before != after:
		        sign = 1 << (63 if len(before) > 8 else 31)
		        step = int(after, 16) - int(before, 16)
		        print(name, -step if int(before, 16) & sign else step)
	END
}

test_inexact_results_move_by_one_ulp() {
	need_command python3
	for linking in -pie -static; do
		build_maths $linking
		cut -d' ' -f1 native | sort -u | grep -vE '^(fmod|sqrt)f?$' >inexact
		for libm in up down random; do
			fpmode run --libm=$libm ./maths real 50 >$libm
		done
		assert_equal "$(sed 's/$/ 1/' inexact)" "$(steps up)"
		assert_equal "$(sed 's/$/ -1/' inexact)" "$(steps down)"
		assert_equal "$(sed 's/.*/& -1\n& 1/' inexact)" "$(steps random)"
	done
}

test_exact_results_stay() {
	need_arch x86_64
	need_command python3
	script='from math import *
print(exp(0), log(1), log2(8), log10(1000), cos(0), sin(1e-20), hypot(3, 4),
      cbrt(8), exp(-inf), pow(inf, 2), atan2(0, 1), [pow(10, n) for n in range(23)])'
	assert_prints "$(python3 -c "$script")" fpmode run --libm=up python3 -c "$script"
}

test_compare_finds_a_last_bit_and_bisect_its_call() {
	need_arch x86_64
	cat >calls.c <<-'END'
		#include <math.h>
		#include <stdio.h>
		volatile double x = 7;
		int main(void)
		{
			printf("%.3f\n", sin(x));
			printf("called %.17f\n", sin(x));
			printf("%.3f\n", exp(x));
		}
	END
	gcc -O2 -g -o calls calls.c -lm
	echo 'called 0.65698659871878917' >report
	capture fpmode compare --expect report ./calls
	assert_contains out --libm=up
	capture fpmode bisect --libm=up ./calls
	assert_equal calls.c:7 "$(grep -o 'calls.c:[0-9]*' out | sort -u)"
}

test_long_double_is_as_on_armhf() {
	need_reference armhf
	need_command clang
	count=${LONG:+10000}
	real_build gcc -o real "$SOURCES/long-double.c" -lm
	real_run ./real "${count:=100}" >real.txt
	for compiler in 'gcc -O0' 'gcc -O2' 'clang -O0' 'clang -O2'; do
		$compiler -o host "$SOURCES/long-double.c" -lm
		fpmode run "$ref_like" ./host "$count" | diff real.txt -
		./host 100 >native
		FPMODE_PLACEBO=1 fpmode run "$ref_like" ./host 100 | cmp native -
	done
}

test_long_double_arguments_chosen_by_the_range() {
	need_reference armhf
	cat >range.c <<-'END'
		#include <float.h>
		#include <stdio.h>
		__attribute__((noipa)) int sign(long double x) { return (x * 2 > 0) - (x * 2 < 0); }
		#if LDBL_MAX_10_EXP >= 800
		#define TINY 1e-800L
		#else
		#define TINY 1e-300L
		#endif
		int main(void)
		{
			return printf("%d %d %d %d", sign(TINY), sign(-TINY), sign(LDBL_MIN), sign(0)) < 0;
		}
	END
	real_build gcc -o real range.c
	for level in -O0 -O2; do
		gcc $level -o host range.c
		assert_prints "$(real_run ./real)" fpmode run "$ref_like" ./host
	done
}

test_long_double_in_a_static_program() {
	need_reference armhf
	real_build gcc -o real "$SOURCES/long-double.c" -lm
	real_run ./real 100 >real.txt
	gcc -c "$SOURCES/long-double.c"
	gcc -static -o host long-double.o -lm
	capture fpmode run "$ref_like" ./host 1
	assert_contains err 'lacks nextafter(), so its nextafterl() computes with 80 bits'
	# shellcheck disable=SC2046 # They are a list.
	gcc -static -o host long-double.o $(grep -o -e '-u .*' err) -lm
	fpmode run "$ref_like" ./host 100 | diff real.txt -
}

test_ldbl_epsilon_is_pointed_out() {
	need_arch x86_64
	echo 'int main(int n) { return n * __LDBL_EPSILON__ > 1; }' >epsilon.c
	gcc -o epsilon epsilon.c
	capture fpmode run --long-double=64 ./epsilon
	assert_contains err LDBL_EPSILON
}

# riscv64 has no FE_NOMASK_ENV, so it prints fewer lines.
test_traps_can_be_enabled_only_where_the_platform_has_them() {
	need_arch x86_64
	need_fma
	gcc -o dynamic "$SOURCES/traps.c" -lm
	gcc -static -o static "$SOURCES/traps.c" -lm
	for name in $(references); do
		need_reference "$name"
		real_build gcc -o real "$SOURCES/traps.c" -lm 2>/dev/null
		real_run ./real >real.txt
		for program in dynamic static; do
			fpmode run "$ref_like" ./$program >out
			head -n "$(wc -l <real.txt)" out | diff real.txt -
		done
	done
}

test_feenableexcept_fails_in_a_stripped_program() {
	need_arch x86_64
	gcc -static -s -o stripped "$SOURCES/traps.c" -lm
	capture fpmode run --feenableexcept=fail ./stripped
	assert_contains out 'feenableexcept(FE_DIVBYZERO) gives -1, none enabled, nearest, no trap'
	assert_contains out 'fedisableexcept(FE_DIVBYZERO) gives 0'
}

test_last_bits_are_refused_for_a_stripped_program() {
	need_arch x86_64
	gcc -static -s -o stripped "$SOURCES/traps.c" -lm
	assert_fails 125 'cannot find its maths functions' fpmode run --libm=up ./stripped
}

test_the_user_s_own_traps_still_fire() {
	need_arch x86_64
	need_fma
	gcc -o traps "$SOURCES/traps.c" -lm
	capture fpmode run --like=arm64-linux --trap=divide ./traps
	assert_contains out 'feenableexcept(FE_DIVBYZERO) gives -1, some enabled, nearest, a trap'
	assert_prints "$(./traps)" fpmode run --like=arm64-linux --feenableexcept=work ./traps
}

# arm64's gfortran 12 prints the same under QEMU.
test_fortran_does_not_halt() {
	need_arch x86_64
	need_command gfortran
	for linking in -shared-libgcc -static-libgfortran; do
		gfortran $linking -ffpe-trap=zero -o halting "$SOURCES/halting.f90"
		assert_fails 136 SIGFPE ./halting
		assert_prints 'Infinity Infinity F' fpmode run --feenableexcept=fail ./halting
	done
}

test_a_maths_function_is_a_place() {
	need_arch x86_64
	printf '%s\n' '#include <math.h>
	#include <stdio.h>
	volatile double x = 7;
	double (*volatile pointer)(double) = sin;
	int main(void) { printf("%a\n%a\n%a\n", sin(x), pointer(x), exp(x)); }' >three.c
	gcc -O2 -o three three.c -lm
	./three >native
	for wanted in '--only=sin 1,2c1,2' '--skip=sin 3c3' '--only=exp 3c3'; do
		fpmode run --libm=up "${wanted% *}" ./three >moved
		capture diff native moved
		assert_equal "${wanted#* }" "$(grep '^[0-9]' out)"
	done
}
