# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# With a bug put into the rewriter, the verifier finds it, and compare and bisect
# blame fpmode and not a platform.
# shellcheck source=tests/verify/lib
. "$TESTS/verify/lib"

# assert_found MUTANT FILE FINDING
assert_found() {
	assert_verified 1 -m arm64 "$2"
	capture "$VERIFY/$1/verify" -m arm64 "$2"
	assert_equal 1 "$status"
	assert_contains out "$3"
}

# assert_blames_itself MUTANT PROGRAM
assert_blames_itself() {
	need_command jq
	for platform in arm64-linux i386-linux; do
		capture fpmode compare --like=$platform "$2"
		assert_equal 0 "$status"
		capture "$VERIFY/$1/fpmode-tools" compare -J --like=$platform "$2"
		assert_equal 2 "$status"
		assert_equal failed "$(jq -r '.modes[].result' out)"
	done
	assert_fails 2 'even with the arithmetic left alone' \
		"$VERIFY/$1/fpmode-tools" bisect --like=arm64-linux "$2"
}

test_the_verifier_finds_spoiled_flags() {
	build_switch
	assert_found switches switch 'is spoiled'
}

test_the_verifier_finds_a_covered_instruction() {
	build_recover
	assert_found patches recover 'a patch covers an instruction'
}

test_the_verifier_finds_a_register_that_a_caller_keeps() {
	gcc -O2 -o kept "$TESTS/cli/rewrite/kept.c"
	assert_found liveness kept 'a caller may read it'
}

test_the_placebo_shows_spoiled_flags() {
	build_switch
	assert_blames_itself switches ./switch
}
