# shellcheck shell=sh disable=SC2154,SC2016
# SPDX-License-Identifier: LGPL-2.1-or-later
# How compare, bisect and time judge a run: by its tests, files or a command.

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"
# shellcheck source=tests/cli/says
. "$TESTS/cli/says"

# A TAP suite whose order and one of whose lines vary from run to run.
build_suite() {
	need_fma
	cat >suite.c <<-'EOF'
		#include <stdio.h>
		#include <unistd.h>
		volatile double tenth = 0.1, ten = 10, one = 1, r[4];
		int main(void) {
			const char *names[] = { "left", "right", "exact", "broken" };
			r[0] = tenth * ten - one;
			r[1] = one - ten * tenth;
			r[2] = ten * ten - 100;
			r[3] = one;
			printf("1..4\n# process %d\n", getpid());
			for (int n = 0, i = getpid(); n < 4; n++, i++)
				printf("%sok - %s\n# %.17g\n", r[i % 4] ? "not " : "", names[i % 4], r[i % 4]);
			return 1;
		}
	EOF
	gcc -O2 -g suite.c -o suite
}

test_the_tests_that_newly_fail() {
	build_suite
	assert_says 1 '2 tests newly fail: left right Note' compare --fma=fuse ./suite
	assert_contains out '1 of the tests fails natively'
	assert_says 0 'Same as native' compare --flush ./suite
	assert_says 0 'suite.c:7 in main' bisect --fma=fuse --test=right ./suite
	assert_says 1 'No test named rihgt' bisect --fma=fuse --test=rihgt ./suite
	assert_says 2 'natively too' bisect --fma=fuse --test=broken ./suite
}

test_a_pasted_build_log() {
	build_suite
	printf '%s\r\n' 'dh_auto_test -a' 'gcc -O2 suite.c' 'not ok - right' \
		'# -5.5511151231257827e-17' 'not ok - left' 'make: *** Error 2' >log
	assert_says 0 'Gives the report: arm64-linux 2 tests' \
		compare --like=fast-math,arm64-linux -e log ./suite
	assert_says 0 'these 2 places together' bisect --fma=fuse -e log ./suite
	for stamp in '[  12s] ' 'job\ta step\t2024-05-01T10:00:00.1234567Z '; do
		sed "s/^/$stamp/" log >stamped
		assert_says 0 'Gives the report' compare --fma=fuse -e stamped ./suite
	done
	gzip <log >log.gz
	assert_fails 2 'unpack it' fpmode compare -e log.gz ./suite
	echo 'not ok - byte order' >>log
	assert_says 1 '1 test fails only in the report: byte order' \
		compare --fma=fuse -e log ./suite
	assert_contains out 'bisect --fma=fuse --test left ./suite'
}

# Automake shows what its TAP tests printed only if it is asked to.
test_a_log_that_shows_more_levels_than_the_run() {
	build_suite
	printf '%s\n' 'FAIL: t/suite.test' '# TOTAL: 1' 'FAIL: t/suite' '=============' \
		'1..4' 'not ok - left' >log
	cat >check <<-'EOF'
		./suite | grep -q '^not ok - left' && echo 'FAIL: t/suite.test'
		echo '# TOTAL: 1'
	EOF
	assert_says 0 'Gives the report: --fma=fuse 1 test newly fails: t/suite.test' \
		compare --fma=fuse -e log sh check
}

test_a_mode_that_fails_far_more_than_the_log() {
	build_suite
	cat >wide <<-'EOF'
		./suite
		awk 'BEGIN { x = ARGV[1]; for (i = 0; i < 9; i++)
			print x + 1 == x ? "not ok" : "ok", "- sum", i }' 1e10
	EOF
	printf '%s\n' 'make check' 'not ok - sum 1' >log
	assert_says 0 'the match may be chance' compare --like=d3d9 -e log sh wide
}

# It prints three numbers, and writes them as text and as floats.
build_writer() {
	cat >writer.c <<-'EOF'
		#include <stdio.h>
		#include <stdlib.h>
		volatile float one = 1, ten = 10, tiny = 1e-40f;
		int main(int argc, char **argv) {
			float x[] = { one, one / ten, tiny * 2 };
			if (argc > 1 && !x[2]) abort();
			FILE *text = fopen("text", "w"), *raw = fopen("raw", "w");
			fprintf(text, "%.9g\n%.9g\n", x[0], x[1]);
			fwrite(x, 4, 3, raw);
		}
	EOF
	gcc -O2 -g writer.c -o writer
}

