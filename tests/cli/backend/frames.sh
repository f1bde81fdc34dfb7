# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# `fpmode set` and signal frames.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

test_a_dead_frame_is_left_alone() {
	for program in $(builds handlers); do
		for kind in stale stale-in-handler; do
			start $program $kind
			change --flush --round=up $pid
			finish flush,up
		done
	done
}

test_a_handler_returns_to_the_new_mode() {
	for program in $(builds handlers); do
		for kind in plain with-information nested deep; do
			start $program $kind
			change --flush --round=up $pid
			finish flush,up
		done
	done
}

test_a_library_that_has_been_replaced_is_unwound() {
	mkdir lib
	cp "$(LD_TRACE_LOADED_OBJECTS=1 handlers | awk '/libc\.so/ { print $3 }')" lib
	start env LD_LIBRARY_PATH=lib handlers stale-in-handler
	assert_contains /proc/$pid/maps "$(pwd -P)/lib/libc"
	rm -r lib
	change --flush $pid
	finish flush
}

test_a_supervisor_needs_no_unwind_tables() {
	for program in $(builds handlers-untabled); do
		for kind in stale stale-in-handler with-information nested deep; do
			start fpmode run --backend="$BACKEND" --round=up $program $kind
			change --flush $pid
			finish flush,up
		done
	done
}

test_without_unwind_tables_a_short_handler_is_outwaited() {
	for program in $(builds handlers-untabled); do
		start $program often
		change --flush $pid
		finish flush
	done
}

test_without_unwind_tables_set_says_that_it_cannot_tell() {
	need_backend ptrace
	for kind in plain stale; do
		start handlers-untabled $kind
		assert_fails 1 "thread $pid may be in a signal handler" \
			fpmode set --backend=ptrace --flush $pid
		touch go
		wait $pid
		! grep overwritten seen || fail "it has written on a guess"
	done
}

# leave_at PROGRAM KIND: trace it from before its signals until it waits.
leave_at() {
	start "$1" "$2" late
	rm -f ready said
	fpmode trace -o report -p $pid 2>said &
	tracer=$!
	end_with_test $tracer
	await test -s said
	touch go
	await test -e ready
	kill -TERM $tracer
	wait $tracer
	finish default
}

# A trap that was left on would kill the program when it tells its mode.
test_trace_leaves_live_frames_without_traps_and_dead_ones_alone() {
	need_arch x86_64
	need_backend ptrace
	for program in handlers handlers-untabled handlers-i386; do
		for kind in stale plain nested; do
			leave_at $program $kind
		done
	done
}

test_trace_leaves_no_traps_at_any_point_of_a_delivery() {
	need_arch x86_64
	need_backend ptrace
	for _ in $(seq 20); do
		leave_at handlers storm
	done
}

test_mode_stays_in_a_storm_of_signals() {
	for launcher in "" "fpmode run --backend=$BACKEND --round=down"; do
		for program in handlers handlers-untabled; do
			start $launcher $program storm
			change --flush --round=up $pid
			finish flush,up
		done
	done
}
