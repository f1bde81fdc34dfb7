# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# `fpmode set` on programs that load registers that they have saved.
# shellcheck disable=SC2086 # A pid is one word.

# shellcheck source=tests/cli/backend/targets
. "$TESTS/cli/backend/targets"

# One try may miss the moment between the saving and the loading.
test_mode_stays_despite_the_lazy_resolver() {
	need_arch x86_64
	for _ in 1 2 3 4; do
		start env LD_BIND_NOT=1 restorer call
		change --flush $pid
		finish flush
	done
}

test_mode_stays_despite_a_saved_environment() {
	start restorer pair
	change --flush $pid
	change --round=up $pid
	finish flush,up
}

test_mode_stays_in_a_process_under_run() {
	start fpmode run --backend="$BACKEND" --round=up restorer pair
	change --flush $pid
	finish flush,up
}

test_mode_reaches_every_context() {
	need_arch x86_64
	start contexts-static
	change --round=up $pid
	finish "up
up
up"
}

test_contexts_are_told_of() {
	start contexts
	change --flush $pid
	assert_contains said "$pid switches between contexts"
	finish "flush
flush
flush"
}

test_a_direction_that_libm_borrows_is_no_loss() {
	start restorer maths
	change --round=up $pid
	finish up
}

test_set_fails_if_the_mode_will_not_stay() {
	for kind in reset reset-and-doze; do
		start restorer $kind
		assert_fails 1 "does not stay in thread $pid" \
			fpmode set --backend="$BACKEND" --flush $pid
		assert_contains err "fpmode run"
		finish default
	done
}
