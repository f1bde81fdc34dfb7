# SPDX-License-Identifier: LGPL-2.1-or-later
# Other builds of the programs that `set` is tried on.
LIVE_I386 := $(addprefix $(BUILD)/tests/programs/,handlers-i386 waits-i386 \
	handlers-untabled-i386)

test-programs: $(addprefix $(BUILD)/tests/programs/,handlers-untabled \
	contexts-static) $(if $(filter x86_64,$(MACHINE)),$(LIVE_I386))

$(LIVE_I386): CC_I386 += -msse2 -mfpmath=sse

NO_UNWIND_TABLES := -fno-asynchronous-unwind-tables -fno-unwind-tables

$(BUILD)/tests/programs/%-untabled: tests/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(NO_UNWIND_TABLES) $(TEST_PROGRAM_FLAGS)

$(BUILD)/tests/programs/%-untabled-i386: tests/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC_I386) -static $(NO_UNWIND_TABLES) \
		$(TEST_PROGRAM_FLAGS)

# Without XSAVE, signal frames have another form.
.PHONY: check-frames-without-xsave
check-frames-without-xsave: all test-programs vm-programs
	@$(VM)/run -q '-cpu qemu64' 6.1 amd64 tests/cli/backend/frames.sh

LONG_CHECKS += check-frames-without-xsave
