# shellcheck shell=sh disable=SC2154,SC2016
# SPDX-License-Identifier: LGPL-2.1-or-later

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"

# build NAME BODY: a program whose main() has volatile doubles to hand.
build() {
	cat >"$1.c" <<-EOF
		#include <math.h>
		#include <signal.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		volatile double tiny = 1e-310, one = 1, ten = 10, zero = 0;
		int main(void) { $2; return 0; }
	EOF
	gcc -O2 -g "$1.c" -o "$1" -lm
}

# assert_compare STATUS TEXT ARGUMENT...: TEXT is part of standard output.
assert_compare() {
	wanted=$1 text=$2
	shift 2
	capture fpmode compare "$@"
	[ "$status" -eq "$wanted" ] || fail "exit $status: $(cat out err)"
	assert_contains out "$text"
}

is_gone() {
	! kill -0 "$(cat "$1")" 2>/dev/null
}

test_a_difference_has_its_line_and_distance() {
	need_command jq
	build prog 'printf("first\n%.17g\n", one / ten)'
	assert_compare 1 'line 2 differs, by 1 ULP of a double' --round=zero ./prog
	assert_contains out 'fpmode run --round=zero ./prog'
	assert_compare 0 'Same as native: fast-math' --like=Fast-Math ./prog
	capture fpmode compare --json --round=zero ./prog
	assert_equal 'differs 2 1' "$(jq -r '[.result, (.groups[1].difference.first |
		.line, .distance.ulps)] | join(" ")' out)"
}

test_by_default_it_checks_two_platforms() {
	need_fma
	build portable 'printf("%g\n", ten * ten + one)'
	build fused 'double x = one / ten; printf("%g\n", x * ten - one)'
	assert_compare 0 'Same as native: i386-linux, arm64-linux' ./portable
	assert_compare 1 'arm64-linux' ./fused
	assert_contains out 'fpmode bisect --like='
}

test_equal_modes_share_a_run() {
	need_arch x86_64
	fpmode compare --like=i386-linux --libm=native sh -c 'echo >>one' >out
	fpmode compare --like=i386-linux,mingw32 --libm=native sh -c 'echo >>two' >out
	assert_contains out mingw32
	assert_equal "$(wc -l <one)" "$(wc -l <two)"
}

test_a_mode_that_reaches_no_code_is_not_called_the_same() {
	need_fma
	build prog 'puts("no arithmetic")'
	assert_compare 0 'Reached no code: i386-linux, arm64-linux' ./prog
	! grep Same out || fail "$(cat out)"
	assert_compare 2 'no program matched' --program=other ./prog
}

test_a_pasted_report_is_narrowed_to_its_settings() {
	need_fma
	build prog 'for (int i = 0; i < 999; i++)
		printf("%d: %g\n", i, i == 500 ? zero / zero : i)'
	printf '$ ./prog\r\n...\r\n499: 499  \r\n500: NaN\r\n\r\n' >report
	assert_compare 0 'Fewest settings: --nan=positive' -j2 -e report ./prog
	assert_contains out 'fpmode bisect --nan=positive --expect report ./prog'
	echo '500: -nan' >report
	assert_compare 0 'already gives the report' --flush -e - ./prog <report
}

test_without_a_match_the_nearest_is_shown() {
	build prog 'printf("%g %g\n", tiny * 2, one)'
	echo '0 1.5' >report
	assert_compare 1 'The nearest is fast-math' --like=fast-math -e report ./prog
	! grep 'take it out' out || fail 'a wrong number was put down to the reporter'
	printf 'On my laptop I get:\n0 1\n' >report
	assert_compare 1 'take it out of the report' --flush -e report ./prog
}

test_trace_is_advised_only_for_what_it_shows() {
	need_arch x86_64
	build prog 'printf("%a %g %g\n", one / ten, tiny * 2, one / zero)'
	assert_compare 1 'fpmode trace ./prog' --flush ./prog
	assert_compare 1 'fpmode trace --events=all ./prog' --trap=divide ./prog
	assert_compare 1 'fpmode run --round=down ./prog' --round=down ./prog
	! grep trace out || fail 'trace does not show rounding'
}

test_modes_that_were_not_named_share_one_refusal() {
	need_arch x86_64
	assert_compare 2 "not on this machine" --all --fz16 true
	assert_equal 1 "$(grep -c 'Cannot be tried' out)"
}

test_every_run_gets_the_same_input() {
	build prog 'double x; if (scanf("%lf", &x) == 1) printf("%g\n", x * tiny)'
	echo 2 | assert_compare 1 'native     2e-310' --like=fast-math ./prog
	assert_contains out 'Pipe in the same input'
	yes 3 | assert_compare 1 'native     3e-310' --like=fast-math ./prog
	printf '1\n4\n' >input
	{
		read -r _
		assert_compare 1 'native     4e-310' --like=fast-math ./prog
	} <input
	seq 200000 | assert_compare 0 'Same as' --all -j4 --program=cksum cksum
	# A pipe that stays open and silent must not hold it up.
	mkfifo silent
	assert_compare 0 'Same as' --flush true <>silent
}

test_a_hang_a_crash_and_a_flood_are_results() {
	build hangs 'while (tiny * 2 == 0) pause()'
	build crashes 'if (tiny * 2 == 0) abort()'
	build floods 'while (tiny * 2 == 0) printf("%9999s\n", "")'
	assert_compare 1 'timed out' --flush --timeout=2 ./hangs
	assert_compare 2 "did not finish" --flush --timeout=0.1 sleep 600
	assert_compare 1 'killed by SIGABRT' --flush ./crashes
	assert_compare 1 'endless output' --flush --timeout=100 ./floods
	echo 'Aborted (core dumped)' >report
	assert_compare 0 'Fewest settings: --flush' --flush -e report ./crashes
}

