# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-harness
check-harness:
	@$(RUN_TESTS) tests/harness/verdicts.sh

CHECKS += check-harness
