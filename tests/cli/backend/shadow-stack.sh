# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# A call from a patched place would fault under a shadow stack.

test_only_a_rewritten_program_is_refused_one() {
	need_arch x86_64
	[ "$(shadow-stack)" != unknown ] ||
		skip "this kernel has no shadow stacks for programs"
	assert_prints allowed run --flush shadow-stack
	assert_prints forbidden run --x87-ext shadow-stack
	assert_prints forbidden run --x87-ext sh -c 'shadow-stack; :'
}
