# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Telling the C library from the program in static files. matrix.sh has more.

# shellcheck source=tests/static/lib
. "$TESTS/static/lib"

assert_all_reached() {
	capture fpmode run --x87-ext "$@"
	assert_empty err
	assert_equal '1 1 1 1 1 1' "$(head -n 1 out)"
}

test_own_code_on_all_sides_of_the_library() {
	need_command ld.lld
	for build in '-static glibc gcc' '-static-pie glibc gcc -lc' '-static musl gcc' \
		'-static-pie musl clang -fuse-ld=lld' '-static glibc clang -flto -fuse-ld=lld'; do
		# shellcheck disable=SC2086 # It is a list.
		try_mixture $build -O2
		assert_all_reached ./static
	done
}

test_programs_of_one_function() {
	for each in exp cbrt cpow; do
		try_function $each -static glibc
		try_function $each -static musl
	done
}

test_a_stripped_program_is_told_where_it_can_be() {
	for build in '-static glibc' '-static-pie glibc' '-static musl' '-static-pie musl'; do
		# shellcheck disable=SC2086 # It is a list.
		try_mixture $build gcc -O2 -DTELLABLE
		assert_all_reached ./stripped
	done
}

test_dynamic_musl_is_the_c_library() {
	compile musl gcc -O1 -fno-builtin -DFUNCTION=sin "$SOURCES/one.c" -o dynamic
	./dynamic | sed 1s/0/1/ >expected
	assert_prints "$(cat expected)" fpmode run --x87-ext ./dynamic
}

# musl's acos() keeps values in registers across a call that no table shows.
test_functions_that_no_table_lists_keep_their_registers() {
	compile musl gcc -O1 -fno-builtin -DFUNCTION=acos "$SOURCES/one.c" -o dynamic
	assert_prints "$(./dynamic)" fpmode run --nan=positive ./dynamic
}

test_naming_a_static_program_spares_its_library() {
	compile glibc gcc -O1 -static -DFUNCTION=exp "$SOURCES/one.c" -o static -lm
	assert_prints "$(fpmode run --x87-ext ./static)" \
		fpmode run --x87-ext --only=./static ./static
}

# cbrt() shows no sign of where it comes from.
build_untold() {
	compile glibc gcc -O1 -static -s -o untold -x c - -lm <<-'END'
		#include <math.h>
		#include <stdio.h>
		volatile double big = 1e16, one = 1;
		int main(int argc, char **argv)
		{
			printf("%g %g\n", big + one - big, argc > 1 ? cbrt(big) : 0);
		}
	END
}

test_what_cannot_be_told_is_refused() {
	build_untold
	for mode in --x87-ext --fma=fuse --convert=saturate; do
		[ $mode != --convert=saturate ] ||
			compile glibc gcc -O1 -static -s -DFUNCTION=lround \
				"$SOURCES/one.c" -o untold -lm
		assert_fails 125 'keep its symbols' fpmode run $mode ./untold
		assert_empty out
	done
	assert_fails 125 "$UNTOLD" fpmode trace --x87-ext ./untold
}

test_no_refusal_where_it_makes_no_difference() {
	build_untold
	for mode in --nan=positive --hide-cpu=avx2 '--x87-ext --skip=untold'; do
		# shellcheck disable=SC2086 # It is a list.
		assert_prints '0 215443' fpmode run $mode ./untold cbrt
	done
	for command in 'trace --count' 'run --x87-ext --program=other'; do
		# shellcheck disable=SC2086 # It is a list.
		fpmode $command ./untold cbrt >out 2>err
		assert_contains out '0 215443'
	done
}

test_only_names_the_code_of_a_refused_program() {
	build_untold
	objdump -d untold | awk '/\t(add|sub)sd/ && n++ < 2 {
		sub(":", "", $1); print "--only=untold+0x" $1 }' >places
	# shellcheck disable=SC2046 # It is a list.
	assert_prints '1 215443' fpmode run --x87-ext $(cat places) ./untold cbrt
}

test_a_later_program_is_reported_if_the_doubt_runs() {
	build_untold
	assert_prints '1 0' fpmode run --x87-ext env ./untold
	capture fpmode run --x87-ext env ./untold cbrt
	assert_equal '1 215443' "$(cat out)"
	assert_contains err "$UNTOLD"
}

test_stripped_tools_run() {
	need_arch x86_64
	strip -o launcher "$FPMODE_BUILD/fpmode"
	cp "$FPMODE_BUILD/fpmode-tools" .
	for tool in ./launcher /sbin/ldconfig; do
		assert_prints "$($tool --version)" fpmode run --x87-ext $tool --version
	done
}

test_a_program_without_a_c_library() {
	cat >bare.c <<-'END'
		volatile double big = 1e16, one = 1;
		__attribute__((noinline)) double exp(double x) { return x + one - x; }
		void _start(void) { __asm__("syscall" : : "a"(60), "D"((int)exp(big))); }
	END
	for flag in -s -fno-asynchronous-unwind-tables; do
		compile glibc gcc -O1 -fno-builtin -static -nostdlib $flag -o bare bare.c
		capture fpmode run --x87-ext ./bare
		assert_empty err
		assert_equal 1 "$status"
	done
}
