# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# FPMODE_DUMP lists a function after each pass.

build() {
	need_arch x86_64
	cat >blend.c <<-'END'
		#include <stdio.h>
		__attribute__((noipa)) double blend(double a, double b) { return a * 0.1 + b; }
		int main(void) { return printf("%g\n", blend(10, -1)) < 0; }
	END
	gcc -O2 -o blend blend.c
}

# The mnemonics between the heading with TEXT and the next one.
listed_after() {
	awk -v text="$1" '/the function at/ { on = index($0, text) }
		on && $2 ~ /^[0-9a-f]+$/ { printf "%s ", $3 == "+" ? $4 : $3 }' err
}

test_each_pass_is_listed() {
	build
	need_fma
	capture env FPMODE_DUMP=blend fpmode run --like=arm64-linux ./blend
	assert_equal 5.55112e-17 "$(cat out)"
	assert_equal 'mulsd addsd ret ' "$(listed_after 'as compiled')"
	assert_equal 'vfmadd132sd ret ' "$(listed_after 'after the pass fuse')"
	assert_contains err 'after the pass nan'
	assert_contains err 'a jump to offset 0'
	assert_equal 1 "$(grep -c 'as compiled' err)"
}

test_counting_is_listed_too() {
	build
	capture env FPMODE_DUMP=blend fpmode trace --count ./blend
	assert_contains err 'after the pass count'
}

test_a_name_that_matches_nothing_is_told() {
	build
	capture env FPMODE_DUMP=blnd fpmode run --x87-ext ./blend
	await grep -q 'FPMODE_DUMP=blnd names no function' err
}
