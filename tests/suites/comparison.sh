# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The check of the suites can fail.

# list FILE TEST=VERDICT...
list() {
	file=$1
	shift
	printf 'part\t%s\n' "$@" | tr '=' '\t' >"$file"
}

changes() {
	"$TESTS/suites/changes" "$@" | cut -f 2- | tr '\t' ' '
}

test_changed_missing_and_new_tests() {
	list expected a=passed b=passed c=failed d=skipped '(exit)=0'
	list actual a=passed b=failed c=passed e=passed '(exit)=139'
	assert_prints 'b passed failed changed
c failed passed changed
d skipped missing changed
(exit) 0 139 changed
e missing passed changed' changes expected actual
}

test_only_the_reference_makes_a_test_flaky() {
	list expected steady=passed flaky=passed random=1 lost=1 crash=passed
	list actual steady=failed flaky=failed random=2 lost=2
	list first steady=passed flaky=passed random=3
	list second steady=passed flaky=failed random=4 crash=failed
	assert_prints 'steady passed failed changed
flaky passed failed flaky
random 1 2 flaky
lost 1 2 changed
crash passed missing changed' changes expected actual first second
}

# check_under LAUNCHER SUITE PART [ALLOWED]: with tables and results of its own.
check_under() {
	need_arch x86_64
	cp -R "$TESTS/suites" .
	printf 'other\tnative\t%s\n' "$1" >>suites/modes.tsv
	printf '%s\tother\t%s\tA test\n' "$2" "${4:-}" >>suites/allowed.tsv
	EXTENT=default FPMODE_BUILD=$PWD REUSE='' MODES=other SUITES=$2 PARTS=$3 \
		suites/check >out
	! grep '# SKIP' out || missing "the suite $2"
}

# notices_rounding SUITE PART PATTERN [DIRECTION]
# Each runner must pass its launcher on, and read its suite's failures.
notices_rounding() {
	check_under "fpmode run --round=${4:-up}" "$1" "$2"
	assert_contains out "not ok - suites: $1 under other"
	grep -v missing "suites/$1/other.changes" | grep -q "$3.*changed\$" ||
		fail "$(cat out)"
}

test_pytest() {
	notices_rounding numpy polynomial 'passed.failed'
}

test_cpython() {
	notices_rounding cpython test_float 'passed.failed'
}

test_go() {
	notices_rounding go math/cmplx 'passed.failed'
}

test_lapack() {
	notices_rounding lapack xeigtstd/dbak 'largest test error'
}

test_ffmpeg() {
	notices_rounding ffmpeg A/f32/c 'lowpass.*MD5'
}

# Rounding upwards, one of its effects never ends.
test_sox() {
	notices_rounding sox effects 'reverb.*MD5' zero
}

test_an_allowed_change_passes() {
	check_under 'fpmode run --round=up' cpython test_float 'test_float .*'
	grep -q '^ok .* 0 changed, [1-9][0-9]* allowed' out || fail "$(cat out)"
}

test_a_crash_is_never_allowed() {
	check_under 'fpmode run --trap=invalid' cpython test_float '.*'
	assert_contains out 'not ok - suites: cpython under other'
	grep -q '(exit).0.136.changed' suites/cpython/other.changes || fail "$(cat out)"
}
