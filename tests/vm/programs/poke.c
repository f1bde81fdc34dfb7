// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * poke CHANGES
 *
 * As a debugger, keeps writing and reading a stopped child's vectors, while
 * another process changes the child's mode.
 */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "common.h"
#include "pin.h"

/* Offsets in an XSAVE image, and its bits for SSE and AVX. */
#define XMM_OFFSET 160
#define XMM_BYTES 256
#define HEADER_OFFSET 512
#define XSTATE_VECTORS 0x6

struct image {
	unsigned char bytes[1 << 14];
	size_t size;
};

static void transfer(int request, pid_t child, struct image *image)
{
	struct iovec vector = { image->bytes, image->size };

	if (ptrace(request, child, NT_X86_XSTATE, &vector))
		err(1, "ptrace");
	image->size = vector.iov_len;
}

static pid_t start_stopped_child(void)
{
	pid_t child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		_exit(1);
	}
	waitpid(child, NULL, 0);
	return child;
}

static pid_t start_setter(pid_t target, long changes)
{
	struct register_change change = flush_change();
	pid_t setter = fork();
	struct module *module;
	struct error error;

	if (setter)
		return setter;
	pin(0);
	module = must_open();
	while (changes--)
		if (module_set(module, target, 0, &change, &error))
			errx(1, "%s", error.text);
	_exit(0);
}

int main(int argc, char **argv)
{
	static struct image unused, used, seen;
	unsigned int writes = 0, corrupt = 0;
	pid_t child, setter;
	int status;

	if (argc != 2)
		errx(2, "usage: poke CHANGES");
	child = start_stopped_child();
	seen.size = sizeof(seen.bytes);
	transfer(PTRACE_GETREGSET, child, &seen);
	unused = used = seen;
	unused.bytes[HEADER_OFFSET] &= ~XSTATE_VECTORS;
	used.bytes[HEADER_OFFSET] |= XSTATE_VECTORS;
	memset(used.bytes + XMM_OFFSET, 0x5a, XMM_BYTES);

	setter = start_setter(child, number(argv[1]));
	pin(1);
	for (; !waitpid(setter, &status, WNOHANG); writes++) {
		transfer(PTRACE_SETREGSET, child, &unused);
		transfer(PTRACE_SETREGSET, child, &used);
		transfer(PTRACE_GETREGSET, child, &seen);
		corrupt += memcmp(seen.bytes + XMM_OFFSET,
				  used.bytes + XMM_OFFSET, XMM_BYTES) != 0;
	}
	kill(child, SIGKILL);
	printf("%s changes, %u writes by a debugger: %u corrupt\n", argv[1],
	       writes, corrupt);
	return status || corrupt || !writes;
}
