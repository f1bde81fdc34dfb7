#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What `fpmode run` costs with register settings, through the supervisor.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

run='fpmode run --backend=ptrace --flush'
heading 'Register settings'

RUNS=100
measure wall 'env=env /bin/true' "ours=$run /bin/true" 'bare=/bin/true'
peer=
if have gdb; then
	RUNS=1
	measure wall "gdb=gdb -nx -batch -ex starti -ex 'set \$mxcsr=0x9fc0' -ex continue /bin/true"
	peer=$(ratio gdb env)
fi
row 'launch /bin/true, against env' "$(ratio ours env)" '<=1.5' gdb "$peer"

RUNS=1
loop=$(workload nbody)
measure wall "native=$loop" "ours=$run $loop"
have valgrind && measure wall "valgrind=valgrind -q --tool=none $loop"
row 'compute loop' "$(ratio ours native)" '<=1.01' valgrind "$(ratio valgrind native)"

cat >tree <<'EOF'
for _ in $(seq "$1"); do /bin/true; done
tracer=$(awk '$1 == "TracerPid:" { print $2 }' /proc/$$/status)
[ "$tracer" = 0 ] || awk '$1 == "VmHWM:" { print $2 / 1024, "MB" }' "/proc/$tracer/status"
EOF
measure wall 'native=sh tree 1000' "ours=$run sh tree 1000"
have strace && measure wall 'strace=strace -f -e trace=none -o /dev/null sh tree 1000'
row '1,000 forks and execs' "$(ratio ours native)" - strace "$(ratio strace native)"
for count in 2000 20000; do
	row "supervisor's memory after $count execs" "$($run sh tree $count)" '<=5'
done

if have javac; then
	javac -nowarn -d . "$SOURCE"/tests/java/*.java
	RUNS=5
	measure wall 'native=java Halves' "ours=$run java Halves"
	row 'a JVM: added to its start' "$(extra ours native | awk '{ print $1 * 1000, "ms" }')" '<=50'
	RUNS=1
	measure wall 'native=java Spectral' "ours=$run java Spectral"
	row 'a JVM: spectral norm' "$(ratio ours native)" '<=1.02'
else
	skipped 'a JVM' 'javac is not installed'
fi
