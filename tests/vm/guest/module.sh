# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Loading and unloading, and what only the module does.
# shellcheck source=tests/vm/guest/lib
. "$TESTS/vm/guest/lib"

test_unload_refuses_while_policies_exist() {
	await has_policies 0
	start fpmode run --flush target reader 1 probe
	assert_fails 1 "2 threads have a policy" fpmode module unload
	fpmode module unload --force
	assert_fails 125 "not loaded" fpmode run --backend=module --flush probe
	fpmode module load /fpmode/plain.ko
	finish "flush
default"
}

test_change_to_a_sleeper_outlasts_an_unload() {
	start target sleeper 3
	fpmode set --flush $pid
	fpmode module unload --force
	fpmode module load /fpmode/plain.ko
	finish flush
}

test_debugger_sees_a_change_to_a_sleeper() {
	start target sleeper 3
	fpmode set --flush $pid
	fpmode get --backend=ptrace $pid >shown
	assert_contains shown --flush
	finish flush
}

test_records_end_with_their_threads() {
	start fpmode run --flush target breeder 3
	finish flush
	await has_policies 0
	fpmode module unload
	fpmode module load /fpmode/plain.ko
}

test_generated_code_keeps_the_mode_below_a_launcher_of_a_jvm() {
	need_arch x86_64
	printf '#!/bin/sh\nexec reloader # as java would\n' >script
	chmod +x script
	cp script gradlew
	assert_prints '9fc0 7f80' fpmode run --flush ./script
	assert_prints '9fc0 7f80' fpmode run --flush sh -c 'env ./gradlew'
}

test_compare_checks_the_mode_beside_the_module() {
	capture fpmode compare --flush probe
	assert_equal 1 "$status"
	assert_contains out flush
}

test_compare_tries_what_an_arm64_host_can_give() {
	need_arch aarch64
	capture fpmode compare true
	assert_equal 0 "$status"
	assert_contains out 'Same as native: arm64-linux, arm64-flush'
	assert_contains out 'Cannot be tried: i386-linux'
}

refuse_to_load() {
	fpmode module unload
	assert_fails 1 "not installed" fpmode module load
	assert_fails 1 "No such file" fpmode module load missing.ko
	assert_fails 1 "running kernel" fpmode module load /init
	assert_fails 1 "as root" as_nobody fpmode module load /fpmode/plain.ko
	assert_fails 1 "PID namespace" unshare -pf fpmode module load /fpmode/plain.ko
}

test_loading_says_why_not() {
	assert_fails 1 "loaded already" fpmode module load /fpmode/plain.ko
	assert_fails 1 "as root" as_nobody fpmode module unload --force
	with_module plain refuse_to_load
}

load_by_name() {
	folder=/lib/modules/$(uname -r)
	mkdir -p "$folder"
	cp /fpmode/plain.ko "$folder/fpmode.ko"
	fpmode module unload
	ln -s "$(command -v kmod)" depmod
	./depmod 2>/dev/null
	capture fpmode module load
	rm -r /lib/modules
	assert_empty err
	assert_prints flush fpmode run --backend=module --flush probe
}

test_installed_module_loads_by_name() {
	with_module plain load_by_name
}

meet_another_protocol() {
	assert_fails 125 "speaks protocol 99" fpmode run --backend=module --flush probe
	assert_fails 1 "speaks protocol 99" fpmode get --backend=module $$
	assert_fails 1 "another protocol" fpmode module unload
	assert_prints flush fpmode run --backend=ptrace --flush probe
}

test_module_of_another_protocol() {
	with_module protocol meet_another_protocol
}

test_dump_has_every_thread_once() {
	start target reader 1000
	request dump all >dumped
	assert_equal 1001 "$(grep -c "^$pid " dumped)"
	assert_equal "" "$(sort dumped | uniq -d)"
	finish default
}

test_dump_leaves_out_the_default_mode() {
	start target reader
	assert_prints ok request dump
	finish default
	start target different
	fpmode ps >listed
	assert_contains listed "--round=up"
	assert_equal 2 "$(request dump | grep -c "^$pid ")"
}

test_set_reaches_a_dormant_policy() {
	start fpmode run --round=up --program=probe target handler 1 probe
	fpmode set --flush $pid
	finish "flush
flush,up"
}

test_own_change_after_a_set_outlives_a_signal() {
	assert_prints ok request own-change
}

# The module stops watching a thread once it is in no handler.
test_handler_that_returns_long_after_the_set() {
	start target handler 2
	fpmode set --flush $pid
	sleep "$(amount 2 15)"
	finish flush
}

test_handler_with_megabytes_of_locals() {
	assert_prints ok request deep-handler
}

test_first_set_while_a_handler_is_being_entered() {
	assert_prints ok request race-handler "$(amount 100 3000)"
}

test_process_that_is_stuck_in_exec_holds_nothing_up() {
	assert_prints EBUSY as_nobody request stuck-exec
}
