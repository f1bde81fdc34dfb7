// SPDX-License-Identifier: LGPL-2.1-or-later
/* Print how 64 divisions were rounded: in main(), two threads and two children. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *divide(void *unused)
{
	volatile double one = 1, three = 3;
	unsigned long ups = 0;

	for (int i = 0; i < 64; i++)
		ups = ups << 1 | (one / three > 0x1.5555555555555p-2);
	dprintf(STDOUT_FILENO, "%016lx\n", ups);
	return unused;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, divide, NULL);
		pthread_join(thread, NULL);
		if (!fork())
			_exit(!!divide(NULL));
		wait(NULL);
	}
	divide(NULL);
	return 0;
}
