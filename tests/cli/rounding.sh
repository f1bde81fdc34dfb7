# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Random rounding, --precision, register settings for some places, and `digits`.

# build NAME FLAG...
build() {
	need_avx2
	need_fma
	program=$1
	shift
	"${compiler:-gcc}" -O2 -g -D_GNU_SOURCE -o "$program" \
		"$TESTS/cli/rounding/$program.c" "$@" -lm
}

# assert_neighbours 'ARGUMENTS' OPTION...
assert_neighbours() {
	arguments=$1
	shift
	# shellcheck disable=SC2086 # they are several words
	assert_prints '' fpmode run --only='changed_*' "$@" ./neighbours $arguments
}

# figures KEY OPTION... PROG: that of each number, a line each.
figures() {
	key=$1
	shift
	fpmode digits --json "$@" >report
	python3 -c 'import json, sys
for number in json.load(open("report"))["numbers"]: print(number[sys.argv[1]])' "$key"
}

test_random_results_are_fair_neighbours() {
	build neighbours -lmpfr
	assert_fails 1 'steps too many' ./neighbours stochastic
	assert_neighbours random --round=random --seed=1
	assert_neighbours random --round=random --seed=1 --hide-cpu=avx512
	assert_neighbours stochastic --round=stochastic --seed=1
}

test_narrow_formats_round_as_mpfr_does() {
	build neighbours -lmpfr
	assert_neighbours 'precision 24 127' --precision=float
	assert_neighbours 'precision 11 15' --precision=half
	assert_neighbours 'precision 8 127' --precision=BF16
	assert_neighbours 'precision 17 0' --precision=17
}

test_local_settings_and_placebos_match_the_register() {
	build neighbours -lmpfr
	assert_neighbours 'local 9fc0' --flush
	assert_neighbours 'local 5fc0' --round=up --daz
	export FPMODE_PLACEBO=1
	for option in --round=random --round=stochastic --precision=half --flush; do
		assert_neighbours 'local 1f80' "$option"
	done
}

test_masked_lanes_take_the_passes() {
	need_avx512
	gcc -O2 -march=x86-64-v4 -ffp-contract=off -o lanes "$TESTS/cli/avx512/lanes.c" -lm
	for option in --precision=9 --precision=half '--round=up --flush'; do
		# shellcheck disable=SC2086 # they may be several words
		set -- fpmode run $option --skip=libc ./lanes
		# These two name their own rounding in AVX-512, which is left alone.
		"$@" | grep -Ev '^(upwards|to_zero)' >whole
		assert_equal "$("$@" by-lane | grep -Ev '^(upwards|to_zero)')" "$(cat whole)"
		./lanes | grep -vxFf - whole >changed || fail "$option changes nothing"
	done
	for option in --round=random --round=stochastic --precision=half; do
		assert_prints "$(./lanes)" env FPMODE_PLACEBO=1 fpmode run $option ./lanes
	done
}

test_precision_float_equals_a_build_in_floats() {
	for flags in -O0 -O3 '-O3 -mavx2'; do
		# shellcheck disable=SC2086 # they are several words
		build generic -DREAL=float $flags
		./generic >floats
		# shellcheck disable=SC2086
		build generic -DREAL=double $flags
		assert_prints "$(cat floats)" fpmode run --precision=float ./generic
	done
	assert_prints "$(./generic)" fpmode run --precision=float --skip=main ./generic
}

test_idioms_and_the_c_library_keep_their_rounding() {
	need_command clang
	for compiler in gcc clang; do
		build idioms
		for option in --round=random --round=stochastic --precision=float; do
			assert_prints "$(./idioms)" fpmode run "$option" ./idioms
		done
	done
}

test_python_reads_and_prints_numbers_as_usual() {
	need_avx2
	need_command /usr/bin/python3
	assert_prints '0.1 0.3 0.7 1e-05 2.67 0.333333343' fpmode run --precision=float \
		/usr/bin/python3 -c 'print(0.1, 0.3, 0.7, 1e-5, round(2.675, 2), "%.9f" % (1 / 3))'
}

test_rust_and_cxx_read_numbers_as_usual() {
	need_avx2
	need_command rustc g++
	cat >reads.rs <<-'END'
		fn main() {
			let text = std::env::args().nth(1).unwrap();
			println!("{}", text.parse::<f64>().unwrap());
		}
	END
	cat >reads.cc <<-'END'
		#include <charconv>
		#include <cstdio>
		int main(int, char **argv) {
			double x;
			std::from_chars(argv[1], argv[1] + 3, x);
			printf("%.15g\n", x);
		}
	END
	rustc -o rust-reads reads.rs
	g++ -o cxx-reads reads.cc
	assert_prints 0.3 fpmode run --precision=float ./rust-reads 0.3
	assert_prints 0.3 fpmode run --precision=float ./cxx-reads 0.3
}

