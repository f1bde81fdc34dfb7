# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# No system call fails with an EINTR that it would not have had alone.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

test_calls_end_as_they_do_alone_despite_ignored_signals() {
	for program in $(builds waits); do
		$program pestered >alone
		! grep Interrupted alone || fail "it is interrupted even alone"
		assert_prints "$(cat alone)" run --flush $program pestered
	done
}

test_the_eintr_of_a_handler_survives_an_ignored_signal() {
	for program in $(builds waits); do
		run --flush $program handled >seen
		assert_contains seen "Interrupted system call"
	done
}

all_asleep() {
	! grep -L '^State:.*sleeping' /proc/$pid/task/*/status | grep -q .
}

test_get_and_set_interrupt_no_call() {
	for program in $(builds waits); do
		for launcher in "" "fpmode run --backend=$BACKEND --round=up"; do
			start $launcher $program connecting
			await all_asleep
			change --flush $pid
			await all_asleep
			fpmode get --backend="$BACKEND" $pid >shown
			touch go
			wait $pid
			assert_contains seen ": done"
		done
	done
}
