# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# --hold, against code that turns flushing on and rounds down.

MEDDLE=$PROGRAMS/libmeddle.so

test_start_up_code_wins_without_hold() {
	for program in meddled meddled-linked meddled-static; do
		assert_prints flush,down run --round=up $program
	done
	assert_prints flush,down run --round=up held "$MEDDLE"
}

test_held_against_start_up_code() {
	for program in meddled meddled-linked meddled-static meddled-static-pie; do
		assert_prints up run --hold --no-flush --round=up $program
	done
}

test_only_named_settings_are_held() {
	assert_prints flush,up run --hold --round=up meddled
	assert_prints flush,up run --hold --round=up held "$MEDDLE"
}

test_restating_a_default_holds_it() {
	assert_prints down run --no-flush --round=up meddled
	assert_prints flush run --round=nearest meddled-static
}

test_held_against_libraries_loaded_later() {
	for before in '' thread fork "$MEDDLE close"; do
		# shellcheck disable=SC2086 # These are words for the program.
		assert_prints up run --hold --no-flush --round=up held $before "$MEDDLE"
	done
}

test_held_in_descendants() {
	assert_prints up run --hold --no-flush --round=up sh -c 'meddled; :'
}

test_flushing_is_held_all_the_time() {
	assert_prints down run --no-flush held "$MEDDLE" call
	assert_prints flush run --hold --flush held reset
	assert_prints flush,down run --hold --flush meddled-static
}

test_the_program_may_still_choose_its_rounding() {
	assert_prints flush,up run --hold --round=zero held up "$MEDDLE"
}

test_casts_and_libm_still_work() {
	assert_prints "$(run --round=up held cast)" run --hold --no-flush --round=up meddled cast
	assert_contains out '2 0x'
}

test_sigtrap_is_left_as_the_program_has_it() {
	assert_prints 'blocked caught default' \
		run --no-flush --round=nearest held block thread "$MEDDLE" unblock
	trap '' TRAP
	assert_prints '1 default' run --no-flush --round=nearest held "$MEDDLE" ignored
}

test_sigtrap_that_the_program_ignores_itself() {
	need_arch x86_64
	assert_prints '1 default' run --no-flush --round=nearest held ignore "$MEDDLE" ignored
}

test_generated_code_is_told() {
	assert_fails 0 '(JIT) that may change the flushing' run --no-flush held jit
	assert_equal flush "$(cat out)"
	assert_fails 0 'has changed the flushing' run --no-flush held brief-jit
	assert_fails 0 '(JIT) that may change' run --no-flush held jit exec
	assert_prints flush run --hold --round=nearest held jit
}

# As on AArch64, where the kernel puts new pages into the loader's gaps.
test_generated_code_between_the_segments_of_a_file() {
	need_arch x86_64
	need_command gcc
	gcc -DSTATIC -static-pie -Wl,-z,max-page-size=0x200000 -o gaps "$TESTS/hold/held.c" -lm
	assert_fails 0 '(JIT) that may change the flushing' run --no-flush ./gaps jit
}

test_x87_precision() {
	need_arch x86_64
	assert_prints 'short flush,down' meddled precision
	assert_prints 'long flush,down' run --x87-precision=64 meddled precision
}

test_i386_static() {
	need_arch x86_64
	assert_prints 'short flush,down' meddled-i386 precision
	assert_prints 'long up' run --hold --no-flush --round=up --x87-precision=64 \
		meddled-i386 precision
}

test_a_stripped_static_program_that_loads_a_library() {
	need_arch x86_64
	need_command gcc i686-linux-gnu-gcc
	gcc -static -s -o static "$TESTS/hold/held.c" -lm 2>/dev/null
	assert_prints flush,down ./static "$MEDDLE"
	assert_prints default run --no-flush --round=nearest ./static "$MEDDLE"
	assert_prints down run --no-flush ./static "$MEDDLE" call
	i686-linux-gnu-gcc -msse2 -mfpmath=sse -static -s -o static "$TESTS/hold/held.c" -lm 2>/dev/null
	assert_prints default run --no-flush --round=nearest ./static "$PROGRAMS/libmeddle-i386.so"
}

test_i386_dlopen() {
	need_arch x86_64
	[ -e /lib/ld-linux.so.2 ] || missing "i386 C library"
	assert_prints up run --hold --no-flush --round=up held-i386 "$PROGRAMS/libmeddle-i386.so"
}

test_flushing_is_held_without_a_stop_each_time() {
	assert_prints '1000000 1000000 default' guard
	assert_prints '0 1000000 default' run --no-flush guard
}

test_writes_that_are_hard_to_patch() {
	need_arch x86_64
	assert_prints '0 1000000 default' run --no-flush guard-i386
	assert_prints '0 1000 default' run --no-flush guard-low 1000
}

test_held_in_code_that_is_rewritten() {
	need_arch x86_64
	assert_prints '0 1000000 default' run --no-flush --nan=positive guard
	assert_prints up run --hold --no-flush --round=up --x87-ext meddled "$MEDDLE"
	assert_prints up run --hold --no-flush --round=up --nan=positive meddled-static
}
