# SPDX-License-Identifier: LGPL-2.1-or-later
CC_I386 ?= i686-linux-gnu-gcc

# Unit tests: a program each, on a second copy of the code built with ASan and
# UBSan.
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call find_native,tests/unit,test_*.c))

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) $(SANITIZE) -c -o $@ $<

$(BUILD)/sanitized/core.a: $(CORE_SOURCES:%.c=$(BUILD)/sanitized/%.o)
	$(call quiet,AR)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/sanitized/tests/unit/%.o \
		$(BUILD)/sanitized/tests/unit/main.o $(BUILD)/sanitized/core.a
	@mkdir -p $(@D)
	$(call quiet,LD)$(LINK) $(SANITIZE) -o $@ $^ $(LIBRARY_LIBS) \
		$(shell $(PKG_CONFIG) --libs check)

# Programs for the tests that also run in guests, which have no compiler.
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
TEST_PROGRAMS += $(addprefix $(BUILD)/tests/programs/,library probe-static \
	$(if $(filter x86_64,$(MACHINE)),probe-i386 target-i386))
TEST_PROGRAM_FLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -MMD -MP \
	-MF $@.d -o $@ $< -pthread -lm

$(BUILD)/tests/programs/%: tests/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TEST_PROGRAM_FLAGS)

$(BUILD)/tests/programs/%-static: tests/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -static $(TEST_PROGRAM_FLAGS)

$(BUILD)/tests/programs/%-i386: tests/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC_I386) -static $(TEST_PROGRAM_FLAGS)

$(addprefix $(BUILD)/tests/programs/,probe-i386 target-i386): \
	CC_I386 += -msse2 -mfpmath=sse

$(BUILD)/tests/programs/library: tests/library/library.c $(BUILD)/libfpmode.so
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -Iinclude $(TEST_PROGRAM_FLAGS) $(LDFLAGS) \
		-L$(BUILD) -lfpmode -Wl,-rpath,'$$ORIGIN/../..'

# Each suite leaves its results in a file, and `make check` adds them up.
RESULTS := $(abspath $(BUILD))/results
RUN_TESTS = FPMODE_BUILD=$(abspath $(BUILD)) tests/run
CLI_TESTS := $(wildcard tests/cli/*.sh tests/cli/backend/*.sh tests/cases/*.sh)

.PHONY: test-programs check-unit check-cli check check-long bench
test-programs: $(TEST_PROGRAMS)

check-unit: $(UNIT_TESTS)
	@$(RUN_TESTS) $(UNIT_TESTS)

check-cli: all test-programs
	@$(RUN_TESTS) $(CLI_TESTS)

# The other rules.mk files add their targets to these.
CHECKS += check-unit check-cli
LONG_CHECKS +=
BENCHMARKS +=

check:
	@rm -f $(RESULTS)
	@status=0; FPMODE_RESULTS=$(RESULTS) $(MAKE) -k -Otarget $(CHECKS) || \
		status=1; tests/run --total $(RESULTS) && exit $$status

check-long:
	@$(MAKE) -k -Otarget $(LONG_CHECKS)

# One at a time, so that they do not disturb each other.
bench: all test-programs
	@status=0; for script in $(wildcard tests/bench/*.sh); do \
		FPMODE_BUILD=$(abspath $(BUILD)) $$script || status=1; done; \
	for target in $(BENCHMARKS); do $(MAKE) $$target || status=1; done; \
	exit $$status

FILES ?= $(shell find user include tests examples tools .ci -type f 2>/dev/null)
C_FILES = $(filter-out include/uapi/%,$(filter %.c %.h,$(FILES)))
SCRIPTS = $(shell grep -lsE '^(#!/bin/(ba)?sh|# shellcheck shell=)' \
	$(filter-out %.c %.h,$(FILES)) /dev/null)

PYTHON_FILES = $(filter %.py,$(FILES))

.PHONY: format lint lint-format lint-scripts lint-python
format:
	@$(if $(C_FILES),clang-format -i $(C_FILES))
	@$(if $(PYTHON_FILES),ruff format -q --no-cache $(PYTHON_FILES))

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-scripts:
	@$(if $(SCRIPTS),shellcheck -x $(SCRIPTS))

lint-python:
ifneq ($(PYTHON_FILES),)
	@ruff format -q --no-cache --diff $(PYTHON_FILES)
	@ruff check -q --no-cache $(PYTHON_FILES)
	@mypy --no-error-summary --cache-dir=$(BUILD)/mypy --ignore-missing-imports \
		$(PYTHON_FILES)
endif

# The analyser's own budget for a function would take a quarter of CI's time.
TIDY_NODES ?= 30000

tidy/%:
	@clang-tidy --quiet $* -- -std=gnu11 $(PROJECT_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
		-fno-caret-diagnostics

lint: lint-format lint-scripts lint-python \
	$(addprefix tidy/,$(foreach file,$(filter %.c,$(FILES)),$(if \
		$(findstring /$(FOREIGN)/,$(file)),,$(file))))