test_no_process_is_left_behind() {
	assert_compare 0 'Same as' --flush sh -c \
		'setsid sleep 600 >/dev/null 2>&1 & echo $! >>pids'
	while read -r pid; do
		! kill "$pid" 2>/dev/null || fail "process $pid was left"
	done <pids
}

test_nor_after_a_signal() {
	for signal in INT TERM KILL; do
		rm -f pid
		env --default-signal=INT fpmode compare --flush sh -c \
			'setsid sleep 600 & echo $! >new; mv new pid; wait' &
		await test -e pid
		kill -$signal $!
		! wait $! || fail "it survived SIG$signal"
		[ $signal != KILL ] || await is_gone pid
		is_gone pid || fail "a process was left after SIG$signal"
	done
}

test_output_that_varies_by_itself() {
	build random 'printf("%d\n", getpid())'
	build stamped 'printf("pid %d\n%g\n", getpid(), tiny * 2)'
	build timed 'printf("ok in %d.5 s\n", getpid())'
	assert_compare 2 'not repeatable' --flush ./random
	! grep Differs out || fail "$(cat out)"
	assert_compare 1 'line 2 differs' --flush ./stamped
	assert_contains out 'not repeatable'
	assert_compare 2 '--ignore' --round=nearest ./stamped
	assert_compare 0 'Same as' --round=nearest --ignore='^pid' ./stamped
	assert_compare 0 'in its timings' --flush ./timed
	printf 'pid 1\n0\n' >report
	assert_compare 0 'Fewest settings: --flush' --flush -e report ./stamped
	assert_compare 0 'the next two agree' --flush sh -c \
		'[ -e made ] || echo making; touch made'
}

test_a_result_that_looks_like_a_timing_is_not_dropped_in_silence() {
	build landing 'printf("lands at %d ms\n", tiny * 2 > 0)'
	assert_compare 0 "'lands at 0 ms' was taken for a timing" --flush \
		sh -c 'sleep 0.01; ./landing'
	./landing >native
	assert_compare 1 Differs --flush --check='cmp native' ./landing
}

test_what_fpmode_causes_is_no_difference() {
	need_arch x86_64
	assert_compare 2 'even with the arithmetic left alone' --x87-ext \
		grep -c '^TracerPid:.0$' /proc/self/status
	! grep Differs out || fail "$(cat out)"
}

test_large_output_is_not_held_in_memory() {
	need_plain_build
	need_command prlimit
	capture prlimit --data=50000000 fpmode compare --flush \
		head -c 100000000 /dev/zero
	assert_equal '0 Same as native: --flush' "$status $(cat out err)"
}

test_mistakes() {
	printf ' \r\n\n' >empty
	assert_fails 2 'no program' fpmode compare
	assert_fails 2 'cannot run missing' fpmode compare missing
	assert_fails 2 'cannot read missing' fpmode compare -e missing touch ran
	assert_fails 2 'has no output in it' fpmode compare -e empty touch ran
	assert_fails 2 arm64-linux fpmode compare --like=i386-linux,vax touch ran
	assert_fails 2 'number of seconds' fpmode compare --timeout=0 touch ran
	assert_fails 2 'regular expression' fpmode compare --ignore='(' touch ran
	assert_fails 2 TMPDIR env TMPDIR=missing fpmode compare touch ran
	[ ! -e ran ] || fail "the program ran"
}

test_a_script_that_cannot_start_its_program_does_not_pass() {
	need_fma
	assert_compare 2 'Inconclusive' sh -c 'exec ./missing'
	assert_compare 2 'before it computed' sh -c 'exit 3'
}

test_endless_native_output_does_not_fill_the_disk() {
	mkdir small
	unshare -rm mount -t tmpfs none small || skip 'cannot mount a tmpfs'
	assert_fails 2 'stopped for endless output' unshare -rm sh -c \
		'mount -t tmpfs -o size=16m none small &&
		TMPDIR=$PWD/small fpmode compare --flush yes'
}

test_a_foreign_binary_is_not_read_as_a_script() {
	build prog ''
	# No machine has this number, so no emulator is registered for it.
	printf '\376\177' | dd of=prog bs=1 seek=18 conv=notrunc 2>/dev/null
	assert_fails 2 'use a build for this machine' fpmode compare ./prog
	assert_empty out
}

test_go_test_is_not_answered_from_its_cache() {
	need_fma
	need_command go
	echo 'module p' >go.mod
	printf '%s\n' 'package p' 'import "testing"' 'var a, b, c = 0.1, 10.0, 1.0' \
		'func TestExact(t *testing.T) { if a*b-c != 0 { t.Fail() } }' >p_test.go
	# Natively it passes, and Go would say so again without running it.
	go test ./... >/dev/null
	assert_compare 1 '    TestExact' --fma=fuse go test ./...
	! grep cached out || fail 'a native run was replayed'
	assert_compare 1 '    TestExact' --fma=fuse sh -c 'go test ./...'
}

test_python_does_not_reuse_folded_constants() {
	need_command python3
	echo 'print((1.0 / 10.0).hex())' >folded.py
	python3 -c 'import folded'
	assert_compare 1 Differs --round=zero python3 -c 'import folded'
}

test_a_silent_program_is_pointed_out() {
	assert_compare 0 'only its exit status' --flush true
}
