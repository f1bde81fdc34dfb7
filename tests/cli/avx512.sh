# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# AVX-512 code under the arithmetic settings and under trace.

# build NAME FLAG...
build() {
	need_avx512
	program=$1
	shift
	gcc -O2 -g -march=x86-64-v4 -ffp-contract=off -o "$program" \
		"$TESTS/cli/avx512/$program.c" "$@" -lm
}

# assert_changes 'CASE...' OPTION...: those cases change, and all as AVX code does.
assert_changes() {
	cases=$1
	shift
	assert_prints "$(fpmode run "$@" ./lanes by-lane)" fpmode run "$@" ./lanes
	assert_equal "$cases" "$(grep -vxFf native out | cut -d' ' -f1 | xargs)"
	assert_prints "$(cat native)" env FPMODE_PLACEBO=1 fpmode run "$@" ./lanes
}

test_each_lane_computes_as_avx_would() {
	build lanes
	./lanes >native
	assert_prints "$(cat native)" ./lanes by-lane
	assert_changes 'whole merging broadcast upwards' --fma=split
	assert_changes 'apart' --fma=fuse
	assert_changes 'whole merging upwards to_zero apart' --nan=positive
	assert_changes 'whole merging zeroing broadcast upwards to_zero apart' --x87-single
	assert_changes 'whole merging upwards apart compared' --x87-ext
}

# As AArch64's fcvtzs and fcvtzu give them.
test_conversions_saturate() {
	build conversions
	assert_prints '0 fffffffed5fa0e00 3 7fffffffffffffff 7fffffffffffffff
0 0 3 ffffffffffffffff 8ac7230489e80000
0 0 3 0 ffffffff
0 80000000 3 7fffffff 7fffffff
0 0 3 ffffffffffffffff 8ac7230489e80000' fpmode run --convert=saturate ./conversions
	assert_prints "$(./conversions)" \
		env FPMODE_PLACEBO=1 fpmode run --convert=saturate ./conversions
}

# counted COMMAND...: the operations of "lanes" with a subnormal input, and result.
counted() {
	fpmode trace --count -J -o report "$@" >/dev/null
	jq -r '[.places[] | select(.object | endswith("/lanes"))] |
		"\(map(.subnormal_inputs) | add) \(map(.subnormal_results) | add)"' report
}

test_counts_are_those_of_avx() {
	need_command jq
	build lanes
	assert_equal "$(counted ./lanes by-lane)" "$(counted ./lanes)"
	assert_equal "9 8" "$(counted ./lanes)"
}

# Such an instruction raises no flag, by which to tell its zeros apart.
test_counting_sees_an_underflow_with_embedded_rounding() {
	need_avx512
	need_command jq
	cat >prog.c <<-'EOF'
		#include <fenv.h>
		#include <immintrin.h>
		#define TIMES(a, b) _mm512_mul_round_pd(_mm512_set1_pd(a), _mm512_set1_pd(b), 11)
		volatile double small = 1e-200, zero;
		volatile __m512d sink;
		int main(void)
		{
			sink = TIMES(small, small);
			sink = TIMES(small, zero);
			return fetestexcept(FE_ALL_EXCEPT);
		}
	EOF
	gcc -O2 -g -mavx512f -o prog prog.c -lm
	fpmode trace --count -J -o report ./prog
	assert_equal '[[8,1]]' "$(jq -c '[.places[] | [.inlined_at[0].line, .subnormal_results]]' report)"
}

test_counting_goes_with_hiding() {
	need_command jq
	build dispatch
	fpmode trace --count -J -o wide ./dispatch >/dev/null
	assert_equal '[true,100]' "$(jq -c '[.complete, .places[].subnormal_inputs]' wide)"
	fpmode trace --count --hide-cpu=avx512 -J -o narrow ./dispatch >/dev/null
	assert_equal '[true,800]' "$(jq -c '[.complete, .places[].subnormal_inputs]' narrow)"
}

test_trace_tells_of_quiet_instructions_that_ran() {
	need_command jq
	build dispatch
	for mode in --round=nearest --fma=split; do
		fpmode trace "$mode" -J -o ran ./dispatch >/dev/null 2>&1
		assert_equal false "$(jq .complete ran)"
		assert_contains ran 'dispatch ran AVX-512 instructions that raise no exceptions'
		fpmode trace "$mode" -J -o unused ./dispatch never >/dev/null
		assert_equal '[true,[]]' "$(jq -c '[.complete, .notes]' unused)"
	done
}

test_compare_does_not_call_an_unbound_rounding_the_same() {
	build dispatch
	for mode in --round=up --trap=invalid; do
		capture fpmode compare "$mode" ./dispatch
		assert_contains out 'ran AVX-512 instructions'
		capture fpmode compare "$mode" ./dispatch never
		! grep AVX-512 out || fail "it tells of code that did not run"
	done
}
