# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Which products are fused, given a build's flags, its source and its vector loops.

# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

PROGRAMS=$TESTS/platforms/programs

# assert_as_arm64 COMPILER FLAG...: for contraction.c.
assert_as_arm64() {
	real_build "$@" -static -o real "$PROGRAMS/contraction.c"
	"$@" -g -o host "$PROGRAMS/contraction.c"
	echo "$*"
	assert_equal "$(real_run ./real)" "$(fpmode run --like=arm64-linux ./host)"
}

test_recorded_flags_of_gcc() {
	need_fma
	need_reference arm64
	for flags in -O0 -Og -O1 -Os -O2 '-O1 -fexpensive-optimizations' \
		'-O2 -fno-expensive-optimizations' '-O2 -std=c11' \
		'-O2 -std=c11 -ffp-contract=fast' '-O2 -std=c11 -ffast-math' \
		'-O2 -ffp-contract=off' '-O2 -ffp-contract=on' \
		'-O2 -ffp-contract=off -g0 -frecord-gcc-switches'; do
		# shellcheck disable=SC2086 # It is a list.
		assert_as_arm64 gcc $flags
	done
}

test_recorded_flags_of_clang() {
	need_fma
	need_reference arm64
	need_command clang
	for contraction in off on fast; do
		assert_as_arm64 clang -O2 -ffp-contract=$contraction \
			-grecord-command-line
	done
	assert_as_arm64 clang -O2 -ffp-contract=off
	"$TESTS/platforms/match" -g wide -n 60 -m 90 -x -g arm64 clang -O2 \
		-ffp-contract=off
}

# assert_both_compilers_match PROGRAM
assert_both_compilers_match() {
	need_fma
	need_reference arm64
	need_command clang
	for compiler in gcc clang; do
		real_build $compiler -O2 -static -o real "$PROGRAMS/$1"
		real_run ./real >real.txt
		$compiler -O2 -g -o host "$PROGRAMS/$1"
		fpmode run --like=arm64-linux ./host | diff real.txt - || fail $compiler
		./host >native.txt
		FPMODE_PLACEBO=1 fpmode run --fma=fuse ./host | diff native.txt -
	done
}

test_sums_that_the_compiler_reshapes() {
	assert_both_compilers_match reshaped.c
}

test_products_in_helpers_and_across_a_call() {
	assert_both_compilers_match helpers.c
}

# fused_lines OPTION...: which of the lines of ./host change.
fused_lines() {
	./host >native.txt
	fpmode run "$@" ./host | paste native.txt - |
		awk '$1 != $2 { print NR }' | xargs
}

test_a_named_setting_overrules_the_flags() {
	need_arch x86_64
	need_fma
	gcc -O2 -g -ffp-contract=off -o host "$PROGRAMS/contraction.c"
	assert_equal '' "$(fused_lines --like=arm64-linux)"
	assert_equal '1 2 3' "$(fused_lines --like=arm64-linux --fma=fuse)"
}

test_a_mac_has_clang() {
	need_arch x86_64
	need_fma
	for flags in -O0 -O2 '-O2 -std=c11'; do
		# shellcheck disable=SC2086 # It is a list.
		gcc $flags -g -o host "$PROGRAMS/contraction.c"
		assert_equal '1 3' "$(fused_lines --like=arm64-macos)"
	done
}

# The lines are those that gcc 12.2 and 14.4 change with -march=x86-64-v3.
test_gcc_14_spares_a_chain_on_x86() {
	need_arch x86_64
	need_fma
	gcc -O2 -g -S -o host.s "$PROGRAMS/contraction.c"
	for row in '12.2 1 2 3' '14.4 1 2'; do
		sed -E "s/(\"GNU C[0-9]+) [0-9]+\\.[0-9]+/\\1 ${row%% *}/" host.s |
			gcc -x assembler -o host -
		assert_equal "${row#* }" "$(fused_lines --like=x86-64-v3)"
		assert_equal '1 2 3' "$(fused_lines --like=arm64-linux)"
	done
}

