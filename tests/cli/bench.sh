# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# fpmode bench. Nothing here depends on how long anything took.

# build_checker COMPILER
build_checker() {
	case $("$1" -dumpmachine) in
	x86_64*) folder=x86 ;;
	*) folder=arm64 ;;
	esac
	"$1" -O2 -static -D_GNU_SOURCE -I"$TESTS/../user" -o checker \
		"$TESTS/cli/bench/loops.c" \
		"$TESTS/../user/analysis/bench/$folder/loops.c" \
		"$TESTS/../user/analysis/bench/operands.c" -lm
}

# loop_bodies OBJDUMP FILE: for each loop, its name and the instructions from the
# target of its first backward jump to that jump.
loop_bodies() {
	"$1" -d --no-show-raw-insn "$2" | awk '
	/>:$/ { name = $2 ~ /^<loop_/ ? $2 : ""; gsub(/[<>:]/, "", name); n = 0 }
	name == "" || !/^ *[0-9a-f]+:/ { next }
	{ at[++n] = $1; op[n] = $2 }
	$2 == "jne" || $2 == "b.ne" {
		for (first = n; first && at[first] != $3 ":"; first--)
			continue
		if (!first)
			next
		for (i = first; i <= n; i++)
			name = name " " op[i]
		print name
		name = ""
	}'
}

# assert_bare_loops OBJDUMP FILE COUNT: each of the COUNT loops is 32 times the
# operation in its name, with what its metric needs, and then the counting.
assert_bare_loops() {
	loop_bodies "$1" "$2" >bodies
	assert_equal "$3" "$(wc -l <bodies)"
	awk '{
		split($1, part, "_")
		t = (part[2] == "scalar" ? "s" : "p") (part[3] == "float" ? "s" : "d")
		op = part[4]
		step = op == "fma" ? " (vfmadd213" t "|fmadd|mov fmla)" : \
		       op == "muladd" ? " (v?mul" t "|fmul) (v?add" t "|fadd)" : \
		       " (v?" op t "|f" op ")"
		if (part[5] == "latency")
			step = step " (v?xorps|fcmovnb|eor)"
		if (part[5] == "throughput")
			step = "( v?movaps| fstp fld)?" step
		if (gsub(step, "") != 32 || $0 !~ /^[a-z0-9_]+ (sub jne|subs b.ne)$/)
			print
	}' bodies >wrong
	assert_empty wrong
}

test_bench_operands_stay_subnormal() {
	build_checker cc
	./checker >out
	[ "$(cut -d' ' -f1 out)" -ge 95 ] || fail "too few: $(cat out)"
}

test_bench_loops_hold_nothing_else() {
	need_arch x86_64
	need_command objdump
	assert_bare_loops objdump "$FPMODE_BUILD/fpmode-tools" $((8 * 14 + 12))
}

test_bench_loops_on_arm64() {
	need_command aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump qemu-aarch64
	build_checker aarch64-linux-gnu-gcc
	assert_prints '96 cases on Arm Neoverse N1 (implementer 0x41, part 0xd0c)' \
		qemu-aarch64 -cpu neoverse-n1 ./checker
	assert_bare_loops aarch64-linux-gnu-objdump checker $((4 * 14))
}

test_bench_leaves_out_what_the_processor_lacks() {
	need_arch x86_64
	need_command qemu-x86_64 jq
	qemu-x86_64 -cpu Nehalem "$FPMODE_BUILD/fpmode-tools" bench -r1 -J >out
	assert_equal '["SSE","scalar","x87"] ["add","div","mul","mul+add","sqrt"]' \
		"$(jq -r '.figures | [map(.unit), map(.operation)] |
			map(unique | tojson) | join(" ")' out)"
}

test_bench_table() {
	fpmode bench --rounds=3 >out 2>err
	assert_empty err
	assert_contains out 'median of 3 rounds'
	assert_contains out 'Worst with --flush'
	assert_equal 2 "$(grep -c '^OP .* CYCLES .* SPREAD$' out)"
	assert_equal 2 "$(grep -cE '^sqrt +scalar +double +[0-9.]+ +~?[0-9.]+ +- +- +- .*%$' out)"
}

test_bench_json_has_every_case_once() {
	need_command jq
	fpmode bench -r2 --json >out
	jq -e '.rounds == 2 and .gigahertz > 0 and (.processor | length) > 0 and
		(.figures | length == (unique_by([.operation, .unit, .type,
			.metric, .mode, .subnormal]) | length)) and
		all(.figures[]; .cycles > 0 and .cycles_q1 <= .cycles and
			.cycles <= .cycles_q3 and .nanoseconds > 0 and
			(.subnormal != "none" or .penalty == 1))' out
	assert_equal 'both input none product result' "$(jq -r '.figures |
		map(select(.operation == "mul+add" and .mode == "flush").subnormal) |
		unique | join(" ")' out)"
}

test_bench_csv() {
	fpmode bench -r1 --csv >out
	assert_equal operation,unit,type,lanes,metric,mode,subnormal,cycles,cycles_q1,cycles_q3,nanoseconds,penalty,spread,processor \
		"$(head -n1 out)"
	assert_equal 1 "$(grep -c '^div,scalar,float,1,latency,flush,input,' out)"
	sed 1d out | grep -vE '^([^,"]+,){7}([0-9.e+-]+,){6}"[^"]+"$' >wrong || :
	assert_empty wrong
}

test_bench_svg() {
	need_command xmllint
	fpmode bench -r2 --svg >out
	xmllint --noout out
	assert_contains out '>mul+add<'
	! grep -E '[" ML]-?(nan|inf)|="-' out || fail "a bad coordinate"
}

test_bench_under_a_mode_of_its_own() {
	need_arch x86_64
	fpmode run --flush --round=up --x87-precision=24 --trap=denormal,underflow \
		fpmode bench -r1 --csv >out
	assert_contains out ,no-flush,both,
}

test_bench_refusals() {
	assert_fails 2 'from 1 to 5000' fpmode bench --rounds=0
	assert_fails 2 'choose one of' fpmode bench --csv --json
	assert_fails 2 "write: >chart.svg" fpmode bench --svg chart.svg
	assert_fails 2 'fpmode time ./prog' fpmode bench ./prog
	assert_empty out
}
