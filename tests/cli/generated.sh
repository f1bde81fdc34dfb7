# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Code that a program generates: LLVM's is rewritten, and any cpuid is answered.

SOURCES=$TESTS/cli/generated

build_publisher() {
	need_arch x86_64
	gcc -O2 -D_GNU_SOURCE -fno-optimize-sibling-calls -shared-libgcc \
		-o publisher "$SOURCES/publisher.c"
}

test_each_of_llvms_engines_is_rewritten() {
	need_arch x86_64
	need_command lli
	assert_prints '0 0' lli "$SOURCES/probe.ll"
	for engine in mcjit orc-lazy; do
		assert_prints '1 1' fpmode run --x87-ext lli --jit-kind=$engine "$SOURCES/probe.ll"
	done
	assert_prints '0 0' env FPMODE_PLACEBO=1 fpmode run --x87-ext lli "$SOURCES/probe.ll"
}

test_copies_die_with_their_mapping() {
	build_publisher
	assert_prints '0 steady' ./publisher churn
	assert_prints '100 steady' fpmode run --x87-ext ./publisher churn
}

test_code_that_is_taken_back_is_as_it_was() {
	build_publisher
	assert_prints '0.5 intact -0.5 0.5' fpmode run --x87-ext ./publisher reopen
}

test_modules_that_share_a_page() {
	build_publisher
	./publisher proc >/dev/null || skip "this kernel forbids writing code through /proc"
	assert_prints '0.5 -0.5 0.5' fpmode run --x87-ext ./publisher proc
}

test_a_child_keeps_the_modules() {
	build_publisher
	assert_equal '0.5 0.5' "$(fpmode run --x87-ext ./publisher fork | xargs)"
}

test_bisect_names_the_module() {
	build_publisher
	capture fpmode bisect --x87-ext ./publisher fork
	assert_contains out '[JIT module 1]'
}

test_generated_code_without_arithmetic_draws_no_notice() {
	need_arch x86_64
	gcc -O2 -o features "$SOURCES/features.c" -pthread
	assert_prints '11 blocked 11 11 caught' fpmode run --x87-ext ./features
}

test_features_are_hidden_by_faulting() {
	need_arch x86_64
	need_command i686-linux-gnu-gcc
	need_cpuid_faulting
	gcc -O2 -o features "$SOURCES/features.c" -pthread
	i686-linux-gnu-gcc -O2 -static -o features-i386 "$SOURCES/features.c" -pthread
	assert_prints '10 blocked 10 10 caught' fpmode run --hide-cpu=sse2 ./features
	assert_prints '10 blocked 10 10 caught' fpmode run --hide-cpu=sse3 ./features-i386
	assert_prints '00 blocked 00 00 caught' fpmode run --hide-cpu=SSE2 env ./features-i386
}

test_an_i386_program_is_refused_without_faulting() {
	need_arch x86_64
	! grep -qw cpuid_fault /proc/cpuinfo || inapplicable "this processor has it"
	assert_fails 125 'only by CPUID faulting' fpmode run --hide-cpu=sse2 probe-i386
	assert_fails 0 'sees all of the' fpmode run --hide-cpu=sse2 env probe-i386
}

# lli for i386 computes with SSE2, and for arm64 it fuses nothing of its own accord.
test_a_platform_leaves_llvms_arithmetic_as_it_is() {
	need_arch x86_64
	need_fma
	need_command lli
	for platform in i386 arm64; do
		assert_prints '0 0' fpmode run --like=$platform lli "$SOURCES/probe.ll"
	done
}
