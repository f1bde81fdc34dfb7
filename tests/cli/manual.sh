# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The manual's links lead somewhere, and its opening examples print what it shows.

SOURCE=${TESTS%/*}

# The anchor of each heading of a page, as GitHub forms it.
anchors() {
	sed -n 's/^##* //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

links() {
	awk '{
		while (match($0, /\]\([^)]*\)/)) {
			print substr($0, RSTART + 2, RLENGTH - 3)
			$0 = substr($0, RSTART + RLENGTH)
		}
	}' "$1" | sed '/^https*:/d'
}

test_links_resolve() {
	for page in "$SOURCE"/*.md "$SOURCE"/docs/*.md; do
		for link in $(links "$page"); do
			case $link in
			'#'*) target=$page ;;
			*) target=${page%/*}/${link%#*} ;;
			esac
			[ -e "$target" ] || fail "$page: no file for $link"
			[ "$link" != "${link#*#}" ] || continue
			anchors "$target" >known
			grep -qxF -e "${link#*#}" known || fail "$page: no heading for $link"
		done
	done
}

# Addresses depend on the compiler, and on where the program is loaded.
without_addresses() {
	sed -E 's/0x[0-9a-f]+/ADDRESS/g; s/^(fpmode: +)[0-9a-f]{4} /\1ADDRESS /'
}

# Run the commands of a page's first console block, among the examples' sources.
replay() {
	cp "$SOURCE"/examples/*.c .
	awk 'on && /^```/ { exit } on; $0 == "```console" { on = 1 }' \
		"$SOURCE/docs/$1" >shown
	[ -s shown ] || fail "$1 has no example"
	sed -n 's/^\$ //p' shown | while read -r command; do
		echo "\$ $command"
		sh -c "$command" </dev/null 2>&1
	done | without_addresses >actual
	without_addresses <shown | diff -u - actual
}

test_examples_of_rewriting() {
	need_arch x86_64
	need_fma
	replay arithmetic.md
	replay rewriting.md
	replay checking.md
}

test_example_of_a_platform() {
	need_arch x86_64
	need_fma
	gcc -O2 "$SOURCE/examples/demo.c" -o demo
	replay platforms.md
}

test_example_of_fusing() {
	need_arch x86_64
	need_fma
	replay fusing.md
}

test_example_of_digits() {
	need_arch x86_64
	need_avx512
	grep -qw vaes /proc/cpuinfo || skip 'the seed gives other numbers without VAES'
	replay digits.md
}

test_example_of_tracing() {
	need_arch x86_64
	replay trace.md
}
