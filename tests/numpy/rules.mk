# SPDX-License-Identifier: LGPL-2.1-or-later
LONG_CHECKS += check-numpy

.PHONY: check-numpy
check-numpy: all
	@$(RUN_TESTS) tests/numpy/numpy.sh tests/numpy/jit.sh
