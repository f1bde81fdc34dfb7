// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Call the loops of ../tails.py, which are exported, with the same inputs for
 * every element. Name those whose results are not all the same, as when the vector
 * loop and its scalar tail compute differently. End with a checksum.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define LENGTH 31 /* leaves a tail of every width */
#define ARRAYS 7 /* the result, four inputs and two coefficients */

typedef void loop(void *, void *, void *, void *, void *, void *, void *,
		  int *);

static unsigned int checksum;

static bool agrees(loop *function, size_t size, int period, int seed)
{
	char arrays[ARRAYS][2 * LENGTH * sizeof(double)];
	int length = LENGTH;

	for (int k = 0; k < ARRAYS; k++) {
		for (int i = 0; i < 2 * LENGTH; i++) {
			double wide = (seed + 3.0) / (7 * k + 3 + i % period);
			float narrow = (float)wide;

			memcpy(arrays[k] + i * size,
			       size == sizeof(wide) ? (void *)&wide : &narrow,
			       size);
		}
	}
	function(arrays[0], arrays[1], arrays[2], arrays[3], arrays[4],
		 arrays[5], arrays[6], &length);
	checksum = checksum * 31 + arrays[0][0];
	return !memcmp(arrays[0], arrays[0] + period * size,
		       period * size * (LENGTH - 1));
}

int main(void)
{
	for (int number = 0;; number++) {
		bool all = true;
		loop *function;
		char name[16];

		snprintf(name, sizeof(name), "f%d", number);
		function = (loop *)dlsym(RTLD_DEFAULT, name);
		if (!function)
			break;
		for (int seed = 1; seed < 40; seed++)
			all &= agrees(function,
				      number % 2 ? sizeof(float) :
						   sizeof(double),
				      number % 8 > 5 ? 2 : 1, seed);
		if (!all)
			printf("%s ", name);
	}
	printf("\nchecksum %u\n", checksum);
	return 0;
}
