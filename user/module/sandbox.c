// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Whether a seccomp filter would kill us for using netlink. A process cannot
 * read its own filter, so a child makes the calls first.
 */
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module/connection.h"

/*
 * The calls of libnl, which may well fail here. libnl itself could wait for ever
 * on a lock that another of the parent's threads held.
 */
static void rehearse(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK };
	socklen_t length = sizeof(address);
	struct msghdr nothing = { 0 };
	const int on = 1;
	int fd;

	/* Neither the caller's handler nor a core dump is wanted. */
	signal(SIGSYS, SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (fd < 0)
		return;
	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	if (bind(fd, (struct sockaddr *)&address, length))
		return;
	getsockname(fd, (struct sockaddr *)&address, &length);
	/* Not on the socket, as the kernel would log an empty message. */
	sendmsg(-1, &nothing, 0);
	(void)recvmsg(-1, &nothing, 0);
}

bool netlink_is_fatal(void)
{
	int status = 0;
	pid_t child;

	if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED)
		return false;
	/* With no exit signal, so that the caller's wait() and SIGCHLD miss it. */
	child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!child) {
		rehearse();
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE));
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}
