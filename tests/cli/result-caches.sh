# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The guard on caches, with a real Python. Go's tests are in programs.sh.

NEAREST=0x1.5555555555555p-2
UP=0x1.5555555555556p-2
SHOW='import constants; print(constants.third.hex())'

prepare() {
	need_command python3
	unset PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX
	echo 'third = 1 / 3.0' >constants.py
}

test_compare_finds_a_constant_that_a_cache_would_hide() {
	prepare
	assert_prints $NEAREST python3 -c "$SHOW"
	test -d __pycache__
	capture fpmode compare --round=up python3 -c "$SHOW"
	assert_equal 1 "$status"
	assert_contains out $UP
}

test_run_uses_what_was_compiled_natively() {
	prepare
	assert_prints $NEAREST python3 -c "$SHOW"
	assert_prints $NEAREST run --round=up python3 -c "$SHOW"
	assert_prints $UP run --round=up env PYTHONPYCACHEPREFIX=/nonexistent python3 -c "$SHOW"
}

test_python_under_another_name_keeps_nothing() {
	prepare
	cp "$(python3 -c 'import sys; print(sys.executable)')" solver
	assert_prints $UP run --round=up ./solver -c "$SHOW"
	assert_prints $NEAREST python3 -c "$SHOW"
}

test_python_that_ignores_its_environment_keeps_nothing() {
	prepare
	assert_prints $UP run --round=up python3 -E -c "$SHOW"
	known_limit "the guard is in the environment"
	assert_prints $NEAREST python3 -c "$SHOW"
}

test_a_namesake_of_go_keeps_its_arguments() {
	cp /bin/echo go
	assert_prints 'test b' run --flush ./go test b
	assert_prints 'test b' run --flush env ./go test b
}
