# shellcheck shell=sh disable=SC2016 # Those variables are gdb's.
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# fpmode debug, core dumps and the report of a trap, with a real gdb.

GDB='gdb -nx -batch -x script'

# build SOURCE FLAG...: as ./prog.
build() {
	need_arch x86_64
	need_fma
	source=$1
	shift
	case $source in
	*.c) compiler=gcc ;;
	*.cc) compiler=g++ ;;
	*) compiler=gfortran ;;
	esac
	need_command gdb $compiler
	cp "$TESTS/debug/$source" .
	$compiler -g -I"$TESTS/debug" "$@" -o prog "$source" -pthread -lm
}

# The numbers of the source's lines with that comment, as "3|4".
line() {
	grep -n " $1\>" "$source" | cut -d: -f1 | paste -sd'|'
}

# script COMMAND...: the C library's debug files, if any, would only be slow.
script() {
	printf '%s\n' 'set debug-file-directory /nonexistent' "$@" >script
}

# session OPTION... PROG...: every command of the script must succeed.
session() {
	fpmode debug --gdb="$GDB" "$@" >out 2>&1 </dev/null || fail "$(cat out)"
}

assert_matches() {
	grep -Eq -- "$1" out || fail "no /$1/ in: $(cat out)"
}

assert_result_of() {
	assert_equal "$(fpmode run "$@")" "$(grep -o '\<result  *-*[0-9].*' out)"
}

# Arm's gcc fuses nothing at -O0, so there it is asked for.
step_through() {
	for level in -O0 -O2; do
		build "$1" $level
		script "break ${2:-main}" continue 'while $_isvoid($_exitcode)' step end
		for mode in --like=i386-linux '--like=arm64-linux --fma=fuse'; do
			# shellcheck disable=SC2086
			session $mode ./prog && assert_result_of $mode ./prog
			[ "$(grep -c "^$(line "$3")	" out)" -ge 4 ] || fail "$(cat out)"
			! grep -qxF "$(./prog)" out || fail "$mode changes nothing at $level"
		done
	done
}

test_stepping_c_changes_no_result() {
	step_through sums.c main LOOP
}

test_stepping_cxx_with_threads_changes_no_result() {
	step_through workers.cc main ADD
}

test_stepping_fortran_changes_no_result() {
	step_through horner.f90 MAIN__ TERM
}

# A placebo runs the same copies, so gdb must show what it shows natively.
assert_like_native() {
	gdb -nx -batch -ex starti -x script ./prog >native 2>&1 </dev/null
	for mode in --like=i386-linux '--like=arm64-linux --fma=fuse'; do
		# shellcheck disable=SC2086
		FPMODE_PLACEBO=1 session $mode ./prog
		grep '^@' native >expected
		[ "$(wc -l <expected)" -gt 30 ] || fail "$(cat native)"
		grep '^@' out | paste - expected | awk -F'\t' '
			$1 != $2 && $1 !~ /8dead/ { print; bad = 1 }
			$1 ~ /8dead/ { lost++ }
			END { exit bad || lost > NR / 3 }' || fail "$mode shows other things"
	done
}

test_each_instruction_and_register_is_the_originals() {
	for level in -O0 -O2; do
		build sums.c $level -Wl,-z,now
		script 'break residue' continue 'while !$_caller_is("scale", 0)' \
			'printf "@ %ld %x\n", $pc - (char *)main, *(unsigned char *)$pc' \
			'if !$_caller_is("main", 0)' \
			'printf "@ %lx\n@ %lx\n", $xmm0.v2_int64[0], $xmm1.v2_int64[0]' end stepi end
		assert_like_native
	done
}

test_a_breakpoint_on_any_line_is_hit_as_it_is_natively() {
	for level in -O0 -O2; do
		build sums.c $level
		script "$(seq 12 58 | sed 's/.*/dprintf sums.c:&,"@ &\\n"/')" continue
		assert_like_native
	done
}

test_a_value_on_the_x87_is_shown_and_can_be_changed() {
	build sums.c -O2
	script "break sums.c:$(line LOOP) if i == 2" continue 'info locals' 'monitor x87' \
		backtrace 'print third(6.0)' 'print term' 'print calls' delete finish continue
	session --like=i386-linux ./prog
	assert_matches '^term = 0.48999999999999994$'
	assert_matches '^.xmm[0-9]+.v2_double.0. = 0.4899999999999999378[0-9]*, shown as 0.48999999999999994$'
	assert_matches "^#1 .* in main .. at sums.c:$(line SERIES)"
	assert_matches '^.1 = 2$'
	assert_matches '^.2 = 0.48999999999999994$'
	assert_matches '^.3 = 1$'
	assert_matches '^Value returned is .4 = 0.14'
	assert_result_of --like=i386-linux ./prog

	script "break sums.c:$(line LOOP) if i == 3" continue 'set var sum = 1024' delete finish
	session --like=i386-linux ./prog
	assert_matches '^Value returned is .1 = 1024.14'
}

