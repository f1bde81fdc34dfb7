# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-suites-long
check-suites-long: all
	@TEST_TIMEOUT=1200 $(RUN_TESTS) $(wildcard tests/suites/*.sh) \
		tests/suites/check

LONG_CHECKS += check-suites-long
