# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# fpmode trace, on the scenes of tests/programs/events.c and on real programs.
# shellcheck disable=SC2016 # jq and inner shells expand what is quoted.

# trace_json ARG...: leaves the report in "report".
trace_json() {
	need_arch x86_64
	need_command jq
	capture fpmode trace --json -o report "$@"
	[ "$status" -eq 0 ] || fail "trace $* exited with $status: $(cat out err)"
}

line_of() {
	grep -n "mark: $1 " "$TESTS/programs/events.c" | cut -d: -f1
}

# assert_report EXPECTED FILTER
assert_report() {
	[ "$(jq -rc "$2" report)" = "$1" ] ||
		fail "$2 is not $1, but $(jq -rc "$2" report), in: $(jq -c . report | cut -c1-2000)"
}

# assert_at MARK EXPECTED FILTER: of the place on the line with that mark.
assert_at() {
	assert_report "$2" ".places[] | select(.line == $(line_of "$1") and
		(.file | endswith(\"events.c\"))) | $3"
}

# assert_unchanged ARG...: the scenes print the same as they do alone.
assert_unchanged() {
	"$@" >plain
	trace_json "$@"
	assert_equal "$(cat plain)" "$(cat out)"
}

test_rare_events_are_all_seen_with_their_inlined_callers() {
	assert_unchanged events rare
	assert_at scale "[5,5,5,\"all\",\"scale\",\"rare\",$(line_of rare),5]" \
		'[.operations, .subnormal_inputs, .subnormal_results, .seen, .function,
		.inlined_at[0].function, .inlined_at[0].line, .kinds.multiply.operations]'
	assert_report true .complete
}

test_the_table_goes_to_standard_error() {
	need_arch x86_64
	capture fpmode trace events rare
	assert_equal "$(events rare)" "$(cat out)"
	assert_equal '7 operations with subnormals' "$(head -n1 err)"
	grep -q "^ 71.4%  *5 all  .*events.c:$(line_of scale)" err || fail "$(cat err)"
	assert_contains err "inlined at"
}

build_rows() {
	need_arch x86_64
	need_command gcc strip
	gcc -O1 -g -o rows "$TESTS/trace/rows.c"
	strip -g -o named rows
	strip -o stripped rows
}

test_the_top_rows_and_their_shares() {
	build_rows
	capture fpmode trace --count ./rows
	assert_equal '2000 operations with subnormals inputs=2000 results=2000 in multiply=2000' \
		"$(head -n2 err | xargs)"
	assert_equal '50.0% 20.0% 20.0% 1.0% 1.0% 1.0% 1.0% 1.0% 1.0% 1.0%' \
		"$(awk '$3 == "all" { print $1 }' err | xargs)"
	assert_contains err '3 more rows, with 3.0%'
	fpmode trace --count --top=ALL -o every ./rows
	assert_equal 13 "$(grep -c '% .* all ' every)"
	trace_json --count --top=2 ./rows
	assert_report '[[0.5,0.2],13,2000,"all"]' '[[.places[].share], .rows, .total.operations, .total.seen]'
}

test_grouping() {
	build_rows
	counts='[.places[] | [.function // .symbol, .line, .operations]]'
	trace_json --count --by=function ./rows
	assert_report '[["heavy",null,1000],["twice",null,800],["light",null,200]]' "$counts"
	trace_json --count --by=Object ./rows
	assert_report '[[null,null,2000]]' "$counts"
	trace_json --count --by=address ./rows
	assert_report 14 .rows
	trace_json --count --by=line ./named
	assert_report '[["heavy",null,1000],["twice",null,800],["light",null,200]]' "$counts"
	capture fpmode trace --count ./stripped
	assert_contains err "1000 all  function at +0x$(nm rows | sed -n 's/^0*\(.*\) . heavy$/\1/p') (stripped)"
	assert_equal 3 "$(grep -c 'function at' err)"
	trace_json --count ./stripped
	assert_report 14 '.places | length'
}

test_the_report_fits_80_columns() {
	need_arch x86_64
	long=$(printf 'é%.0s' $(seq 60))
	mkdir "$long" "x$long"
	for folder in "$long" "x$long"; do
		cp "$PROGRAMS/events" "$folder/$folder"
		for by in line function object address; do
			capture fpmode trace -e all --by=$by "$folder/$folder" faults rare lasting
			assert_contains err ...éé
			! grep '.\{81\}' err || fail "too wide"
			iconv -f UTF-8 -t UTF-8 err >/dev/null
		done
	done
}

test_all_is_said_only_of_a_complete_row() {
	trace_json -e all events faults
	assert_at nan all .seen
	# Its subnormals, if it had any, could have been missed.
	trace_json -e all events dense faults
	assert_at nan at-least .seen
	trace_json -e all --count events dense faults
	assert_at nan all .seen
	# Another process could have run the same line.
	trace_json sh -c 'events rare; fpmode run --round=up events rare'
	assert_at scale '["at-least",5]' '[.seen, .operations]'
	# The x87 is only sampled, and shares this line with SSE.
	cat >mixed.c <<-'EOF'
		volatile double x = 0x1p-1060, half = 0.5;
		volatile long double y = 1;
		void step(void) { x *= half; y *= half; }
		int main(void) { for (int i = 0; i < 10; i++) step(); y = 0x1p-16400L; step(); }
	EOF
	gcc -g -o mixed mixed.c
	trace_json ./mixed
	assert_report '"at-least"' '.places[] | select(.line == 3) | .seen | tojson'
}

test_a_trace_that_stops_waiting_is_incomplete() {
	need_arch x86_64
	need_command jq
	fpmode trace -J -o report sh -c 'events rare >/dev/null; sleep 60 & echo $! $$ >pids' &
	tracer=$!
	await test -s pids
	read -r sleeper shell <pids
	end_with_test "$sleeper"
	await test ! -e "/proc/$shell"
	kill $tracer
	wait $tracer
	assert_report '[false,"at-least"]' '[.complete, .places[0].seen]'
}

test_a_program_without_events() {
	trace_json events calm
	assert_report '[[],[],true]' '[.places, .mode_changes, .complete]'
}

test_dense_events_are_sampled_and_a_rare_one_after_them_is_seen() {
	assert_unchanged events dense rare
	assert_at dense '["sampled",true]' '[.seen, .operations < 100000]'
	assert_at scale '["at-least",5]' '[.seen, .operations]'
	assert_report false .complete
}

test_count_is_advised_only_where_it_would_help() {
	trace_json events dense
	assert_contains report '--count gives'
	for command in 'events-sse-i386' '--fma=split events'; do
		# shellcheck disable=SC2086 # It has several words.
		trace_json $command dense
		assert_contains report 'too dense'
		! grep -e --count report || fail "advised for $command"
	done
}

test_leaving_many_short_loops_earns_no_more_traps() {
	assert_unchanged events short-loops rare
	assert_at short '["sampled",true]' '[.seen, .operations < 5000]'
}

test_rare_events_in_java() {
	need_command java javac
	javac -d . "$TESTS/trace/Halve.java"
	assert_unchanged java Halve
	assert_report 48 '[.places[] | select(.object == null).kinds.multiply.subnormal_results] | add'
}

test_other_events_on_request() {
	trace_json events faults
	assert_report '[]' .places
	assert_contains report --events=all
	trace_json --events=Invalid,divide -e overflow,convert events faults
	for kind in nan divide overflow convert; do
		assert_at $kind "[1,1]" "[.operations, .$(echo $kind | sed s/nan/invalid/)]"
	done
	assert_report "[$(line_of nan),$(line_of nan-caller),\"main\"]" \
		'.first_nans[].backtrace | [.[0].line, .[1].line, .[2].function]'
}

test_flags_and_masks_are_the_programs_own() {
	assert_unchanged events flags environment
	assert_at exact '[0,3]' '[.subnormal_inputs, .subnormal_results]'
	assert_at scale '[5,"all"]' '[.operations, .seen]'
	assert_report '[]' .mode_changes
}

test_its_own_traps_reach_its_handler() {
	assert_unchanged events own-trap
	assert_contains out caught
}

test_blocked_and_ignored_signals_stay_so() {
	assert_unchanged events signals
	assert_at scale 15 .operations
}

test_handlers_threads_children_and_exec() {
	assert_unchanged events handler family again
	assert_at scale 35 .operations
}

test_generated_code() {
	assert_unchanged events generated
	assert_report '[1]' '[.places[] | select(.object == null).kinds.multiply.operations]'
}

test_generated_code_is_named_by_the_last_entry_of_its_perf_map() {
	printf '%s\n' '0 7fffffffffff replaced' '0 7ffffffffffe live code' \
		'0 10 elsewhere' >map
	trace_json sh -c 'cp map /tmp/perf-$$.map && exec events generated'
	rm "/tmp/perf-$(jq .pid report).map"
	assert_report '["live code"]' '[.places[] | select(.object == null).symbol]'
}

test_more_programs_than_descriptors() {
	for name in $(seq 80); do
		cp /bin/true "program$name"
	done
	# shellcheck disable=SC3045 # Every sh in use has it.
	ulimit -Sn 64
	trace_json sh -c 'for each in ./program*; do $each || exit; done; ulimit -Sn'
	assert_equal 64 "$(cat out)"
	assert_report '[]' .notes
}

test_under_a_mode() {
	trace_json --flush events flags
	assert_equal "$(fpmode run --flush events flags)" "$(cat out)"
	assert_at exact 3 .subnormal_results
}

test_under_arithmetic_settings() {
	trace_json --fma=split --convert=saturate --nan=positive -e all events faults rare
	assert_at scale 5 .operations
	assert_at nan 1 .invalid
}

test_i386_with_sse() {
	assert_unchanged events-sse-i386 rare signals flags
	assert_at scale '[20,"all"]' '[.operations, .seen]'
}

test_i386_with_the_x87() {
	assert_unchanged events-i386 rare dense flags
	assert_at rare '[5,5]' '[.subnormal_inputs, .subnormal_results]'
	assert_at dense sampled .seen
	assert_at exact 3 .subnormal_results
	assert_report '[[],false]' '[.mode_changes, .complete]'
	trace_json -e invalid events-i386 faults
	assert_report "$(line_of nan)" '.first_nans[].backtrace[0].line'
}

test_an_x87_event_is_located_after_its_probes_were_postponed() {
	need_arch x86_64
	need_command gcc
	gcc -O2 -g -shared -fPIC -o libpostponed.so "$TESTS/trace/postponed.c"
	gcc -o postponed "$PWD/libpostponed.so"
	trace_json ./postponed
	assert_report '["rare"]' '[.places[] | select(.subnormal_inputs > 0) | .function] | unique'
}

test_a_change_of_rounding_in_mxcsr_alone() {
	need_arch x86_64
	cat >prog.c <<-'EOF'
		#include <xmmintrin.h>
		volatile double x = 3;
		int main(void)
		{
			_mm_setcsr(0x9fc0);
			x = 1 / x;
			_mm_setcsr(0xdfc0);
			x = 1 / x;
			return 0;
		}
	EOF
	gcc -O2 prog.c -o prog
	for mode in -- --x87-ext; do
		trace_json "$mode" ./prog
		assert_report '["--flush","--mxcsr=0xdfc0"]' '[.mode_changes[].mode]'
	done
}

test_only_lasting_changes_of_mode() {
	for program in events events-i386; do
		assert_unchanged $program brief lasting
		assert_report "[\"--round=up\",\"0x1f80\",\"0x5f80\",\"0x0b7f\",\"lasting\",$(line_of lasting)]" \
			'.mode_changes[] | [.mode, .before.mxcsr, .after.mxcsr, .after["x87-cw"],
			.backtrace[0].function, .backtrace[0].line]'
	done
}