test_the_manuals_example() {
	need_arch x86_64
	need_command gdb
	gcc -O2 -g "$TESTS/../examples/newton.c" -o newton
	script "$(sed -n 's/^(gdb) //p' "$TESTS/../docs/debugging.md")"
	session --like=i386-linux ./newton
	grep '^\$[1x]' "$TESTS/../docs/debugging.md" >shown
	assert_equal "$(cat shown)" "$(grep '^\$' out)"
}

test_gcore() {
	build sums.c -O2
	script "break sums.c:$(line LOOP) if i == 2" continue 'gcore saved'
	session --like=i386-linux ./prog
	gdb -nx -batch -ex 'info locals' ./prog saved >out 2>&1
	assert_matches '^term = 0.48999999999999994$'
}

test_watchpoints() {
	build sums.c -O2
	script 'break main' continue 'watch latest' continue delete 'rwatch latest' continue continue
	for like in i386-linux arm64-linux; do
		session --like=$like ./prog
		assert_matches '^Hardware watchpoint 2: latest'
		assert_matches '^New value = 1$'
		assert_matches '^residue .* at sums.c:'
		assert_matches '^Value = 1$'
		assert_result_of --like=$like ./prog
	done
}

test_every_thread_stops_at_a_breakpoint() {
	build workers.cc -O0
	script 'set $hits = 0' "break workers.cc:$(line ADD)" commands silent \
		'set $hits++' 'printf "thread %d\n", $_thread' continue end continue 'print $hits'
	for mode in --like=i386-linux --fma=fuse; do
		session $mode ./prog
		assert_equal 3 "$(grep '^thread' out | sort -u | wc -l)"
		assert_matches '^.1 = 15$'
		assert_result_of $mode ./prog
	done
}

test_a_library_that_is_loaded_later() {
	build sums.c -O2 -shared -fPIC
	mv prog libsums.so
	build troubles.c -O2
	script 'set breakpoint pending on' 'break residue' continue backtrace finish continue
	session --like=i386-linux ./prog load ./libsums.so
	assert_matches '^#0  residue .a=1, b=49. at sums.c'
	assert_matches '^Value returned is .1 = 0$'
	assert_matches '^result 0x0p\+0$'
}

test_signals_and_children() {
	build troubles.c -O2
	script continue 'break count_signal' continue backtrace continue
	session --like=i386-linux ./prog signal
	assert_matches 'received signal SIGUSR1'
	assert_matches '^#1  <signal handler called>'
	assert_matches '^result 1$'

	script 'break divide' continue
	session --like=i386-linux ./prog children
	assert_matches '^result 1024 1280$'

	script 'set follow-fork-mode child' 'set breakpoint pending on' 'break divide' continue continue
	session --like=i386-linux sh -c 'exec ./prog children'
	assert_matches 'Breakpoint 1, divide .a=.*6, b=.*2'
}

test_register_settings() {
	build troubles.c -O2
	script continue 'print $mxcsr' continue
	session --backend=ptrace --flush --trap=invalid ./prog divide
	assert_matches '^divide .a=.*0, b=.*0. at troubles.c'
	assert_matches '^.1 = .* DAZ .* FZ'
	assert_matches 'terminated with signal SIGFPE'
}

test_an_i386_program() {
	need_arch x86_64
	need_command gdb
	script 'break main' continue 'print $fctrl' 'print argc' continue
	session --backend=ptrace --x87-cw=0x27f "$PROGRAMS/probe-i386"
	assert_matches '^.1 = 639$'
	assert_matches 'exited normally'
}

