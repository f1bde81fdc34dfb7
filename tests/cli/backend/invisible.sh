# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Apart from the mode, a program must not be able to tell how it was launched.
# shellcheck disable=SC2016 # Inner shells expand what is quoted.

# same_as_alone COMMAND...
same_as_alone() {
	env "$@" >alone 2>&1
	env fpmode run --backend="$BACKEND" --flush "$@" >launched 2>&1
	assert_equal "$(cat alone)" "$(cat launched)"
}

test_same_pid_and_parent() {
	fpmode run --backend="$BACKEND" --flush sh -c 'echo $$ $PPID' >ids &
	wait $!
	assert_equal "$! $$" "$(cat ids)"
}

test_same_arguments_environment_and_descriptors() {
	same_as_alone printf '[%s]' '' 'a b' --flush -- -h
	# Apart from the variables that caches.sh checks.
	same_as_alone env -u GOFLAGS -u PYTHONDONTWRITEBYTECODE
	same_as_alone ls /proc/self/fd 7</dev/null
	same_as_alone sh -c 'umask; pwd; cat /proc/$$/limits'
}

test_closed_standard_descriptors() {
	run --flush sh -c 'ls /proc/$$/fd >&3; probe >&3' 3>launched <&- >&- 2>&-
	sh -c 'ls /proc/$$/fd >&3; echo flush >&3' 3>alone <&- >&- 2>&-
	assert_equal "$(cat alone)" "$(cat launched)"
}

test_same_signal_state() {
	set -- grep -E '^(Sig(Pnd|Blk|Ign|Cgt)|ShdPnd)' /proc/self/status
	assert_prints "$(bystander with-odd-signals "$@")" \
		bystander with-odd-signals fpmode run --backend="$BACKEND" --flush "$@"
	assert_prints kept run --flush bystander blocked-trap
}

test_same_exit_status() {
	capture run --flush sh -c 'exit 42'
	assert_equal 42 "$status"
	capture run --flush sh -c 'kill -TERM $$'
	assert_equal 143 "$status"
}

test_own_failures_exit_as_env_does() {
	echo >plain
	printf '#!/missing\n' >orphan
	chmod +x orphan
	assert_fails 127 "No such file" run --flush no-such-program
	assert_fails 126 "Permission denied" run --flush ./plain
	assert_fails 126 "Permission denied" run --flush /
	assert_fails 127 "interpreter" run --flush ./orphan
}

test_stop_and_continue() {
	fpmode run --backend="$BACKEND" --flush sh -c 'kill -STOP $$; probe' >after &
	end_with_test $!
	await is_stopped $!
	sleep 0.3
	assert_empty after
	await continue_until_done $!
	assert_equal flush "$(cat after)"
}

continue_until_done() {
	kill -CONT "$1" 2>/dev/null || :
	[ -s after ]
}

test_ctrl_z_at_a_terminal() {
	[ -e /dev/pts/ptmx ] || skip "no pseudo-terminals"
	assert_prints "stopped
finished" bystander suspend-from-terminal fpmode run --backend="$BACKEND" --flush sh -c 'echo; read x'
}

test_daemon_does_not_hold_up_a_pipe() {
	mkfifo gate
	output=$(run --flush sh -c 'sh -c "read x <gate" >/dev/null 2>&1 & probe' 2>&1)
	echo >gate
	assert_equal flush "$output"
}

test_no_child_to_wait_for() {
	set -- fpmode run --backend="$BACKEND" --flush bystander children
	assert_prints "no children" "$@"
	assert_prints "no children" bystander as-subreaper "$@"
	need_root
	assert_prints "no children" unshare -pf "$@"
}

test_ignored_signals_interrupt_nothing() {
	[ "$ARCH $BACKEND" != "aarch64 ptrace" ] ||
		known_limit "ptrace hides the first argument of the call"
	assert_prints "timed out" run --flush bystander timed-waits
}

test_handled_signals_still_interrupt() {
	assert_prints interrupted run --flush bystander handled-wait
}

test_processes_that_die_while_they_clone() {
	for options in "" "--program=turmoil" "--hold --program=turmoil"; do
		# shellcheck disable=SC2086 # It is a list.
		assert_prints finished run --flush $options turmoil 30
	done
}

test_program_outlives_its_supervisor() {
	need_backend ptrace
	fpmode run --backend=ptrace --flush target reader >seen &
	end_with_test $!
	await test -e ready
	kill -KILL "$(process_field $! TracerPid)"
	touch go
	wait $!
	assert_equal flush "$(cat seen)"
}

test_supervisor_holds_nothing_and_ends_with_the_tree() {
	need_backend ptrace
	fpmode run --backend=ptrace --flush target reader 7>held >seen &
	end_with_test $!
	await test -e ready
	supervisor=$(process_field $! TracerPid)
	for link in "/proc/$supervisor/fd/"* "/proc/$supervisor/cwd"; do
		case $(readlink "$link") in
		"$(pwd -P)"*) fail "it holds $(readlink "$link")" ;;
		esac
	done
	touch go
	await has_ended "$supervisor"
}

has_ended() {
	[ "$(process_field "$1" State 2>/dev/null || echo Z)" = Z ]
}
