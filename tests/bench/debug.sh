#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Between stops, `fpmode debug` runs at the speed of `fpmode run`. Each figure is
# the time from a breakpoint at main() to the end, less that of an empty job.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

ROUNDS=3
heading 'Under gdb, between stops'
if ! have gdb || [ "$(uname -m)" != x86_64 ]; then
	skipped debug 'it needs gdb and x86-64'
	exit
fi

printf '%s\n' 'set debug-file-directory /nonexistent' 'break main' continue continue >script
cat >stub <<'END'
qemu-i386 -g socket "$@" &
until [ -S socket ]; do sleep 0.01; done
gdb -nx -batch -ex 'target remote socket' -x script "$1"
wait
rm -f socket
END

# The work of NAME, against that of "run"; the first does a FRACTION of the job.
against_run() {
	echo "$(extra "$1" "$1-idle") $(extra run run-idle) ${2:-1}" |
		awk 'NF == 3 { print $1 * $3 / $2 }'
}

job=$(workload nbody)
program=${job% *} steps=$((${job##* } * 5))
for like in i386-linux arm64-linux; do
	run="fpmode run --like=$like $program"
	debug="fpmode debug --gdb='gdb -nx -batch -x script' --like=$like $program"
	measure wall "run=$run $steps" "run-idle=$run 1" "debug=$debug $steps" "debug-idle=$debug 1"
	if [ $like = i386-linux ] && have qemu-i386 && have i686-linux-gnu-gcc; then
		built=$(workload nbody i686-linux-gnu-gcc -static)
		measure wall "qemu=sh stub ${built% *} $((steps / 50))" "qemu-idle=sh stub ${built% *} 1"
		set -- "qemu-i386's stub" "$(against_run qemu 50)"
	else
		set --
	fi
	row "nbody as $like, against run" "$(against_run debug)" '<=1.05' "$@"
done
