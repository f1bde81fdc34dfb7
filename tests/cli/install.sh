# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# What `make install` leaves, used from outside the checkout.

SOURCE=${TESTS%/*}

# The build's own settings come with MAKEFLAGS, so nothing is rebuilt.
stage() {
	make -j1 -C "$SOURCE" BUILD="$FPMODE_BUILD" -o all DESTDIR="$PWD/a root" "$@"
}

test_install_works_and_uninstall_leaves_no_file() {
	need_command make cc
	stage install dkms-install
	ln -s 'a root' root
	prefix=$(dirname "$(dirname "$(find "$PWD/root/" -name fpmode -type l)")")
	assert_prints flush "$prefix/bin/fpmode" run --flush --hold probe

	flags=$(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$prefix/lib/pkgconfig \
		pkg-config --cflags --libs libfpmode)
	# shellcheck disable=SC2086 # A word for each flag.
	cc -std=c99 -pedantic -Wall -Werror -o spawn "$SOURCE/examples/spawn.c" $flags
	assert_prints up env LD_LIBRARY_PATH="$prefix/lib" ./spawn --round=up probe

	stage uninstall dkms-uninstall
	assert_prints '' find root/ ! -type d
}

test_library_exports_what_its_header_and_manual_declare() {
	need_command nm
	nm -D --defined-only "$FPMODE_BUILD/libfpmode.so" | sed -n 's/.* T \(.*\)@@.*/\1/p' | sort >exported
	for file in include/fpmode.h docs/libfpmode.3; do
		assert_equal "$(cat exported)" "$(grep -o 'fpmode_[a-z_]*(' "$SOURCE/$file" | tr -d '(' | sort -u)"
	done
}

# The text of one subsection of the manual, or of its section MODES.
manual_part() {
	sed 's/\\-/-/g; s/\[no-\]\([a-z0-9]*\)/\1 --no-\1 /g' "$SOURCE/docs/fpmode.1" |
		awk -v part="$1" '/^\.SH/ || (/^\.SS/ && inside != "SH") { inside = "" }
			/^\.S[SH]/ && $2 == part { inside = substr($1, 2) } inside'
}

test_manual_has_every_option() {
	{
		manual_part MODES
		manual_part OPTIONS
	} >common
	for command in $(fpmode --complete ''); do
		manual_part "$command" >own
		[ -s own ] || fail "no section on $command"
		for option in $(fpmode --complete "$command" -- | tr -d =); do
			grep -qE -e "$option([^a-z0-9-]|\$)" common own || fail "$command $option is missing"
		done
	done
	for platform in $(fpmode --complete run --like ''); do
		assert_contains common "$platform"
	done
}

bash_completes() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	bash -c '. /usr/share/bash-completion/bash_completion; . "$1"; shift
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
		COMP_LINE=${COMP_LINE// = /=}; COMP_POINT=${#COMP_LINE}
		_fpmode fpmode 2>/dev/null; echo "${COMPREPLY[*]}"' bash \
		"$SOURCE/user/cli/completion/fpmode.bash" fpmode "$@"
}

test_bash_completion() {
	[ -e /usr/share/bash-completion/bash_completion ] || missing bash-completion
	assert_prints "status" bash_completes sta
	assert_prints "--round=" bash_completes run --rou
	assert_prints "invalid,divide invalid,denormal" bash_completes run --trap = invalid,d
	assert_prints "function" bash_completes trace --by = f
	assert_prints "mul,double" bash_completes bench --rows = mul,do
	assert_prints "bystander" bash_completes run --round = up bystand
}

test_zsh_completion() {
	need_command zsh
	cat >typist <<-'EOF'
		zmodload zsh/zpty
		zpty shell zsh -f
		zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D"
		zpty -w shell $'fpmode ru\t--like=fast-\t--rou\tu\tprobe-st\t>completed; exit'
		while zpty -r shell; do :; done
	EOF
	zsh -f typist "$SOURCE/user/cli/completion" >/dev/null
	assert_equal flush,up "$(cat completed)"
}