test_a_scoped_guard_is_no_lasting_change() {
	for mode in '' --no-flush; do
		trace_json $mode guard
		assert_report '[]' .mode_changes
	done
}

build_fast_library() {
	need_arch x86_64
	need_command gcc python3
	echo 'double twice(double x) { return 2 * x; }' >fast.c
	gcc -Ofast -shared -fPIC -o libfast.so fast.c "$(gcc -print-file-name=crtfastmath.o)"
	strip -o libstripped.so libfast.so
	load='import ctypes, sys; x = 5e-324; ctypes.CDLL(sys.argv[1]); print(x * 1.0 > 0)'
	python=$(python3 -c 'import sys; print(sys.executable)')
}

test_the_library_that_python_loads_is_named() {
	build_fast_library
	for library in libstripped.so libfast.so; do
		trace_json "$python" -c "$load" ./$library
		assert_equal False "$(cat out)"
		assert_report "[\"--flush\",\"$PWD/$library\",true]" \
			'.mode_changes[] | [.mode, .backtrace[0].object, .constructor]'
	done
	assert_report set_fast_math '.mode_changes[0].backtrace[0].symbol'
}

test_python_keeps_subnormals_under_no_flush() {
	build_fast_library
	assert_prints True run --no-flush "$python" -c "$load" ./libstripped.so
	assert_prints True run --no-flush --fma=fuse "$python" -c "$load" ./libstripped.so
	trace_json --no-flush "$python" -c "$load" ./libstripped.so
	assert_equal True "$(cat out)"
}

