# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Register settings in a real JVM.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

# shellcheck source=tests/java/lib
. "$TESTS/java/lib"

REMAINDER=0x1.9b1f5d20d555ap-3
FLUSHED="0 0 0 $REMAINDER"
KEPT="8000000000000 8000000000000 8000000000000 $REMAINDER"

test_every_kind_of_java_code_flushes() {
	need_java
	assert_prints "$KEPT" "$JAVA" Halves
	assert_prints "$FLUSHED" run --flush "$JAVA" -Xbatch Halves
	assert_prints "$FLUSHED" run --flush "$JAVA" -Xint Halves
	# shellcheck disable=SC2016 # The inner shell expands it.
	assert_prints "$FLUSHED" run --flush sh -c '"$0" Halves; :' "$JAVA"
}

test_a_running_jvm_is_set_and_set_back() {
	need_root
	need_java
	start "$JAVA" Halves wait
	change --flush $pid
	! grep JVM said || fail 'it keeps the mode'
	finish "$FLUSHED"
	start fpmode run --flush "$JAVA" Halves wait
	change --no-flush $pid
	finish "$KEPT"
}

test_one_thread_of_a_jvm_is_said_to_lose_the_mode() {
	need_arch x86_64
	need_root
	need_java
	start "$JAVA" Halves wait
	assert_fails 0 "$pid is a JVM" fpmode set --flush --tid $pid
	finish "$KEPT"
}

test_traps_are_refused() {
	need_arch x86_64
	need_root
	need_java
	assert_fails 125 'takes a trap for a crash' run --trap=invalid "$JAVA" Halves
	start "$JAVA" Halves wait
	assert_fails 1 'takes a trap for a crash' fpmode set --trap=invalid $pid
	finish "$KEPT"
}
