# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Rewriting: what it reaches, what it leaves unchanged, and what it tells.

SOURCES=$TESTS/cli/rewrite

# build NAME FLAG...
build() {
	need_arch x86_64
	program=$1
	shift
	${COMPILER:-gcc} -O2 -g -D_GNU_SOURCE -o "$program" "$SOURCES/$program.c" \
		"$@" -pthread -lm 2>warnings || fail "$(cat warnings)"
}

build_library() {
	build library -shared -fPIC "$@"
	mv library libprobe.so.1
}

extended() {
	timeout 60 fpmode run --x87-ext "$@"
}

copied() {
	FPMODE_COPY_ALL=1 timeout 120 fpmode run --x87-ext "$@"
}

# assert_unchanged COMMAND...: under the x87 pass, and with everything copied.
assert_unchanged() {
	native=$("$@")
	assert_prints "$native" extended "$@"
	assert_prints "$native" copied "$@"
}

test_every_way_of_linking() {
	for flags in -pie '-no-pie -fno-pie' -static -static-pie -s '-static -s' \
		-fcf-protection '-s -fno-asynchronous-unwind-tables' -O0; do
		# shellcheck disable=SC2086 # It is a list.
		build reach $flags
		assert_prints 000 ./reach
		assert_prints 111 extended ./reach
	done
	assert_prints 111 extended /lib64/ld-linux-x86-64.so.2 ./reach
}

test_avx() {
	need_avx2
	build reach -mavx2
	assert_prints 111 extended ./reach
}

test_threads_fork_and_exec() {
	build reach
	assert_prints 11111111 extended ./reach threads
	assert_prints '1 111 111' extended ./reach children
}

test_cold_parts_entered_by_many_threads() {
	build cold
	nm cold | grep -q 'first.cold' || fail "it tests nothing"
	assert_prints 00000000 ./cold
	assert_prints 33333333 extended ./cold
	assert_prints 3333333333333333 extended sh -c './cold && ./cold'
}

test_threads_that_outlive_their_leader() {
	build reach
	assert_prints 11111111 extended ./reach leaderless
	capture extended -v ./reach leaderless
	assert_contains err 'in 1 function,'
}

# Root may look into any process, so it must be another user.
test_undumpable_programs() {
	build reach
	build_library
	set -- fpmode run --x87-ext ./reach undumpable ./libprobe.so.1
	if [ "$(id -u)" = 0 ]; then
		share_programs
		set -- setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	fi
	assert_prints '11 11 1 0 1 111 111' timeout 60 "$@"
}

test_sigtrap_is_left_as_the_program_has_it() {
	for flags in -pie -static; do
		build reach $flags
		assert_prints '111 1' extended ./reach ignore
		assert_prints '1 0 5 11 1' extended ./reach catch
		assert_prints '000 1' copied ./reach ignore
	done
}

# The later runs of each program get the copies that were made for the first.
test_copies_are_reused_at_other_addresses() {
	build entries -pie
	build signals
	build as_i386
	set -- './entries; echo; ./as_i386; ./signals fault; ./signals skip'
	for way in extended copied; do
		once=$($way sh -c "$1")
		assert_prints "$once$once$once" $way sh -c \
			"for run in 1 2 3; do printf %s \"\$($1)\"; done"
	done
}

test_a_program_that_is_replaced_is_read_again() {
	build reach -O0
	mv reach other
	build reach
	truncate -s "$(cat reach other | wc -c)" reach other
	touch -r reach other
	assert_prints 111111 extended sh -c './reach && cp -p other reach && ./reach'
}

test_libraries_before_their_constructors() {
	build reach
	build_library -s
	assert_prints '11 11 1' extended ./reach load ./libprobe.so.1
	echo 'int probe(void); int main(void) { return probe() != 11; }' >linked.c
	gcc -o linked linked.c ./libprobe.so.1
	assert_prints '' extended ./linked
}

test_fortran() {
	need_arch x86_64
	need_command gfortran
	cat >probe.f90 <<-END
		real(8), volatile :: one = 1, tiny = 2d0**(-60)
		print '(L1)', one + tiny - one /= 0
		end
	END
	gfortran -O1 -o probe probe.f90
	assert_prints F ./probe
	assert_prints T extended ./probe
}

# It has neither symbols nor unwind tables, and zeros between its functions.
test_pascal() {
	need_arch x86_64
	need_command fpc
	echo 'var x, y: double; begin x := 1e16 + paramcount; y := 2.9999;
		write(x + y - x :0:0) end.' >probe.pas
	fpc -O2 probe.pas >log
	assert_prints 2 ./probe
	assert_prints 3 extended ./probe
}

