// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * forks SCENE RESULT [LIBRARY]: one thread makes fpmode change the code, while
 * another forks again and again. Each child runs that code and must get RESULT.
 * It prints how many children went wrong.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#define FLUSH_BIT 0x8000
#define HITS_TO_DETOUR 8
#define LOADS 8

#define EACH_OF_4(apply, n) apply(n##0) apply(n##1) apply(n##2) apply(n##3)
#define EACH(apply) EACH_OF_4(apply, 1) EACH_OF_4(apply, 2) EACH_OF_4(apply, 3)

static atomic_int step;
static atomic_bool done;
static const char *library;
static int expected;

#define DEFINE_WRITE(n)                                       \
	static __attribute__((noinline)) int write_##n(void)  \
	{                                                     \
		__asm__ volatile("# unlike the others: " #n); \
		_mm_setcsr(_mm_getcsr() & ~FLUSH_BIT);        \
		return !!(_mm_getcsr() & FLUSH_BIT);          \
	}
#define NAME_WRITE(n) write_##n,

EACH(DEFINE_WRITE)

static int (*const writes[])(void) = { EACH(NAME_WRITE) };

static int run_write(void)
{
	int result = 0;

	for (int i = 0; i <= HITS_TO_DETOUR; i++)
		result = writes[step]();
	return result;
}

static _Atomic(int (*)(void)) loaded;

static int load_and_unload(void)
{
	void *handle = dlopen(library, RTLD_NOW);

	loaded = (int (*)(void))dlsym(handle, "excess");
	sched_yield();
	loaded();
	loaded = NULL;
	return dlclose(handle);
}

static int run_loaded(void)
{
	return loaded ? loaded() : expected;
}

static const struct scene {
	const char *name;
	int steps;
	int (*in_thread)(void), (*in_child)(void);
} scenes[] = {
	{ "writes", sizeof(writes) / sizeof(*writes), run_write, run_write },
	{ "loads", LOADS, load_and_unload, run_loaded },
}, *scene = scenes;

static atomic_int forks;

static void *work(void *unused)
{
	for (int i = 0; i < scene->steps; i++) {
		int before = forks;

		step = i;
		while (forks == before)
			usleep(20);
		scene->in_thread();
	}
	done = true;
	return unused;
}

/* The code is copied first, so this widens the gap until a fork is reported. */
static void add_ballast(void)
{
	for (int i = 0; i < 2000; i++)
		*(char *)mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0) = 1;
}

int main(int argc, char **argv)
{
	int status, wrong = 0;
	pthread_t thread;

	if (argc < 3)
		return 2;
	while (strcmp(scene->name, argv[1]) != 0)
		scene++;
	expected = (int)strtol(argv[2], NULL, 10);
	library = argv[3];
	add_ballast();
	pthread_create(&thread, NULL, work, NULL);
	while (!done) {
		forks++;
		if (!fork())
			_exit(scene->in_child() != expected);
	}
	while (wait(&status) > 0)
		wrong += status != 0;
	printf("%d wrong\n", wrong);
	return 0;
}