test_count_falls_back_on_traps_for_generated_code() {
	trace_json --count events generated rare
	assert_report '[1]' '[.places[] | select(.object == null).operations]'
	assert_at scale 5 .operations
}

test_says_that_an_inner_run_escapes() {
	trace_json fpmode run --round=up events rare
	assert_report false .complete
	assert_contains report 'inner fpmode'
}

test_count_is_exact() {
	trace_json --count events dense handler family again
	assert_equal "$(events dense handler family again)" "$(cat out)"
	assert_at dense '[20000000,20000000,"all"]' '[.operations, .subnormal_results, .seen]'
	assert_at scale 35 .kinds.multiply.subnormal_inputs
	assert_report true .complete
}

# assert_count_agrees MODE ARG...: of ./forms.
assert_count_agrees() {
	mode=$1
	shift
	counts='.places[] | select(.object | endswith("/forms")) |
		"\(.function) \(.operations) \(.subnormal_inputs) \(.subnormal_results)"'
	trace_json "$mode" ./forms "$@"
	assert_report '[true,true]' '[.complete, .rows > 5]'
	jq -r "$counts" report | sort >trapped
	trace_json --count "$mode" ./forms "$@"
	jq -r "$counts" report | sort | diff trapped - || fail "under $mode, with $*"
	assert_equal "$(fpmode run "$mode" ./forms "$@")" "$(cat out)"
}

