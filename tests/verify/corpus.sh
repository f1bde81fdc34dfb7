# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The verifier on all the packages of corpus.txt, which it fetches.
# shellcheck source=tests/verify/lib
. "$TESTS/verify/lib"

test_a_gigabyte_of_debian_s_binaries() {
	need_probing
	grep -v '^#' "$TESTS/verify/corpus.txt" |
		xargs "$TESTS/vm/debian" unpack-only amd64 corpus
	find corpus -type f -size +4k -print0 |
		xargs -0 -n 200 -P "$(nproc)" "$VERIFY/verify" >out ||
		fail "$(grep -v ' 0 findings$' out)"
	[ "$(total bytes)" -ge 1000000000 ] || fail "only $(total bytes) bytes"
	assert_equal 0 "$(total findings)"
}
