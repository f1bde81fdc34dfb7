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

# The copier's own headers, copier.h and pass.h, lie beside these folders.
test_no_include_points_upward_in_the_rewriter() {
	cd "$TESTS/../user/rewrite/x86" || exit
	assert_equal 'copier flow ir passes' "$(find . -mindepth 1 -maxdepth 1 -type d | cut -c3- | sort | xargs)"
	! grep -rnE '#include "rewrite/x86/(copier|flow|pass)' ir ||
		fail 'the form of instructions depends on its users'
	! grep -rnE '#include "rewrite/x86/(flow|passes)/' copier ./*.h ||
		fail 'the copier depends on a pass or its analyses'
	! grep -rn '#include "rewrite/x86/passes/' flow ||
		fail 'an analysis depends on a pass'
	! grep -rn '#include "rewrite/x86/copier/' flow passes ||
		fail "these go around pass.h to the copier's state"
}

# It parses options, calls a lower layer and prints what comes back.
test_the_command_line_runs_no_supervisor_itself() {
	cd "$TESTS/../user" || exit
	! grep -rnE '#include "(agents|supervisor|rewrite)/' cli ||
		fail 'these include the working headers of the supervisor or its agents'
	! grep -rnE '\<(supervisor_\w+|\w+_agent_\w+|setenv)\(' cli ||
		fail 'these do the work of a lower layer'
}

test_each_tag_is_defined_once() {
	cd "$TESTS/../user" || exit
	grep -rhoE '^(struct|enum) \w+ \{' . | cut -d' ' -f2 | sort | uniq -d >"$OLDPWD/twice"
	assert_equal '' "$(cat "$OLDPWD/twice")"
}

test_each_file_opens_with_its_job() {
	cd "$TESTS/.." || exit
	find user kmod -name '*.c' ! -name '*.mod.c' | while read -r file; do
		sed -n 2p "$file" | grep -q '^/\*' || fail "$file does not open with its job"
	done
}
