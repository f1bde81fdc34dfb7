# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The probes slow the whole machine, so they go when nothing needs them.
# shellcheck source=tests/vm/guest/lib
. "$TESTS/vm/guest/lib"

TRACING=/sys/kernel/tracing

# Counts the calls of two probes. From then on the test leaves CPU 1 in peace.
count_calls() {
	[ -e $TRACING/kprobe_events ] || skip "the kernel has no kprobes"
	for function in on_syscall_exit on_exec; do
		echo "p:$function fpmode:$function" >>$TRACING/kprobe_events
	done
	echo 1 >$TRACING/events/kprobes/enable
	taskset -p 1 $$ >/dev/null
}

stop_counting() {
	echo 0 >$TRACING/events/kprobes/enable
	: >$TRACING/kprobe_events
}

# is_called FUNCTION: while a program starts and ends.
is_called() {
	before=$(grep "$1" $TRACING/kprobe_profile)
	/bin/true
	[ "$(grep "$1" $TRACING/kprobe_profile)" != "$before" ]
}

await_detach() {
	for _ in $(seq 30); do
		is_called "$1" || return 0
		sleep 0.5
	done
	stop_counting
	fail "$1 is still attached"
}

test_probes_go_when_they_are_not_needed() {
	count_calls
	start target handler
	fpmode set --flush $pid
	is_called on_syscall_exit || fail "no probe is seen"
	finish flush

	start target sleeper 3
	fpmode set --flush $pid
	await_detach on_syscall_exit
	finish flush
	await_detach on_exec
	stop_counting
}

# assert_watch_ends SITUATION: see situation.c.
assert_watch_ends() {
	count_calls
	start situation "$1"
	await_detach on_syscall_exit
	finish flush
	stop_counting
}

test_watch_ends_for_a_sleeper_that_is_still_queued() {
	assert_watch_ends queued
}

test_watch_ends_for_a_thread_that_never_enters_the_kernel() {
	assert_watch_ends alone
}
