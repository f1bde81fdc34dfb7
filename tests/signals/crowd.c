// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * So many threads that the supervisor does not ask for all their stops at once.
 * Each takes signals, and half of them exit. Then one executes the program again.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS 200
#define SIGNALS 5

static volatile double large = 1e16, small = 1;
static atomic_int handled, excesses;
static pthread_barrier_t together;

static int excess(void)
{
	double a = large;

	return (int)((a + small) - a);
}

static void handle(int signal __attribute__((unused)))
{
	excesses += excess();
	handled++;
}

static void *work(void *stays)
{
	pthread_barrier_wait(&together);
	for (int i = 0; i < SIGNALS; i++)
		raise(SIGUSR1);
	pthread_barrier_wait(&together);
	while (stays)
		pause();
	return NULL;
}

static void *execute(void *program)
{
	execl(program, program, "again", NULL);
	_exit(1);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc > 1)
		return printf("%d\n", excess()) < 0;
	signal(SIGUSR1, handle);
	pthread_barrier_init(&together, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work,
				   i % 2 ? argv : NULL))
			return 1;
	for (int i = 0; i < THREADS; i += 2)
		pthread_join(threads[i], NULL);
	printf("%d %d ", handled, excesses);
	fflush(stdout);
	pthread_create(threads, NULL, execute, argv[0]);
	return pthread_join(*threads, NULL) + 1;
}
