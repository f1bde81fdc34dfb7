# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The parts of fpmode trace that need no traps, which emulators lack.

trace() {
	capture fpmode trace --backend="$BACKEND" "$@"
	[ "$status" -eq 0 ] || fail "trace $* exited with $status: $(cat out err)"
}

test_names_the_library_that_changes_the_mode() {
	trace --round=up held "$PROGRAMS/libmeddle.so"
	assert_equal flush,down "$(cat out)"
	assert_contains err "Mode changed by a library's constructor: "
	grep -q ' at meddle .*libmeddle.so' err || fail "$(cat err)"
	grep -q '^    file .*/libmeddle.so$' err || fail "$(cat err)"
}

test_names_the_caller_of_fesetround() {
	trace held cast up
	assert_equal 1 "$(grep -c 'Mode changed' err)"
	assert_contains err 'Mode changed: --round=up'
	grep -Eq ' at (act|follow) .*held$' err || fail "$(cat err)"
}

test_samples_where_there_are_no_traps() {
	program=events
	[ "$ARCH" = aarch64 ] || program=events-i386
	trace $program dense
	assert_equal "$($program dense)" "$(cat out)"
	grep -q ' sampled .* dense ' err || fail "$(cat err)"
	assert_contains err 'flags show that there were subnormals'
}
