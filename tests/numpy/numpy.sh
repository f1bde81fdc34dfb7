# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# numpy, with the widest code that it and its BLAS have for this processor.
# NUMPY_PYTHON names another Python than Debian's, such as one with OpenBLAS.

PYTHON=${NUMPY_PYTHON:-/usr/bin/python3}
SCENES=$TESTS/numpy/scenes.py
unset OPENBLAS_CORETYPE
export OPENBLAS_NUM_THREADS=1

need_numpy() {
	need_arch x86_64
	need_command jq
	"$PYTHON" -c 'import numpy' || missing numpy
}

# differing TYPE MODE...: what the mode does not compute as steps in that type would.
differing() {
	type=$1
	shift
	"$PYTHON" "$SCENES" make_inputs
	fpmode run "$@" "$PYTHON" -W ignore "$SCENES" compute "$type" 2>err
	assert_empty err
	"$PYTHON" "$SCENES" differing "$type"
}

test_x87_single_computes_as_floats_would() {
	need_numpy
	assert_equal 'add complex divide matmul matvec multiply sqrt strided' \
		"$(differing float32 --round=nearest)"
	assert_prints '' differing float32 --x87-single
}

test_fma_split_rounds_each_product() {
	need_numpy
	[ -n "$(differing float64 --round=nearest)" ] ||
		inapplicable "this numpy and its BLAS fuse nothing here"
	assert_prints '' differing float64 --fma=split
}

# trace_scene 'OPTION...' SCENE...: leaves "report".
trace_scene() {
	options=$1
	shift
	# shellcheck disable=SC2086 # It has several words.
	fpmode trace -J -o report $options "$PYTHON" "$SCENES" "$@" 2>err
}

# Of numpy's and its BLAS's own instructions.
OWN='.places[] | select(.object | test("_umath|blas"))'

test_count_agrees_with_traps() {
	need_numpy
	counts="$OWN | [.address, .subnormal_inputs, .subnormal_results] | tojson"
	trace_scene --by=address few_events
	assert_equal 0 "$(jq "[$OWN | select(.seen == \"sampled\")] | length" report)"
	jq -r "$counts" report | sort >trapped
	[ "$(wc -l <trapped)" -ge 8 ] || fail "too few: $(cat trapped)"
	trace_scene '--by=address --count' few_events
	jq -r "$counts" report | sort | diff trapped -
}

# products 'OPTION...' SCENE...: the multiplications that had a subnormal factor.
products() {
	trace_scene "$@"
	assert_equal '["all"]' "$(jq -c "[$OWN | .seen] | unique" report)"
	jq "[$OWN | .kinds | .multiply, .fma | .subnormal_inputs] | add" report
}

# assert_lanes 'OPTION...' MOST: the products that a longer job adds are counted
# exactly, in vectors of at most so many lanes.
assert_lanes() {
	for scene in "matmul $((96 * 192))" 'multiply 1'; do
		more=$(($(products "$1" "${scene% *}" 128) - $(products "$1" "${scene% *}" 64)))
		lanes=1
		while [ $((lanes * more)) -ne $((64 * ${scene#* })) ]; do
			[ $((lanes *= 2)) -le "$2" ] || fail "$scene: $more more with $1"
		done
	done
}

test_count_is_exact_when_events_are_dense() {
	need_numpy
	assert_lanes --count 8
}

test_count_goes_with_hiding() {
	need_numpy
	assert_lanes '--count --hide-cpu=avx512' 4
	assert_lanes '--count --hide-cpu=avx' 2
}

test_the_logarithm_of_subnormals_gets_no_all_clear() {
	need_numpy
	# The import has a few of its own.
	seen='.total.subnormal_inputs >= 100'
	for options in --count --hide-cpu=avx512; do
		trace_scene $options log
		jq -e "$seen" report
	done
	trace_scene '' log
	jq -e "$seen or (.notes | any(test(\"ran AVX-512\")))" report
}

# Plain trace does tell of AVX-512, since the import takes a logarithm.
test_an_import_draws_no_notice() {
	need_numpy
	for mode in --like=arm64-linux --like=i386-linux --like=x86-64-v3 --fma=split \
		--x87-double --no-flush; do
		assert_prints '' fpmode run $mode "$PYTHON" -c 'import numpy'
	done
	for options in --count --hide-cpu=avx512; do
		fpmode trace $options -J -o report "$PYTHON" -c 'import numpy'
		assert_equal '[]' "$(jq -c '.notes | map(select(test("x87") | not))' report)"
	done
}

# Its algorithms depend on exact FMAs, and with others cbrt gives zeros.
test_intels_vector_maths_is_left_alone() {
	need_numpy
	need_avx512
	script='import numpy
print(numpy.cbrt(numpy.arange(1.0, 999.0)).tobytes().hex())'
	for mode in --fma=split --x87-single; do
		assert_prints "$("$PYTHON" -c "$script")" \
			fpmode run $mode "$PYTHON" -W ignore -c "$script"
	done
}
