// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * slow-fork LIBRARY: load the plugin and run a function for the first time, after
 * another thread's fork has copied the memory and before it is reported. The
 * child then does the same. Each prints two results; 77 is for a kernel without
 * userfaultfd, which is what holds the fork up.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile double large = 1e16, small = 1;

/* Counting makes it outgrow the memory that was reserved for its file's copies. */
static __attribute__((noinline)) int own_excess(void)
{
	double a = large, sum = 0;

	__asm__ volatile(".rept 4000; addsd %0, %0; .endr" : "+x"(sum));
	return (int)((a + small) - a);
}

static void compute(const char *library)
{
	void *handle = dlopen(library, RTLD_NOW);

	dprintf(STDOUT_FILENO, "%d%d ", own_excess(),
		((int (*)(void))dlsym(handle, "excess"))());
}

/* fork() itself would keep malloc() locked meanwhile. */
static void *fork_and_compute(void *library)
{
	int status = 0;

	/* With its own arena in place, the child finds the same address free. */
	free(realpath(".", NULL));
	if (!_Fork()) {
		compute(library);
		_exit(0);
	}
	exit(wait(&status) < 0 || status);
}

static int watch_forks(void)
{
	int fd = (int)syscall(SYS_userfaultfd, O_NONBLOCK);
	struct uffdio_api api = { UFFD_API, UFFD_FEATURE_EVENT_FORK };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (unsigned long)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING };

	if (ioctl(fd, UFFDIO_API, &api) || ioctl(fd, UFFDIO_REGISTER, &range))
		exit(77);
	return fd;
}

int main(int argc, char **argv)
{
	struct pollfd forked = { watch_forks(), POLLIN };
	struct uffd_msg message;
	pthread_t thread;

	pthread_create(&thread, NULL, fork_and_compute, argv[argc - 1]);
	poll(&forked, 1, -1);
	compute(argv[argc - 1]);
	if (read(forked.fd, &message, sizeof(message)) < 0)
		return 1;
	return pthread_join(thread, NULL);
}