test_each_thread_and_process_has_a_repeatable_stream() {
	build streams -pthread
	twice='./streams; ./streams'
	fpmode run --round=random --seed=0 sh -c "$twice" >first
	assert_equal 10 "$(sort -u first | wc -l)"
	assert_prints "$(cat first)" fpmode run --round=random --seed=0 sh -c "$twice"
	fpmode run -v --round=random ./streams >second 2>log
	fpmode run --round=random ./streams >third
	assert_equal 20 "$(sort -u first second third | wc -l)"
	assert_prints "$(cat second)" \
		fpmode run --round=random "$(grep -o -m1 -e '--seed=[0-9]*' log)" ./streams
	fpmode run --round=random fpmode run --round=nearest ./streams >inner
	assert_equal 0000000000000000 "$(sort -u inner)"
}

test_the_seed_decides_the_maths_library_too() {
	need_avx2
	sine='BEGIN { printf "%.17g\n", sin(7) }'
	for seed in 1 2 3 4 5 6 7 8; do
		fpmode run --round=random --seed=$seed awk "$sine"
	done >sines
	assert_equal 2 "$(sort -u sines | wc -l)"
}

test_local_settings_reach_nothing_else() {
	build places
	third=0x1.5555555555555p-2
	assert_prints "inside 0 0x1.5555555555556p-2 -0xa.aaaaaaaaaaaaaaap-5 1
called 1e-310 $third 0x1f80
interrupted 0 0
diverted 1e-310 $third 0x1f80
after 1e-310 $third 0x1f80" fpmode run --flush --round=up --only=inside ./places
}

test_small_residuals_spring_no_trap() {
	need_avx2
	product='BEGIN { for (i = 1; i < 50; i++) sum += 1e-300 / 3 * (i / 7); print (sum > 0) }'
	assert_prints 1 fpmode run --round=stochastic --trap=underflow,denormal,invalid \
		awk "$product"
}

test_long_double_is_reported_if_it_runs() {
	build places
	capture fpmode run --round=random --only=inside ./places
	assert_contains err 'ran long double'
	capture fpmode run --round=random --skip=inside ./places
	assert_empty err
}

test_settings_that_cannot_go_together_are_refused() {
	need_avx2
	assert_fails 125 'a whole number from 2 to 53' fpmode run --precision=64 true
	assert_fails 125 'from 0 to' fpmode run --round=random --seed=-1 true
	assert_fails 125 '--seed needs' fpmode run --round=up --seed=1 true
	assert_fails 125 'rounds to nearest' fpmode run --precision=8 --round=random true
	assert_fails 125 'an x87 cannot' fpmode run --x87-ext --round=random true
	assert_fails 125 'use --flush' fpmode run --daz --round=random true
	assert_fails 2 'needs --round=random' fpmode digits --round=up true
}

# assert_blames WORD OPTION...: the one line that has WORD in its comment.
assert_blames() {
	word=$1
	shift
	fpmode bisect "$@" ./culprits "$word" >out
	assert_equal "culprits.c:$(grep -n "/\\* $word \\*/" "$TESTS/cli/rounding/culprits.c" |
		cut -d: -f1)" "$(grep -o 'culprits\.c:[0-9]*' out | sort -u)"
	[ "$(sh -c "$(tail -1 out)")" != "$(./culprits "$word")" ] ||
		fail 'the suggested command changes nothing'
}

test_bisect_finds_the_line() {
	build culprits
	assert_blames cancel --round=random --tolerance=1e-10
	assert_blames cancel --precision=float --tolerance=1e-4
	assert_blames subnormal --flush
	assert_blames subnormal --like=fast-math
	capture fpmode compare --flush --skip=main ./culprits subnormal
	assert_equal 0 "$(grep -c Differs out || :)"
	capture fpmode bisect --round=random --tolerance=1e-10 ./culprits nothing
	assert_contains out 'does not change the result'
}

# The method misleads where every run is drawn to the same wrong limit, where the
# native run's errors happen to cancel, and, with equal chances, in a sum that stagnates.
test_digits_are_within_one_of_the_truth() {
	need_command python3
	build classics -DTRUTH
	./classics >truth
	build classics -fno-ipa-cp
	./classics >native
	for rounding in random stochastic; do
		figures digits --seed=1 --runs=16 -j2 --round=$rounding ./classics |
			paste truth native - | awk '{
			error = ($4 - $2) / $2
			real = error ? -log(error < 0 ? -error : error) / log(10) : 16
			real = real < 0 ? 0 : int(real + 0.5)
			if ($5 > real + 1 || $5 < real - 1)
				print $1, ($5 > real ? "too many" : "too few") }' >$rounding
	done
	assert_equal 'muller_limit too many
