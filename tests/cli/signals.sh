# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Rewriting changes nothing about a program's signals.

SOURCES=$TESTS/signals

# build NAME FLAG...
build() {
	need_arch x86_64
	program=$1
	shift
	${COMPILER:-gcc} -O2 -D_GNU_SOURCE -o "$program" "$SOURCES/$program.c" \
		"$@" -pthread -lm 2>warnings || fail "$(cat warnings)"
}

# under PASS COMMAND...
under() {
	pass=$1
	shift
	case $pass in
	x87) set -- run --x87-ext "$@" ;;
	fma) set -- run --like=arm64-linux "$@" ;;
	held) set -- run --x87-ext --hold --no-flush "$@" ;;
	nan) set -- run --nan=positive "$@" ;;
	count) set -- trace --count --output=report "$@" ;;
	esac
	timeout "${TEST_TIMEOUT:-100}" fpmode "$@"
}

# assert_native PASSES COMMAND...: under each, it prints what it does alone.
assert_native() {
	passes=$1
	shift
	"$@" >native
	test -s native
	for each in $passes; do
		capture under "$each" "$@"
		diff native out >difference ||
			fail "$* under $each: $(head difference err)"
		[ "$status" = 0 ] || fail "$* under $each exited with $status"
		assert_empty err
	done
}

ALL='x87 fma nan count'

test_handlers_on_alternate_stacks() {
	build handlers
	assert_native "$ALL" ./handlers alternate
}

test_handlers_that_return_late_and_on_other_threads() {
	build handlers
	assert_native "$ALL" ./handlers fibres
	assert_native "$ALL" ./handlers moved
	assert_native x87 ./handlers outlast
}

test_handlers_that_fork() {
	build handlers
	assert_native "$ALL" ./handlers fork
}

test_handlers_that_return_to_blocked_faults() {
	build handlers
	assert_native x87 ./handlers blocked
}

test_handlers_that_throw() {
	need_arch x86_64
	need_command g++
	g++ -O2 -fnon-call-exceptions -o throwing "$SOURCES/throwing.cc"
	assert_native "$ALL" ./throwing
}

# Keeping 10000 records would take 80 MB, and tracing 1000 calls 2000 stops.
test_abandoned_handlers_cost_nothing() {
	need_plain_build
	build handlers
	under x87 ./handlers abandon >out
	read -r megabytes stops <out
	[ "$megabytes" -lt 20 ] || fail "the supervisor grew by $megabytes MB"
	[ "$stops" -lt 200 ] || fail "it stopped $stops times"
}

test_own_traps() {
	build faults
	assert_native "$ALL" ./faults traps
}

test_faults_that_are_mended() {
	build faults
	assert_native "$ALL" ./faults retry
	assert_native 'fma nan count' ./faults divide
}

test_faults_that_are_skipped() {
	build faults
	assert_native "$ALL" ./faults skip
	assert_native 'nan count' ./faults skip-load
	assert_native nan ./faults skip-two
}

test_handlers_that_cannot_be_followed_are_told() {
	build faults
	assert_fails 137 'skipped the instruction' under x87 ./faults skip-load
	assert_fails 137 'went on elsewhere' under x87 ./faults skip-two
	assert_fails 137 'that the x87 had raised' under x87 ./faults divide
}

test_masks_and_actions() {
	build masks -DLOADS_LIBRARY
	assert_native 'x87 held count' ./masks
	build masks -static -s
	assert_native fma ./masks
}

test_masks_and_actions_with_musl() {
	need_command musl-gcc
	for flags in -pie '-static -s'; do
		# shellcheck disable=SC2086 # It is a list.
		COMPILER=musl-gcc build masks $flags
		assert_native x87 ./masks
	done
}

test_masks_and_actions_in_go() {
	need_arch x86_64
	need_command go
	GOCACHE=$FPMODE_BUILD/tests/go-cache go build "$SOURCES/masks.go"
	assert_native 'x87 fma' ./masks
}

test_sandboxes() {
	build sandbox
	for case in strict late asked; do
		assert_native 'x87 count' ./sandbox $case
	done
	for action in kill errno trap; do
		for case in no-actions ignored threads; do
			assert_native x87 ./sandbox $case $action
		done
	done
}

test_sandboxes_that_forbid_too_much_are_told() {
	build sandbox
	for action in kill thread errno trap; do
		for case in lost crowd; do
			capture under x87 ./sandbox $case $action
			[ "$status" -gt 128 ] || fail "$case $action gave $status"
			assert_contains err 'its seccomp filter'
			! grep 'signal 31' out || fail "it was sent our SIGSYS"
		done
	done
}

test_storm() {
	build storm
	assert_native "$ALL" ./storm "${STORM_SIGNALS:-2000}"
	FPMODE_COPY_ALL=1 assert_native x87 ./storm "${STORM_SIGNALS:-2000}"
}

test_many_threads_take_signals_exit_and_execute() {
	build crowd
	assert_prints '1000 0 0' ./crowd
	assert_prints '1000 0 0' under count ./crowd
	assert_prints '1000 1000 1' under x87 ./crowd
	assert_prints '1000 1000 1' under held ./crowd
}
