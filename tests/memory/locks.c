// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * locks LIBRARY: lock all memory, within 8 MB. Then print whether old and new
 * memory is locked, and what the plugin gives in a new thread.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define MEGABYTE (1L << 20)

static void *map(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int is_locked(void *page)
{
	return madvise(page, 1, MADV_DONTNEED) && errno == EINVAL;
}

static void *call(void *function)
{
	printf("%d\n", ((int (*)(void))function)());
	return NULL;
}

int main(int argc, char **argv)
{
	const struct rlimit limit = { 8 * MEGABYTE, 8 * MEGABYTE };
	void *old = map(4 * MEGABYTE), *excess = map(4 * MEGABYTE);
	pthread_attr_t attributes;
	pthread_t thread;

	/* What is too much natively must stay so. */
	if (setrlimit(RLIMIT_MEMLOCK, &limit) || !mlockall(MCL_CURRENT))
		return 2;
	munmap(excess, 4 * MEGABYTE);
	if (mlockall(MCL_CURRENT | MCL_FUTURE)) {
		perror("mlockall");
		return 1;
	}
	printf("%d %d ", is_locked(old), is_locked(map(1)));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	return pthread_create(&thread, &attributes, call,
			      dlsym(dlopen(argv[argc - 1], RTLD_NOW),
				    "excess")) ||
	       pthread_join(thread, NULL);
}
