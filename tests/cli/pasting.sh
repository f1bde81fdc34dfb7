# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Commands that are printed for pasting work, whatever the names in them.

# Every kind of trouble at once. It ends in a newline, which $(...) would drop.
# shellcheck disable=SC2016 # Nothing is to expand.
ODD=$(printf -- '-a b'\''"$(touch x)`id`\\n!*?[c]~#;\t\r\033[2J\377\302\205\303\251\n.')
ODD=${ODD%.}

# build FILE [FLAG...]: a program that the x87 changes, and that shows its inputs.
build() {
	need_arch x86_64
	need_command gcc jq
	cat >"./$ODD.c" <<-'END'
		#include <stdio.h>
		volatile double big = 1e16, one = 1;
		int main(int argc, char **argv)
		{
			printf("%g", big + one - big);
			while (--argc)
				printf(" [%s]", argv[argc]);
			printf(" %d\n", getchar());
		}
	END
	gcc -O2 -o "$@" "./$ODD.c"
	PATH=$PWD:$PATH
	echo >"./$ODD.in"
	"$1" "$ODD" '' =ls <"./$ODD.in" >native
	fpmode run --x87-ext "$1" "$ODD" '' =ls <"./$ODD.in" >expected
	! cmp -s native expected || fail "it tests nothing"
}

# investigate ARGUMENT...: leaves the printed commands in the file "commands".
investigate() {
	capture fpmode "$@" "$ODD" '' =ls <"./$ODD.in"
	sed -n '/^To see it/,$p' out | tail -n +2 >commands
	[ -s commands ] || fail "no command in: $(cat out err)"
	! tr -d '\n' <commands | grep -aq '[[:cntrl:]]' || fail "a terminal would not show it"
	iconv -f utf-8 -t utf-8 commands >/dev/null
}

# The first command in "commands" gives the output of the mode, in any shell.
assert_reproduces() {
	for shell in sh bash zsh; do
		need_command $shell
		$shell commands </dev/null >pasted
		head -c "$(wc -c <expected)" pasted | cmp - expected
	done
	[ ! -e x ] || fail "a name was executed"
}

test_compare() {
	build "./$ODD" -g
	cp expected "./$ODD.txt"
	investigate compare --x87-ext --expect "$ODD.txt" --ignore "^it's" -- "$ODD"
	assert_reproduces
	assert_contains pasted 'Rewriting this place gives the report'
}

test_bisect_names_a_line() {
	build ./program -g
	investigate bisect --x87-ext ./program
	assert_contains commands '.c:5'
	assert_reproduces
}

test_bisect_names_an_instruction() {
	build "./$ODD" -s
	investigate bisect --x87-ext "./$ODD"
	assert_contains commands '+0x'
	assert_reproduces
}

test_commands_in_json() {
	build "./$ODD" -g
	investigate compare --x87-ext --program='*' "./$ODD"
	capture fpmode compare --json --x87-ext "./$ODD" "$ODD" '' =ls <"./$ODD.in"
	jq -r '.commands[0]' out >commands
	assert_reproduces
	fpmode bisect --json --x87-ext "./$ODD" "$ODD" '' =ls <"./$ODD.in" >out
	jq -r .command out >commands
	assert_reproduces
}

test_the_trace_that_bisect_suggests() {
	cp "$PROGRAMS/probe" "./$ODD"
	need_arch x86_64
	capture fpmode bisect --nan=positive --flush "./$ODD"
	sed -n '/^  fpmode trace/,$p' out >commands
	assert_equal default "$(sh commands)"
}

test_hints_in_errors() {
	assert_fails 2 "use: fpmode time " fpmode bench -- "${ODD%?}"
	eval "set -- $(sed -n 's/.*use: fpmode time //p' err)"
	assert_equal "2 -- ${ODD%?}" "$# $*"
	assert_fails 2 "write: >" fpmode bench --svg -- "${ODD%?}"
	sh -c ": $(sed -n 's/.*write: //p' err)"
	test -e "./${ODD%?}"
}
