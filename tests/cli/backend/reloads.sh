# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Generated code that reloads MXCSR from a constant. Real JVMs are in tests/java.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

test_only_the_reloaded_default_gets_the_mode() {
	need_arch x86_64
	assert_prints '1f80 7f80' reloader
	# The word "java" brings in a supervisor beside the module.
	touch go
	assert_prints '9fc0 7f80' run --flush reloader java
}

test_set_changes_the_reloaded_mode_again_and_again() {
	need_arch x86_64
	start reloader wait
	change --round=zero $pid
	change --round=up $pid
	change --flush $pid
	finish 'dfc0 7f80'
}

test_lost_traps_are_told() {
	need_arch x86_64
	need_backend ptrace
	assert_fails 0 'turns traps off' run --trap=invalid reloader
	assert_equal '1f80 7f80' "$(cat out)"
}
