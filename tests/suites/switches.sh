# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Debian's programs in which gcc compares before a switch's jump, and a case
# tests the flags. Fusing may change the last bits of their results, no more.

# assert_close_under_arm64 COUNT TOLERANCE FUNCTION: FUNCTION LAUNCHER... prints
# COUNT numbers, one a line.
assert_close_under_arm64() {
	need_arch x86_64
	need_fma
	"$3" env >native
	"$3" fpmode run --like=arm64-linux >arm64
	assert_equal "$1" "$(paste native arm64 | awk -v tolerance="$2" '
		NF == 2 && !/nan/ && ($1 - $2) ^ 2 <= tolerance ^ 2 { close_ones++ }
		END { print close_ones + 0 }')"
}

lowpass() {
	"$@" ffmpeg -nostdin -v error -f lavfi -i sine=d=0.01 \
		-af "lowpass=precision=$precision" -f f64le - |
		od -A n -v -t f8 -w8
}

test_ffmpeg_lowpass() {
	need_command ffmpeg
	for precision in f32 f64; do
		assert_close_under_arm64 441 1e-4 lowpass
	done
}

map_coordinates() {
	"$@" /usr/bin/python3 -c 'if True:
		import numpy, scipy.ndimage
		image = numpy.arange(1.0, 26).reshape(5, 5) ** 1.5
		places = numpy.array([[0.4, 2.3], [1.7, 3.1]])
		for order in range(6):
			for kind in "uint8", "int64", "float32", "float64":
				print(*scipy.ndimage.map_coordinates(image,
					places.astype(kind), order=order), sep="\n")'
}

test_scipy_map_coordinates() {
	/usr/bin/python3 -c 'import scipy' 2>/dev/null || missing python3-scipy
	assert_close_under_arm64 48 1e-9 map_coordinates
}
