# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The cases in cases.tsv, by kind.

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"
# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

# for_rows PATTERN COMMAND...: for each row that matches, with its fields set.
for_rows() {
	grep -E -e "$1" "$TESTS/cases/cases.tsv" >rows
	shift
	while IFS='	' read -r file options _ native wanted _ <&3; do
		native=$(printf %b "$native") wanted=$(printf %b "$wanted")
		echo "$file: $*"
		"$@"
	done 3<rows
}

# reproduce [COMPILER [FLAG]...]
reproduce() {
	case $options in open | rebuild) return ;; esac
	build_case "$file" "$@"
	assert_prints "$native" ./case
	# shellcheck disable=SC2086 # The options are a list.
	assert_prints "$wanted" fpmode run $options ./case
}

# The real platform prints what the table says.
confirm() {
	source=$TESTS/cases/$file
	case $file in
	fma-negative-zero.go) return ;; # It depends on the release of Go.
	*.go) real_build go build -o case "$source" ;;
	*) real_build gcc -O2 -static -o case "$source" -lm ;;
	esac
	assert_prints "$wanted" real_run ./case
}

test_table_agrees_with_the_real_platforms() {
	need_command go
	names=$(cut -f3 "$TESTS/cases/cases.tsv" | sort -u | grep -Fx "$(references)")
	for name in $names; do
		need_reference "$name"
		for_rows "	$name	" confirm
	done
}

test_registers() {
	for_rows '^(pc53|ftz|round|trap|denormal)-' reproduce
}

test_x87_precision_of_i386_program() {
	for_rows '^pc24-' reproduce_on_i386
}

reproduce_on_i386() {
	build_case "$file" i686-linux-gnu-gcc -O2 -static
	assert_prints "$wanted" fpmode run "$options" ./case
}

test_x87() {
	for_rows '^(x87|pc24)-' reproduce
}

test_fma() {
	need_fma
	for_rows '^fma-.*\.c	' reproduce
	for_rows '^fma-.*\.c	' reproduce gcc -O3 -mavx -static
}

test_fma_in_go() {
	need_fma
	for_rows '^fma-price-total' reproduce
}

test_conversions() {
	need_fma
	for flags in -O0 -O2 '-O2 -mavx'; do
		# shellcheck disable=SC2086 # The flags are a list.
		for_rows '^cvt-' reproduce gcc $flags
	done
}

test_nan() {
	need_fma
	for_rows '^nan-' reproduce
	for_rows '^nan-' reproduce gcc -O0 -static
	for_rows '^nan-' reproduce clang -O2
}

test_libm_without_fma() {
	need_fma
	for_rows '^libm-' reproduce
	for_rows '^libm-' reproduce gcc -O2 -static
}

test_other_platforms() {
	need_fma
	for_rows '^(ppc|riscv|armhf|apple|arm64)-' reproduce
	for_rows '^(riscv|apple|arm64)-' reproduce clang -O0
}
