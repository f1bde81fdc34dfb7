# SPDX-License-Identifier: LGPL-2.1-or-later
ifeq ($(MACHINE),x86_64)
VERIFY := $(BUILD)/tests/verify
VERIFY_OBJECTS := $(call objects,$(wildcard tests/verify/*.c))

# The compiler turns its loops over a state into vector code.
$(VERIFY_OBJECTS): FILE_CFLAGS := -O3

$(VERIFY)/verify: $(VERIFY_OBJECTS) $(BUILD)/core.a
	@mkdir -p $(@D)
	$(call quiet,LD)$(LINK) -o $@ $^ $(LIBRARY_LIBS)

# A mutant is a file of user/rewrite/ with a bug put in, for the checks to find.
MUTANTS := $(basename $(notdir $(wildcard tests/verify/mutants/*.sed)))

vpath %.c user/rewrite/x86/copier user/rewrite/x86/flow

$(VERIFY)/%/mutant.c: tests/verify/mutants/%.sed %.c
	@mkdir -p $(@D)
	@sed -f $^ >$@
	@! cmp -s $@ $(lastword $^) || { echo "$< changes nothing" >&2; exit 1; }

$(VERIFY)/%/mutant.o: $(VERIFY)/%/mutant.c
	$(call quiet,CC)$(COMPILE) -c -o $@ $<

$(VERIFY)/%/verify: $(VERIFY)/%/mutant.o $(VERIFY_OBJECTS) $(BUILD)/core.a
	$(call quiet,LD)$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(VERIFY)/%/fpmode-tools: $(VERIFY)/%/mutant.o $(BUILD)/core.a \
		$(call objects,$(filter-out %/launcher.c,$(CLI_SOURCES)))
	$(call quiet,LD)$(LINK) -o $@ $(filter %.o,$^) $(BUILD)/core.a \
		$(LIBRARY_LIBS)

.PHONY: check-verify check-verify-long
check-verify: all $(VERIFY)/verify $(MUTANTS:%=$(VERIFY)/%/verify) \
		$(MUTANTS:%=$(VERIFY)/%/fpmode-tools)
	@$(RUN_TESTS) tests/verify/sample.sh tests/verify/mutants.sh

check-verify-long: $(VERIFY)/verify
	@TEST_TIMEOUT=14400 $(RUN_TESTS) tests/verify/corpus.sh

CHECKS += check-verify
LONG_CHECKS += check-verify-long
endif