# assert_forms_agree FLAG...
assert_forms_agree() {
	gcc -O2 -g "$@" -o forms "$TESTS/trace/forms.c"
	assert_count_agrees --round=nearest
	assert_report true '.places | length > 30'
	for setting in --round=nearest --round=up --ftz --daz --flush; do
		for seed in $(seq "${FPMODE_TEST_SEEDS:-1}"); do
			assert_count_agrees "$setting" 16 "$seed"
		done
	done
}

# Without a budget's worth of events, traps are exact too, by other means.
test_count_agrees_with_traps_on_every_form() {
	need_arch x86_64
	need_command gcc
	assert_forms_agree -msse4.1
	need_avx2
	assert_forms_agree -mavx2 -mfma -mf16c
}

test_count_agrees_with_traps_on_avx512() {
	need_avx512
	assert_forms_agree -march=x86-64-v4
}

test_count_sees_a_result_that_became_zero() {
	need_arch x86_64
	cat >prog.c <<-'EOF'
		volatile double small = 1e-200, zero, sink;
		int main(void)
		{
			for (int i = 0; i < 100000; i++) {
				sink = small * small;
				sink = small * zero;
				sink = small - small;
			}
		}
	EOF
	gcc -g -o prog prog.c
	trace_json --count ./prog
	assert_report '[[5,0,100000,"all"]]' \
		'[.places[] | [.line, .subnormal_inputs, .subnormal_results, .seen]]'
}

test_count_of_the_filter() {
	need_arch x86_64
	need_command gcc
	gcc -O2 -g -o iir "$TESTS/bench/workloads/iir.c"
	trace_json --count ./iir 100
	assert_report true '[.places[] | select(.function == "main").operations] | add / 100 |
		. > 23200 and . < 23350'
}

# attach_and_leave SCENE SIGNAL
attach_and_leave() {
	need_arch x86_64
	need_command jq
	touch stop
	events "$1" >plain
	rm -f stop served said
	events "$1" >served &
	server=$!
	end_with_test $server
	await test -s served
	fpmode trace --json -o report -p $server 2>said &
	tracer=$!
	end_with_test $tracer
	await test -s said
	sleep 0.2
	kill -"$2" $tracer
	wait $tracer
	assert_equal 0 "$(process_field $server TracerPid)"
	touch stop
	wait $server
	assert_equal "$(cat plain)" "$(cat served)"
	assert_at serve true '.operations > 0'
}

