# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-rewrite-long
check-rewrite-long: all $(filter %/test_binary %/test_x87,$(UNIT_TESTS))
	@FPMODE_TEST_ROUNDS=10000 FPMODE_TEST_PROGRAMS=8000 TEST_TIMEOUT=1200 \
		$(RUN_TESTS) $(filter $(BUILD)/tests/%,$^)

LONG_CHECKS += check-rewrite-long
