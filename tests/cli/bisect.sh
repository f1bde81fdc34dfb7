# shellcheck shell=sh disable=SC2154
# SPDX-License-Identifier: LGPL-2.1-or-later

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"

# assert_finds EXPECTED ARGUMENT...: each place, with its callers after "<".
assert_finds() {
	need_command jq
	wanted=$1
	shift
	capture fpmode bisect --json "$@"
	[ "$status" -eq 0 ] || fail "exit $status: $(cat out err)"
	assert_equal "$wanted" "$(jq -r '[.places[] | [., .inlined_at[]] |
		map("\(.function):\(.line)") | join("<")] | join(" ")' out)"
}

write_inlined() {
	need_fma
	cat >prog.c <<-'EOF'
		#include <stdio.h>
		volatile double tenth = 0.1, ten = 10, one = 1, two = 2;
		static inline double excess(double a, double b) { return a * b - one; }
		__attribute__((noinline)) double harmless(void) { return excess(two, ten); }
		__attribute__((noinline)) double faulty(void) { return excess(tenth, ten); }
		int main(void) { printf("%g %g\n", harmless(), faulty()); return 0; }
	EOF
}

test_the_inlined_copy_that_matters() {
	need_command clang
	write_inlined
	for cc in gcc clang 'gcc -gsplit-dwarf -no-pie' 'gcc -static'; do
		$cc -O2 -g prog.c -o prog
		assert_finds 'excess:3<faulty:5' --fma=fuse ./prog
	done
	assert_finds 'excess:3<faulty:5' --x87-ext ./prog
	capture fpmode bisect --fma=fuse ./prog
	assert_contains out 'prog.c:3 in excess'
	assert_contains out 'return a * b - one;'
	assert_contains out 'inlined at prog.c:5 in faulty'
	assert_contains out 'fpmode run --fma=fuse --only=prog.c:3 ./prog'
}

test_two_copies_of_a_line_are_named_once() {
	write_inlined
	sed -i 's/two = 2/two = 0.1/; s/"%g %g\\n", harmless(),/"%g\\n", harmless() */' prog.c
	gcc -O2 -g prog.c -o prog
	fpmode bisect --fma=fuse ./prog >out
	assert_contains out 'these 2 places together'
	assert_contains out 'fpmode run --fma=fuse --only=prog.c:3 ./prog'
}

test_a_question_to_the_processor_is_explained() {
	need_fma
	cat >prog.c <<-'EOF'
		int main(void) { return !__builtin_cpu_supports("fma"); }
	EOF
	gcc -O2 prog.c -o prog
	fpmode bisect --hide-cpu=fma ./prog >out
	assert_contains out "Here the program asks for the processor's features"
}

test_it_fits_a_limited_address_space() {
	need_plain_build
	write_inlined
	gcc -O2 -g prog.c -o prog
	# shellcheck disable=SC3045 # Every sh in use has it.
	ulimit -v 200000
	assert_finds 'excess:3<faulty:5' --fma=fuse ./prog
}

test_stripped_and_with_a_separate_debug_file() {
	write_inlined
	gcc -O2 -g -shared -fPIC -Dmain=entry prog.c -o libprog.so
	echo 'int entry(void); int main(void) { return entry(); }' >main.c
	gcc main.c -o main -L. -lprog -Wl,-rpath,"$PWD"
	mkdir .debug
	objcopy --only-keep-debug libprog.so .debug/libprog.debug
	objcopy --strip-all --add-gnu-debuglink=.debug/libprog.debug libprog.so
	assert_finds 'excess:3<faulty:5' --fma=fuse ./main
	# One from another build must not be believed.
	gcc -O0 -g -shared -fPIC prog.c -o .debug/libprog.debug
	capture fpmode bisect --fma=fuse ./main
	grep -q '^libprog.so+0x[0-9a-f]* in faulty+0x' out || fail "$(cat out err)"
}

test_names_are_demangled() {
	need_command g++
	write_inlined
	sed 's/^\(__attr.*faulty.*\)/namespace deep { \1 } using deep::faulty;/' \
		prog.c >prog.cc
	g++ -O2 -g prog.cc -o prog
	assert_finds 'excess:3<deep::faulty:5' --fma=fuse ./prog
}

