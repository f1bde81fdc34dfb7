# shellcheck shell=sh disable=SC2034
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What every shell test can use. Tests run under `set -eu`, in an empty folder.

PROGRAMS=$FPMODE_BUILD/tests/programs
BACKEND=${FPMODE_BACKEND_UNDER_TEST:-ptrace}
ARCH=$(uname -m)
COMMANDS=$FPMODE_BUILD${SANITIZED:+/sanitized}
PATH=$COMMANDS:$PROGRAMS:$PATH
export LC_ALL=C

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON: the test belongs here, but this machine cannot run it.
skip() {
	conclude skipped "$*"
}

# inapplicable REASON: the test is for another architecture or back end.
inapplicable() {
	conclude inapplicable "$*"
}

# known_limit REASON: the rest of the test must fail.
known_limit() {
	printf '%s\n' "$*" >"$harness_work/limit"
}

# missing TOOL: CI installs every tool, and a guest is not meant to have any.
missing() {
	[ -z "${IN_GUEST:-}" ] || inapplicable "a guest has no $1"
	[ -z "${CI:-}" ] || conclude broken "$1 is not installed"
	skip "$1 is not installed"
}

need_command() {
	for needed; do
		command -v "$needed" >/dev/null || missing "$needed"
	done
}

need_arch() {
	[ "$ARCH" = "$1" ] || inapplicable "only on $1"
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_fma() {
	grep -qw fma /proc/cpuinfo || skip "this processor has no FMA"
}

need_avx2() {
	grep -qw avx2 /proc/cpuinfo || skip "this processor has no AVX2"
}

need_cpuid_faulting() {
	grep -qw cpuid_fault /proc/cpuinfo || skip "this processor has no CPUID faulting"
}

need_avx512() {
	need_arch x86_64
	grep -qw avx512vl /proc/cpuinfo || skip "this processor has no AVX-512"
}

# For a test of how much memory fpmode takes: ASan takes far more.
need_plain_build() {
	[ -z "${SANITIZED:-}" ] || inapplicable "not under ASan"
}

# capture COMMAND...: leaves the files "out" and "err", and $status.
capture() {
	status=0
	"$@" >out 2>err || status=$?
}

# assert_equal EXPECTED ACTUAL
assert_equal() {
	[ "$1" = "$2" ] || fail "expected: $1
     got: $2"
}

# assert_contains FILE TEXT
assert_contains() {
	grep -qF -- "$2" "$1" || fail "no \"$2\" in: $(cat "$1")"
}

assert_empty() {
	[ ! -s "$1" ] || fail "$1 is not empty: $(cat "$1")"
}

# assert_prints TEXT COMMAND...: it succeeds, prints TEXT and says nothing else.
assert_prints() {
	expected=$1
	shift
	capture "$@"
	[ $status -eq 0 ] || fail "$* exited with $status: $(cat out err)"
	assert_equal "$expected" "$(cat out)"
	assert_empty err
}

# assert_fails STATUS TEXT COMMAND...: TEXT is part of its standard error.
assert_fails() {
	expected=$1 text=$2
	shift 2
	capture "$@"
	[ $status -eq "$expected" ] ||
		fail "$* exited with $status, not $expected: $(cat out err)"
	assert_contains err "$text"
}

# await COMMAND...: wait until it succeeds, for a minute at most.
await() {
	tries=0 harness_waits=1
	until "$@"; do
		[ $((tries += 1)) -lt 3000 ] || fail "timed out waiting for: $*"
		sleep 0.02
	done
	harness_waits=
}

# end_with_test PID: kill a process of this test's when the test ends.
started=
end_with_test() {
	started="$started $1"
	trap 'kill -KILL $started 2>/dev/null || :' EXIT
}

# fpmode's commands, through the back end under test.
run() {
	fpmode run --backend="$BACKEND" "$@"
}

need_backend() {
	[ "$BACKEND" = "$1" ] || inapplicable "only with the $1 back end"
}

# Copy fpmode and the given test programs here, where any user can run them.
share_programs() {
	need_root
	cp "$COMMANDS/fpmode" "$COMMANDS/fpmode-tools" .
	for shared; do
		cp "$PROGRAMS/$shared" .
	done
	chmod 777 .
	PATH=$PWD:$PATH
}

# process_field PID NAME: the first word of a line of /proc/PID/status.
process_field() {
	awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"
}

is_stopped() {
	case $(process_field "$1" State) in
	[Tt]) ;;
	*) return 1 ;;
	esac
}
