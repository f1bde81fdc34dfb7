# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# What the command makes of its arguments, and the commands that only report.

refused() {
	text=$1
	shift
	assert_fails 125 "$text" fpmode run "$@" touch started
	[ ! -e started ] || fail "the program was started"
}

test_mistakes_name_the_cause_and_the_choices() {
	refused "unknown option '--flsuh'; the settings are --like" --flsuh
	refused "unknown option '-x'" -x
	refused "choose from nearest, up, down, zero" --round=sideways
	refused "choose from invalid, divide," --trap=invalid,nonsense
	refused "not both" --trap=none,invalid
	refused "arm64-linux" --like=vax
	refused "takes no value" --flush=yes
	refused "module, ptrace" --backend=magic
	refused "nothing to keep" --hold
	refused "needs a GLOB" --program=
	assert_fails 125 "no program given" fpmode run --flush
	assert_fails 125 "choose from nearest" fpmode run --round
	assert_fails 125 "choose from run, " fpmode rnu
}

test_registers_are_checked() {
	need_arch x86_64
	refused "reserved bit 16" --mxcsr=0x11f80
	refused "reserved bit 7" --x87-cw=0x03ff
	refused "reserved precision" --x87-cw=0x017f
	refused "0x1f80 if it is decimal" --mxcsr=8064
	refused "hexadecimal" --mxcsr=-1
	refused "is for AArch64" --dn
	refused "nearest options here are --flush --round=down" --fpcr=0x1800000
}

test_settings_that_exclude_each_other() {
	need_arch x86_64
	refused "cannot flush" --x87-ext --flush
	refused "cannot flush" --ftz --like=i386-linux
	refused "different precisions" --x87-ext --x87-precision=53
	refused "needs --x87-ext" --float-store
	refused "needs --fma=fuse" --fma-tie=first
	refused "needs --fma=fuse, --x87-ext" --as-built
	refused "limits arithmetic settings" --trap=invalid --only=main
	assert_fails 125 "enclosing" fpmode run --flush fpmode run --x87-ext true
}

test_values_as_people_paste_them() {
	need_arch x86_64
	for value in 0x9fc0 0X9FC0 9FC0 9fc0h 0x00009fe3 "$(printf ' 0x9fc0\r')"; do
		assert_prints flush fpmode run --mxcsr="$value" probe
	done
	assert_prints flush,up fpmode run --FLUSH --round UP probe
	assert_prints flush fpmode run --like=Fast_Math probe
}

test_explicit_options_win_in_any_order() {
	assert_prints flush,up fpmode run --round=up --like=fast-math probe
	assert_prints flush,up fpmode run --like=fast-math --round=up probe
}

test_module_is_needed_and_missing() {
	[ ! -d /sys/module/fpmode ] || skip "the module is loaded"
	refused "module load" --backend=module --flush
	assert_fails 1 "module load" fpmode ps
	assert_fails 1 "load [FILE]" fpmode module reload
}

test_list_explains_a_register() {
	capture fpmode list --mxcsr=0x9fe0
	assert_contains out "Means: --flush"
	grep -q '^ *15 FTZ  *1 ' out || fail "$(cat out)"
	assert_contains out "inexact result has occurred"
	capture fpmode list --x87-cw=0x1332
	assert_contains out "division by zero traps"
	capture fpmode list --fpcr=0x3400000
	assert_contains out "Means: --flush --round=up --dn"
}

test_reports_are_json_on_request() {
	need_command jq
	assert_equal x86-64-linux "$(fpmode list --json | jq -r '.platforms[0].name')"
	assert_equal "--x87-ext --trap=invalid,divide,overflow" "$(fpmode list -J --like=delphi | jq -r .means)"
	assert_equal true "$(fpmode status --json | jq .supervisor.works)"
}

test_names_stay_text() {
	need_command jq
	name=$(printf 'a"\033[2J\377\n;b')
	cp "$PROGRAMS/target" "$name"
	"./$name" reader >/dev/null &
	end_with_test $!
	await test -e ready
	assert_equal '"a\"\u001b[2J\\xff\n;b"' "$(fpmode get -J $! | jq '.processes[0].command')"
	fpmode get $! >out
	assert_contains out 'a"\x1b[2J\xff\x0a;b'
	assert_fails 127 'x\x1b[2J' fpmode run --flush "$(printf 'x\033[2J')"
}

test_every_command_has_help_with_examples() {
	for command in $(fpmode --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		capture fpmode "$command" --help
		assert_equal 0 "$status"
		assert_contains out "Examples:"
		! grep '.\{81\}' out || fail "$command: wider than 80 columns"
	done
	fpmode --version | grep -q '^fpmode [0-9]' || fail "no version"
}

test_lost_output_is_a_failure() {
	assert_fails 125 "cannot write" sh -c 'fpmode list >/dev/full'
}
