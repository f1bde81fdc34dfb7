// SPDX-License-Identifier: LGPL-2.1-or-later
/* The C++ run-time library lies between the program and the maths. */
#include <cmath>
#include <iostream>
#include <stdexcept>

static volatile double big = 1e16, one = 1;

int main()
{
	try {
		throw std::runtime_error("thrown");
	} catch (const std::exception &) {
		std::cout << big + one - big << '\n' << std::hexfloat;
	}
	for (int i = 1; i < 40; i++) {
		volatile double x = i / 7.0;

		std::cout << std::exp(x) << ' ' << std::cbrt(x) << '\n';
	}
}
