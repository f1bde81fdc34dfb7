# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Match rates of random functions. The rules were tuned on seeds below 100.

# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

# assert_rate PERCENT MISSES [OPTION]... PLATFORM COMPILER [FLAG]...
#
# The seed is fixed, so the short run names the very functions that it gets
# wrong with Debian 12's compilers. The long run must reach PERCENT.
assert_rate() {
	need_arch x86_64
	minimum=$1 misses=$2
	shift 2
	if [ -n "${RANDOM_FUNCTIONS:-}" ]; then
		set -- -n "$RANDOM_FUNCTIONS" -m "$minimum" "$@"
	else
		set -- -n 120 -k "$misses" "$@"
	fi
	"$TESTS/platforms/match" -s 1000 "$@"
}

test_i386_gcc() {
	need_command i686-linux-gnu-gcc
	assert_rate 97 '' i386 gcc -O0
	assert_rate 97 f112 i386 gcc -O2
}

test_i386_clang() {
	need_command i686-linux-gnu-gcc clang
	assert_rate 97 '' i386 clang -O0
	assert_rate 97 'f47 f108 f110 f115' i386 clang -O2
}

need_arm64() {
	need_fma
	need_command aarch64-linux-gnu-gcc qemu-aarch64 "$1"
}

test_arm64_gcc() {
	need_arm64 gcc
	assert_rate 95 f72 arm64 gcc -O2
	assert_rate 95 f72 -x -mavx2 arm64 gcc -O3
	assert_rate 100 '' arm64 gcc -O0
}

test_arm64_clang() {
	need_arm64 clang
	assert_rate 98 f4 arm64 clang -O0
	assert_rate 84 'f4 f29 f39 f60 f72 f73 f99 f113' arm64 clang -O2
	assert_rate 94 'f72 f104' -x -g arm64 clang -O2
}

test_arm64_go() {
	need_arm64 go
	assert_rate 96 f8 arm64 go
}

test_split() {
	need_fma
	assert_rate 100 '' split gcc -O2
	assert_rate 100 '' -x -mavx2 split gcc -O3
	need_command clang
	assert_rate 100 '' split clang -O2
}

# assert_fusing UNSEEN WIDE [OPTION]... PLATFORM COMPILER [FLAG]...
#
# The long run keeps a row of the manual's table: the percentages are those that the
# two kinds of function must reach. The short run tries a few of the first kind.
assert_fusing() {
	unseen=$1 wide=$2
	shift 2
	if [ -z "${LONG:-}" ]; then
		"$TESTS/platforms/match" -s 1000 -n 60 -g unseen -m 90 "$@"
		return
	fi
	"$TESTS/platforms/match" -s 1000 -n 1000 -g unseen -m "$unseen" "$@"
	"$TESTS/platforms/match" -s 1000 -n 1000 -g wide -m "$wide" "$@"
}

test_fusing_of_gcc_on_each_platform() {
	need_fma
	for name in $(references | grep -vx i386); do
		need_reference "$name"
		assert_fusing 97 97 -x -g "$name" gcc -O2
	done
	need_command clang
	assert_fusing 99 85 -x -g macos gcc -O2
	assert_fusing 94 97 -x -g x86-64-v3 gcc -O2
}

test_fusing_of_other_builds() {
	[ -n "${LONG:-}" ] || inapplicable 'only in the long form'
	need_arm64 clang
	need_command go
	assert_fusing 94 83 arm64 gcc -O2
	assert_fusing 96 97 -x '-g -mavx2' arm64 gcc -O3
	assert_fusing 98 93 -x -g arm64 clang -O2
	assert_fusing 85 78 arm64 clang -O2
	assert_fusing 81 66 macos gcc -O2
	for name in $(references | grep -vx i386); do
		need_reference "$name"
		assert_fusing 96 94 "$name" go
	done
}

test_a_build_with_fma_is_never_made_worse() {
	need_arm64 clang
	need_arch x86_64
	count=60
	[ -z "${LONG:-}" ] || count=1000
	for compiler in gcc clang; do
		for flags in -mfma '-mfma -g'; do
			"$TESTS/platforms/match" -s 1000 -n "$count" -g unseen \
				-x "$flags" arm64 $compiler -O2 >rate
			assert_contains rate '; 0 of '
		done
	done
}
