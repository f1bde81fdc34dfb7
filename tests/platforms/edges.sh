# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Every conversion and operation on edge values, against each real platform.

# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

OPERATIONS=$TESTS/platforms/programs/operations
# These look like signed conversions, and need --convert=unsigned.
NARROW='uint(8|16|32) .*'

# An i386 has x86-64's conversions and NaNs.
platforms() {
	references | grep -vx i386
}

# assert_like_real CHOSEN BUT [OPTION]...: see edges.awk.
assert_like_real() {
	chosen=$1 others=$2
	shift 2
	fpmode run "$ref_like" "$@" ./host '*' >modelled.txt
	paste "$ref_name.txt" native.txt modelled.txt |
		awk -F '\t' -v platform="$ref_name" -v chosen="$chosen" \
			-v but="$others" -v exact="${exact-}" \
			-f "$TESTS/platforms/edges.awk" "$TESTS/platforms/edges.tsv" - >faults
	[ ! -s faults ] || fail "$ref_like $*: $(head -20 faults)"
}

# check_c PLATFORMS COMPILER FLAG...: what gcc -O2 gives there is the reference.
check_c() {
	names=$1
	shift
	echo "$*"
	need_command "$1"
	"$@" -o host "$OPERATIONS.c" -lm
	./host '*' >native.txt
	for name in $names; do
		need_reference "$name"
		if [ ! -f "$name.txt" ]; then
			real_build gcc -O2 -o real "$OPERATIONS.c" -lm
			real_run ./real '*' >"$name.txt"
		fi
		assert_like_real '.*' "$NARROW${differs:+|$differs}"
		assert_like_real "$NARROW" '' --convert=unsigned
	done
}

test_c() {
	need_arch x86_64
	need_fma
	exact='(u?int[0-9]*|both) (float|double)'
	check_c "$(platforms)" gcc -O2
	check_c 'arm64 armhf' gcc -O3 -mavx2
	# These fuse or vectorise less than the reference.
	differs='multiply_.*|to_double floats'
	check_c ppc64le gcc -O0
	# clang's own way to uint64_t raises flags for any input.
	exact='u?int(8|16|32) (float|double)'
	check_c 'arm64 s390x' clang -O2
	check_c ppc64le clang -O2 -mavx2
}

test_go() {
	need_arch x86_64
	need_fma
	need_command go
	go build -o host "$OPERATIONS.go"
	./host >native.txt
	for name in $(platforms); do
		need_reference "$name"
		real_build go build -o real "$OPERATIONS.go"
		real_run ./real >"$name.txt"
		assert_like_real '.*' ''
	done
}
