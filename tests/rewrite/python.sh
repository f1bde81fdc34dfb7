# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# CPython's own tests, as a large program that checks itself.

passes_under() {
	need_arch x86_64
	/usr/bin/python3 -c 'import test.test_float' 2>/dev/null ||
		missing "Python's test suite"
	mode=$1
	shift
	# shellcheck disable=SC2086 # It is a list.
	fpmode run $mode /usr/bin/python3 -m test "$@" >out 2>&1 || fail "$(cat out)"
	assert_contains out SUCCESS
}

test_with_everything_copied() {
	export FPMODE_COPY_ALL=1
	passes_under --x87-ext test_math test_re test_ctypes test_exceptions \
		test_thread test_faulthandler
}

# Rounded after every operation, a 53-bit x87 differs from SSE only in underflow.
test_on_the_x87() {
	passes_under '--x87-double --float-store' test_float test_math test_cmath \
		test_complex test_statistics test_random test_fractions
}
