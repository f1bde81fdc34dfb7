# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Debian's programs that must give the results of the real platform.

# shellcheck source=tests/cases/lib
. "$TESTS/cases/lib"
# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"

test_i386() {
	need_arch x86_64
	need_command apt-get
	"$TESTS/platforms/debian" -e i386 mawk CartConvert ode qvoronoi glpsol \
		lua
}

test_arm64() {
	need_arch x86_64
	need_fma
	need_command apt-get qemu-aarch64
	"$TESTS/platforms/debian" -e arm64 mawk CartConvert ode qvoronoi glpsol \
		yorick lua
}

# These compare eigenvalues that loops of different lengths have computed, so they
# fail if a vector loop and its tail fuse differently. On arm64 they pass.
test_lapack_rotations() {
	need_arch x86_64
	need_fma
	need_command apt-get
	"$TESTS/vm/debian" unpack amd64 "$PWD/root" liblapack-test liblapack3 libblas3
	lapack=$PWD/root/usr/lib/x86_64-linux-gnu/lapack
	for type in s d c z; do
		# shellcheck disable=SC2046 # It is a list.
		fpmode run --like=arm64-linux $(loader_command "$PWD/root") \
			"$lapack/xeigtst$type" <"$lapack/${type}gd.in" >out
		assert_contains out 'GV drivers  passed'
		! grep -i fail out || fail "${type}gd.in"
	done
}
