// SPDX-License-Identifier: LGPL-2.1-or-later
// Threads, inlined templates and an exception, around sums that differ by platform.
#include <cstdio>
#include <pthread.h>

template <typename T> struct Mean {
	T sum = 0;

	void add(T value, T weight)
	{
		sum += value * weight; // ADD
	}
};

static double results[3];

__attribute__((noipa)) static double work(double seed)
{
	Mean<double> mean;

	for (int i = 1; i < 6; i++)
		mean.add(seed / i - 0.45, i % 2 ? 0.7 : -0.7);
	if (mean.sum > 0)
		throw mean.sum * 49 - seed;
	return mean.sum;
}

static void *worker(void *slot)
{
	double *result = static_cast<double *>(slot);

	try {
		*result = work(result - results + 0.3);
	} catch (double thrown) {
		*result = thrown / 3;
	}
	return nullptr;
}

int main()
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], nullptr, worker, &results[i + 1]);
	results[0] = work(0.1);
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
	printf("result %a %a %a\n", results[0], results[1], results[2]);
}
