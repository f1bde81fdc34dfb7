# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Control that arrives where no branch of the function shows it.

# assert_under_every_pass TEXT COMMAND...
assert_under_every_pass() {
	text=$1
	shift
	assert_prints "$text" "$@"
	for mode in --like=arm64-linux --x87-ext --fma=split; do
		assert_prints "$text" timeout 60 fpmode run $mode "$@"
	done
}

test_flags_outlast_the_jump_of_a_switch() {
	need_arch x86_64
	gcc -O2 -o switch "$TESTS/cli/rewrite/switch.c"
	assert_under_every_pass '24 0 0 0 24 24 24 24 ' ./switch
}

test_go_resumes_after_recover() {
	need_arch x86_64
	need_command go
	GOCACHE=$FPMODE_BUILD/tests/go-cache go build -o recover "$TESTS/cli/rewrite/recover.go"
	assert_under_every_pass '8 0.5' ./recover
}

test_a_jump_through_a_static_variable() {
	need_arch x86_64
	for flags in -pie '-no-pie -fno-pie'; do
		# shellcheck disable=SC2086 # It is a list.
		gcc -O2 $flags -o assigned "$TESTS/cli/rewrite/assigned.c"
		assert_prints '6 8 6 ' fpmode run --like=arm64-linux ./assigned
		assert_prints '6 8 7 ' fpmode run --x87-ext ./assigned
	done
}

test_flags_outlast_the_entry_after_a_call() {
	need_arch x86_64
	gcc -O2 -o return-site "$TESTS/cli/rewrite/return-site.c"
	assert_under_every_pass '3 6' ./return-site
}

test_an_upper_half_outlasts_a_shared_part() {
	need_arch x86_64
	need_avx2
	gcc -O2 -o upper-half "$TESTS/cli/rewrite/upper-half.c"
	assert_under_every_pass 4 ./upper-half
}

test_upper_halves_outlast_sse() {
	need_arch x86_64
	need_avx2
	gcc -O2 -o mixed-widths "$TESTS/cli/rewrite/mixed-widths.c"
	assert_under_every_pass 12 ./mixed-widths
}

test_assembly_has_a_calling_convention_of_its_own() {
	need_arch x86_64
	gcc -O2 -o private-calls "$TESTS/cli/rewrite/private-calls.c"
	assert_under_every_pass 36 ./private-calls
}
