# SPDX-License-Identifier: LGPL-2.1-or-later

# The two programs under ASan and UBSan. Only when they are linked statically do
# the two sanitizers write to one place.
SANITIZED := $(BUILD)/sanitized
sanitized = $(patsubst %.c,$(SANITIZED)/%.o,$(1) tests/harness/sanitized.c)
SANITIZED_PROGRAMS := $(addprefix $(SANITIZED)/,fpmode fpmode-tools faulty)

$(SANITIZED)/fpmode: $(call sanitized,$(LAUNCHER_SOURCES)) $(SANITIZED)/core.a
$(SANITIZED)/fpmode-tools: $(call sanitized,$(filter-out %/launcher.c,$(SOURCES)))
$(SANITIZED)/faulty: $(call sanitized,tests/harness/faulty.c)

$(SANITIZED_PROGRAMS):
	$(call quiet,LD)$(LINK) $(SANITIZE) -static-libasan -static-libubsan \
		-Wl,--wrap=sigfillset -o $@ $^ $(LIBRARY_LIBS)

# These start no supervisor.
UNSUPERVISED_TESTS := $(addprefix tests/cli/,bench.sh install.sh layers.sh scan.sh)

.PHONY: check-harness check-sanitized
check-harness: $(SANITIZED)/faulty
	@$(RUN_TESTS) tests/harness/verdicts.sh

check-sanitized: all test-programs $(SANITIZED_PROGRAMS)
	@SANITIZED=1 $(RUN_TESTS) \
		$(filter-out $(UNSUPERVISED_TESTS) tests/cases/%,$(CLI_TESTS))

CHECKS += check-harness check-sanitized
