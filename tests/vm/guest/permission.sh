# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Nobody reads or changes a process that they could not debug.
# shellcheck disable=SC2016 # Inner shells expand.
# shellcheck source=tests/vm/guest/lib
. "$TESTS/vm/guest/lib"

YAMA=/proc/sys/kernel/yama/ptrace_scope

# assert_answer ANSWER PID [PREFIX...]: to get, to set, and in a dump.
assert_answer() {
	answer=$1 subject=$2
	shift 2
	assert_prints "$answer" "$@" request get "$subject"
	assert_prints "$answer" "$@" request set "$subject"
	"$@" request dump all >dumped
	if [ "$answer" = ok ]; then
		assert_contains dumped "$subject $subject"
	elif grep -q "^$subject " dumped; then
		fail "the dump shows $subject"
	fi
}

# without_yama COMMAND...: or Yama would be the reason for every refusal.
without_yama() {
	echo 0 >$YAMA
	(set -e && "$@") &
	wait $! && outcome=0 || outcome=$?
	echo 1 >$YAMA
	return "$outcome"
}

start_as_nobody() {
	chmod 777 .
	start bystander as-nobody "$@"
}

test_process_of_root() {
	start target reader
	without_yama assert_answer EPERM $pid as_nobody
	finish default
}

test_process_of_another_user() {
	chmod 777 .
	echo other:x:1000:1000::/:/bin/sh >>/etc/passwd
	start su other -c "exec $PROGRAMS/target reader"
	without_yama assert_answer EPERM $pid as_nobody
	finish default
}

test_own_process() {
	start_as_nobody target reader
	assert_answer ok $pid as_nobody
	finish flush
}

test_process_that_is_not_dumpable() {
	start_as_nobody target secretive
	without_yama assert_answer EPERM $pid as_nobody
	assert_answer ok $pid
	finish flush
}

test_setuid_process() {
	cp "$PROGRAMS/target" .
	chmod 4755 target
	start_as_nobody ./target reader
	without_yama assert_answer EPERM $pid as_nobody
	finish default
}

test_kernel_thread() {
	assert_answer EPERM 2
}

test_yama_decides() {
	start_as_nobody sh -c 'touch ready; exec sleep 600'
	await grep -q sleep /proc/$pid/comm
	assert_answer EPERM $pid as_nobody
	without_yama assert_answer ok $pid as_nobody
}

test_root_of_a_user_namespace_gains_nothing() {
	start target reader
	without_yama assert_answer EPERM $pid as_nobody unshare -r
	finish default
}

test_owner_of_a_user_namespace_reaches_into_it() {
	start_as_nobody unshare -r target secretive
	assert_answer ok $pid as_nobody
	finish flush
}

test_a_false_proc_changes_nothing() {
	start target reader
	assert_prints EPERM as_nobody unshare -rm sh -c "
		mount -t tmpfs none /proc && mkdir /proc/$pid &&
		touch /proc/$pid/mem && request set $pid"
	finish default
}

# A filter may forbid ptrace, and then /proc is a debugger's only way in.
test_filtered_sender_needs_a_proc_that_shows_the_target() {
	start target reader
	assert_answer EPERM $pid unshare -m sh -c \
		'umount -l /proc && exec bystander contained "$@"' sh
	assert_answer EPERM $pid unshare -m sh -c \
		'mount -t tmpfs none /proc && exec bystander contained "$@"' sh
	assert_answer EPERM $pid unshare -m sh -c \
		'unshare -pf mount -t proc proc /proc &&
		exec bystander contained "$@"' sh
	assert_answer ok $pid bystander contained
	assert_answer ok $pid unshare -m sh -c 'umount -l /proc && exec "$@"' sh
	finish flush
}

test_pid_namespace_has_its_own_numbers() {
	start target reader
	assert_answer ESRCH $pid unshare -pf
	finish default
	assert_prints "1 1
ok" unshare -pf request dump all
	assert_prints "ok
flush" unshare -pf sh -c 'request set 1; exec probe'
}

test_network_namespace() {
	start target reader
	assert_answer ok $pid unshare -n
	finish flush
}

test_socket_that_changes_hands() {
	start_as_nobody target reader 2000
	assert_prints EPERM request hand-over 65534 0 $pid
	assert_prints EPERM request hand-over 0 65534 $pid
	assert_prints EPERM request inherit
	assert_prints EPERM request hand-over-dump $pid
	finish default
}

test_reused_pid_inherits_nothing() {
	[ -e /proc/sys/kernel/ns_last_pid ] || skip "cannot choose a pid"
	start_as_nobody target reader
	assert_answer ok $pid as_nobody
	finish flush
	assert_answer ESRCH $pid

	earlier=$pid
	rm ready go
	echo $((earlier - 1)) >/proc/sys/kernel/ns_last_pid
	target reader 1 probe >seen &
	pid=$!
	assert_equal $earlier $pid
	await test -e ready
	without_yama assert_answer EPERM $pid as_nobody
	finish "default
default"
}

test_setuid_exec_that_races_with_set() {
	cp "$PROGRAMS/probe" .
	chmod 4755 probe
	as_nobody request race-exec "$(amount 15 1000)" ./probe >seen
	assert_equal "default
ok" "$(uniq seen)"
}
