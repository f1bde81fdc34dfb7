# SPDX-License-Identifier: LGPL-2.1-or-later
# A kernel on which only ptrace() can write to a program's code.
.PHONY: check-vm-unforced
check-vm-unforced: all test-programs vm-programs
	@PROC_MEM=never $(VM)/run -b ptrace 6.12 amd64 \
		$(addprefix tests/cli/backend/,patching.sh hold.sh trace.sh)

LONG_CHECKS += check-vm-unforced