test_go_with_and_without_dwarf() {
	need_fma
	need_command go
	cat >prog.go <<-'EOF'
		package main
		var tenth, ten, one, two = 0.1, 10.0, 1.0, 2.0
		func excess(a, b float64) float64 { return a*b - one }
		func main() {
			println(excess(two, ten))
			println(excess(tenth, ten))
		}
	EOF
	go build -o prog prog.go
	assert_finds 'main.excess:3<main.main:6' --fma=fuse ./prog
	go build -ldflags='-s -w' -o prog prog.go
	assert_finds 'main.main:3' --fma=fuse ./prog
	assert_contains out --only=prog.go:3
}

test_places_that_matter_only_together() {
	need_fma
	cat >prog.c <<-'EOF'
		volatile double tenth = 0.1, ten = 10, one = 1, a, b, c;
		int main(void) {
			a = tenth * ten - one;
			b = ten * ten - one;
			c = one - ten * tenth;
			return a != 0 && c != 0;
		}
	EOF
	gcc -O1 -g prog.c -o prog
	assert_finds 'main:3 main:5' --fma=fuse ./prog
}

test_a_script_that_builds_and_deletes_its_test() {
	write_inlined
	cat >test.sh <<-'EOF'
		folder=$(mktemp -d)
		echo "testing in $folder"
		gcc -O2 -g prog.c -o "$folder/test"
		result=$("$folder/test")
		rm -r "$folder"
		[ "$result" = '19 0' ]
	EOF
	assert_finds 'excess:3<faulty:5' --fma=fuse sh test.sh
}

test_a_report_that_needs_a_place_left_alone() {
	need_fma
	cat >prog.c <<-'EOF'
		#include <stdio.h>
		volatile float step = -7;
		int main(void) {
			printf("%u ", (unsigned)step);
			printf("%u\n", (unsigned)(long)step);
		}
	EOF
	gcc -O2 -g prog.c -o prog
	echo '0 4294967289' >report
	assert_finds 'main:4' --convert=unsigned --expect report ./prog
	assert_equal 'fpmode run --convert=unsigned --skip=prog.c:5 ./prog' \
		"$(jq -r .command out)"
}

test_one_line_among_many() {
	need_fma
	"$TESTS/bench/haystack" 1000 677 >prog.c
	gcc -O1 -g prog.c -o prog
	assert_finds 'part6:677' --fma=fuse ./prog
	assert_equal '1000 true' "$(jq -r '"\(.candidates) \(.runs <= 20)"' out)"
}

test_nothing_to_find() {
	write_inlined
	gcc -O2 -g prog.c -o prog
	for pair in 'does not change|--fma=fuse --only=harmless' \
		'reached no code|--convert=wrap' \
		'register settings alone|--fma=fuse --only=harmless --round=up' \
		'No choice of places|--fma=fuse -e prog.c'; do
		# shellcheck disable=SC2086 # Several options.
		capture fpmode bisect ${pair#*|} ./prog
		assert_equal 1 "$status"
		assert_contains out "${pair%|*}"
	done
	assert_fails 2 'matched no' fpmode bisect --fma=fuse --only=typo ./prog
	assert_contains out Inconclusive
	assert_fails 2 'fpmode trace' fpmode bisect --trap=invalid ./prog
	assert_fails 2 'no mode' fpmode bisect ./prog
	assert_fails 2 'not repeatable' fpmode bisect --fma=fuse date +%N
}

test_progress_shows_on_a_terminal_only() {
	need_command script
	write_inlined
	"$TESTS/bench/haystack" 20 17 >prog.c
	gcc -O1 -g prog.c -o prog
	TERM=xterm script -qec 'fpmode bisect --fma=fuse ./prog' /dev/null >seen
	assert_contains seen '20 places left'
	capture fpmode bisect --fma=fuse ./prog
	assert_empty err
}

test_a_clock_that_ticks_during_the_search() {
	need_fma
	"$TESTS/bench/haystack" 64 50 >prog.c
	gcc -O1 -g prog.c -o prog
	cat >clock.sh <<-'EOF'
		echo >>runs
		echo "time $(($(wc -l <runs) / 6))"
		./prog
	EOF
	assert_finds 'part0:50' --fma=fuse sh clock.sh
}
