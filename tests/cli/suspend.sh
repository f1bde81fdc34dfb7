# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Ctrl-Z and `fg` on the commands that run a program again and again.

# begin RUN COMMAND...: in a folder of its name. That run waits at a gate, in a
# session of its own.
begin() {
	mkdir "$2"
	mkfifo "$2/gate"
	cat >"$2/program" <<-END
		#!/bin/sh
		echo >>runs
		if [ "\$(wc -l <runs)" = $1 ]; then
			echo \$\$ >parent
			setsid sh -c 'echo \$\$ >child; read -r line <gate'
		fi
		echo finished
	END
	chmod +x "$2/program"
	shift
	env -C "$1" fpmode "$@" --json ./program >"$1/report" &
	end_with_test $!
	echo $! >"$1/pid"
}

# Ctrl-Z signals fpmode alone, since nothing else is in its process group.
suspend_job() {
	await test -s "$1/child"
	kill -TSTP "$(cat "$1/pid")"
	for process in pid parent child; do
		await is_stopped "$(cat "$1/$process")"
	done
}

# resume_job COMMAND STATUS
resume_job() {
	kill -CONT "$(cat "$1/pid")"
	# shellcheck disable=SC2016 # The inner shell expands it.
	timeout 60 sh -c 'echo >"$0"' "$1/gate"
	capture wait "$(cat "$1/pid")"
	assert_equal "$2" "$status"
}

test_stopped_time_is_no_time_out() {
	need_arch x86_64
	need_command jq
	begin 3 compare --flush --timeout=10
	begin 3 bisect --x87-ext --timeout=10
	suspend_job compare
	suspend_job bisect
	sleep 10
	resume_job compare 0
	resume_job bisect 1
	assert_equal same "$(jq -r .result compare/report)"
	jq -e '.result == "same" or .result == "no-code"' bisect/report
}

test_a_run_that_was_stopped_is_timed_again() {
	begin 6 time --flush --runs=8
	suspend_job time
	resume_job time 0
	assert_equal 19 "$(wc -l <time/runs)"
}

test_twice_and_then_killed() {
	begin 1 compare --flush
	suspend_job compare
	kill -CONT "$(cat compare/pid)"
	await is_running "$(cat compare/child)"
	suspend_job compare
	kill -KILL "$(cat compare/pid)"
	await test ! -e "/proc/$(cat compare/child)"
}

is_running() {
	! is_stopped "$1"
}
