# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Code can be patched whichever threads have ended. That takes some care where
# proc_mem.force_override is "ptrace" or "never", as in some of the guests.

test_rewriting_outlives_the_main_thread() {
	need_arch x86_64
	assert_prints 0 leaver main
	assert_prints 1 run --x87-ext leaver main
}

test_holding_outlives_the_main_thread() {
	assert_prints 0 run --flush --hold leaver main
}

# attach_while_one_leaves main|worker
attach_while_one_leaves() {
	need_root
	leaver "$1" wait >out &
	target=$!
	end_with_test $target
	await test -e ready
	fpmode trace --backend="$BACKEND" -o report --pid $target 2>err &
	tracer=$!
	end_with_test $tracer
	await test -s err
	: >leave
	await test -e left
	kill $tracer
	wait $tracer || fail "trace exited with $?: $(cat err)"
	: >end
	wait $target || fail "the program exited with $?"
	assert_equal 0 "$(cat out)"
}

test_no_breakpoint_stays_after_a_worker_has_ended() {
	attach_while_one_leaves worker
}

test_no_breakpoint_stays_after_the_main_thread_has_ended() {
	attach_while_one_leaves main
}
