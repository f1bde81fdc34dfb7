#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Every command on a job, and on one ten times its size.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

ROUNDS=3
CC=${CC:-gcc}

milliseconds() {
	seconds "$1" | awk '{ print $1 * 1000, "ms" }'
}

# grows CLOCK WHAT SIZE COMMAND: @ in COMMAND is SIZE, and then ten times that.
grows() {
	measure "$1" "small=$(echo "$4" | sed "s/@/$3/g")" \
		"large=$(echo "$4" | sed "s/@/${3}0/g")"
	row "$2" "$(ratio large small)" '<=12' \
		"$3:" "$(milliseconds small)" "${3}0:" "$(milliseconds large)"
}

# both COMMAND WHAT SIZE ARGUMENTS: as text and as JSON. It exits with $STATUS.
STATUS=0
both() {
	for form in "$1" "$1 -J"; do
		grows cpu "$form, $2" "$3" \
			"sh -c 'fpmode $form $4; [ \$? = $STATUS ]'"
	done
}

# start NAME COMMAND...: leave it running, with its id in the file NAME.
start() {
	name=$1
	shift
	rm -f ready
	"$@" &
	end_with_script $!
	echo $! >"$name"
	until [ -e ready ]; do sleep 0.05; done
}

# sites COUNT: a program with a subnormal in each of so many functions.
sites() {
	awk -v count="$1" 'BEGIN {
		print "volatile double x = 1e-310, y;"
		for (i = 0; i < count; i++)
			print "void f" i "(void) { y = x * 0.75; }"
		print "int main(void) {"
		for (i = 0; i < count; i++)
			print "f" i "();"
		print "}"
	}' >"sites$1.c"
	"$CC" -g "sites$1.c" -o "sites$1"
}

"$CC" -O2 -g -pthread "$SOURCE/tests/bench/scale-job.c" -o job
"$CC" -O2 -shared -fPIC "$SOURCE/tests/bench/scale-job.c" -o library

heading 'Ten times the job: the ratio of CPU times'
# Nobody waits for the supervisor of `run`, so only the wall clock sees it.
grows wall 'run, threads (wall time)' 1000 'fpmode run --flush ./job threads @'
grows wall 'run, processes (wall time)' 50 'fpmode run --flush ./job processes @'

for size in 200 2000; do
	start "threads$size" target reader $size
	start "tree$((size / 4))" ./job tree $((size / 4))
done
# shellcheck disable=SC2016
threads='$(cat threads@)' tree='--tree $(cat tree@)'
both get threads 200 "$threads"
both get processes 50 "$tree"
grows cpu 'set, threads' 200 "sh -c 'fpmode set --flush $threads'"
grows cpu 'set, processes' 50 "sh -c 'fpmode set --flush $tree'"

for size in 100 1000; do
	mkdir "folder$size"
	seq -f "folder$size/%g" $size |
		xargs -n 100 sh -c 'tee "$@" <library >/dev/null' sh
done
both scan files 100 folder@
grows cpu 'scan --check, files' 100 'fpmode scan --check folder@'

ROUNDS=1
both bench rounds 1 '--rounds @'
ROUNDS=3
both time 'lines printed' 5000 '--runs 8 ./job lines @'

sites 400
sites 4000
both trace places 400 ./sites@
grows cpu 'trace, threads' 1000 'fpmode trace ./job threads @'
grows cpu 'trace, processes' 20 'fpmode trace ./job processes @'
grows cpu 'trace, libraries' 100 'fpmode trace ./job libraries @'

if [ "$(uname -m)" = x86_64 ]; then
	for platform in i386-linux arm64-linux x86-64-v2; do
		job="fpmode run --like=$platform ./job"
		grows wall "$platform, threads (wall time)" 1000 "$job threads @"
		grows wall "$platform, libraries (wall time)" 100 "$job libraries @"
	done
	both 'trace --count' places 400 ./sites@
	grows cpu 'trace --count, threads' 100 'fpmode trace -c ./job threads @'
	grows cpu 'trace --count, processes' 5 'fpmode trace -c ./job processes @'

	for size in 300 3000; do
		"$SOURCE/tests/bench/haystack" $size 123 >"haystack$size.c"
		"$CC" -g "haystack$size.c" -o "haystack$size"
	done
	both bisect places 300 '--x87-ext ./haystack@'

	for size in 3000 30000; do
		for kind in lines words; do
			fpmode run --x87-ext ./job $kind $size >"$kind$size"
		done
		sed 's/25$/26/' "lines$size" >"wrong$size"
		tail -n 40 "wrong$size" >"end$size"
	done
	both compare 'a report that matches' 3000 \
		'--expect lines@ --like=i386-linux ./job lines @'
	grows cpu 'compare, libraries' 100 'fpmode compare --x87-ext ./job libraries @'
	STATUS=1
	both compare 'lines printed' 20000 './job lines @'
	expect='--round=up --expect'
	both compare 'a report that is wrong' 3000 "$expect wrong@ ./job lines @"
	grows cpu 'compare, the end of a wrong report' 3000 \
		"sh -c '! fpmode compare --expect end@ ./job lines @'"
	both compare 'a long line of report' 3000 "$expect words@ ./job words @"
else
	skipped 'bisect, compare and trace --count' 'only x86-64 code is rewritten'
fi

RUNS=5
for command in list 'list -J' status 'status -J'; do
	measure cpu "fixed=fpmode $command"
	row "$command, which has no input" "$(milliseconds fixed)" -
done
