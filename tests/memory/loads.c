// SPDX-License-Identifier: LGPL-2.1-or-later
/* loads SCENE LIBRARY: unusual ways to load the plugin, or to end while doing so. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE_LIMIT (1 << 20)

static const char *library;

static int call(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		return 1;
	printf("%d\n", ((int (*)(void))dlsym(handle, "excess"))());
	return 0;
}

static const char *copy_into(int fd)
{
	static char path[64];

	sendfile(fd, open(library, O_RDONLY), NULL, SIZE_LIMIT);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	return path;
}

static int from_memfd(void)
{
	return call(copy_into(memfd_create("plugin", 0)));
}

static int from_tmpfile(void)
{
	return call(copy_into(open(".", O_TMPFILE | O_RDWR, 0700)));
}

static int from_deleted(void)
{
	int fd = open("copy.so", O_CREAT | O_RDWR, 0700);

	unlink("copy.so");
	return call(copy_into(fd));
}

static int from_parent(void)
{
	int fd = memfd_create("plugin", 0), status;
	const char *path = copy_into(fd);

	if (!fork())
		exit(close(fd) || call(path));
	return wait(&status) < 0 || status;
}

/* Not even a descriptor of it can be had then. */
static int from_undumpable(void)
{
	return prctl(PR_SET_DUMPABLE, 0) || from_memfd();
}

/* The loader closes a file once it has mapped it, and announces it afterwards. */
static int load_until_closed(unsigned int action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter),
				      filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		return 1;
	return call(library);
}

static void leave(int signal __attribute__((unused)))
{
	_exit(0);
}

static int end_in_handler(void)
{
	signal(SIGSYS, leave);
	return load_until_closed(SECCOMP_RET_TRAP);
}

static void *die_loading(void *unused)
{
	load_until_closed(SECCOMP_RET_KILL_THREAD);
	return unused;
}

static int end_after_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, die_loading, NULL);
	_exit(pthread_join(thread, NULL));
}

/* A loader of the program's own, for code that needs no relocation. */
static int by_hand(void)
{
	int fd = memfd_create("code", 0);
	double (*multiply)(double, double);

	if (write(fd, "\xf2\x0f\x59\xc1\xc3", 5) < 0)
		return 1;
	multiply = mmap(NULL, 5, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	printf("%g\n", multiply(2, 3));
	return 0;
}

static const struct {
	const char *name;
	int (*run)(void);
} scenes[] = {
	{ "memfd", from_memfd },	   { "tmpfile", from_tmpfile },
	{ "deleted", from_deleted },	   { "parent", from_parent },
	{ "undumpable", from_undumpable }, { "handler", end_in_handler },
	{ "thread", end_after_thread },	   { "by-hand", by_hand },
};

int main(int argc, char **argv)
{
	library = argv[argc - 1];
	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(*scenes);
	     i++)
		if (!strcmp(scenes[i].name, argv[1]))
			return scenes[i].run();
	return 2;
}
