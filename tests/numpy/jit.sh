# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Loops that numba and Julia compile as they run, against the same loop in C.

PYTHON=${NUMPY_PYTHON:-/usr/bin/python3}

# assert_as_c COMMAND...: natively as on x86-64, and under --x87-ext as on i386.
assert_as_c() {
	need_arch x86_64
	need_command i686-linux-gnu-gcc
	cat >sum.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			int count = atoi(argv[1]);
			double sum = 0;

			for (int i = 1; i <= count; i++)
				sum += 1.0 / i;
			printf("%.15e\n", sum);
		}
	END
	gcc -O2 -o sse sum.c
	i686-linux-gnu-gcc -O2 -static -o x87 sum.c
	[ "$(./sse 100000)" != "$(./x87 100000)" ] || fail "the two builds agree"
	assert_prints "$(./sse 100000)" "$@" 100000
	assert_prints "$(./x87 100000)" fpmode run --x87-ext "$@" 100000
	assert_prints "$(./sse 100000)" env FPMODE_PLACEBO=1 fpmode run --x87-ext "$@" 100000
}

test_numba_follows_the_x87() {
	"$PYTHON" -c 'import numba' || missing numba
	assert_as_c "$PYTHON" -c '
import sys, numba
@numba.njit
def harmonic(count):
    sum = 0.0
    for i in range(1, count + 1):
        sum += 1.0 / i
    return sum
print("%.15e" % harmonic(int(sys.argv[1])))'
}

test_julia_follows_the_x87() {
	command -v julia >/dev/null || skip "there is no julia on PATH, and Debian has none"
	assert_as_c julia --startup-file=no -e '
using Printf
function harmonic(count)
    sum = 0.0
    for i in 1:count
        sum += 1.0 / i
    end
    sum
end
@printf("%.15e\n", harmonic(parse(Int, ARGS[1])))'
}
