# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# `fpmode get` and `fpmode set`.
# shellcheck disable=SC2016,SC2086 # Inner shells expand; a pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

show() {
	fpmode get --backend="$BACKEND" "$@" >shown
}

other_thread() {
	for task in /proc/"$pid"/task/*; do
		[ "${task##*/}" = $pid ] || echo "${task##*/}"
	done | head -n 1
}

test_every_kind_of_thread_changes() {
	for kind in sleeper reader spinner breeder handler; do
		start target $kind 3
		change --flush --round=up $pid
		finish flush,up
	done
}

test_i386_process() {
	need_arch x86_64
	for kind in sleeper handler; do
		start target-i386 $kind
		change --x87-single --round=up $pid
		show $pid
		assert_contains shown "--x87-precision=24 --round=up"
		finish up
	done
}

test_only_the_named_settings_change() {
	start target different
	change --flush $pid
	finish "flush,up
flush"
}

test_one_thread() {
	start target reader
	change --round=zero --tid "$(other_thread)"
	show --tid $pid $pid
	assert_contains shown " default "
	finish "zero
default"
}

test_vector_registers_survive() {
	start target vectors
	change --flush $pid
	change --round=down $pid
	touch go
	wait $pid
	! grep -q "no vectors" seen || skip "neither AVX nor SVE"
	assert_equal flush,down "$(cat seen)"
}

test_old_flag_does_not_trap() {
	need_arch x86_64
	start target flagged
	change --trap=divide $pid
	finish default
}

test_stopped_process_stays_stopped() {
	start target reader
	kill -STOP $pid
	await is_stopped $pid
	change --flush $pid
	sleep 0.2
	await is_stopped $pid
	kill -CONT $pid
	finish flush
}

test_mode_carries_into_exec_or_set_says_not() {
	start target reader 1 probe handler
	change --flush $pid
	if [ "$BACKEND" = module ]; then
		assert_empty said
		finish "flush
flush"
	else
		assert_contains said "ends at the next exec"
		finish "flush
default"
	fi
}

test_process_under_run() {
	for kind in sleeper breeder handler; do
		start fpmode run --backend="$BACKEND" --flush target $kind 3 probe handler
		change --round=down $pid
		assert_empty said
		show $pid
		assert_equal 1 "$(grep -c -- '--flush --round=down .*--flush --round=down' shown)"
		finish "flush,down
flush,down"
	done
}

test_process_whose_first_thread_has_exited() {
	for launcher in "" "fpmode run --backend=$BACKEND --round=down"; do
		start env LEADERLESS=1 $launcher target sleeper
		change --flush --round=up $pid
		show $pid
		assert_contains shown "--flush --round=up"
		finish flush,up
	done
}

test_get_shows_threads_that_differ() {
	start target different 2
	show $pid
	grep -q "1 of 3: $pid  *default" shown || fail "$(cat shown)"
	grep -q "2 of 3: .*--round=up .*divide" shown || fail "$(cat shown)"
	show --json $pid
	assert_equal 2 "$(grep -c '"mode": "--round=up"' shown)"
	finish "up
default"
}

test_tree() {
	start sh -c 'sh -c "target reader; :"; :'
	change --flush --tree $pid
	show --tree $pid
	assert_equal 3 "$(grep -c -- --flush shown)"
	finish flush
}

test_other_pids_are_served_when_one_is_gone() {
	true &
	gone=$!
	wait $gone
	start target reader
	assert_fails 1 "$gone: no such process" fpmode set --backend="$BACKEND" --flush $gone $pid
	assert_fails 1 "$gone: no such process" fpmode get --backend="$BACKEND" $gone $pid
	assert_contains out --flush
	finish flush
}

test_bad_requests_change_nothing() {
	start target reader
	assert_fails 1 "nothing to change" fpmode set $pid
	assert_fails 1 "fpmode run" fpmode set --flush --hold $pid
	assert_fails 1 "whole number" fpmode set --flush $pid 12x
	assert_fails 1 "is a thread of process $pid" fpmode set --flush "$(other_thread)"
	assert_fails 1 "no such" fpmode set --backend="$BACKEND" --flush --tid $$ $pid
	if [ "$ARCH" = x86_64 ]; then
		assert_fails 1 "--x87-precision" fpmode set --x87-double $pid
		assert_fails 1 "only register settings" fpmode set --like=arm64-linux $pid
	fi
	finish default
}

# forbidden: user "nobody" can neither read nor change $pid.
forbidden() {
	assert_fails 1 "$pid: " bystander as-nobody fpmode get --backend="$BACKEND" $pid
	assert_empty out
	assert_fails 1 "$pid: " bystander as-nobody fpmode set --backend="$BACKEND" --round=up $pid
}

test_nobody_reaches_what_they_could_not_debug() {
	share_programs target
	start target reader
	forbidden
	finish default
	start bystander as-nobody target secretive
	forbidden
	finish default
	start fpmode run --backend="$BACKEND" --flush target reader
	forbidden
	finish flush
	start bystander as-nobody fpmode run --backend="$BACKEND" --flush target secretive
	forbidden
	finish flush
	chmod 4755 target
	start bystander as-nobody target reader
	forbidden
	finish default
}

test_user_reaches_their_own_process() {
	share_programs target
	for launcher in env "fpmode run --backend=$BACKEND --round=up"; do
		rm -f ready go
		capture bystander as-nobody sh -c "$launcher target reader &
			until [ -e ready ]; do sleep 0.05; done
			fpmode set --backend=$BACKEND --flush --round=down \$!; touch go; wait"
		assert_equal flush,down "$(cat out)"
	done
}

test_library() {
	assert_prints ok library "$BACKEND"
}