test_rust() {
	need_arch x86_64
	need_command rustc
	cat >probe.rs <<-END
		fn main() {
		    let one = std::env::args().count() as f64;
		    std::panic::set_hook(Box::new(|_| ()));
		    let caught = std::panic::catch_unwind(|| assert!(one * 3.0 < 1.0));
		    print!("{} {}", one + 1e-18 - one != 0.0, caught.is_err());
		}
	END
	rustc -O probe.rs
	assert_prints 'false true' ./probe
	assert_prints 'true true' extended ./probe
}

test_go_under_collection() {
	need_arch x86_64
	need_command go
	GOCACHE=$FPMODE_BUILD/tests/go-cache go build -ldflags=-s "$SOURCES/collect.go"
	assert_prints '0 wrong, extended true' extended ./collect
	assert_prints '0 wrong, extended false' copied ./collect
}

test_cxx_exceptions() {
	need_arch x86_64
	need_command g++
	g++ -O2 -o exceptions "$SOURCES/exceptions.cc"
	assert_unchanged ./exceptions
}

test_signal_handlers() {
	build signals
	for case in return longjmp fault trap skip; do
		assert_unchanged ./signals $case
	done
}

test_entries_found_by_trapping() {
	for flags in -pie -no-pie; do
		build entries $flags
		assert_prints '0 0 0 0 0' ./entries
		assert_prints '1 1 1 1 1' extended ./entries
		assert_prints '0 0 0 0 0' copied ./entries
	done
}

test_python_with_everything_copied() {
	need_arch x86_64
	/usr/bin/python3 -c 'import test.test_float' 2>/dev/null ||
		missing "Python's test suite"
	copied /usr/bin/python3 -m unittest test.test_float test.test_struct \
		test.test_generators 2>out || fail "$(cat out)"
	assert_contains out OK
}

test_like_an_i386_build() {
	need_command i686-linux-gnu-gcc
	for level in -O0 -O2; do
		COMPILER=i686-linux-gnu-gcc build as_i386 -static $level
		real=$(./as_i386)
		for flags in -pie '-no-pie -fno-pie' -fno-plt; do
			# shellcheck disable=SC2086 # It is a list.
			build as_i386 $level $flags
			[ "$(./as_i386)" != "$real" ] || fail "it tests nothing"
			assert_prints "$real" extended ./as_i386
		done
	done
}

test_vector_maths_still_rounds() {
	need_arch x86_64
	cat >vector.c <<-'END'
		#include <emmintrin.h>
		#include <stdio.h>
		static volatile float input = 1.3f;
		int main(void)
		{
			__m128 shift = _mm_set1_ps(0x1.8p23f), x = _mm_set1_ps(input);

			__asm__("" : "+x"(x));
			x = _mm_sub_ps(_mm_add_ps(_mm_mul_ps(x, x), shift), shift);
			__asm__("" : "+x"(x));
			printf("%g", x[0]);
		}
	END
	need_command clang
	for compiler in gcc clang; do
		$compiler -O2 -o vector vector.c
		assert_prints 2 extended ./vector
	done
}

test_maths_library_is_left_alone() {
	need_arch x86_64
	cat >maths.c <<-'END'
		#include <math.h>
		#include <stdio.h>
		int main(void)
		{
			double (*all[])(double) = { cbrt, tanh, sin, exp, asinh, erf,
						    rint, log10, lgamma };
			for (int i = 0; i < 9 * 200; i++)
				printf("%a\n", all[i % 9](i / 64.0));
		}
	END
	for flags in -pie -static -static-pie; do
		gcc -O2 $flags -o maths maths.c -lm
		export GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2,-AVX,-SSE4_1
		./maths >native
		extended ./maths >out
		cmp native out
	done
	gcc -O2 -o maths maths.c -lm
	extended --only=libm ./maths >out
	! cmp -s native out || fail "--only=libm did not reach it"
}

test_only_and_skip() {
	build reach
	build_library
	line=$(grep -n 'second line' "$SOURCES/reach.c" | cut -d: -f1)
	assert_prints 100 extended --only=first ./reach
	assert_prints 011 extended --skip=first ./reach
	assert_prints 001 extended --only=inlined ./reach
	assert_prints 010 extended --only="reach.c:$line" ./reach
	assert_prints 001 extended --only='sec*' --skip="reach.c:$line" ./reach
	for name in libprobe libprobe.so libprobe.so.1 ./libprobe.so.1; do
		assert_prints '00 00 1' extended --skip=$name ./reach load ./libprobe.so.1
	done
	assert_prints '11 11 0' extended --only=libprobe ./reach load ./libprobe.so.1
	address=$(objdump -d --disassemble=first reach |
		awk '/addsd/ { sub(":", "", $1); print $1 }')
	assert_prints 011 extended --skip="reach+0x$address" ./reach
	capture extended --only=absent ./reach
	assert_contains err '--only=absent matched no'
}