test_attach_and_leave_as_found() {
	attach_and_leave server INT
	attach_and_leave server HUP
}

test_attach_to_one_that_copies_its_masks() {
	attach_and_leave guarded-server TERM
}

test_attach_to_a_thread_that_sleeps_in_vfork() {
	need_arch x86_64
	need_command gcc i686-linux-gnu-gcc jq
	set -- -O2 -g -D_GNU_SOURCE "$TESTS/trace/vforked.c" -pthread -lm
	gcc -o vforked "$@"
	i686-linux-gnu-gcc -static -msse2 -mfpmath=sse -o vforked-i386 "$@"
	for command in ./vforked './vforked alone' './vforked-i386 alone'; do
		rm -f ready go said
		$command >printed &
		program=$!
		end_with_test $program
		await test -e ready
		fpmode trace --json -o report -p $program 2>said &
		end_with_test $!
		await test -s said
		touch go
		wait $program
		wait $!
		assert_equal 0 "$(cat printed)"
		assert_report '[1]' '[.places[] | select(.function == "spawn") | .subnormal_inputs]'
	done
}

test_attach_is_refused_if_a_vfork_child_cannot_be_told() {
	need_arch x86_64
	need_command gcc
	gcc -O2 -D_GNU_SOURCE -o vforked "$TESTS/trace/vforked.c" -pthread -lm
	./vforked >printed &
	program=$!
	end_with_test $program
	await test -e ready
	assert_fails 125 'kcmp() is not allowed' sandbox no-kcmp fpmode trace -p $program
	touch go
	wait $program
	assert_equal 0 "$(cat printed)"
}

test_attach_until_the_process_ends() {
	sh -c 'until grep -q "^TracerPid:.[1-9]" /proc/$$/status; do sleep 0.02; done
		sleep 1' &
	end_with_test $!
	capture fpmode trace -p $!
	assert_equal 0 "$status"
	assert_contains err 'No subnormal operation was seen'
}

test_exit_status_and_signals_pass_through() {
	assert_fails 3 seen fpmode trace sh -c 'exit 3'
	assert_fails 139 seen sh -c 'fpmode trace sh -c "kill -SEGV \$\$"; exit'
	fpmode trace sh -c 'trap "exit 7" TERM; : >started; while :; do sleep 0.05; done' 2>err &
	end_with_test $!
	await test -e started
	kill $!
	wait $! || status=$?
	assert_equal 7 "$status"
}

test_output_by_pid() {
	capture fpmode trace -o 'r%%.%p' sh -c 'echo $$'
	assert_empty err
	assert_contains "r%.$(cat out)" seen
}

test_a_deleted_program_with_an_odd_name() {
	name=$(printf 'a"\033b\377')
	cp "$PROGRAMS/events" "$name"
	trace_json sh -c './"$1" rare; cp "$1" kept; rm "$1"' sh "$name"
	assert_at scale 5 .operations
	mv kept "$name"
	capture fpmode trace ./"$name" rare
	assert_contains err 'a"\x1bb\xff'
}

test_refusals() {
	assert_fails 125 'no program' fpmode trace
	assert_fails 127 'cannot run' fpmode trace ./missing
	assert_fails 125 'not both' fpmode trace -p 1 true
	assert_fails 125 "'nans' is none of" fpmode trace -e nans true
	assert_fails 125 "'file' is none of line," fpmode trace --by=file true
	assert_fails 125 'one word' fpmode trace --by=line,object true
	assert_fails 125 'whole number' fpmode trace --top=0 true
	assert_fails 125 'fpmode set' fpmode trace --flush -p $$
	assert_fails 125 'cannot go with --pid' fpmode trace --count -p $$
	assert_fails 125 'no such process' fpmode trace -p 2147483647
	assert_fails 125 'p (the pid)' fpmode trace -o 'a%' true
	assert_fails 125 'cannot write' fpmode trace -o missing/report touch ran
	assert_fails 125 'uses ptrace' fpmode trace debugger
	[ ! -e ran ] || fail "the program ran"
	need_arch x86_64
	assert_fails 125 'arithmetic settings' fpmode trace --count --fma=fuse true
	assert_fails 125 'i386 program' fpmode trace --count events-i386
}
