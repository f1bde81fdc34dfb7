# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Register settings on real programs, and on those that get round them.

test_python_directly_and_through_a_wrapper() {
	need_command python3
	printf '#!/bin/sh\nexec env python3 "$@"\n' >wrapper
	chmod +x wrapper
	assert_prints 5e-324 python3 -c 'print(5e-324 * 1.0)'
	assert_prints 0.0 fpmode run --flush python3 -c 'print(5e-324 * 1.0)'
	assert_prints 0.0 fpmode run --flush ./wrapper -c 'print(5e-324 * 1.0)'
}

test_make_compiles_in_the_default_mode() {
	need_command make cc
	printf 'all:\n\t@cc -o built -I%s/programs -D_GNU_SOURCE %s/programs/probe.c -lm\n\t@./built\n' \
		"$TESTS" "$TESTS" >Makefile
	assert_prints flush env -u MAKEFLAGS -u MAKELEVEL fpmode run --flush make
}

test_go_test_leaves_the_build_cache_sound() {
	need_command go
	echo 'module tiny' >go.mod
	# The folder's name makes the source new to the cache.
	cat >tiny_test.go <<-EOF
		package tiny // $PWD
		import ("fmt"; "math"; "testing")
		var tiny, one = 5e-324, 1.0
		func TestTiny(*testing.T) {
			fmt.Println("bits", math.Float64bits(tiny), math.Float64bits(tiny*one))
		}
	EOF
	capture fpmode run --flush go test -v
	assert_contains out "bits 1 0"
	capture go test -v
	assert_contains out "bits 1 1"
}

test_go_test_results_are_neither_replayed_nor_kept() {
	need_command go
	echo 'module tiny' >go.mod
	cat >tiny_test.go <<-EOF
		package tiny // $PWD
		import ("math"; "testing")
		var tiny, one = 5e-324, 1.0
		func TestKept(t *testing.T) { if math.Float64bits(tiny*one) == 0 { t.Fail() } }
		func TestFlushed(t *testing.T) { if math.Float64bits(tiny*one) != 0 { t.Fail() } }
	EOF
	go test -run Kept .
	! run --flush go test -run Kept . || fail "the native pass was replayed"
	run --flush --program='*.test' go test -run Flushed .
	! go test -run Flushed . || fail "the pass under --flush was kept"
}

test_python_caches_no_constants_from_a_mode() {
	need_command python3
	unset PYTHONDONTWRITEBYTECODE
	echo 'third = 1 / 3.0' >constants.py
	printf '#!/usr/bin/env python3\nimport constants, sys\nprint(constants.third.hex(), sys.argv[1:])\n' >script
	chmod +x script
	assert_prints "0x1.5555555555556p-2 ['a b']" run --round=up ./script 'a b'
	assert_prints "0x1.5555555555556p-2 []" run --round=up python3 script
	assert_prints "0x1.5555555555555p-2 []" ./script
}

test_leak_sanitizer_still_works() {
	need_command cc
	cc -fsanitize=address -D_GNU_SOURCE -o checked "$TESTS/programs/probe.c" -lm
	capture run --flush ./checked
	assert_equal "0 flush" "$status $(cat out)"
	[ "$BACKEND" = module ] || assert_contains err detect_leaks=0
	ASAN_OPTIONS=detect_leaks=0 assert_prints flush run --flush ./checked handler
}

test_strace_inside_and_outside() {
	need_command strace
	need_backend ptrace
	assert_fails 0 "uses ptrace itself" run --flush strace -o /dev/null probe
	assert_fails 125 "module" strace -o /dev/null fpmode run --backend=ptrace --flush probe
}

test_valgrind_is_refused_or_said() {
	need_command valgrind
	assert_fails 125 "emulates a processor" run --flush valgrind -q --tool=none probe
	need_backend ptrace
	assert_fails 0 "emulates a processor" run --flush env valgrind -q --tool=none probe
}

test_foreign_program_is_refused() {
	need_arch x86_64
	need_command aarch64-linux-gnu-gcc
	echo 'int main(void) { return 0; }' | aarch64-linux-gnu-gcc -xc -o foreign -
	assert_fails 125 "another architecture" run --flush ./foreign
	assert_fails 125 "is an i386 program" run --like=arm64-linux probe-i386
}

test_notice_reaches_the_user_past_a_redirection() {
	need_backend ptrace
	for place in env "bystander contained"; do
		# shellcheck disable=SC2086 # It is a list.
		set -- $place fpmode run --backend=ptrace --flush sh -c \
			'echo before >&2; (debugger true; debugger true) 2>/dev/null; echo after >&2'
		"$@" 2>to-file
		"$@" 2>&1 | cat >to-pipe
		for file in to-file to-pipe; do
			assert_equal "before fpmode: after " "$(cut -d' ' -f1 $file | tr '\n' ' ')"
		done
	done
}

test_rewritten_processes_that_die_while_they_clone() {
	need_arch x86_64
	assert_prints finished fpmode run --x87-ext --program=turmoil turmoil 200
}

test_get_and_set_know_of_arithmetic_settings() {
	need_arch x86_64
	fpmode run --x87-double --nan=positive target reader >/dev/null &
	end_with_test $!
	await test -e ready
	assert_fails 1 "cannot flush" fpmode set --flush $!
	fpmode get --json $! >shown
	assert_contains shown '"mode": "--x87-double --nan=positive"'
	assert_contains shown '"policy": "--x87-double --nan=positive"'
}

test_get_and_set_know_of_rewritten_rounding() {
	need_avx2
	need_fma
	while IFS='|' read -r mode change reason; do
		rm -f ready
		# shellcheck disable=SC2086 # they are several words
		fpmode run $mode target reader >/dev/null 2>&1 &
		end_with_test $!
		await test -e ready
		assert_fails 1 "$reason" fpmode set "$change" $!
	done <<-'END'
		--precision=float|--round=up|rounds to nearest
		--round=random|--round=nearest|at random
		--flush --only=main|--no-flush|some places
		--flush --only=main|--flush|some places
	END
	fpmode set --round=up $!
	fpmode get $! >shown
	assert_contains shown '--flush --round=up (--flush in some places)'
	fpmode get --json $! >shown
	assert_contains shown '"local": "--flush"'
}

# shellcheck disable=SC2016,SC3045 # The inner shell expands it; all have ulimit -n.
test_more_processes_than_descriptors() {
	need_arch x86_64
	ulimit -n 40
	for mode in --flush --no-flush --x87-ext; do
		assert_prints "done" fpmode run $mode sh -c 'for i in $(seq 50); do sleep 1 & done; wait; echo done'
	done
}

# coreutils close standard error before they exit.
test_last_words_reach_the_user_and_hold_up_nothing() {
	need_arch x86_64
	fpmode run --x87-ext --only=nowhere cat /dev/null 2>&1 | cat >said
	assert_contains said "matched no"
	fpmode run --backend=ptrace --flush --program=other cat /dev/null 2>&1 | cat >said
	assert_contains said "no program matched"
	mkfifo gate
	output=$(fpmode run --x87-ext sh -c 'cat gate >/dev/null 2>&1 & echo left' 2>&1)
	echo >gate
	assert_equal left "$output"
}
