#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What users really run: shell loops, imports, test suites and builds. These
# start many programs, load many libraries, and run most functions only once.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

PYTHON=/usr/bin/python3

# job WHAT TARGET SCRIPT: time the shell script natively and in each mode.
job() {
	printf '%s\n' "$3" >job
	cat job - >job-and-peak <<-'END'
		awk '/^VmHWM/ { print $2 / 1024, "MB" >"peak" }' \
			"/proc/$(awk '/^TracerPid/ { print $2 }' /proc/$$/status)/status"
	END
	measure wall 'native=sh job' 'i386=fpmode run --like=i386-linux sh job' \
		'arm64=fpmode run --like=arm64-linux sh job' 'trace=fpmode trace sh job'
	row "$1, i386-linux" "$(ratio i386 native)" "$2" \
		'native seconds' "$(seconds native)"
	row '  arm64-linux' "$(ratio arm64 native)" "$2"
	row '  trace' "$(ratio trace native)" "$2"
	for command in 'run --like=i386-linux' 'run --like=arm64-linux' trace; do
		# shellcheck disable=SC2086 # several words
		fpmode $command sh job-and-peak >/dev/null 2>&1
		cat peak
	done | sort -n | tail -n 1 >highest
	row "  the supervisor's memory, at most" "$(cat highest)" '<=100'
}

heading 'Real jobs, times native'
if [ "$(uname -m)" != x86_64 ]; then
	skipped 'Real jobs' 'only x86-64 code is rewritten'
	exit
fi

ROUNDS=5
if have mawk; then
	job '300 runs of mawk' '<=2' "$(
		cat <<-'END'
			for n in $(seq 300); do echo "$n" 1.5 | mawk '{ print $1 * $2 + 1 }'; done
		END
	)"
else
	skipped '300 runs of mawk' 'mawk is not installed'
fi

if $PYTHON -c 'import pytest, scipy' 2>/dev/null; then
	job 'import scipy.stats' '<=1.5' "$PYTHON -c 'import scipy.stats'"
	# Some of these tests fail on the other platforms, as they should.
	ROUNDS=3 job "scipy's tests" '<=1.5' "$PYTHON -m pytest -q --tb=no \
		-p no:cacheprovider --pyargs scipy.special.tests.test_basic \
		scipy.linalg.tests.test_basic; [ \$? -le 1 ]"
else
	skipped scipy 'python3-scipy or python3-pytest is not installed'
fi

ROUNDS=3
if have go; then
	go test math strconv math/cmplx >/dev/null
	job "Go's tests" - 'go test -count=1 math strconv math/cmplx; [ $? -le 1 ]'
else
	skipped "Go's tests" 'go is not installed'
fi

cp "$SOURCE"/tests/bench/workloads/*.c .
cat >Makefile <<'END'
check: $(patsubst %.c,%.passed,$(wildcard *.c))
%.passed: %.c
	$(CC) -O2 -o $* $< -lm
	./$* 100
END
job 'make check of a small C project' - 'make -s check'

if have Rscript; then
	job 'R: the examples of lm(), glm() and nls()' - \
		"Rscript -e 'pdf(NULL); example(lm); example(glm); example(nls)'"
else
	skipped R 'Rscript is not installed'
fi

heading 'trace on a brief program that is dense in subnormals'
ROUNDS=7 RUNS=3
brief=$(workload iir | cut -d' ' -f1)
measure wall "native=$brief 15000"
brief="$brief $(seconds native | awk '{ print int(15000 * 0.06 / $1) }')"
measure wall "native=$brief" "trace=fpmode trace $brief"
row 'iir for 60 ms' "$(ratio trace native)" '<=1.3' 'native seconds' "$(seconds native)"