# assert_as_gfortran FLAG... FILE...: as it fuses, given FMA and no vectors.
assert_as_gfortran() {
	need_arch x86_64
	need_fma
	need_command gfortran
	gfortran -O2 -fPIC -mfma -fno-tree-vectorize -o real "$@"
	gfortran -O2 -fPIC -o host "$@"
	./real >real.txt
	! ./host | cmp -s real.txt - || fail "nothing is fused"
	fpmode run --like=arm64-linux ./host | diff real.txt -
}

test_fortran_parentheses() {
	cp "$PROGRAMS"/parentheses.f* .
	for flag in -fno-protect-parens -fprotect-parens; do
		assert_as_gfortran -g -fno-tree-vectorize $flag parentheses.f*
	done
	touch -d tomorrow parentheses.f*
	capture fpmode compare --like=arm64-linux ./host
	cat out err >both
	assert_contains both 'a guess: whether the Fortran source'
}

test_rotations_in_fortran() {
	for flags in -g -s -msse3; do
		assert_as_gfortran $flags "$PROGRAMS/rotation.f90"
	done
}

# assert_tails_agree COMPILER FLAG... FILE
assert_tails_agree() {
	echo "$*"
	"$@" -rdynamic -o host driver.o
	./host >native.txt
	fpmode run --like=arm64-linux ./host >fused.txt
	assert_equal '' "$(head -n 1 fused.txt)"
	! cmp -s native.txt fused.txt || fail "nothing is fused"
	FPMODE_PLACEBO=1 fpmode run --fma=fuse ./host | diff native.txt -
}

test_vector_loops_and_their_tails_agree() {
	need_arch x86_64
	need_fma
	need_command clang gfortran python3
	for language in c f90; do
		python3 "$TESTS/platforms/tails.py" $language 1000 \
			"${RANDOM_LOOPS:-24}" >loops.$language
	done
	gcc -D_GNU_SOURCE -c -o driver.o "$PROGRAMS/tails.c"
	assert_tails_agree gcc -O3 -s loops.c
	assert_tails_agree gcc -O3 -g -mavx2 loops.c
	assert_tails_agree clang -O2 -s loops.c
	assert_tails_agree gfortran -O3 -g -msse3 -ffree-line-length-none loops.f90
}

test_a_notice_about_many_files_names_the_first() {
	need_arch x86_64
	need_fma
	for name in a b c d; do
		gcc -O0 -g -o $name "$PROGRAMS/contraction.c"
	done
	fpmode run --like=arm64-linux sh -c './a; ./b; ./a; ./c; ./d' >out 2>err
	assert_equal 'a b names,' \
		"$(sed -n 's|.*[/ ]\([^ ]*\) has code built at -O0.*|\1|p' err | xargs)"
	fpmode run -v --like=arm64-linux sh -c './a; ./b; ./c; ./d' >out 2>err
	assert_equal 4 "$(grep -c '/[a-d] has code built at -O0' err)"
}

test_an_unoptimised_unit_of_an_optimised_library_draws_no_notice() {
	need_arch x86_64
	need_fma
	seq 99 | sed 's/.*/int f&(int n) { return n + &; }/' >others.c
	gcc -O0 -fPIC -c -Dmain=entry "$PROGRAMS/contraction.c"
	echo 'int entry(void); int main(void) { return entry(); }' >main.c
	for row in '-O2 0' '-O0 1'; do
		gcc "${row% *}" -fPIC -shared -Wl,-soname,libmixed.so -o libmixed.so \
			others.c contraction.o
		gcc -o host main.c -L. -lmixed -Wl,-rpath,"$PWD"
		capture fpmode run --like=arm64-linux ./host
		./host | cmp - out
		assert_equal "${row#* }" "$(grep -c 'built at -O0' err || :)"
	done
}
