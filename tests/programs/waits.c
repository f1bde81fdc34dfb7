// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * waits KIND: sleeps in the system calls that the kernel does not restart, and
 * prints how each has ended.
 */
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "cue.h"

#define BRIEF_MS 40
#define SHOW(call) (start_child(), show(#call, call))

static const struct timespec brief = { 0, BRIEF_MS * 1000000L };
static const int64_t wide_brief[] = { 0, BRIEF_MS * 1000000L };
static struct timeval patience = { 0, BRIEF_MS * 1000L };
static char bytes[4096];

static bool with_children;

static bool is_asleep(pid_t pid)
{
	char text[64], state = 'S';
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	file = fopen(text, "r");
	if (file && fscanf(file, "%*d %*s %c", &state) >= 0)
		fclose(file);
	return state == 'S';
}

/* It exits during the next call. */
static void start_child(void)
{
	if (!with_children || fork())
		return;
	while (!is_asleep(getppid()))
		usleep(1000);
	_exit(0);
}

static void show(const char *call, long result)
{
	printf("%.24s: %s\n", call, result < 0 ? strerror(errno) : "done");
	if (with_children)
		wait(NULL);
}

static int timed(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	return fd;
}

/* On an address of the kernel's choice, with room for one connection. */
static int open_listener(int family)
{
	struct sockaddr_in own = { family, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int fd = timed(socket(family, SOCK_STREAM, 0));

	if (bind(fd, (struct sockaddr *)&own,
		 family == AF_UNIX ? sizeof(sa_family_t) : sizeof(own)) ||
	    listen(fd, 0))
		return -1;
	return fd;
}

static int connect_to(int listener)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);

	if (getsockname(listener, (struct sockaddr *)&address, &size))
		return -1;
	return connect(timed(socket(address.ss_family, SOCK_STREAM, 0)),
		       (struct sockaddr *)&address, size);
}

static void wait_for_connections(int family)
{
	int listener = open_listener(family);

	SHOW(accept(listener, NULL, NULL));
	/* The first may take more than a moment, and is not at issue. */
	patience.tv_sec = 60;
	connect_to(listener);
	patience.tv_sec = 0;
	SHOW(connect_to(listener));
}

static void wait_for_data(void)
{
	int file = open("/proc/self/exe", O_RDONLY), ends[2], pipe_ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || pipe(pipe_ends))
		return;
	timed(ends[0]);
	SHOW(recv(ends[0], bytes, 1, 0));
	SHOW(read(ends[0], bytes, 1));
	SHOW(splice(ends[0], NULL, pipe_ends[1], NULL, 1, 0));
	while (send(ends[0], bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		;
	SHOW(send(ends[0], bytes, 1, 0));
	SHOW(sendfile(ends[0], file, NULL, 1));
}

static void wait_for_events(void)
{
	struct io_uring_getevents_arg extra = { .ts = (uintptr_t)wide_brief };
	struct io_uring_params parameters = { 0 };
	long ring = syscall(SYS_io_uring_setup, 1, &parameters);
	aio_context_t queue = 0;
	int poller = epoll_create1(0);
	struct epoll_event event;

	SHOW(epoll_wait(poller, &event, 1, BRIEF_MS));
	SHOW(epoll_pwait2(poller, &event, 1, &brief, NULL));
	syscall(SYS_io_setup, 1, &queue);
	SHOW(syscall(SYS_io_getevents, queue, 1, 1, bytes, &brief));
	SHOW(syscall(SYS_io_uring_enter, ring, 0, 1,
		     IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extra,
		     sizeof(extra)));
}

static void wait_for_others(void)
{
	int semaphore = semget(IPC_PRIVATE, 1, 0600);
	struct sembuf take = { .sem_op = -1 };
	sigset_t none;

	sigemptyset(&none);
	SHOW(sigtimedwait(&none, NULL, &brief));
	SHOW(semtimedop(semaphore, &take, 1, &brief));
#ifdef __i386__
	SHOW(syscall(SYS_rt_sigtimedwait_time64, &none, NULL, wide_brief, 8));
	SHOW(syscall(SYS_semtimedop_time64, semaphore, &take, 1, wide_brief));
#endif
	semctl(semaphore, 0, IPC_RMID);
}

static int wait_for_all(void)
{
	wait_for_connections(AF_UNIX);
	wait_for_connections(AF_INET);
	wait_for_data();
	wait_for_events();
	wait_for_others();
	return 0;
}

/* A child sends it an ignored signal several times in each time-out. */
static int pestered(void)
{
	pid_t parent = getpid();

	if (fork())
		return wait_for_all();
	while (getppid() == parent && !kill(parent, SIGWINCH))
		usleep(BRIEF_MS * 1000 / 5);
	_exit(0);
}

static void *connect_when_possible(void *listener)
{
	SHOW(connect_to(*(int *)listener));
	return NULL;
}

static int connecting(void)
{
	pthread_t thread;
	int listener;

	patience.tv_sec = 1000;
	listener = open_listener(AF_UNIX);
	if (connect_to(listener) ||
	    pthread_create(&thread, NULL, connect_when_possible, &listener))
		return 1;
	wait_for_go();
	return accept(listener, NULL, NULL) < 0 || pthread_join(thread, NULL);
}

static void raise_ignored(int signal __attribute__((unused)))
{
	raise(SIGCHLD);
}

/* The ignored signal comes just as the handler returns to the call's EINTR. */
static int handled(void)
{
	struct sigaction action = { .sa_handler = raise_ignored };
	struct itimerval often = { patience, patience };
	struct epoll_event event;

	sigfillset(&action.sa_mask);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	SHOW(epoll_wait(epoll_create1(0), &event, 1, -1));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "connecting"))
		return connecting();
	if (!strcmp(argv[1], "handled"))
		return handled();
	with_children = !strcmp(argv[1], "with-children");
	return with_children ? wait_for_all() : pestered();
}
