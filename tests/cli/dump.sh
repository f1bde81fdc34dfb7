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

# A product in xmm2 is an argument only if the callee may take three.
test_a_product_is_dropped_unless_a_callee_may_take_it() {
	need_arch x86_64
	need_fma
	cat >calls.s <<-'END'
		.macro caller name, count, callee
		.type \name, @function
		\name:	.cfi_startproc
			push %rax
			.cfi_adjust_cfa_offset 8
			mulsd %xmm1, %xmm2
			addsd %xmm2, %xmm0
			lea format(%rip), %rdi
			mov $\count, %eax
			call \callee@PLT
			pop %rax
			.cfi_adjust_cfa_offset -8
			pxor %xmm2, %xmm2
			ret
			.cfi_endproc
		.size \name, . - \name
		.globl \name
		.endm
		caller print_one, 1, printf
		caller print_three, 3, printf
		caller root, 3, sqrt
		caller unknown, 1, fma
		.section .rodata
		format: .string "%g "
		.section .note.GNU-stack
	END
	cat >main.c <<-'END'
		typedef double caller(double, double, double);
		caller print_one, print_three, root, unknown;
		int main(void)
		{
			print_one(1, 2, 3), print_three(1, 2, 3), root(1, 2, 3);
			return unknown(1, 2, 3) != 20;
		}
	END
	gcc -O2 -o calls main.c calls.s -lm
	for row in print_one:0 print_three:1 root:0 unknown:1; do
		capture env FPMODE_DUMP="${row%:*}" fpmode run --fma=fuse ./calls
		assert_equal '0 7 7 ' "$status $(cat out)"
		assert_contains err vfmadd
		assert_equal "${row#*:}" "$(listed_after 'pass fuse' | grep -c mulsd || :)"
	done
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
