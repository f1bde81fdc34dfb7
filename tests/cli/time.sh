# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# fpmode time. Nothing here depends on how long anything took: what is made of
# the times is tested in tests/unit/test_timing.c.

# ./half prints half of the smallest normal double: 0 under flushing.
build_half() {
	cat >half.c <<-'END'
		#include <stdio.h>
		volatile double smallest = 0x1p-1022;
		int main(void) { printf("%a\n", smallest / 2); }
	END
	cc "$@" -o half half.c
}

# report FILTER ARGUMENT...: one value from the JSON.
report() {
	need_command jq
	filter=$1
	shift
	fpmode time -r8 --json "$@" >json || :
	jq -r "$filter" json
}

test_time_shows_that_the_output_changed() {
	build_half
	fpmode time --runs=8 ./half >out 2>err
	assert_empty err
	grep -qE '^TIME +--no-flush +--flush +SPEED-UP +99% INTERVAL$' out
	grep -qE '^cpu +[0-9.]+ m?s +[0-9.]+ m?s +[0-9.]+ +[0-9.]+ to [0-9.]+$' out
	assert_contains out 'Medians of 8 interleaved runs each'
	assert_contains out 'Output: changed.'
	assert_contains out '--no-flush  0x0.8p-1022'
	assert_contains out '--flush     0x0p+0'
}

test_time_json() {
	assert_equal 'same 8 true' "$(report '"\(.output) \(.runs) \(
		all(.elapsed, .cpu; .interval[0] <= .speedup and
			.speedup <= .interval[1]))"' echo same)"
}

test_time_takes_turns() {
	build_half
	fpmode time -r8 sh -c './half >>log' >out
	assert_equal NFNFFNNFFNNFFNNFFN \
		"$(sed 's/0x0p+0/F/; s/0x0.8.*/N/' log | tr -d '\n')"
	assert_contains out 'Output: none; files'
}

test_time_holds_a_program_that_flushes_by_itself() {
	build_half -ffast-math
	assert_prints 0x0p+0 ./half
	assert_equal '0x0.8p-1022 0x0p+0' \
		"$(report '.difference.first.text | join(" ")' ./half)"
	assert_equal same "$(report .output --flush --against=native ./half)"
}

test_time_compares_any_two_modes() {
	need_arch x86_64
	build_half
	names='"\(.baseline.name), \(.mode.name): \(.output)"'
	assert_equal '--daz, --ftz: changed' \
		"$(report "$names" --ftz --against=--daz ./half)"
	assert_equal '--no-flush, --daz: same' "$(report "$names" --daz ./half)"
	assert_equal 'native, --round=up: same' \
		"$(report "$names" --round=up ./half)"
}

test_time_gives_every_run_the_same_input() {
	echo words | fpmode time -r8 sh -c 'cat >>log' >out
	assert_equal 18 "$(grep -c words log)"
}

test_time_does_not_blame_the_mode_for_what_varies() {
	assert_equal unknown "$(report .output sh -c 'echo $$')"
	assert_equal 'same true' "$(report '"\(.output) \(.output_varies)"' \
		sh -c 'echo pid $$; echo result 42')"
	assert_equal 'same false' "$(report '"\(.output) \(.output_varies)"' \
		--ignore='^[0-9]+$' sh -c 'echo $$')"
	assert_equal same "$(report .output \
		sh -c '[ -e built ] || echo building; : >built; echo done')"
}

test_time_gives_no_ratio_for_a_run_that_dies_or_hangs() {
	build_half
	# shellcheck disable=SC2016
	flushing='[ "$(./half)" = 0x0p+0 ]'
	fpmode time sh -c "if $flushing; then exit 3; fi" >out || echo "status $?" >>out
	assert_contains out 'status 1'
	assert_contains out 'Speed:  not measured'
	assert_contains out 'exit 3, where --no-flush has exit 0'
	assert_equal 'null timed out' "$(report '"\(.cpu) \(.mode.end)"' \
		--timeout=3 sh -c "if $flushing; then sleep 600; fi" | cut -c-14)"
}

test_time_refuses_a_program_that_fails() {
	assert_fails 2 '(exit 4: no such file); to time it anyway' \
		fpmode time sh -c 'echo no such file >&2; exit 4'
	assert_equal 8 "$(report .runs --allow-failure false)"
	# shellcheck disable=SC2016
	assert_fails 2 'ended differently (exit 0, then exit 1)' fpmode time \
		sh -c 'echo >>runs; [ "$(wc -l <runs)" -le 4 ]'
}

test_time_refusals() {
	assert_fails 2 'no program given' fpmode time
	assert_fails 2 'from 8 to' fpmode time --runs=3 true
	assert_fails 2 '--against: ' fpmode time --against=--nonsense true
	assert_fails 2 'not a regular expression' fpmode time --ignore='(' true
	assert_fails 2 'did not finish' fpmode time --timeout=0.1s sleep 600
	assert_fails 2 missing fpmode time ./missing
	# The mode of the other architecture: not even the baseline may start.
	if [ "$ARCH" = x86_64 ]; then other=--fz16; else other=--x87-ext; fi
	assert_fails 2 -- fpmode time $other touch ran
	[ ! -e ran ] || fail "the program ran"
}

test_time_says_where_a_mode_cannot_reach() {
	need_arch x86_64
	need_command i686-linux-gnu-gcc
	build_half -static
	fpmode time -r8 ./half >out
	! grep Beware out || fail "an x86-64 program is within reach"
	i686-linux-gnu-gcc -static -o half half.c
	fpmode time -r8 ./half >out
	assert_contains out "computes on the x87"
	fpmode time -r8 --x87-ext true >out
	assert_contains out "no code to rewrite"
}
