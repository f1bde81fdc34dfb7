# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The module under load. `make check-long` uses the full counts.
# shellcheck disable=SC2016 # Inner shells expand.
# shellcheck source=tests/vm/guest/lib
. "$TESTS/vm/guest/lib"

EVERY_KIND='spin sleep syscall signal sigreturn fork thread'

# endure TARGET CHANGES SETTERS KIND...
endure() {
	printf '%s: ' "$1" >figures
	stress "$@" >>figures || fail "$(cat figures)"
	tell figures
}

test_all_kinds_of_thread_at_once() {
	# shellcheck disable=SC2086 # several words
	endure stress-target "$(amount 60 10000)" 1 $EVERY_KIND
}

# Alone, a kind is on a CPU when the change comes, and not waiting for one.
test_each_kind_of_thread_alone() {
	for kind in $EVERY_KIND; do
		endure stress-target "$(amount 60 2000)" 1 "$kind"
	done
}

test_32_bit_threads_of_all_kinds() {
	need_arch x86_64
	# shellcheck disable=SC2086 # several words
	endure stress-target-i386 "$(amount 40 5000)" 2 $EVERY_KIND
}

# The kernel rebuilds such a thread's saved registers with no lock held.
test_32_bit_threads_that_return_from_handlers() {
	need_arch x86_64
	endure stress-target-i386 "$(amount 1000 20000)" 1 sigreturn
}

test_debugger_that_writes_the_registers() {
	need_arch x86_64
	poke "$(amount 2000 20000)" >figures || fail "$(cat figures)"
	tell figures
}

test_threads_that_run_virtual_cpus() {
	ln -s "$(command -v kmod)" insmod
	for name in irqbypass rng-core ccp kvm kvm-amd; do
		for file in /fpmode/kvm/"$name".ko*; do
			[ ! -e "$file" ] || ./insmod "$file"
		done
	done
	[ -e /dev/kvm ] || skip "this kernel has no KVM"
	endure stress-target "$(amount 100 2000)" 1 vcpu
}

test_cpu_goes_offline_under_signals() {
	online=/sys/devices/system/cpu/cpu1/online
	[ -e $online ] || skip "this kernel cannot take a CPU offline"
	fpmode run --flush sh -c 'trap : USR1; while kill -USR1 $$; do :; done' &
	end_with_test $!
	for _ in $(seq "$(amount 2 20)"); do
		echo 0 >$online
		fpmode set --round=up $!
		echo 1 >$online
	done
	echo 0 >$online
	fpmode module unload --force
	echo 1 >$online
	fpmode module load /fpmode/plain.ko
	kill -0 $!
}

test_concurrent_setters() {
	# shellcheck disable=SC2086 # several words
	endure stress-target "$(amount 40 5000)" 2 $EVERY_KIND
}

test_rival_setters_leave_all_threads_alike() {
	start target sleeper 50
	for _ in $(seq "$(amount 2 50)"); do
		fpmode set --round=up $pid &
		rival=$!
		fpmode set --round=down $pid
		wait $rival
	done
	touch go
	wait $pid
	assert_equal 1 "$(wc -l <seen)"
}

test_fails_without_the_invalidation() {
	with_module lazy capture stress stress-target 100 1 sleep
	tell out
	[ "$status" = 1 ] || fail "the stress test has missed the fault"
	grep -q ' [1-9][0-9]* stale' out || fail "$(cat out err)"
}

unload_when_free() {
	fpmode module unload --force 2>err || {
		assert_contains err "in the middle of reading"
		return 1
	}
}

# Destroying the cache of records warns if one is left, and that ends the guest.
test_load_and_unload_under_load() {
	# shellcheck disable=SC2086 # several words
	stress stress-target 0 2 $EVERY_KIND >figures &
	load=$!
	end_with_test $load
	# Or the load leaves these commands a thirtieth of the time.
	renice -n -20 -p $$
	for cycle in $(seq "$(amount 3 100)"); do
		[ $((cycle % 10)) != 0 ] || echo "cycle $cycle at $(cut -d' ' -f1 /proc/uptime) s" | tell -
		rm -f changed
		await test -e changed
		assert_prints flush fpmode run --backend=module --flush probe handler
		await unload_when_free
		fpmode module load /fpmode/plain.ko
	done
	touch stop
	wait $load || fail "$(cat figures)"
	tell figures
}

test_malformed_messages() {
	count=$(amount 3000 100000)
	# The kernel's parser remarks on some of them.
	dmesg -n 4
	assert_prints "$count refused" as_nobody malformed "$count" 1
	dmesg -n 5
}
