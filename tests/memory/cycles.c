// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * cycles LIBRARY...: loads, calls and closes each plugin in turn, many times.
 * Prints how many calls had excess precision, and by how many pages the address
 * space grew after the first rounds.
 */
#include <dlfcn.h>
#include <stdio.h>

#define ROUNDS 150
#define FIRST_ROUNDS 20

static long pages(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	long size = -1;

	return fscanf(file, "%ld", &size) == 1 && !fclose(file) ? size : -1;
}

int main(int argc, char **argv)
{
	long before = 0;
	int total = 0;

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 1; i < argc; i++) {
			void *handle = dlopen(argv[i], RTLD_NOW);

			if (!handle || dlopen("./missing", RTLD_NOW))
				return 1;
			total += ((int (*)(void))dlsym(handle, "excess"))();
			dlclose(handle);
		}
		if (round == FIRST_ROUNDS)
			before = pages();
	}
	printf("%d %ld\n", total, pages() - before);
	return before <= 0;
}
