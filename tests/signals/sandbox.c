// SPDX-License-Identifier: LGPL-2.1-or-later
/* sandbox CASE ACTION: programs that forbid themselves the calls that fpmode makes. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

static unsigned int action = SECCOMP_RET_KILL_PROCESS;

HANDLER(say)
{
	printf("signal %d\n", signal);
}

static void compute(void)
{
	printf("%.3f\n", churn(1, 10, &open_gate));
}

static void forbid(unsigned int number)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
		exit(1);
}

static void mask_trap(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTRAP);
	sigprocmask(how, &set, NULL);
}

/* Any trap now resets the handler. */
static void catch_and_block(void)
{
	handle(SIGSYS, say, 0);
	handle(SIGTRAP, say, 0);
	mask_trap(SIG_BLOCK);
}

static void strict(void)
{
	catch_and_block();
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		exit(1);
	compute();
	syscall(SYS_exit, 0);
}

static void no_actions(void)
{
	catch_and_block();
	forbid(SYS_rt_sigaction);
	compute();
}

static void take_trap(void)
{
	mask_trap(SIG_UNBLOCK);
	raise(SIGTRAP);
}

static void lost_handler(void)
{
	no_actions();
	take_trap();
}

static void late_handler(void)
{
	catch_and_block();
	forbid(SYS_mount);
	compute();
	take_trap();
}

static void asked_handler(void)
{
	struct sigaction old;

	catch_and_block();
	forbid(SYS_mount);
	compute();
	sigaction(SIGTRAP, NULL, &old);
	printf("%d\n", old.sa_sigaction == say);
}

static void ignored(void)
{
	signal(SIGTRAP, SIG_IGN);
	forbid(SYS_rt_sigaction);
	compute();
	take_trap();
}

static pthread_barrier_t all_there;

static void *meet(void *unused UNUSED)
{
	pthread_barrier_wait(&all_there);
	return NULL;
}

static void threads_without_mmap(size_t count)
{
	char *stacks = map(count * STACK, PROT_READ | PROT_WRITE);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_barrier_init(&all_there, NULL, count + 1);
	handle(SIGSYS, say, 0);
	forbid(SYS_mmap);
	for (size_t i = 0; i < count; i++) {
		pthread_attr_setstack(&attributes, stacks + i * STACK, STACK);
		if (pthread_create(&thread, &attributes, meet, NULL))
			exit(1);
	}
	meet(NULL);
	compute();
}

static void few_threads(void)
{
	threads_without_mmap(8);
}

static void many_threads(void)
{
	threads_without_mmap(300);
}

int main(int argc, char **argv)
{
	static const struct named_case cases[] = {
		{ "strict", strict },	    { "no-actions", no_actions },
		{ "lost", lost_handler },   { "late", late_handler },
		{ "asked", asked_handler }, { "ignored", ignored },
		{ "threads", few_threads }, { "crowd", many_threads },
	};

	if (argc > 2 && !strcmp(argv[2], "errno"))
		action = SECCOMP_RET_ERRNO | EPERM;
	if (argc > 2 && !strcmp(argv[2], "trap"))
		action = SECCOMP_RET_TRAP;
	if (argc > 2 && !strcmp(argv[2], "thread"))
		action = SECCOMP_RET_KILL_THREAD;
	return run_case(cases, COUNT(cases), argc > 1 ? argv[1] : NULL);
}
