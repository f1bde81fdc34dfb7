# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-suites-long check-fidelity-long
check-suites-long: all
	@TEST_TIMEOUT=1200 $(RUN_TESTS) $(wildcard tests/suites/*.sh) \
		tests/suites/check

check-fidelity-long: all
	@$(RUN_TESTS) tests/suites/measure.py

LONG_CHECKS += check-suites-long check-fidelity-long
