# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The harness itself: what it makes of tests that pass, fail, or try to hide.
# shellcheck disable=SC2016 # What is quoted is the text of a test.

unset ONLY FPMODE_RESULTS CI IN_GUEST SANITIZED

# assert_run STATUS PASSED FAILED SKIPPED LINE...: of a file with these lines.
assert_run() {
	wanted="$1: $2 passed, $3 failed, $4 skipped"
	shift 4
	printf '%s\n' "$@" >sample.sh
	capture "$TESTS/run" sample.sh
	[ "$status: $(tail -n 1 out)" = "$wanted" ] ||
		fail "not \"$wanted\" for: $(cat sample.sh out err)"
}

PASSES='test_passes() { :; }'

test_passes_and_failures_are_counted() {
	assert_run 0 1 0 0 "$PASSES"
	assert_run 1 1 2 0 "$PASSES" 'test_a() { false; :; }' 'test_b() { fail why; }'
	assert_contains out '#   why'
}

test_a_run_in_which_nothing_passes_fails() {
	assert_run 0 1 0 1 "$PASSES" 'test_a() { skip no FPU; }'
	assert_contains out 'ok - sample: a # SKIP no FPU'
	assert_run 1 0 0 1 'test_a() { skip no FPU; }'
	assert_run 1 0 0 0 'test_a() { need_arch vax; }'
	export ONLY=misspelt
	assert_run 1 0 0 0 "$PASSES"
}

test_a_part_of_a_run_may_have_nothing_that_applies() {
	export FPMODE_RESULTS="$PWD/results"
	assert_run 0 0 0 0 'test_a() { need_arch vax; }'
	assert_run 1 0 0 1 'test_a() { skip no FPU; }'
	capture "$TESTS/run" --total results
	assert_equal '1: 0 passed, 0 failed, 1 skipped' "$status: $(cat out)"
}

test_every_spelling_of_a_test_is_found() {
	assert_run 0 6 0 0 'test_AVX() { :; }' 'test_b () { :; }' '	test_c( )' '{ :; }' \
		'Test_d() { :; }; test_e() { :; }' 'function test_f { :; }'
}

test_text_is_not_taken_for_a_test() {
	assert_run 0 1 0 0 '# test_a() {' ": 'it" "test_b() {'" ': <<-END' 'test_c() {' \
		'	END' "$PASSES"
}

test_a_file_whose_tests_would_be_lost_fails() {
	assert_run 1 0 1 0 'test_a() { false; }' 'test_a () { :; }'
	assert_contains out 'test_a is defined twice'
	assert_run 1 0 1 0 'tset_a() { :; }'
	assert_run 1 0 1 0 "$PASSES" ': "'
	assert_run 1 0 1 0 "$PASSES" 'exit 0'
	capture "$TESTS/run" absent.sh
	assert_equal '1: 0 passed, 1 failed, 0 skipped' "$status: $(tail -n 1 out)"
}

test_exit_77_is_no_skip() {
	assert_run 1 1 1 0 "$PASSES" 'test_a() { sh -c "exit 77"; }'
}

test_a_failure_inside_a_substitution_fails() {
	for body in 'assert_equal "$(false)" "$(false)"' \
		'assert_equal "" "$(sh -c "kill -SEGV \$\$")"' \
		'assert_equal "" "$(false | cat)"' \
		'assert_equal x "$(false; echo x)"' \
		'[ "$(false)" = "" ] || fail' \
		': "$(echo "$(false)")"' \
		': $((1 + $(echo 1; false)))' \
		': "$(case a in a) echo "'\''" ;; esac)$(false)"' \
		'export a="$(false)"' \
		'for a in $(false); do :; done' \
		': "$(fail)"; skip' \
		'await :; : "$(false)"' \
		'await eval ": \"\$(:)\""; : "${unset:-$(false)}"' \
		': <<END
it'\''s $(false)
END
:'; do
		assert_run 1 0 1 0 "test_a() { $body; }"
		assert_contains out 'inside $(...) at sample.sh:'
	done
	assert_run 1 0 1 0 'test_a() { : `false`; }'
}

test_substitutions_are_watched_in_what_a_file_includes() {
	echo 'helper() { : "$(false)"; }' >helpers
	assert_run 1 0 1 0 ". $PWD/helpers" 'test_a() { helper; }'
	assert_contains out 'at helpers:1'
}

test_substitutions_that_may_fail() {
	assert_run 0 3 0 0 'test_a() { : "$(false || :)"; }' \
		'test_b() { assert_equal y "$(yes | head -n 1)"; }' \
		'is_there() { [ "$(cat file)" = x ] || ! echo x >file; }' \
		'test_c() { await is_there; }'
}

test_quoted_text_stays_as_it_is() {
	cat >expected <<-'END'
		$(a)
		$(b)
		$(c)
		. $(d)
		8
	END
	assert_run 0 1 0 0 "test_a() { { echo '\$(a)' # it's" 'echo "\$(b)"' \
		"cat <<'ONE'; cat <<TWO" '$(c)' ONE '. \$(d)' TWO \
		'echo $((1 << (1 + 2)))' "} | cmp - $PWD/expected; }"
}

test_a_skip_inside_a_substitution_is_a_skip() {
	assert_run 0 1 0 1 "$PASSES" 'test_a() { assert_equal x "$(skip why)"; }'
}

test_a_missing_tool() {
	set -- "$PASSES" 'test_a() { need_command no-such-tool; }'
	assert_run 0 1 0 1 "$@"
	export CI=true
	assert_run 1 1 1 0 "$@"
	assert_contains out 'no-such-tool is not installed'
	export IN_GUEST=1
	assert_run 0 1 0 0 "$@"
}

test_what_does_not_apply_is_not_counted() {
	assert_run 0 1 0 0 "$PASSES" 'test_a() { need_arch vax; }' \
		'test_b() { need_backend other; }'
}

test_a_known_limit_must_fail() {
	assert_run 0 1 0 0 "$PASSES" 'test_a() { known_limit why; false; }'
	assert_contains out '# expected failure - sample: a: why'
	assert_run 1 1 1 0 "$PASSES" 'test_a() { known_limit why; }'
	assert_run 1 1 1 0 "$PASSES" 'test_a() { false; known_limit why; }'
}

test_a_program_must_report_and_succeed() {
	for body in : 'echo ok - a; exit 77' 'echo ok - a; echo not ok - b'; do
		printf '#!/bin/sh\n%s\n' "$body" >program
		chmod +x program
		capture "$TESTS/run" ./program
		assert_equal 1 "$status"
		assert_contains out ' 1 failed'
	done
}

test_a_report_from_a_detached_process_fails() {
	export SANITIZED=1
	assert_run 0 1 0 0 'test_a() { faulty none; }'
	assert_run 1 4 4 0 'test_a() { faulty heap; }' 'test_b() { faulty overflow; }' \
		'test_c() { faulty fault; }' 'test_d() { faulty abort; }'
	assert_contains out "not ok - sanitized sample: a (a sanitizer's report)"
	assert_contains out heap-buffer-overflow
}