naive_float too few
stagnant too few' "$(cat random)"
	assert_equal 'muller_limit too many
naive_float too few' "$(cat stochastic)"
}

test_digits_marks_noise_and_branches() {
	need_avx2
	cat >script <<-'END'
		BEGIN {
			printf "pid %s\n", id
			for (n = sum = 0; sum < 1; n++)
				sum += 1 / 10
			printf "%d steps\n", n
			if (1 / 3 * 3 < 1)
				print "short"
			printf "%.12f %.3f", (1 / 3 + 1e9) - 1e9, 2 / 3
		}
	END
	# shellcheck disable=SC2016 # the inner shell's
	fpmode digits --seed=1 --runs=16 sh -c 'awk -v id=$$ -f script' >out
	assert_contains out 'differ at the line above, as in: 10 steps'
	assert_contains out 'print more here, as in: short'
	assert_contains out '0.3333333[73070] 0.667'
	grep -qx 'pid [0-9]*' out || fail 'what varies natively is marked'
	fpmode digits --runs=16 --ignore='steps|short' awk -f script >out
	assert_contains out '11 steps'
	assert_equal 0 "$(grep -c unstable out || :)"
	capture fpmode digits echo 1.5
	assert_equal 2 "$status"
	assert_contains out 'reached none'
}

test_other_settings_and_one_seed_do_not_mislead() {
	need_avx2
	need_fma
	cat >prog.c <<-'END'
		#include <stdio.h>
		volatile double tiny = 1e-310, large = 3e9, one = 1;
		int main(int argc, char **argv) {
			printf("%g %d\n", tiny * 2, (int)large);
			for (int i = 3; argc > 1 && i < 99; i++)
				printf("%.17g\n", one / i);
		}
	END
	gcc -O2 -o prog prog.c
	fpmode digits --runs=2 --flush --only=main ./prog >out
	assert_equal '0 -2147483648' "$(head -n 1 out)"
	fpmode digits --runs=2 --like=arm64-linux ./prog >out
	assert_equal '2e-310 2147483647' "$(head -n 1 out)"
	fpmode compare --round=random ./prog >out
	assert_contains out 'Only one seed'
	fpmode time --runs=8 --round=random ./prog quotients >out
	assert_contains out 'Output: changed'
}

test_digits_of_go_and_fortran() {
	need_avx2
	need_command go
	need_command gfortran
	need_command python3
	go build -o go-sums "$TESTS/cli/rounding/sums.go"
	gfortran -O2 -o fortran-sums "$TESTS/cli/rounding/sums.f90"
	for program in ./go-sums ./fortran-sums; do
		assert_equal 11 "$(figures digits --runs=3 --round=stochastic $program)"
	done
	fpmode run --round=random ./fortran-sums >out 2>err
	assert_empty err
}

test_digits_counts_raw_numbers() {
	need_avx2
	need_command /usr/bin/python3
	fpmode digits --runs=20 --file=raw:f64 /usr/bin/python3 -Sc 'import struct
third = 1 / len("abc")
open("raw", "wb").write(struct.pack("2d", 0.5, third + 1e9 - 1e9))' >out
	grep -Eq '^ *7 +1 +1$' out || fail "$(cat out)"
	grep -Eq '^ *all +1 +0$' out || fail "$(cat out)"
}

# LLVM returns the numbers of a private function so, and a file need not name it.
test_a_third_and_a_fourth_result_survive() {
	need_avx2
	need_fma
	cat >four.c <<-'END'
		#include <stdio.h>
		__asm__(".text; four: .cfi_startproc; movapd %xmm0, %xmm2; movapd %xmm1, %xmm3;"
			"mulsd %xmm1, %xmm0; ret; .cfi_endproc");
		int main(void) {
			register double a __asm__("xmm0") = 3, b __asm__("xmm1") = 5;
			register double c __asm__("xmm2"), d __asm__("xmm3");
			__asm__("call four" : "+x"(a), "+x"(b), "=x"(c), "=x"(d));
			printf("%g %g %g %g\n", a, b, c, d);
		}
	END
	gcc -O2 -o four four.c
	for command in 'run --round=stochastic' 'run --precision=half' 'trace --count'; do
		# shellcheck disable=SC2086 # They are several words.
		assert_equal '15 5 3 5' "$(fpmode $command ./four 2>log)"
	done
}
