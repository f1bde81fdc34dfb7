# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# The source keeps to the layers of docs/design.md.

test_no_include_points_upward() {
	cd "$TESTS/../user" || exit
	set -- cli analysis libfpmode control module agents supervisor rewrite \
		binary isa mode base
	assert_equal "$(printf '%s\n' "$@" | sort)" "$(find . -mindepth 1 -maxdepth 1 -type d | cut -c3- | sort)"
	while [ $# -gt 1 ]; do
		upper=$1
		shift
		! grep -rn "#include \"$upper/" "$@" || fail "these include $upper"
	done
}
