// SPDX-License-Identifier: LGPL-2.1-or-later
/* sandbox KIND COMMAND...: confine a command as a service manager might. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

/* The call gets the action if that argument has that value. */
static const struct kind {
	const char *name;
	unsigned int call, argument, value, action;
} kinds[] = {
	{ "refuse", SYS_socket, 0, AF_NETLINK,
	  SECCOMP_RET_ERRNO | EAFNOSUPPORT },
	{ "kill", SYS_socket, 0, AF_NETLINK, SECCOMP_RET_KILL_PROCESS },
	{ "kill-thread", SYS_socket, 0, AF_NETLINK, SECCOMP_RET_KILL_THREAD },
	{ "trap", SYS_socket, 0, AF_NETLINK, SECCOMP_RET_TRAP },
	{ "kill-later", SYS_setsockopt, 1, SOL_NETLINK,
	  SECCOMP_RET_KILL_PROCESS },
	{ "no-kcmp", SYS_kcmp, 2, KCMP_VM, SECCOMP_RET_ERRNO | EPERM },
	{ "harmless", SYS_socket, 0, AF_PACKET, SECCOMP_RET_KILL_PROCESS },
};

static int add_filter(const struct kind *kind)
{
	struct sock_filter rules[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kind->call, 0, 3),
		LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kind->value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, kind->action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	rules[2].k += kind->argument * sizeof(__u64);
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* After exec, root has the capabilities that are left in the bounding set. */
static int keep_only_ptrace(void)
{
	for (int each = 0; prctl(PR_CAPBSET_READ, each) >= 0; each++)
		if (each != CAP_SYS_PTRACE && prctl(PR_CAPBSET_DROP, each))
			return -1;
	return 0;
}

static int confine(const char *name)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return add_filter(&kinds[i]);
	return strcmp(name, "only-ptrace") ? -1 : keep_only_ptrace();
}

int main(int argc, char **argv)
{
	if (argc < 3 || confine(argv[1]))
		return 2;
	execvp(argv[2], argv + 2);
	return 127;
}
