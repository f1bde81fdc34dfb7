#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What each platform with SSE's arithmetic costs, beside its real build under QEMU.
# Times are wall times, so that they hold the supervisor's work too.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

if [ "$(uname -m)" != x86_64 ] || ! grep -qw fma /proc/cpuinfo; then
	skipped 'Other platforms' 'needs an x86-64 processor with FMA'
	exit
fi
CLOCK=${CLOCK:-wall}
TESTS=$SOURCE/tests
# shellcheck source=tests/platforms/lib
. "$TESTS/platforms/lib"
EMULATED=$(references | grep -vx i386)
PLATFORMS="$(echo "$EMULATED" | sed 's/$/-linux/') arm64-macos"
# The emulators get this much less work, and their times are scaled up.
PEER_SHARE=10

# peer NAME COMMAND: one turn is enough for something this much slower.
peer() {
	(ROUNDS=1 && measure "$CLOCK" "$1=$2")
}

for name in $WORKLOADS; do
	heading "$name on each platform, times native"
	native=$(workload "$name")
	set -- "native=$native"
	for like in $PLATFORMS; do
		set -- "$@" "$like=fpmode run --like=$like $native"
	done
	measure "$CLOCK" "$@"
	for platform in $EMULATED; do
		use_reference "$platform"
		if have "$ref_emulator" && have "$ref_triplet-gcc"; then
			real=$(workload "$name" "$ref_triplet-gcc" -static)
			peer "$platform-qemu" \
				"$ref_emulator ${real% *} $((${real##* } / PEER_SHARE))"
		fi
		row "$platform-linux" "$(ratio "$platform-linux" native)" '<=1.25' \
			"$ref_emulator" "$(ratio "$platform-qemu" native |
				awk -v share=$PEER_SHARE '{ print $1 * share }')"
	done
	row arm64-macos "$(ratio arm64-macos native)" '<=1.25'
	measure "$CLOCK" "native=$native" "fuse=fpmode run --fma=fuse $native" \
		"convert=fpmode run --convert=saturate $native" \
		"hide=fpmode run --hide-cpu=fma $native"
	row '  --fma=fuse alone' "$(ratio fuse native)" -
	row '  --convert alone' "$(ratio convert native)" '<=1.05'
	row '  --hide-cpu' "$(ratio hide native)" '<=1.05'
done

heading 'AVX-512 builds, times native'
if grep -qw avx512vl /proc/cpuinfo && have i686-linux-gnu-gcc; then
	for name in $WORKLOADS; do
		native=$(workload "$name" gcc -march=x86-64-v4 -mprefer-vector-width=512)
		i386=$(workload "$name" i686-linux-gnu-gcc -static)
		measure "$CLOCK" "native=$native" "i386=$i386" \
			"arm64=fpmode run --like=arm64-linux $native" \
			"split=fpmode run --fma=split $native" \
			"x87=fpmode run --x87-ext $native" \
			"count=fpmode trace --count -o /dev/null $native"
		row "$name, arm64-linux" "$(ratio arm64 native)" '<=1.25'
		row '  --fma=split' "$(ratio split native)" '<=2'
		row '  --x87-ext, against an i386 build' "$(ratio x87 i386)" '<=1.5'
		row '  trace --count' "$(ratio count native)" '<=8'
	done
else
	skipped 'AVX-512 builds' 'needs AVX-512 and i686-linux-gnu-gcc'
fi

heading '--fma=split, times a -mfma build'
for name in $WORKLOADS; do
	native=$(workload "$name" gcc -mfma)
	measure "$CLOCK" "native=$native" "ours=fpmode run --fma=split $native"
	! have valgrind || peer valgrind "valgrind --tool=none $native"
	row "$name" "$(ratio ours native)" '<=2' \
		'valgrind --tool=none' "$(ratio valgrind native)"
done

heading 'Work for each setting, times native'
gcc -O2 -o stress "$SOURCE/tests/platforms/programs/stress.c" -lm
while read -r kind option target what; do
	measure "$CLOCK" "native=./stress $kind" \
		"ours=fpmode run $option ./stress $kind" </dev/null
	row "$what" "$(ratio ours native)" "$target"
done <<END
nan --like=arm64-linux <=3 a new NaN in every iteration
carried --like=arm64-linux <=3 a sum that stays NaN
libm-nan --like=arm64-linux <=3 a NaN from libm in every iteration
libm --like=arm64-linux <=1.5 sin, exp and log
lookup --convert=saturate <=1.05 a conversion in every iteration
END