is_spinning() {
	[ "$(awk '{ print $14 }' "/proc/$1/stat")" -ge 3 ]
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_attaching_to_a_loop_that_never_ends() {
	build troubles.c -O2
	fpmode run --like=i386-linux ./prog spin >printed &
	pid=$!
	end_with_test $pid
	await is_spinning $pid
	script 'monitor x87' 'print quotient' 'break spin' next next \
		"shell fpmode get $pid; fpmode debug -p $pid"
	session -p $pid
	assert_matches "spin .* at troubles.c:($(line SPIN))"
	assert_matches '= 0.333333333333333333342, shown as 0.33333333333333331'
	assert_matches "^ *$pid .*x87-ext"
	assert_matches 'it is being debugged already'
	! has_ended $pid || fail 'stopping it has rounded the quotient'
	script 'set var spinning = 0'
	session -p $pid
	wait $pid
	assert_equal 'result 0' "$(cat printed)"
}

test_continue_overrides_job_control() {
	build troubles.c -O2
	fpmode run --backend=ptrace --flush sh -c 'kill -STOP $$; exec ./prog spin' &
	pid=$!
	end_with_test $pid
	await is_stopped $pid
	script 'set breakpoint pending on' 'break spin' continue 'print $mxcsr'
	session -p $pid
	assert_matches 'Breakpoint 1, spin '
	assert_matches '^.1 = .* FZ'
}

# Both gdb and the program hear the terminal's signal.
test_control_c() {
	build troubles.c -O2
	need_command script
	script 'break spin' continue 'shell touch started' continue 'print spinning' \
		'set var spinning = 0' continue
	# shellcheck disable=SC2094 # It types until the end is in the output.
	{
		await test -e started
		sleep 0.3
		printf '\003'
		await grep -qs 'exited\|terminated' out
	} | SHELL=/bin/sh command script -qec \
		"exec fpmode debug --gdb='$GDB' --like=i386-linux ./prog spin" /dev/null >out
	assert_equal 1 "$(grep -c 'received signal SIGINT' out)"
	assert_matches '^result 0'
}

test_a_program_that_gdb_started_ends_with_it() {
	build troubles.c -O2
	script 'break spin' continue 'info inferiors' 'shell kill -KILL $PPID'
	capture env SHELL=/bin/sh fpmode debug --gdb="$GDB" --like=i386-linux ./prog spin
	assert_matches ' process [0-9]'
	await has_ended "$(sed -n 's/.* process \([0-9]*\).*/\1/p' out)"
}

test_only_who_may_debug_it_is_served() {
	build troubles.c -O2
	need_command setpriv
	share_programs
	fpmode run --like=i386-linux ./prog spin &
	end_with_test $!
	await is_spinning $!
	assert_fails 125 'it takes the right to debug the process' \
		setpriv --reuid=65534 --regid=65534 --clear-groups ./fpmode debug --gdb=true -p $!
}

test_refusals() {
	need_arch x86_64
	assert_fails 125 'no program or --pid given' fpmode debug --flush
	assert_fails 125 'not both' fpmode debug -p 1 true
	assert_fails 125 'leaves the process in its mode' fpmode debug --flush -p 1
	assert_fails 125 'the command is empty' fpmode debug --gdb=' ' true
	assert_fails 125 "gdb -p $$" fpmode debug -p $$
	assert_fails 127 "cannot run './absent'" fpmode debug ./absent
	echo '#!/absent' >orphan
	chmod +x orphan
	assert_fails 127 'its interpreter is missing' fpmode debug --flush ./orphan
	assert_fails 125 'install gdb, or name it with --gdb' fpmode debug --gdb=absent touch ran
	[ ! -e ran ] || fail 'the program ran without a debugger'
}

test_a_core_shows_functions_lines_and_locals() {
	need_plain_build
	[ "$(cat /proc/sys/kernel/core_pattern)" = core ] || skip 'cores go elsewhere here'
	# shellcheck disable=SC3045 # Every shell here has it.
	ulimit -c unlimited || skip 'cores are forbidden here'
	for level in -O0 -O2; do
		build troubles.c $level
		for mode in --like=i386-linux '--like=arm64-linux --fma=fuse'; do
			rm -f core*
			# shellcheck disable=SC2086
			capture fpmode run $mode ./prog crash
			assert_equal 139 "$status"
			gdb -nx -batch -ex 'thread apply all backtrace' -ex 'info locals' \
				-ex 'disassemble crash' ./prog core* >out 2>&1
			assert_matches "^#0 .*crash .* at troubles.c:$(line CRASH)"
			assert_matches '^#1 .* in main '
			assert_matches '^ratio = 0.25$'
			! grep -q 'int3\|in ?? ' out || fail "$(cat out)"
			assert_matches "^#0 .*spin .* at troubles.c:($(line SPIN))"
		done
	done
}

test_a_trap_is_told_with_its_line_and_operation() {
	build troubles.c -O2
	for mode in --backend=ptrace --like=i386-linux --fma=fuse; do
		assert_fails 136 "prog dies of an invalid operation: divide (divsd) at $PWD/troubles.c:$(line DIVIDE) in divide" \
			fpmode run $mode --trap=invalid ./prog divide
	done
	assert_fails 136 ", called from $PWD/troubles.c:$(line LOG) in main" \
		fpmode run --backend=ptrace --trap=invalid ./prog log
	capture fpmode run --backend=ptrace --trap=invalid sh -c 'kill -FPE $$'
	assert_equal 136 "$status"
	! grep fpmode err || fail 'a signal was taken for a trap'
}

# Its run-time library prints a backtrace, and raises the signal again.
test_a_trap_is_told_after_fortrans_handler() {
	build horner.f90 -O0
	assert_fails 136 'dies of an inexact result: ' \
		fpmode run --backend=ptrace --trap=inexact ./prog
	assert_contains err "horner.f90:$(line TERM) in evaluate"
}
