# SPDX-License-Identifier: LGPL-2.1-or-later
.PHONY: check-random check-random-long
check-random: all
	@$(RUN_TESTS) tests/random/random.sh

check-random-long: all
	@FIRST_SEED=100 PROGRAM_COUNT=200 TEST_TIMEOUT=7200 \
		$(RUN_TESTS) tests/random/random.sh

CHECKS += check-random
LONG_CHECKS += check-random-long