test_files_count_as_output() {
	build_writer
	assert_says 1 'line 2 of text differs, by 1 ULP of a float' \
		compare --round=zero --file=text ./writer
	assert_says 1 'number 3 of raw differs' compare --flush --file=raw:F32 ./writer
	assert_says 1 'raw is binary: 1 of 12 bytes differ, from offset 4' \
		compare --round=zero --file=raw ./writer
	assert_says 1 'number 2 differs' compare --round=zero --file=-:f32 \
		sh -c './writer; cat raw'
	echo 0.099999994 >report
	assert_says 0 'Fewest' compare --round=zero --file=text -e report ./writer
	assert_says 0 'Output: changed' time --runs=8 --flush --file=raw:f32 ./writer
	# What an earlier run has left is not this one's, and is not removed.
	assert_says 1 '(no such line)' compare --flush --file=text ./writer crash
	assert_fails 2 'did not write text' fpmode compare --file=text true
	test -s text
	assert_fails 2 'regular file' fpmode compare --file=. true
	assert_fails 2 'leave out --jobs' fpmode compare --file=text -j2 ./writer
}

test_tolerance() {
	build_writer
	set -- --round=zero --file=raw:f32 ./writer
	assert_says 0 'Same as native' compare --tolerance=1e-7 "$@"
	assert_says 1 'Differs' compare --tolerance=0.000001% "$@"
	assert_says 0 'Output: the same' time --runs=8 --tolerance=1e-7 "$@"
	for bad in '' x -1 1 nan; do
		assert_fails 2 'from 0 to below 1' fpmode compare --tolerance="$bad" true
	done
}

test_a_check_judges_alone() {
	build_suite
	check='! grep "not ok - right"'
	assert_says 1 'the check fails (exit 1): not ok - right' \
		compare --fma=fuse --check="$check" ./suite
	sed -n '/^  fpmode bisect/p' out | sh >found
	assert_contains found 'suite.c:7 in main'
	assert_says 0 'Same as' compare --fma=fuse \
		--check='[ $FPMODE_STATUS = 1 ] && [ "$(cat $FPMODE_STDERR)" = x ]' \
		sh -c 'echo x >&2; ./suite'
	assert_says 2 'fails on the native run too' compare --flush --check=false true
	assert_fails 2 'no verdict' fpmode compare --check=./missing true
	assert_fails 2 'only one of' fpmode compare --check=true -e suite.c true
}

test_the_worst_distance_in_long_coloured_lines() {
	need_command jq
	cat >prog.c <<-'EOF'
		#include <stdio.h>
		volatile double one = 1, ten = 10;
		int main(void) {
			printf("%.17g\n", one / ten);
			printf("\033[1m%.17g%90s %.5f\033[m\n", one / ten, "", (int)(one / ten * ten) * 0.99999);
		}
	EOF
	gcc -O2 prog.c -o prog
	assert_says 1 'line 2 differs most' compare --round=zero ./prog
	assert_contains words 'native ... 0.99999 this mode ... 0.00000 ^ 2 lines'
	capture fpmode compare --json --round=zero ./prog
	assert_equal '2 0.99999 0 1' "$(jq -r '.groups[1].difference.worst |
		[.line, .numbers[], .distance.relative] | join(" ")' out)"
}

test_a_lone_setting_may_be_chance() {
	need_arch x86_64
	echo 'int main(void) { __builtin_printf("%.2f", 0.125); }' >prog.c
	gcc prog.c -o prog
	echo 0.13 >report
	assert_says 0 'may be chance' compare -j2 -e report ./prog
	assert_equal 'Gives the report: --round=up' "$(head -n 1 out)"
	assert_equal 1 "$(grep -c '^Reached no code:.* more$' out)"
	assert_says 0 'Gives the report' compare --round=up -e report ./prog
	! grep chance out || fail 'the user has named that setting'
}

test_every_report_has_an_outcome_and_caveats() {
	need_command jq
	for command in 'compare --flush true' 'bisect --nan=positive true' list status \
		'time --runs=8 true' "scan $PROGRAMS/probe" "get $$" 'trace -o /dev/stdout true'; do
		# shellcheck disable=SC2086 # Several words.
		set -- $command
		name=$1
		shift
		capture fpmode "$name" --json "$@"
		jq -e '(.outcome | test("^(done|found|not-found|inconclusive)$")) and
			(.caveats | type == "array")' out >/dev/null || fail "$name: $(cat out err)"
	done
}
