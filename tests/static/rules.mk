# SPDX-License-Identifier: LGPL-2.1-or-later
CLASSIFY := $(BUILD)/tests/static/classify

$(CLASSIFY): $(call objects,tests/static/classify.c) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(call quiet,LD)$(LINK) -o $@ $^ $(LIBRARY_LIBS)

.PHONY: check-static check-static-long
check-static: all $(CLASSIFY)
	@$(RUN_TESTS) tests/static/sample.sh

check-static-long: all $(CLASSIFY)
	@TEST_TIMEOUT=3600 $(RUN_TESTS) tests/static/matrix.sh

CHECKS += check-static
LONG_CHECKS += check-static-long
