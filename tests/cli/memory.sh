# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The supervisor's record of a program's memory stays true, whatever the program
# does with that memory.

# build NAME FLAG...
build() {
	need_arch x86_64
	program=$1
	shift
	gcc -O2 -D_GNU_SOURCE -o "$program" "$TESTS/memory/$program.c" "$@" \
		-pthread 2>warnings || fail "$(cat warnings)"
}

build_plugin() {
	build plugin -shared -fPIC "$@"
}

# Root may open any mapped file, and lock any amount of memory.
unprivileged() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

test_fork_while_breakpoints_become_detours() {
	build forks
	assert_prints '0 wrong' ./forks writes 0
	assert_prints '0 wrong' fpmode run --flush --hold ./forks writes 1
}

test_fork_while_a_library_comes_and_goes() {
	build forks
	build_plugin
	assert_prints '0 wrong' ./forks loads 0 ./plugin
	assert_prints '0 wrong' fpmode run --x87-ext ./forks loads 1 ./plugin
}

test_fork_that_is_reported_late() {
	build slow-fork
	build_plugin
	capture ./slow-fork ./plugin
	[ "$status" != 77 ] || skip "userfaultfd cannot follow forks here"
	assert_equal '00 00 ' "$(cat out)"
	assert_prints '00 00 ' fpmode trace --count -o report ./slow-fork ./plugin
	assert_prints '11 11 ' fpmode run --x87-ext ./slow-fork ./plugin
	assert_prints '11 11 ' fpmode run --x87-ext --round=zero --hold ./slow-fork ./plugin
}

test_libraries_that_have_no_name() {
	share_programs
	build loads
	build_plugin
	for scene in memfd tmpfile deleted parent; do
		assert_prints 0 unprivileged ./loads $scene ./plugin
		assert_prints 1 unprivileged fpmode run --x87-ext ./loads $scene ./plugin
	done
}

test_a_library_out_of_reach_is_no_jit() {
	share_programs
	build loads
	build_plugin
	capture unprivileged fpmode run --x87-ext ./loads undumpable ./plugin
	assert_contains err 'memfd:plugin (deleted) could not be read'
}

test_ending_during_dlopen_is_no_escape() {
	build loads
	build_plugin
	assert_prints '' fpmode run --x87-ext ./loads handler ./plugin
	assert_prints '' fpmode run --x87-ext ./loads thread ./plugin
	# With its headers among its code, the loader reads those pages.
	build_plugin -Wl,-z,noseparate-code
	assert_prints '' fpmode run --x87-ext ./loads thread ./plugin
}

test_code_that_the_program_maps_itself_is_told() {
	build loads
	capture fpmode run --x87-ext ./loads by-hand -
	assert_equal 6 "$(cat out)"
	assert_contains err 'was not loaded in the usual way'
}

test_discarded_code_keeps_its_patches() {
	for flags in -pie '-static -s'; do
		# shellcheck disable=SC2086 # It is a list.
		build discards $flags
		for scene in advise by-number everything meanwhile map move-file \
			move-away move-contents data; do
			assert_prints 000 ./discards $scene
			assert_prints 111 fpmode run --x87-ext ./discards $scene
		done
	done
}

test_patches_that_are_lost_are_told() {
	build discards
	for scene in unmap read; do
		capture fpmode run --x87-ext ./discards $scene
		assert_equal 100 "$(cat out)"
		assert_contains err 'discarded the patched code of '
	done
	capture fpmode run --flush --hold ./discards everything
	assert_contains err 'discarded the patched code of '
}

test_our_memory_does_not_count_against_mlockall() {
	share_programs
	build locks
	build_plugin
	capture unprivileged ./locks ./plugin
	[ "$status" != 2 ] || skip "the limit on locked memory is below 8 MB"
	assert_equal '1 1 0' "$(cat out)"
	assert_prints '1 1 0' unprivileged fpmode trace --count -o report ./locks ./plugin
	assert_prints '1 1 1' unprivileged fpmode run --x87-ext ./locks ./plugin
}

test_a_breakpoint_holds_in_a_function_that_is_copied_already() {
	build copied -lm
	assert_prints '1 up' fpmode run --x87-ext ./copied
	assert_prints '1 nearest' fpmode run --x87-ext --round=nearest --hold ./copied
}

test_libraries_that_come_and_go_leave_no_memory_behind() {
	build cycles
	build_plugin -O0
	mv plugin other
	build_plugin
	assert_prints '0 0' ./cycles ./plugin ./other
	assert_prints '300 0' fpmode run --x87-ext ./cycles ./plugin ./other
	assert_prints '300 0' fpmode run --x87-ext --hold --no-flush ./cycles ./plugin ./other
}

test_a_held_write_stays_held_when_its_function_is_copied_anew() {
	build recopied
	assert_prints 40 ./recopied
	assert_prints 0 fpmode run --no-flush --hold ./recopied
	assert_prints 0 fpmode run --x87-ext --no-flush --hold ./recopied
}
