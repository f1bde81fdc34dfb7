// SPDX-License-Identifier: LGPL-2.1-or-later
// A handler throws through its frame and the rewritten code that it interrupted.
#include <csignal>
#include <cstdio>

static volatile double two = 2;

__attribute__((noipa)) static double load(double x, const double *address)
{
	return x * x + *address * x;
}

int main()
{
	struct sigaction action = {};
	double one = 1, sum = 0;

	action.sa_handler = [](int) { throw two * 3; };
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	for (int i = 0; i < 40; i++) {
		try {
			sum += load(two, i % 2 ? &one : nullptr);
		} catch (double thrown) {
			sum += thrown / 2;
		}
	}
	std::printf("%g\n", sum);
}
