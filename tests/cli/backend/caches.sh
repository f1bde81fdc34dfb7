# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The guard on Python's and Go's caches is the same for every program and command.

unset GOFLAGS GOENV XDG_CONFIG_HOME PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX
export HOME=.

GUARD='GOFLAGS=-count=1 PYTHONDONTWRITEBYTECODE=1'

# guard_under COMMAND...: the variables that it gives to `env`.
guard_under() {
	"$@" env >variables
	sed -n '/^GOFLAGS=/p; /^PYTHON[DP][OY][NC]/p' variables | sort | xargs
}

test_namesakes_keep_their_arguments() {
	for name in pypylint python3; do
		cp "$PROGRAMS/probe" $name
		assert_prints flush run --flush ./$name exec probe
		assert_prints flush run --flush probe exec ./$name exec probe
	done
}

test_any_program_is_guarded() {
	assert_equal "$GUARD" "$(guard_under run --flush)"
	assert_equal "$GUARD" "$(guard_under run --flush --program=env probe exec)"
	assert_equal "$GUARD" "$(guard_under run --flush fpmode run --round=up)"
	assert_equal "$GUARD" "$(guard_under fpmode trace --backend="$BACKEND")"
	assert_equal '' "$(guard_under run)"
}

test_every_run_of_an_experiment_is_guarded() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	set -- --backend="$BACKEND" --flush sh -c \
		'env | grep -E "^(GOFLAGS|PYTHON[DP][OY][NC])" | sort | xargs >>"$0"'
	fpmode time --runs=8 "$@" timed
	assert_equal "$GUARD" "$(sort -u timed)"
	fpmode compare "$@" compared
	assert_equal "$GUARD PYTHONPYCACHEPREFIX=/dev/null/fpmode" "$(sort -u compared)"
}

test_other_flags_for_go_are_kept() {
	mkdir -p .config/go
	printf 'GOPROXY=off\nGOFLAGS=-mod=vendor\n' >.config/go/env
	assert_equal "GOFLAGS=-count=1 -mod=vendor ${GUARD#* }" "$(guard_under run --flush)"
	export GOFLAGS=-v
	assert_equal "GOFLAGS=-count=1 -v ${GUARD#* }" "$(guard_under run --flush)"
}
