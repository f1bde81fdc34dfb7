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

names='"\(.baseline.name), \(.mode.name): \(.output)"'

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
	head -n1 out | grep -q '^Speed: '
	! grep Held: out || fail "it sets no flushing of its own"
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

test_time_gives_the_gain_of_a_program_that_flushes_by_itself() {
	build_half -ffast-math
	assert_prints 0x0p+0 ./half
	assert_equal 'native, --flush: same' "$(report "$names" ./half)"
	assert_equal '--no-flush, --flush --hold: changed' "$(jq -r ".held | $names" json)"
	assert_equal '0x0.8p-1022 0x0p+0' "$(jq -r '.held.difference.first.text | join(" ")' json)"
	fpmode time -r8 ./half >out
	head -n1 out | grep -q '^Speed: .*--flush .* native'
	grep -q '^Held: .*--flush --hold .* --no-flush' out
	assert_contains out 'Output: the same.'
	assert_equal 'same null' "$(report '"\(.output) \(.held)"' --flush --against=native ./half)"
}

# --hold patches a write that keeps coming back, and then no longer sees it.
test_time_sees_flushing_that_starts_late() {
	need_arch x86_64
	cat >late.c <<-'END'
		#include <stdio.h>
		volatile double smallest = 0x1p-1022;
		int main(void)
		{
			for (int i = 0; i <= 100; i++)
				__builtin_ia32_ldmxcsr(i < 100 ? 0x1f80 : 0x9fc0);
			printf("%a\n", smallest / 2);
		}
	END
	cc -o late late.c
	assert_equal 'native same changed' \
		"$(report '"\(.baseline.name) \(.output) \(.held.output)"' ./late)"
}

test_time_answers_for_a_program_that_needs_its_own_flushing() {
	build_half -ffast-math
	# shellcheck disable=SC2016
	assert_equal '8 null' "$(report '"\(.runs) \(.held)"' sh -c '[ "$(./half)" = 0x0p+0 ]')"
	assert_contains json 'with its own flushing overruled'
}

test_time_exports_the_runs_behind_its_medians() {
	need_command jq
	build_half -ffast-math
	fpmode time -r9 -o runs.csv -o all.json ./half >out
	assert_contains out Speed:
	jq -e 'all(., .held; .elapsed.mode_seconds ==
		(.samples | map(select(.side == "mode").elapsed_seconds) | sort[4]) and
		.cpu.baseline_seconds ==
		(.samples | map(select(.side == "baseline").cpu_seconds) | sort[4]))' all.json
	assert_equal figure,pair,side,elapsed_seconds,cpu_seconds "$(head -n1 runs.csv)"
	assert_equal 'gain,1,baseline gain,1,mode gain,2,mode held,9,mode' \
		"$(sed -n '2,4p; 37,$p' runs.csv | cut -d, -f1-3 | xargs)"
	assert_fails 2 'names no format' fpmode time -o runs.svg touch ran
	[ ! -e ran ] || fail "the program ran"
}

test_time_fits_80_columns() {
	build_half
	fpmode time -r8 --round=up --flush --trap=invalid,divide,overflow --program='*' \
		--against='--round=down --trap=invalid,divide,overflow' ./half >out
	! grep '.\{81\}' out || fail "too wide"
}

test_time_compares_any_two_modes() {
	need_arch x86_64
	build_half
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
