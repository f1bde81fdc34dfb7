#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# What `fpmode get` and `fpmode set` cost through ptrace.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

start_target() {
	rm -f ready
	target reader "$1" &
	end_with_script $!
	until [ -e ready ]; do sleep 0.05; done
}

heading 'Live processes'
start_target 200
small=$!
start_target 2000
large=$!

RUNS=5
measure wall "small=fpmode set --backend=ptrace --flush $small" \
	"large=fpmode set --backend=ptrace --flush $large" \
	"get=fpmode get --backend=ptrace $small"
RUNS=1
have gdb && measure wall \
	"gdb=gdb -nx -batch -p $small -ex 'thread apply all -q set \$mxcsr=0x9fc0'" \
	"readnever=gdb -nx -readnever -batch -p $small -ex 'thread apply all -q set \$mxcsr=0x9fc0'"

row 'set on 200 threads' "$(seconds small) s" - gdb "$(seconds gdb) s"
row 'times as fast as gdb' "$(ratio gdb small)" '>=20'
row 'times as fast as gdb -readnever' "$(ratio readnever small)" '>=20'
row '2,000 threads against 200' "$(ratio large small)" '<=12'
row 'get on 200 threads' "$(seconds get) s" -
