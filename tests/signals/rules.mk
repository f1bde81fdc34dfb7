# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-storm-long
check-storm-long: all
	@STORM_SIGNALS=200000 ONLY=storm TEST_TIMEOUT=1200 \
		$(RUN_TESTS) tests/cli/signals.sh

LONG_CHECKS += check-storm-long
