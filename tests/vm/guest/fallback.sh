# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# What works without the module also works where the loaded module cannot be used.
# shellcheck source=tests/vm/guest/lib
. "$TESTS/vm/guest/lib"

# falls_back REASON [PREFIX...]
falls_back() {
	reason=$1
	shift
	assert_prints flush "$@" fpmode run --flush probe exec probe handler
	assert_prints flush "$@" fpmode run --backend=ptrace --flush probe
	assert_fails 125 "$reason" "$@" fpmode run --backend=module --flush probe
	start target reader
	assert_fails 1 "$reason" "$@" fpmode set --backend=module --round=up $pid
	assert_fails 0 "ends at the next exec" "$@" fpmode set --flush $pid
	"$@" fpmode get $pid >shown
	assert_contains shown --flush
	finish flush
	assert_fails 1 "$reason" "$@" fpmode ps
	"$@" fpmode status >shown
	assert_contains shown "Back end:    ptrace"
	assert_contains shown "$reason"
}

test_netlink_is_refused() {
	falls_back "may not use netlink" sandbox refuse
	assert_prints ok sandbox refuse library either
}

test_netlink_is_fatal() {
	falls_back "would kill it" sandbox kill
	assert_prints ok sandbox kill library either
	for kind in kill-thread trap kill-later; do
		assert_prints flush sandbox $kind fpmode run --flush probe handler
	done
}

test_asking_the_filter_leaves_no_trace() {
	assert_prints "no children" sandbox kill fpmode run --flush bystander children
	set -- grep -E '^(Sig(Pnd|Blk|Ign|Cgt)|ShdPnd)' /proc/self/status
	assert_prints "$(bystander with-odd-signals "$@")" \
		sandbox kill bystander with-odd-signals fpmode run --flush "$@"
}

test_another_filter_keeps_the_module() {
	assert_prints flush sandbox harmless debugger fpmode run --flush probe handler
}

test_both_reasons_are_given_where_nothing_works() {
	assert_fails 125 "is tracing" sandbox refuse debugger fpmode run --flush probe
	assert_contains err "may not use netlink"
}

# In a subshell, or start's trap would replace the one that restores the module.
meet_another_protocol() (
	falls_back "speaks protocol 99"
)

test_another_protocol() {
	with_module protocol meet_another_protocol
}

test_sandbox_inside_a_run() {
	set -- fpmode run --flush --round=down sandbox refuse fpmode run
	assert_prints flush,up "$@" --round=up probe exec probe handler
	assert_prints down "$@" --no-flush probe exec probe handler
}

test_set_from_a_sandbox_on_a_process_that_has_both_back_ends() {
	start fpmode run --hold --round=up target reader 1 probe handler
	assert_prints '' sandbox refuse fpmode set --flush --round=down $pid
	finish "flush,down
flush,down"
}

test_debugger_that_has_no_other_capability() {
	share_programs target
	start bystander as-nobody target reader
	sandbox only-ptrace fpmode set --flush $pid
	sandbox only-ptrace fpmode get $pid >shown
	assert_contains shown --flush
	finish flush
}

test_namespaces_need_no_fallback() {
	cat >inside <<-'END'
		rm -f ready go
		fpmode run --backend=module --flush target reader &
		until [ -e ready ]; do kill -0 $! || exit; sleep 0.05; done
		fpmode set --backend=module --round=up $!
		touch go
		wait $!
	END
	for kinds in -n '-pf --mount-proc' -Ur '-Urnpf --mount-proc'; do
		# shellcheck disable=SC2086 # It is a list.
		assert_prints flush,up unshare $kinds sh inside
	done
}

test_the_largest_program_option_fits_the_module() {
	for number in $(seq 63); do
		set -- "$@" "--program=$(printf '%063d' "$number")"
	done
	assert_prints flush fpmode run --backend=module --flush "$@" --program=probe probe
}
