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
		t = (part[2] == "scalar" ? "s" : "p") \
		    (part[3] == "float" ? "s" : part[3] == "half" ? "h" : "d")
		op = part[4]
		step = op == "fma" ? " (vfmadd213" t "|fmadd|mov fmla)" : \
		       op == "muladd" ? " (v?mul" t "|fmul) (v?add" t "|fadd)" : \
		       op == "widen" ? " (v?cvt(ph2ps|ss2sd|ps2pd)|fcvtl?)" : \
		       op == "narrow" ? " (v?cvt(ps2ph|sd2ss|pd2ps)|fcvtn?)" : \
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
	assert_bare_loops objdump "$FPMODE_BUILD/fpmode-tools" $((10 * 14 + 7 * 4 + 12))
}

test_bench_loops_on_arm64() {
	need_command aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump qemu-aarch64
	build_checker aarch64-linux-gnu-gcc
	assert_prints '160 cases on Arm Neoverse N1 (implementer 0x41, part 0xd0c)' \
		qemu-aarch64 -cpu neoverse-n1 ./checker
	assert_prints '112 cases on Arm Cortex-A72 (implementer 0x41, part 0xd08)' \
		qemu-aarch64 -cpu cortex-a72 ./checker
	assert_bare_loops aarch64-linux-gnu-objdump checker $((6 * 14 + 4 * 4))
}

test_bench_leaves_out_what_the_processor_lacks() {
	need_arch x86_64
	need_command qemu-x86_64 jq
	qemu-x86_64 -cpu Nehalem "$FPMODE_BUILD/fpmode-tools" bench -r1 -J >out
	assert_equal '["SSE","scalar","x87"] ["add","div","mul","mul+add","narrow","sqrt","widen"] ["80-bit","double","float"]' \
		"$(jq -r '.figures | [map(.unit), map(.operation), map(.type)] |
			map(unique | tojson) | join(" ")' out)"
}

test_bench_table() {
	fpmode bench --rounds=3 >out 2>err
	assert_empty err
	assert_contains out 'median of 3 rounds'
	assert_contains out 'Worst with --flush'
	head -n1 out | grep -q '^Worst penalty'
	! grep '.\{81\}' out || fail "too wide"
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

# rows LIST: what it selects.
rows() {
	fpmode bench -r1 --csv --rows="$1" | sed 1d | cut -d, -f1-3 | uniq | xargs
}

test_bench_rows() {
	assert_equal 'mul,scalar,double div,scalar,double' "$(rows 'DIV,mul, double,Scalar')"
	assert_equal 'widen,scalar,float narrow,scalar,float' "$(rows widen,narrow,scalar,float)"
	assert_fails 2 "'mult' is none of add, mul," fpmode bench --rows=mult
	assert_fails 2 "'' is none of" fpmode bench --rows=
	assert_fails 2 'no such row' fpmode bench --rows=fma,80-bit
}

test_bench_writes_one_measurement_in_every_format() {
	need_command jq xmllint
	fpmode bench -r3 --rows=sqrt,widen -o a.json -o a.CSV -o a.svg -o a.txt >out
	cmp out a.txt
	xmllint --noout a.svg
	assert_equal "$(jq '.figures[].cycles' a.json | awk '{ printf "%.6g\n", $1 }')" \
		"$(sed 1d a.CSV | cut -d, -f8)"
}

test_bench_loses_no_file_to_another_output() {
	echo earlier >a.csv
	assert_fails 2 'cannot write missing/a.svg' fpmode bench -o a.csv -o missing/a.svg
	assert_fails 2 'names no format' fpmode bench -o a.csv -o a.pdf
	assert_equal earlier "$(cat a.csv)"
	ln -s /dev/full full.txt
	assert_fails 2 'cannot write full.txt' fpmode bench -r1 --rows=add -o full.txt -o a.csv
	assert_contains out Latency
	assert_contains a.csv add,scalar
	! grep Latency a.csv || fail "one file has another's text"
	fpmode bench -r1 --rows=add -o b.csv | :
	assert_contains b.csv add,scalar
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