test_an_unmatched_place_is_judged_by_the_whole_run() {
	build reach
	cp /bin/true earlier
	set -- --program=earlier --program=reach sh -c './earlier; ./reach; :'
	assert_prints 100 extended --only=first "$@"
	capture extended --only=absent "$@"
	assert_contains err '--only=absent matched no'
	set -- sh -c 'fpmode run --round=nearest ./reach; :'
	assert_prints 100 extended --only=first "$@"
	assert_prints 111 extended --program=reach "$@"
	capture extended --only=absent "$@"
	assert_contains err '--only=absent matched no'
}

test_libraries_that_never_ran_are_no_escapes() {
	build loading
	build_library
	assert_prints '0 wrong' extended ./loading ./libprobe.so.1
	capture extended ldd ./loading
	assert_contains out libc.so
	assert_equal '' "$(cat err)"
}

test_verbose_lists_each_object() {
	build reach
	build_library
	capture extended -v ./reach load ./libprobe.so.1
	assert_contains err 'libprobe.so.1: rewrote 4 instructions in 2 functions'
	assert_contains err '/reach: rewrote'
	capture extended -v ./reach exec true
	assert_equal 1 "$(grep -c '/reach: rewrote 2 instructions in 1 function' err)"
}

# assert_told_once TEXT COMMAND...
assert_told_once() {
	text=$1
	shift
	capture extended sh -c '"$@" && "$@"' sh "$@"
	assert_equal '6 6' "$(xargs <out)"
	assert_contains err "$text"
	assert_equal 1 "$(wc -l <err)"
}

# --hold stops at the last constructor and at each write of MXCSR.
test_held_in_functions_that_are_copied() {
	for level in -O0 -O2; do
		build held $level
		assert_prints '0 9fc0' ./held
		assert_prints '1 1f80' extended --no-flush --round=nearest ./held
	done
}

test_unreached_code_is_told() {
	build unreached
	assert_told_once '(JIT)' ./unreached jit
	assert_told_once '(JIT)' ./unreached exec
	assert_told_once 'uses %gs' ./unreached gs
	assert_told_once 'with_data at' ./unreached data
}

test_stripped_assembly_is_told_only_if_it_may_have_run() {
	need_arch x86_64
	gcc -O2 -s -o unlisted "$TESTS/cli/rewrite/unlisted.c"
	assert_prints '6 ' extended ./unlisted
	assert_told_once 'cannot be told apart' ./unlisted square
	assert_told_once 'cannot be told apart' ./unlisted discard
}

test_sse_in_i386_program_is_told() {
	need_arch x86_64
	need_command i686-linux-gnu-gcc
	echo 'int printf(const char *, ...); volatile double two = 2;
		int main(void) { printf("%g ", two * 3); }' >six.c
	i686-linux-gnu-gcc -static -o six six.c
	assert_prints '6 ' extended ./six
	i686-linux-gnu-gcc -static -msse2 -mfpmath=sse -o six six.c
	assert_told_once 'uses SSE' ./six
}

test_memory_only_and_never_writable_code() {
	build reach
	before=$(cksum <reach)
	extended ./reach maps >out
	assert_contains out r-xp
	! grep ' .wx' out || fail "a page is writable and executable"
	assert_equal "$before" "$(cksum <reach)"
}

test_program_dies_with_its_supervisor() {
	build reach
	fpmode run --x87-ext ./reach wait >out &
	pid=$!
	end_with_test $pid
	await test -s out
	kill -KILL "$(awk '/^TracerPid/ { print $2 }' /proc/$pid/status)"
	wait $pid || status=$?
	assert_equal 137 "$status"
}

# Whatever is done to what the kernel does not read, it runs as it should.
test_damaged_files() {
	build reach
	size=$(wc -c <reach)
	head -c $((size - 1000)) reach >truncated
	cp reach no-sections
	head -c 8 /dev/zero | dd of=no-sections bs=1 seek=40 conv=notrunc status=none
	cp reach bad-unwind
	offset=$(objdump -h reach | awk '$2 == ".eh_frame" { print $6 }')
	yes | head -c 200 |
		dd of=bad-unwind bs=1 seek=$((0x$offset)) conv=notrunc status=none
	chmod +x truncated
	for file in truncated no-sections bad-unwind; do
		assert_prints 111 extended ./$file
	done
}
