# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# No system call fails with an EINTR that it would not have had alone.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

ends_as_alone() {
	for program in $(builds waits); do
		$program "$1" >alone
		! grep Interrupted alone || fail "it is interrupted even alone"
		assert_prints "$(cat alone)" run --flush $program "$1"
	done
}

test_the_exit_of_a_child_interrupts_no_call() {
	ends_as_alone with-children
}

test_calls_time_out_despite_a_stream_of_ignored_signals() {
	[ "$ARCH $BACKEND" != "aarch64 ptrace" ] ||
		known_limit "ptrace hides the first argument of the call"
	ends_as_alone pestered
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
