# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Debian 11's JVM for i386, against the same JVM told by its own option to shun SSE2.

# shellcheck source=tests/java/lib
. "$TESTS/java/lib"

unpack_jvm() {
	need_arch x86_64
	need_command javac
	root=$FPMODE_BUILD/tests/java/i386
	home=$root/usr/lib/jvm/java-11-openjdk-i386
	[ -f "$home/bin/java" ] || "$TESTS/vm/debian" -S bullseye unpack-only i386 "$root" \
		openjdk-11-jre-headless libstdc++6 libgcc-s1 zlib1g
	ln -sf jvm.cfg-default "$home/lib/jvm.cfg"
	export LD_LIBRARY_PATH="$root/usr/lib/i386-linux-gnu:$root/lib/i386-linux-gnu"
	JAVA=$home/bin/java
}

test_strictfp_matters_as_on_a_processor_without_sse2() {
	need_cpuid_faulting
	unpack_jvm
	for level in 1 4; do
		set -- -XX:TieredStopAtLevel=$level -Xbatch Strict
		expected=$("$JAVA" -XX:UseSSE=1 "$@")
		[ "$expected" != "$("$JAVA" "$@")" ] || fail "SSE2 makes no difference"
		assert_prints "$expected" fpmode run --like=java-x87 "$JAVA" "$@"
		assert_prints "$expected" fpmode run --like=java-x87 env "$JAVA" "$@"
	done
	grep -qxF "$(tail -n 1 out)" "$TESTS/../docs/java.md" || fail "the manual differs"
}

test_it_flushes() {
	unpack_jvm
	assert_equal '0 0 0' "$(fpmode run --flush "$JAVA" Halves | cut -d ' ' -f 1-3)"
}
