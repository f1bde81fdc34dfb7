# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Static programs, built in every way, against their maps and dynamic builds.

# shellcheck source=tests/static/lib
. "$TESTS/static/lib"

# try_toolchains LIBRARY: gold makes no static PIE, nor lld use of gcc's LTO.
try_toolchains() {
	need_command ld.gold ld.lld mold
	for toolchain in gcc:mold gcc:bfd gcc:gold gcc:lld clang:bfd clang:gold clang:lld; do
		for how in -static -static-pie; do
			for flags in -O0 -O2 '-O2 -lc' '-O2 -flto' \
				'-O2 -ffunction-sections -Wl,--gc-sections' \
				'-O2 -fno-asynchronous-unwind-tables'; do
				case "$toolchain $how $flags" in
				*'gold -static-pie'* | gcc:lld*-flto | clang:[bg]*-flto) continue ;;
				esac
				# shellcheck disable=SC2086 # It is a list.
				try_mixture $how "$1" "${toolchain%:*}" \
					-fuse-ld="${toolchain#*:}" $flags
			done
		done
	done
}

test_toolchains_with_glibc() {
	try_toolchains glibc
}

test_toolchains_with_musl() {
	try_toolchains musl
}

# libm is named before the archive that needs it.
test_archives_in_a_group() {
	need_command ld.gold ld.lld mold
	echo 'double cbrt(double); double root(double x) { return 3 * cbrt(x); }' >root.c
	echo 'double root(double); int main(int n, char **v) { return root(n) != 3; }' >main.c
	compile glibc gcc -O2 -c root.c main.c
	ar rcs libroot.a root.o
	for linker in bfd gold lld mold; do
		try_program -static glibc gcc -fuse-ld=$linker main.o \
			-Wl,--start-group -lm libroot.a -Wl,--end-group
	done
}

# declared LIBRARY ARCHIVE: its functions that the maths headers declare.
declared() {
	printf '#include <%s.h>\n' math complex fenv >headers.c
	[ "$1" = glibc ] || set -- "$@" -nostdinc -I/usr/include/x86_64-linux-musl
	archive=$2
	shift 2
	gcc -D_GNU_SOURCE "$@" -E -P headers.c | grep -o '[a-z_0-9]* *(' |
		tr -d ' (' | sort -u >declared
	nm -g --defined-only "$archive" 2>/dev/null |
		awk 'NF == 3 && $3 !~ /^_|^[^f].*f(32|64)x?$/ { print $3 }' | sort -u | comm -12 - declared
}

try_every_function() {
	declared "$1" "$2" >names
	[ "$(wc -l <names)" -gt 250 ] || fail "too few functions in $2"
	while read -r each; do
		try_function "$each" -static "$1"
	done <names
}

test_every_function_of_glibc() {
	need_arch x86_64
	try_every_function glibc "$(grep -o '/[^ ]*libm-[0-9.]*a' "$(gcc -print-file-name=libm.a)")"
}

test_every_function_of_musl() {
	need_arch x86_64
	need_command musl-gcc
	try_every_function musl "$MUSL/libc.a"
}

# lld leaves what only the program needs to the end.
test_arithmetic_outside_the_maths() {
	need_command ld.lld
	for each in atof difftime drand48 ecvt erand48 fcvt gcvt getloadavg sscanf \
		strfmon strtod strtod_l strtof swscanf wcstod wcstof wprintf; do
		try_function $each -static glibc -fuse-ld=lld
		try_function $each -static musl -fuse-ld=lld
	done
}

# try_runtime COMPILER SOURCE
try_runtime() {
	need_command ld.gold ld.lld
	for flags in -fuse-ld=bfd -fuse-ld=gold -fuse-ld=lld -flto; do
		try_program -static glibc "$1" -O2 $flags "$SOURCES/$2"
	done
	try_program -static-pie glibc "$1" -O0 "$SOURCES/$2"
}

test_cxx() {
	try_runtime g++ runtime.cc
}

test_fortran() {
	try_runtime gfortran runtime.f90
}

test_rust() {
	compile glibc rustc -O "$SOURCES/runtime.rs" -o dynamic
	for model in pie static; do
		rustc -O "$SOURCES/runtime.rs" -o static -Ctarget-feature=+crt-static \
			-Crelocation-model=$model -Clink-arg=-Wl,-Map=map
		assert_divided_as_mapped $model
		assert_runs_as_dynamic $model
	done
}

test_cgo() {
	compile glibc go build -o dynamic "$SOURCES/runtime.go"
	go build -o static -ldflags="-extldflags '-static -Wl,-Map=$PWD/map'" \
		"$SOURCES/runtime.go"
	assert_divided_as_mapped cgo
	assert_runs_as_dynamic cgo
}
