# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Arithmetic settings on a 64-bit JVM.

# shellcheck source=tests/java/lib
. "$TESTS/java/lib"

test_another_platform_changes_nothing_and_says_nothing() {
	need_arch x86_64
	need_fma
	need_java
	for platform in i386 arm64; do
		assert_prints "$("$JAVA" Series)" fpmode run --like=$platform "$JAVA" Series
	done
}

test_a_named_setting_is_said_not_to_reach_java_code() {
	need_arch x86_64
	need_java
	assert_fails 0 '(JIT)' fpmode run --like=i386 --x87-ext "$JAVA" Series
	assert_fails 0 '(JIT)' fpmode run --like=java-x87 "$JAVA" Series
}

test_features_are_hidden_from_the_jvm_or_it_is_refused() {
	need_arch x86_64
	need_avx2
	need_java
	set -- fpmode run --hide-cpu=avx2 "$JAVA" -XX:+PrintFlagsFinal Series
	if ! grep -qw cpuid_fault /proc/cpuinfo; then
		assert_fails 125 'only by CPUID faulting' "$@"
		return
	fi
	capture "$@"
	assert_equal 1 "$(awk '$2 == "UseAVX" { print $4 }' out)"
	assert_empty err
}
